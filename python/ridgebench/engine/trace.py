"""A run's timelines as a file of Chrome trace events, which Perfetto opens."""

import json
from collections.abc import Sequence
from pathlib import Path

from ridgebench._core import Backend, InputError, Workload
from ridgebench.base.arguments import Json, Source
from ridgebench.base.files import prepare_folder, write_atomically

MOST_SLICES = 200_000
"""Of a whole file: about 20 MB."""
Timeline = tuple[list[tuple[str, str, float, float]], bool]
"""Slices (track, name, start, duration), and whether they are all."""


def trace_path(trace: Source | bool, out: Source | None) -> Path | None:
    """Where the trace goes, once that is known to be writable."""
    if trace is False:
        return None
    path = Path(out or ".", "trace.json") if trace is True else Path(trace)
    if path.suffix.lower() != ".json":
        raise InputError(f"--trace takes a file that ends in .json, not {path}")
    if path.name == "results.json":
        raise InputError(f"--trace {path} would take the place of a run's results")
    prepare_folder(path.parent, path.name, kind="trace")
    return path


class _Process:
    """One device. Its first thread has the layers, back to back."""

    def __init__(self, number: int, name: str) -> None:
        self._number = number
        self._threads: dict[str, int] = {}
        self.now = 0.0
        self.events: list[Json] = [
            {"ph": "M", "name": "process_name", "pid": number, "args": {"name": name}}
        ]

    def add(self, track: str, name: str, start: float, duration: float, **args: object) -> None:
        place = {"pid": self._number, "tid": self._threads.get(track)}
        if place["tid"] is None:
            place["tid"] = self._threads[track] = 1000 * self._number + len(self._threads) + 1
            self.events.append({"ph": "M", "name": "thread_name", **place, "args": {"name": track}})
        # Perfetto keeps whole nanoseconds; rounding both ends keeps neighbours from overlapping.
        first, last = (round(1e9 * (self.now + time) + 1e-3) for time in (start, start + duration))
        event = {"ph": "X", "name": name, **place, "ts": first / 1e3, "dur": (last - first) / 1e3}
        self.events.append(event | {"args": args} if args else event)


def _timelines(
    backends: Sequence[Backend], workloads: Sequence[Workload], records: list[Json]
) -> dict[int, Timeline]:
    """By record. All get an equal share of the slices, and then those cut share what is left."""
    devices = {backend.name: backend for backend in backends}
    networks = {workload.name: workload for workload in workloads}
    timelines: dict[int, Timeline] = {}
    waiting = [i for i, record in enumerate(records) if record["provenance"] == "emulated"]
    share = 0
    while waiting:
        left = MOST_SLICES - sum(len(slices) for slices, whole in timelines.values() if whole)
        if left // len(waiting) <= 1.25 * share:
            break
        share = left // len(waiting)
        for i in waiting:
            record = records[i]
            found = devices[record["device"]].trace(
                networks[record["workload"]],
                record["index"],
                record["dtype"],
                record["cache"],
                record["impl"],
                share,
            )
            timelines[i] = found or ([], True)
        waiting = [i for i in waiting if not timelines[i][1]]
    return {i: ([], False) for i in waiting} | timelines


def write_trace(
    path: Path, backends: Sequence[Backend], workloads: Sequence[Workload], records: list[Json]
) -> list[str]:
    """Returns a warning for each device on which a layer's timeline was cut."""
    ran = [record for record in records if record["status"] == "ok"]
    timelines = _timelines(backends, workloads, ran)
    events, warnings = [], []
    for number, backend in enumerate(backends, start=1):
        process = _Process(number, f"{backend.name} ({backend.describe()['provenance']})")
        cut = []
        for i, record in enumerate(ran):
            if record["device"] != backend.name:
                continue
            facts = {key: record[key] for key in ("workload", "layer", "dtype", "impl", "count")}
            process.add("layers", record["name"], 0, record["time_s"], **facts)
            slices, whole = timelines.get(i, ([], True))
            for each in slices:
                process.add(*each)
            if not whole:
                start = max((each[2] for each in slices), default=0)
                process.add("cut", "not traced", start, record["time_s"] - start)
                cut.append(record["name"])
            process.now += record["time_s"]
        events += process.events
        if cut:
            warnings.append(
                f"{path}: the timelines of {len(cut)} of {backend.name}'s layers are cut short, "
                f"first that of {cut[0]}; --filter leaves more room for each"
            )
    lines = ",\n".join(json.dumps(e, separators=(",", ":"), allow_nan=False) for e in events)
    write_atomically(path, f'{{"displayTimeUnit":"ns","traceEvents":[\n{lines}\n]}}\n')
    return warnings
