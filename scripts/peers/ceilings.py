"""The FMA and DRAM roofs against likwid-bench."""

import re
import shutil
import subprocess
from collections.abc import Iterator

from peers.frame import Duel, Missing, Row, Session, compared

TARGET = 0.97


def likwid(test: str, size: str, threads: int, iterations: int, unit: str) -> float:
    command = ["likwid-bench", "-t", test, "-W", f"N:{size}:{threads}", "-i", str(iterations)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.search(rf"^{unit}/s:\s+([\d.]+)", done.stdout, re.MULTILINE)
    if not found:
        raise Missing(f"{' '.join(command)} gave no rate: {done.stderr.strip()[-200:]}")
    return float(found[1]) * 1e6


def rows(session: Session) -> Iterator[Row]:
    import ridgebench

    if not shutil.which("likwid-bench"):
        raise Missing("likwid-bench is not on the PATH (Debian: likwid)")
    simd = ridgebench.devices("cpu")["devices"][0]["context"]["simd"]
    if simd not in ("avx2", "avx512"):
        raise Missing(f"likwid-bench has no FMA kernel for {simd}")
    isa = "avx" if simd == "avx2" else simd
    threads = session.threads

    duels = {roof: Duel([], []) for roof in ("f32", "f64", "dram")}
    for _ in range(session.rounds):
        found = ridgebench.ceilings(threads=threads)
        for roof, rate in (found["compute"] | found["bandwidth"]).items():
            if roof in duels:
                duels[roof].ours.append(1 / rate)
        for roof, test in (("f32", f"peakflops_sp_{isa}_fma"), ("f64", f"peakflops_{isa}_fma")):
            rate = likwid(test, f"{16 * threads}kB", threads, 100_000, "MFlops")
            duels[roof].theirs.append(1 / rate)
        # The same three mixes as ours, far outside the caches; the best of them counts.
        size = f"{max(1000, round(12 * max(found['capacity'].values(), default=0) / 1e6))}MB"
        for test in (f"load_{isa}", f"update_{isa}", f"stream_mem_{isa}"):
            duels["dram"].theirs.append(1 / likwid(test, size, threads, 10, "MByte"))
    for roof, duel in duels.items():
        what, unit = ("DRAM roof", "B/s") if roof == "dram" else (f"{roof} FMA roof", "op/s")
        yield compared(what, "likwid-bench", duel.ratio, TARGET, duel.rates(1, unit))
