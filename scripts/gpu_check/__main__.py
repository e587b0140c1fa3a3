"""Build, verify, sanitize and time the GPU kernels, and write the results and a table of timings.

The exit status is 0 if nothing failed and every layer was verified, 1 if not, and 2 for bad usage.
A speed below its target is shown, but fails nothing.
"""

import argparse
import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from gpu_check import build, correctness
from gpu_check.correctness import Outcome
from gpu_check.processes import CheckError, Json, OutOfTimeError, Worker
from gpu_check.speed import Timings
from gpu_check.table import COLUMNS, Table

CARRIED = build.ROOT / "build/carried"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path("out/gpu-check"),
        help="the folder for results.json and timings.csv",
    )
    add("--device", default="cuda", help="cuda:1 is the second GPU")
    add("--minutes", type=float, default=8.5, help="the limit for all stages together")
    add(
        "--filter",
        default="",
        metavar="REGEX",
        help="verify and sanitize only the layers that match",
    )
    add("--quick", action="store_true", help="time tiny layers, to try the check itself")
    add(
        "--pack",
        action="store_true",
        help="copy this machine's Google Benchmark to build/carried, and stop",
    )
    add(
        "--benchmark",
        type=Path,
        metavar="DIR",
        help="a carried Google Benchmark; by default build/carried, if it exists",
    )
    add(
        "--build",
        type=Path,
        default=build.ROOT / "build/gpu-check",
        metavar="DIR",
        help="where to build",
    )
    add(
        "--worker",
        type=Path,
        metavar="FILE",
        help="use this ridgebench-gpu-worker, and build nothing",
    )
    add(
        "-D",
        dest="options",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a CMake setting",
    )
    arguments = parser.parse_args()
    if not re.fullmatch(r"cuda(:\d{1,3})?", arguments.device):
        parser.error(f"--device takes cuda or cuda:N, not '{arguments.device}'")
    if not 0 < arguments.minutes < 1e4:
        parser.error(f"--minutes must be positive, not {arguments.minutes}")
    try:
        re.compile(arguments.filter)
    except re.error as error:
        parser.error(f"--filter '{arguments.filter}' is no regular expression: {error}")
    return arguments


