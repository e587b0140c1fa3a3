#!/usr/bin/env python3
"""The emulators' speed on one core, each result beside its target. A miss exits with 1."""

import argparse
import json
import math
import multiprocessing
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import ridgebench


class Measurement(NamedTuple):
    name: str
    value: float
    target: float
    unit: str
    remark: str = ""
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.at_least else self.value <= self.target


def timed(workloads: list[str], device: str, **options: Any) -> tuple[float, ridgebench.Results]:
    """The whole of `ridgebench.run`: reading, the tiling search, the records and their analysis."""
    start = time.perf_counter()
    results = ridgebench.run(workloads, device=device, **options)
    seconds = time.perf_counter() - start
    for record in results.records:
        if record["status"] == "failed":
            raise RuntimeError("{layer} on {device}: {reason}".format_map(record))
    return seconds if results.any_ran else math.nan, results  # A refusal meets no target.


def coverage(results: ridgebench.Results, field: str = "time_s") -> str:
    done = sum(bool(record[field]) for record in results.to_dict()["records"])
    if done == len(results.records):
        return ""
    reason = next((r["reason"] for r in results.records if r["reason"]), "the rest are not checked")
    return f"{done} of {len(results.records)} layers: {reason}"


def resnet(device: str) -> list[Measurement]:
    seconds, results = timed(["resnet50"], device)
    return [Measurement("ResNet-50, timed", 1e3 * seconds, 100, "ms", coverage(results))]


def gemms(device: str) -> list[Measurement]:
    sizes = random.Random(0)
    layers: dict[str, None] = {}
    while len(layers) < 10_000:
        layers["gemm:m={},n={},k={}".format(*(round(2 ** sizes.uniform(0, 13)) for _ in "mnk"))] = (
            None
        )
    seconds, results = timed(list(layers), device)
    return [Measurement("10,000 distinct GEMMs", seconds, 20, "s", coverage(results))]


def huge(device: str) -> list[Measurement]:
    """The layer's bf16 operands take 24 GiB, so the chip is given enough memory for them."""
    with tempfile.TemporaryDirectory() as folder:
        if not Path(device).suffix:
            roomy = Path(folder, "roomy.toml")
            roomy.write_text(f'base = "{device}"\nmemory_gib = 96\n')
            device = str(roomy)
        seconds, results = timed(["gemm:m=65536,n=65536,k=65536"], device)
    # getrusage would count the parent's memory too.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return [
        Measurement("65536^3 GEMM", seconds, 1, "s", coverage(results)),
        Measurement("65536^3 GEMM, peak memory", int(peak) * 1024 / 1e6, 200, "MB"),
    ]


def checked(device: str) -> list[Measurement]:
    seconds, results = timed(["resnet50"], device, check=True)
    return [Measurement("ResNet-50 with --check", seconds, 20, "s", coverage(results, "checked"))]


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (resnet, gemms, huge, checked)}


def afresh(
    benchmark: Callable[[str], list[Measurement]], device: str, repeats: int
) -> list[Measurement]:
    """Medians. Each run has a new process, so that none finds anything cached."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        runs = list(pool.map(benchmark, [device] * repeats))
    return [
        same[0]._replace(value=statistics.median(measurement.value for measurement in same))
        for same in zip(*runs, strict=True)
    ]


def against_scalesim(venv: Path, config: Path, topology: Path) -> Measurement:
    """Both sides read the two files, and neither writes traces or counts its imports."""
    before = [timed([str(topology)], str(config)) for _ in range(10)]
    command = [venv / "bin/python", Path(__file__).with_name("scalesim_peer.py"), config, topology]
    peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    runs = before + [timed([str(topology)], str(config)) for _ in range(10)]
    cycles = sum(record["cycles"] or 0 for record in runs[0][1].records)
    if cycles != peer["cycles"]:
        raise RuntimeError(f"SCALE-Sim takes {peer['cycles']} cycles, and ridgebench {cycles}")
    ours = statistics.median(seconds for seconds, _ in runs)
    remark = (
        f"{1e3 * ours:.2f} ms against {peer['cpu_s']:.3g} s of CPU time and "
        f"{peer['peak_bytes'] / 1e9:.1f} GB; both {cycles:,} cycles"
    )
    return Measurement(
        "faster than SCALE-Sim", peer["cpu_s"] / ours, 10_000, "x", remark, at_least=True
    )


def show(device: str, measurement: Measurement) -> bool:
    value = f"{measurement.value:,.0f}" if measurement.value >= 100 else f"{measurement.value:.3g}"
    target = f"{'>=' if measurement.at_least else '<='} {measurement.target:,} {measurement.unit}"
    text = f"{device:14}{measurement.name:27}{value:>8} {measurement.unit:3} {target:12}"
    print(text, "met   " if measurement.met else "MISSED", measurement.remark, flush=True)
    return measurement.met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", metavar="A,B", help="by default, every emulated device")
    parser.add_argument("--only", nargs="*", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--repeats", type=int, default=1, help="take the median of so many runs")
    parser.add_argument(
        "--scalesim",
        nargs=3,
        type=Path,
        metavar=("VENV", "CFG", "CSV"),
        help="also race SCALE-Sim, from a venv that has scalesim and numpy<2, on these files",
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    try:
        known = ridgebench.devices(options.device)["devices"]
        emulated = [device["name"] for device in known if device["provenance"] == "emulated"]
        met = [
            show(Path(device).name, measurement)
            for device in (options.device.split(",") if options.device else emulated)
            for name in options.only
            for measurement in afresh(BENCHMARKS[name], device, options.repeats)
        ]
        if options.scalesim:
            met.append(show(options.scalesim[1].name, against_scalesim(*options.scalesim)))
    except (ValueError, RuntimeError, OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
