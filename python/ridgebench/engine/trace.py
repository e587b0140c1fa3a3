"""A run's timelines as a file of Chrome trace events, which Perfetto opens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ridgebench._core import Backend, InputError, Plan
from ridgebench.base.arguments import Source
from ridgebench.base.files import prepare_folder, write_atomically
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record

MOST_SLICES = 200_000
"""The limit for a whole file, which then takes about 20 MB."""


class _Timeline(NamedTuple):
    slices: list[tuple[str, str, float, float]]
    """Each is a track, a name, a start and a duration."""
    complete: bool


class _Event(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The format's own names. `ph` is "M" for metadata and "X" for a slice; times are in µs."""

    ph: Literal["M", "X"]
    name: str
    pid: int
    tid: int | None = None
    ts: float | None = None
    dur: float | None = None
    args: dict[str, object] = {}


class _Trace(msgspec.Struct, rename="camel"):
    display_time_unit: str
    trace_events: list[_Event]


def trace_path(trace: Source | bool, out: Source | None) -> Path | None:
    """Where the trace goes. Raises InputError if it cannot be written there."""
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
        self._pid = number
        self._threads: dict[str, int] = {}
        self.now = 0.0
        self.events = [_Event(ph="M", name="process_name", pid=number, args={"name": name})]

    def add(self, track: str, name: str, start: float, duration: float, **args: object) -> None:
        pid, tid = self._pid, self._threads.get(track)
        if tid is None:
            tid = self._threads[track] = 1000 * pid + len(self._threads) + 1
            self.events.append(
                _Event(ph="M", name="thread_name", pid=pid, tid=tid, args={"name": track})
            )
        # Perfetto keeps whole nanoseconds; rounding both ends keeps neighbours from overlapping.
        first, last = (round(1e9 * (self.now + time) + 1e-3) for time in (start, start + duration))
        ts, dur = first / 1e3, (last - first) / 1e3
        self.events.append(_Event(ph="X", name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args))


def _timelines(
    backends: Sequence[Backend], plans: Sequence[Plan], records: list[Record]
) -> dict[int, _Timeline]:
    """By the record's position. Each emulated record gets an equal share of the slices; those that
    were cut short then share what the others left."""
    devices = {backend.name: backend for backend in backends}
    by_name = {plan.name: plan for plan in plans}
    timelines: dict[int, _Timeline] = {}
    waiting = [i for i, record in enumerate(records) if record.provenance == "emulated"]
    share = 0
    while waiting:
        left = MOST_SLICES - sum(len(each.slices) for each in timelines.values() if each.complete)
        if left // len(waiting) <= 1.25 * share:
            break
        share = left // len(waiting)
        for i in waiting:
            record = records[i]
            found = devices[record.device].trace(
                by_name[record.workload], msgspec.to_builtins(record), share
            )
            timelines[i] = _Timeline(*found) if found else _Timeline([], complete=True)
        waiting = [i for i in waiting if not timelines[i].complete]
    return {i: _Timeline([], complete=False) for i in waiting} | timelines


def write_trace(
    path: Path, backends: Sequence[Backend], plans: Sequence[Plan], records: list[Record]
) -> list[str]:
    """Returns a warning for each device on which a layer's timeline was cut."""
    ran = [record for record in records if record.status == "ok" and not record.fused_into]
    timelines = _timelines(backends, plans, ran)
    events, warnings = [], []
    for number, backend in enumerate(backends, start=1):
        process = _Process(number, f"{backend.name} ({Device.of(backend).provenance})")
        cut = []
        for i, record in enumerate(ran):
            if record.device != backend.name or record.time_s is None:
                continue
            process.add(
                "layers",
                record.name,
                0,
                record.time_s,
                workload=record.workload,
                layer=record.layer,
                dtype=record.dtype,
                impl=record.impl,
                count=record.count,
            )
            slices, complete = timelines.get(i, ([], True))
            for each in slices:
                process.add(*each)
            if not complete:
                start = max((start for _, _, start, _ in slices), default=0)
                process.add("cut", "not traced", start, record.time_s - start)
                cut.append(record.name)
            process.now += record.time_s
        events += process.events
        if cut:
            warnings.append(
                f"{path}: the timelines of {len(cut)} of {backend.name}'s layers are cut short, "
                f"first that of {cut[0]}; --filter leaves more room for each"
            )
    write_atomically(path, msgspec.json.encode(_Trace("ns", events)))
    return warnings