class Check:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.end = time.monotonic() + 60 * arguments.minutes
        program = arguments.worker or arguments.build / "bin/ridgebench-gpu-worker"
        self.worker = Worker(program.resolve(), arguments.device, patience=60)
        self.timings = Timings(
            self.worker, arguments.quick, energy_seconds=0.2 if arguments.quick else 5
        )
        self.table = Table(self.worker, arguments.quick, 0.01 if arguments.quick else 1)
        self.stages: dict[str, Json] = {}
        self.device: Json = {}
        self.layers: list[str] = []

    def run(self) -> None:
        if self.arguments.worker is None and not self.stage("build", 0.9, self.build):
            return
        if not self.stage("device", 0.5, self.describe):
            return
        self.stage("verify", 0.3, partial(correctness.verify, self.worker, self.layers))
        self.stage("ceilings", 0.15, self.ceilings)
        self.stage("speed", 0.4, self.timings.measure)
        # bf16 is the native dtype of the device models that have it.
        dtype = "bf16" if float(self.device["context"]["compute_capability"]) >= 8 else "f16"
        self.stage("table", 0.35, partial(self.table.measure, dtype))
        self.stage("watts", 0.5, self.table.meter)
        self.stage("curves", 0.3, self.curves)
        self.worker.close()  # A GPU may admit only one process.
        self.stage("pytorch", 0.3, self.timings.measure_pytorch)
        for tool, share in (("memcheck", 0.45), ("racecheck", 1)):
            self.stage(tool, share, partial(correctness.sanitize, tool, self.worker, self.layers))

    def stage(self, name: str, share: float, work: Callable[[float], Outcome]) -> bool:
        """Gives the work a share of the time that is left, so that each later stage gets some."""
        start = time.monotonic()
        try:
            outcome = work(start + share * (self.end - start))
        except OutOfTimeError as error:
            outcome = Outcome("incomplete", str(error))
        except (CheckError, OSError) as error:
            outcome = Outcome("failed", str(error))
        seconds = round(time.monotonic() - start, 1)
        self.stages[name] = asdict(outcome) | {"seconds": seconds}
        print(f"{name:10} {outcome.status:10} {seconds:6.1f} s  {outcome.summary}", flush=True)
        for remark in outcome.remarks[:20]:
            print(f"    {remark}", flush=True)
        self.save()
        return outcome.status == "passed"

    def build(self, deadline: float) -> Outcome:
        carried = self.arguments.benchmark or (CARRIED if CARRIED.is_dir() else None)
        options = [f"-D{option}" for option in self.arguments.options]
        return Outcome(remarks=build.build(self.arguments.build, carried, options, deadline))

    def describe(self, deadline: float) -> Outcome:
        answer = self.worker.ask("describe", deadline)
        reason = answer["reason"]
        self.device = answer["device"] | {
            "available": not reason,
            "reason": reason,
            "context": answer["context"],
        }
        self.layers = [
            layer for layer in answer["awkward"] if re.search(self.arguments.filter, layer)
        ]
        return Outcome("failed", reason) if reason else Outcome(summary=self.device["description"])

    def ceilings(self, deadline: float) -> Outcome:
        roofs = self.worker.ask("ceilings", deadline)
        warnings = roofs.pop("warnings")
        self.device |= {"readings": roofs.pop("readings"), "roofs": roofs}
        peak, dram = roofs["compute"]["f16"], roofs["bandwidth"]["dram"]
        summary = f"f16 {peak / 1e12:.3g} Top/s, DRAM {dram / 1e9:.4g} GB/s"
        return Outcome(summary=summary, remarks=warnings)

    def curves(self, deadline: float) -> Outcome:
        self.device |= self.worker.ask("curves", deadline)
        outcome = Outcome(summary=f"{len(self.device['curves'])} curves")
        for curve in self.device["curves"]:
            if curve["reason"]:
                outcome.fail(f"{curve['study']}, {curve['series']}: {curve['reason']}")
        return outcome

    def ratios(self) -> list[Json]:
        readings = self.device.get("readings", [])
        return self.timings.ratios(
            next((r["value"] for r in readings if r["kernel"] == "copy"), None)
        )

    def passed(self) -> bool:
        statuses = {name: stage["status"] for name, stage in self.stages.items()}
        return statuses.get("verify") == "passed" and "failed" not in statuses.values()

    def save(self) -> None:
        context = {
            "date": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime()),
            "machine": "-".join(
                re.findall(r"\w+", self.device.get("description", "unknown").lower())
            ),
            "system": platform.platform(),
            "warnings": [
                f"gpu-check, {name} {stage['status']}: {stage['summary']}"
                for name, stage in self.stages.items()
                if stage["status"] != "passed"
            ],
            "gpu_check": {
                "passed": self.passed(),
                "quick": self.arguments.quick,
                "stages": self.stages,
                "ratios": self.ratios(),
            },
        }
        document = {
            "format": 1,
            "context": context,
            "devices": [self.device] if self.device else [],
            "workloads": self.timings.workloads,
            "records": self.timings.records,
            "totals": [],
        }
        self.write("results.json", json.dumps(document, indent=1, allow_nan=False))
        self.write("timings.csv", self.table.to_csv())

    def write(self, name: str, text: str) -> None:
        draft = self.arguments.out / f".{name}.{os.getpid()}"
        draft.write_text(text)
        draft.replace(self.arguments.out / name)


def refuse_other_files(folder: Path) -> None:
    """Only the files of an earlier check are replaced: not a run's results, or a user's table."""
    results, table = folder / "results.json", folder / "timings.csv"
    try:
        earlier_check = "gpu_check" in json.loads(results.read_bytes())["context"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        earlier_check = False
    header = f"{','.join(COLUMNS)}\n".encode()
    if results.exists() and not earlier_check:
        other = results
    elif table.exists() and not (earlier_check and table.read_bytes().startswith(header)):
        other = table
    else:
        return
    raise CheckError(f"{other} is not from an earlier check; move it, or choose another --out")


def print_ratios(rows: list[Json]) -> None:
    print("\n| case | ours | against | warm | cold | target |\n|---|---|---|---|---|---|")
    for row in rows:
        ratios = [
            "not measured" if row[key] is None else f"{row[key]:.2f}"
            for key in ("ratio", "cold_ratio")
        ]
        cells = [row["case"], row["impl"], row["against"], *ratios, str(row["target"] or "")]
        print(f"| {' | '.join(cells)} |")


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.pack:
            build.pack(arguments.benchmark or CARRIED)
            return 0
        arguments.out.mkdir(parents=True, exist_ok=True)
        refuse_other_files(arguments.out)
        check = Check(arguments)
        try:
            check.run()
        finally:
            check.worker.close()
    except (CheckError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if check.timings.records:
        print_ratios(check.ratios())
    print(f"\n{'passed' if check.passed() else 'FAILED'}: {arguments.out / 'results.json'}")
    return 0 if check.passed() else 1


if __name__ == "__main__":
    sys.exit(main())
