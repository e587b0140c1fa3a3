"""One pass over a history, which finds its changes, silent machines and vanished layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

from msgspec.structs import asdict

from ridgebench.monitoring.detection.change_points import ChangePoints, all_change_points
from ridgebench.monitoring.detection.grouping import ChangeGroup, group, group_incidents
from ridgebench.monitoring.detection.machine import MachineHistory
from ridgebench.monitoring.detection.series_changes import SeriesChange, level_changes, new_failures
from ridgebench.monitoring.history.series import SeriesHistory
from ridgebench.monitoring.history.store import History
from ridgebench.schema.changes import HistoryStatus, MachineStatus, VanishedLayer
from ridgebench.schema.runs import Run
from ridgebench.schema.series import Point, Series


@dataclass(frozen=True)
class HistoryScan:
    status: HistoryStatus
    groups: dict[str, ChangeGroup]
    """The group behind each change, by the change's id."""


def _machine_status(runs: list[Run], series: int) -> MachineStatus:
    dates = [datetime.fromisoformat(run.date) for run in runs[-15:]]
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(dates)]
    interval = max(timedelta(seconds=median(gaps or [0])), timedelta(days=1))
    silent = datetime.now(UTC) - dates[-1] > 2 * interval
    last = runs[-1]
    return MachineStatus(last.machine, len(runs), series, last.date, silent, last.context.warnings)


class _VanishedLayers:
    """Finds the layers that once ran, and are now unsupported or missing from the last run of
    their source. A source is a suite, or for imported runs a device and a workload."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs
        self._last_runs: dict[object, int] = {
            run.context.suite: index for index, run in enumerate(runs) if run.context.whole
        }
        self._ends: list[tuple[Series, object, int, Point, str]] = []

    def add(self, past: SeriesHistory) -> None:
        series, index = past.series, past.run_indices[-1]
        source: object = self._runs[index].context.suite
        if source is None:
            source = series.device, series.workload
            self._last_runs[source] = max(self._last_runs.get(source, 0), index)
        if "time" in past.curves:
            seen = self._runs[past.curves["time"].run_indices[-1]].date
            self._ends.append((series, source, index, past.points[-1], seen))

    def __iter__(self) -> Iterator[VanishedLayer]:
        for series, source, index, last, seen in self._ends:
            missing = index < self._last_runs.get(source, 0)
            if missing or last.status == "unsupported":
                reason = "it is missing from the last run" if missing else last.reason
                yield VanishedLayer(
                    **asdict(series), id=series.digest(), last_seen=seen, reason=reason
                )


def scan(
    history: History,
    machine: str | None = None,
    visit: Callable[[SeriesHistory, ChangePoints, MachineHistory], None] | None = None,
) -> HistoryScan:
    """`visit` is called with each series as it is read."""
    status = HistoryStatus([], [], [])
    groups: list[ChangeGroup] = []
    for name in history.machines() if machine is None else [machine]:
        own = MachineHistory(history, name)
        vanished = _VanishedLayers(own.runs)
        changes: list[SeriesChange] = []
        count = 0
        for past in history.series(name):
            points = all_change_points(past, own)
            changes += [*level_changes(past, points, own), *new_failures(past, own)]
            vanished.add(past)
            count += 1
            if visit:
                visit(past, points, own)
        groups += group(changes, own) + group_incidents(own)
        status.vanished += vanished
        status.machines.append(_machine_status(own.runs, count))
    groups.sort(key=lambda each: each.machine.runs[each.run_index].date, reverse=True)
    acknowledgements = history.acknowledgements()
    status.changes = [each.change(acknowledgements.get(each.key)) for each in groups]
    return HistoryScan(status, {c.id: g for c, g in zip(status.changes, groups, strict=True)})
