"""Whether a record's 95% interval holds for other runs, each in a process of its own."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from peers.frame import Json, Missing, Row, Session

RUNS = 20
COVERED = 17
DEVIATIONS = 3
LAYERS = (
    "gemm:m=256,n=512,k=512",
    "conv:in=64,out=64,size=56x56,kernel=3x3,pad=1",
    "gemm:m=1,n=2048,k=1024",
    "stencil:shape=star,radius=1,size=128x128x128",
)


def one_run(threads: int) -> list[Json]:
    """Each layer alone, with the default budget and cold weights."""
    program = (
        "import json, sys, ridgebench; print(json.dumps([ridgebench.run(layer, device='cpu', "
        "threads=int(sys.argv[1])).records[0] for layer in sys.argv[2:]]))"
    )
    command = [sys.executable, "-c", program, str(threads), *LAYERS]
    records: list[Json] = json.loads(subprocess.check_output(command))
    for record in records:
        if record["status"] != "ok":
            raise Missing(f"{record['layer']}: {record['reason']}")
    return records


def rows(session: Session) -> Iterator[Row]:
    for records in zip(*(one_run(session.threads) for _ in range(RUNS)), strict=True):
        times = [record["time_s"] for record in records]
        halves = [record["time_s"] * record["uncertainty"] for record in records]
        middle, deviation = statistics.median(times), statistics.stdev(times)
        covered = sum(abs(time - middle) <= half for time, half in zip(times, halves, strict=True))
        half = statistics.median(halves)
        yield Row(
            {
                "layer": f"`{records[0]['layer']}`",
                f"intervals that cover, of {RUNS}": str(covered),
                "median half-width": f"{half / middle:.1%}",
                "in deviations": f"{half / deviation:.1f}",
            },
            missed=covered < COVERED or half > DEVIATIONS * deviation,
        )
