"""One pass over a history: what changed, and what has stopped coming."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

from ridgebench.base.arguments import Json
from ridgebench.monitoring.conditions import Conditions
from ridgebench.monitoring.events import Event, Move, group, moves_of, troubles
from ridgebench.monitoring.findings import Edge, all_edges
from ridgebench.monitoring.runs import Point, Run, Series
from ridgebench.monitoring.store import History
from ridgebench.monitoring.track import Track

Visitor = Callable[[Track, dict[str, list[Edge]], Conditions], None]


@dataclass
class Survey:
    events: list[Event] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    """The events as documents, in the same order: newest first."""
    machines: list[Json] = field(default_factory=list)
    vanished: list[Json] = field(default_factory=list)

    def to_dict(self) -> Json:
        return {"changes": self.changes, "machines": self.machines, "vanished": self.vanished}


def _machine(runs: list[Run], series: int) -> Json:
    """It is silent once it has missed two of its usual turns."""
    dates = [datetime.fromisoformat(run.date) for run in runs[-15:]]
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(dates)]
    turn = max(timedelta(seconds=median(gaps or [0])), timedelta(days=1))
    return {
        "name": runs[-1].machine,
        "runs": len(runs),
        "series": series,
        "last_run": runs[-1].date,
        "silent": datetime.now(UTC) - dates[-1] > 2 * turn,
        "warnings": runs[-1].context.get("warnings", []),
    }


class _Absences:
    """Layers that once ran, and are now refused or missing from the last run that should have
    them: their suite's last whole run, or the last import of their workload on their device."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs
        self._latest: dict[object, int] = {
            run.context.get("suite"): at for at, run in enumerate(runs) if run.context.get("whole")
        }
        self._ends: list[tuple[Series, object, int, Point, str]] = []

    def note(self, track: Track) -> None:
        series, place = track.series, track.places[-1]
        if (source := self._runs[place].context.get("suite")) is None:
            source = series.device, series.workload
            self._latest[source] = max(self._latest.get(source, 0), place)
        if "time" in track.curves:
            seen = self._runs[track.curves["time"].places[-1]].date
            self._ends.append((series, source, place, track.points[-1], seen))

    def __iter__(self) -> Iterator[Json]:
        for series, source, place, last, seen in self._ends:
            missing = place < self._latest.get(source, 0)
            if missing or last.status == "unsupported":
                reason = "it is missing from the last run" if missing else last.reason
                yield {"id": series.id, **series.to_dict(), "last_seen": seen, "reason": reason}


def survey(history: History, machine: str | None = None, visit: Visitor | None = None) -> Survey:
    result = Survey()
    for name in history.machines() if machine is None else [machine]:
        conditions = Conditions(history.runs(name))
        stored = history.findings(name)
        absences = _Absences(conditions.runs)
        moves: list[Move] = []
        count = 0
        for track in history.tracks(name):
            edges = all_edges(track, stored.get(track.series, []), conditions)
            moves += moves_of(track, edges, conditions)
            absences.note(track)
            count += 1
            if visit:
                visit(track, edges, conditions)
        result.events += group(moves, conditions) + troubles(conditions)
        result.vanished += absences
        result.machines.append(_machine(conditions.runs, count))
    result.events.sort(key=lambda event: event.conditions.runs[event.place].date, reverse=True)
    acknowledged = history.acknowledgements()
    result.changes = [event.to_dict(acknowledged.get(event.key)) for event in result.events]
    return result
