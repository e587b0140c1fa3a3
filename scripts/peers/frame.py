"""What every comparison shares. A group is a module with `rows(session) -> Iterator[Row]`.

The peers' environment imports the groups too and has no ridgebench, so none imports it at the top.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peers.worker import Launch

Json = dict[str, Any]
Timer = Callable[[], float]
"""Times one side for one round. Returns the seconds of a launch, or of a unit of work."""

SETTLE_S = 0.06  # Longer than the threads of OpenMP and OpenBLAS spin after their last work.


class Missing(Exception):
    """A peer or a kernel that this machine lacks. Its rows are named and skipped."""


@dataclass(frozen=True)
class Row:
    """One line of a table in docs/cpu.md."""

    cells: dict[str, str]
    """The text of each cell, by its column's heading."""
    missed: bool = False


def compared(what: str, against: str, ratio: float, target: float | None, remark: str) -> Row:
    """`ratio` is our rate over the other's."""
    missed = target is not None and ratio < target
    aim = "" if target is None else f"{target:g}{', missed' if missed else ''}"
    cells = {"what": what, "against": against, "ratio": f"{ratio:.2f}", "target": aim}
    return Row(cells | {"ours and theirs": remark}, missed)


def mean_row(what: str, against: str, ratios: list[float], target: float | None) -> Row:
    """The geometric mean of the ratios of several shapes, with their range."""
    remark = f"{len(ratios)} shapes, {min(ratios):.2f} to {max(ratios):.2f}"
    return compared(what, against, statistics.geometric_mean(ratios), target, remark)


@dataclass(frozen=True)
class Duel:
    """Each side's time in every round."""

    ours: list[float]
    theirs: list[float]

    @property
    def ratio(self) -> float:
        """Our speed over theirs, from each side's best round: noise only ever adds time."""
        return min(self.theirs) / min(self.ours)

    def rates(self, work: float, unit: str) -> str:
        return f"{work / min(self.ours) / 1e9:.1f} and {work / min(self.theirs) / 1e9:.1f} G{unit}"


class Worker:
    """A process for one package, so that no two thread pools share one."""

    def __init__(self, python: str, package: str, threads: int) -> None:
        self.package = package
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            **dict.fromkeys(
                ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)
            ),
            "OMP_PROC_BIND": "close",
            "OMP_PLACES": "cores",
            # Our outputs are allocated once, so a peer's must not fault their pages in every call.
            "MALLOC_MMAP_THRESHOLD_": str(2**25),
            "MALLOC_TRIM_THRESHOLD_": str(2**32),
        }
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LD_LIBRARY_PATH"):
            environment.pop(name, None)
        try:
            self.process = subprocess.Popen(
                [python, "-B", "-m", "peers.worker", package],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
            )
        except OSError as error:
            raise Missing(f"{package}: cannot run {python}: {error.strerror}") from None
        self.version: str = self._reply()["version"]

    def _reply(self) -> Json:
        assert self.process.stdout
        reply: Json = json.loads(self.process.stdout.readline() or '{"error": "its process ended"}')
        if "error" in reply:
            raise Missing(f"{self.package}: {reply['error']}")
        return reply

    def ask(self, request: Json) -> Json:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self._reply()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Session:
    python: str
    """The interpreter of the peers' environment."""
    threads: int
    rounds: int
    seconds: float
    """How long one side is timed in each round."""
    models: list[str]
    """For the group `network`: built-in names, or files."""
    tokens: int
    """For the group `network`: the length of a text."""
    workers: dict[str, Worker] = field(default_factory=dict)

    def record(self, layer: str, **options: Any) -> Json:
        """One checked timing of our kernel, with warm caches."""
        import ridgebench

        usual: Json = {"cache": "warm", "seconds": self.seconds, "threads": self.threads}
        record = ridgebench.run(layer, device="cpu", **(usual | options)).records[0]
        if record["status"] != "ok":
            error = Missing if record["status"] == "unsupported" else RuntimeError
            raise error(f"{layer}: {record['reason']}")
        return dict(record)

    def ours(self, layer: str, **options: Any) -> Timer:
        return lambda: float(self.record(layer, **options)["time_s"])

    def worker(self, package: str) -> Worker:
        if package not in self.workers:
            self.workers[package] = Worker(self.python, package, self.threads)
        return self.workers[package]

    def peer(self, package: str, prepare: Callable[..., Launch], **arguments: Any) -> Timer:
        """Times `prepare(the imported package, **arguments)()` in the peers' environment."""
        worker = self.worker(package)
        request = {
            "module": prepare.__module__,
            "function": prepare.__name__,
            "arguments": arguments,
            "seconds": self.seconds,
        }
        return lambda: float(worker.ask(request)["time_s"])

    def duel(self, ours: Timer, theirs: Timer) -> Duel:
        """The sides take turns, so that a change in the machine's load affects both."""
        duel = Duel([], [])
        for _ in range(self.rounds):
            for timer, times in ((ours, duel.ours), (theirs, duel.theirs)):
                time.sleep(SETTLE_S)
                times.append(timer())
        return duel

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
