"""What the two arguments of `compare` stand for, on each machine."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ridgebench._core import CALM_SHARE, InputError
from ridgebench.base.arguments import Source
from ridgebench.monitoring.conditions import two_roofs
from ridgebench.monitoring.references import (
    counts_back,
    is_file_of_runs,
    load_run,
    matching_runs,
    no_such_run,
    runs_of,
)
from ridgebench.monitoring.runs import Point, Run, Series
from ridgebench.monitoring.store import History, open_history

_NIGHTS = 10
"""Of a commit that ran on more nights, so many of the last are searched for a calm one."""


class Timing(NamedTuple):
    point: Point
    run: Run

    def calm(self, device: str, *others: "Timing") -> float:
        """The machine's speed as a share of its best: by its gauge, and by its roofs against those
        of `others`, which are on the same machine and threads."""
        if not self.point.time_s:
            return 1.0
        own, *theirs = (
            np.array(two_roofs(each.run.device(device)["roofs"])) * (each.point.speed or 1)
            for each in (self, *others)
        )
        shares = (float(share) for other in theirs for share in own / other if share > 0)
        return min([1.0, self.point.speed or 1, *shares])


@dataclass
class Side:
    run: Run
    """The last of its runs, which are all of one machine."""
    timings: dict[Series, Timing]

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run, {series: Timing(entry.point, run) for series, entry in run.entries.items()})

    def only(self, kept: Callable[[Series], bool]) -> "Side":
        return Side(self.run, {series: t for series, t in self.timings.items() if kept(series)})


class _Found(NamedTuple):
    sides: dict[str, Side]
    """By machine."""
    pinned: bool = True
    """False for a commit or a day that names no machine."""
    outside: bool = True
    """True unless it is a run of the history, so its machine may go by another name there."""


def _joined(history: History, runs: list[Run]) -> Side:
    """Each series from the last of the runs in which the machine was calm, or else the calmest."""
    found: dict[Series, list[Timing]] = {}
    for run in runs:
        for series, entry in history.whole(run).entries.items():
            found[series] = [*found.get(series, [])[1 - _NIGHTS :], Timing(entry.point, run)]

    def chosen(series: Series, timings: list[Timing]) -> Timing:
        if series.exact or len(timings) == 1:
            return timings[-1]
        return max(
            reversed(timings), key=lambda t: min(t.calm(series.device, *timings), CALM_SHARE)
        )

    return Side(runs[-1], {series: chosen(series, own) for series, own in found.items()})


def _device_side(text: str, results: Source | None, history: Source, machine: str | None) -> Side:
    """A device's part of the results, or of the latest run that has it."""
    if results is not None:
        run = load_run(os.fspath(results), history, machine)
        if run is None:
            raise no_such_run(os.fspath(results), history)
        if not (side := Side.of(run).only(lambda series: series.device == text)).timings:
            names = ", ".join(sorted({series.device for series in run.entries}))
            raise InputError(f"{results} has no device '{text}', only {names}")
        return side
    device, _, named = text.partition("@")
    if Path(history).exists():
        with open_history(history) as store:
            for run in reversed(runs_of(store, named or machine)):
                if device not in run.context["devices"]:
                    continue
                if (side := Side.of(store.whole(run)).only(lambda s: s.device == device)).timings:
                    return side
    raise InputError(
        f"'{text}' is no file, and no run or device in {history}; "
        "`history list` shows the runs, and for two devices of one file add --results FILE"
    )


def _find(
    text: str, results: Source | None, history: Source, machine: str | None, other: _Found | None
) -> _Found:
    """`latest` and its like are sought on the machines of the `other` side."""
    if results is None and is_file_of_runs(text) and (run := load_run(text, history, machine)):
        return _Found({run.machine: Side.of(run)})
    if results is None and (Path(history).exists() or counts_back(text)):
        with open_history(history) as store:
            machines: list[str | None] = [machine]
            if other and machine is None and counts_back(text):
                machines = [name for name in store.machines() if name in other.sides] or machines
            runs = [run for name in machines for run in matching_runs(store, text, name)]
            if sides := {
                name: _joined(store, [run for run in runs if run.machine == name])
                for name in sorted({run.machine for run in runs})
            }:
                named = text.endswith(f"@{runs[0].machine}") or runs[0].id.startswith(text)
                return _Found(sides, pinned=named, outside=False)
    side = _device_side(text, results, history, machine)
    return _Found({side.run.machine: side})


def sides_of(
    a: str, b: str, results: Source | None, history: Source, machine: str | None
) -> tuple[list[tuple[Side, Side]], list[str]]:
    """A and B on each machine that has both, and a caveat for each other machine. Two machines are
    compared with each other only if both sides say so, or one is a file or a device."""
    if counts_back(a) and not counts_back(b):
        second = _find(b, results, history, machine, None)
        first = _find(a, results, history, machine, second)
    else:
        first = _find(a, results, history, machine, None)
        second = _find(b, results, history, machine, first)
    if shared := [name for name in first.sides if name in second.sides]:
        alone = [
            f"left out: {name} has no run of {text}"
            for own, other, text in ((first, second, b), (second, first, a))
            for name in own.sides
            if name not in other.sides and not other.pinned
        ]
        return [(first.sides[name], second.sides[name]) for name in shared], alone
    asked = first.outside or second.outside or (first.pinned and second.pinned)
    if asked and len(first.sides) == len(second.sides) == 1:
        return list(zip(first.sides.values(), second.sides.values(), strict=True)), []
    raise InputError(
        f"no machine has both: '{a}' ran on {', '.join(first.sides)}, and '{b}' on "
        f"{', '.join(second.sides)}; to compare two machines, end each run in @MACHINE"
    )
