"""Layers that moved together, as one event with its likely causes."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ridgebench.base.arguments import Json
from ridgebench.monitoring.conditions import Conditions
from ridgebench.monitoring.findings import NEARBY, Edge, new_failures
from ridgebench.monitoring.runs import Finding, digest
from ridgebench.monitoring.steps import median
from ridgebench.monitoring.track import Track

ALARMING = ("slower", "more-energy", "failed", "device-gone", "crashed")
_KINDS = {"time": ("faster", "slower"), "energy": ("less-energy", "more-energy")}
_SMALL = math.log(1.1)
_BLUR = 2  # Runs on each side in which the cause of a detected step may lie.


class Move(NamedTuple):
    finding: Finding
    place: int
    since: int
    """The place of the series' last calm point before it."""
    kind: str
    lasting: bool
    impls: tuple[str | None, str | None] = (None, None)
    reason: str | None = None

    @property
    def size(self) -> float:
        before, after = self.finding.before, self.finding.after
        return math.log(after / before) if before and after else 0

    @property
    def reach(self) -> int:
        """By how many runs its place may be wrong. A small step shows only over many nights."""
        if self.finding.basis != "exact" and abs(self.size) < _SMALL:
            return NEARBY
        return _BLUR if self.finding.basis == "detected" else 0


def moves_of(track: Track, edges: dict[str, list[Edge]], conditions: Conditions) -> Iterator[Move]:
    runs = conditions.runs
    points = dict(zip(track.places, track.points, strict=True)) if any(edges.values()) else {}
    for metric, found in edges.items():
        places, values, _ = curve = track.curves[metric]
        for at, before, after, basis, blame in found:
            last, later = at - 1, values[-1:]
            if basis != "exact":  # A busy night may hide where a step began, and that it has ended.
                calm = conditions.calm_points(track.series.device, curve)
                last = int(max(calm[calm < at], default=last))
                later = values[calm[calm >= at][-3:]] if (calm >= at).any() else later
            place, since, worse, now = places[at], places[last], after > before, median(later)
            kinds = {"machine": f"machine-{_KINDS['time'][worse]}", "method": "method-changed"}
            yield Move(
                Finding(track.series, runs[place].id, metric, before, after, basis),
                place,
                since,
                kinds[blame] if blame else _KINDS[metric][worse],
                lasting=(now > math.sqrt(before * after)) == worse,
                impls=(points[since].impl, points[place].impl),
            )
    for at in new_failures(track):
        place = track.places[at]
        yield Move(
            Finding(track.series, runs[place].id, "check", None, None, "exact"),
            place,
            track.places[at - 1] if at else place,
            "failed",
            lasting=all(point.failed for point in track.points[at:]),
            reason=track.points[at].reason,
        )


@dataclass
class Event:
    conditions: Conditions
    place: int
    device: str
    kind: str
    moves: list[Move] = field(default_factory=list)
    reason: str | None = None
    ongoing: bool = False
    """Of a trouble: whether its suite's last run still had it."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.conditions.runs[self.place].id, self.device, self.kind

    @property
    def basis(self) -> str:
        bases = {move.finding.basis for move in self.moves} or {"exact"}
        return min(bases, key=("exact", "confirmed", "detected").index)

    def _causes(self) -> list[Json]:
        if not self.moves:
            return []
        since = min(self.place - 1, max(move.since for move in self.moves))
        causes = {c["what"]: c for c in self.conditions.differences(self.device, since, self.place)}
        if all(move.reach for move in self.moves):
            wider = self.conditions.differences(self.device, since - _BLUR, self.place + _BLUR)
            causes = {cause["what"]: cause for cause in wider} | causes
        if self.kind == "method-changed":
            move, runs = self.moves[0], self.conditions.runs
            old, new = (runs[at].seconds(move.finding.series) for at in (move.since, move.place))
            causes["seconds"] = {"what": "seconds", "before": old, "after": new}
        kernels = Counter(move.impls for move in self.moves if len(set(move.impls)) > 1)
        return [
            *causes.values(),
            *({"what": "kernel", "before": a, "after": b} for (a, b), _ in kernels.most_common(3)),
        ]

    def to_dict(self, acknowledgement: Json | None) -> Json:
        run = self.conditions.runs[self.place]
        moves = sorted(self.moves, key=lambda move: -abs(move.size))
        sizes = [move.size for move in moves if move.finding.before]
        lasting = self.ongoing or any(move.lasting for move in moves)
        state = "noted" if self.kind not in ALARMING else "open" if lasting else "recovered"
        return {
            "id": digest(self.key, 8),
            "kind": self.kind,
            "basis": self.basis,
            "state": "acknowledged" if acknowledgement else state,
            "acknowledgement": acknowledgement,
            "machine": run.machine,
            "device": self.device,
            "run": run.id,
            "date": run.date,
            "commit": run.commit,
            "relative": math.expm1(sum(sizes) / len(sizes)) if sizes else None,
            "reason": self.reason or next((move.reason for move in moves if move.reason), None),
            "causes": self._causes(),
            "layers": [
                {
                    "id": move.finding.series.id,
                    **move.finding.series.to_dict(),
                    "metric": move.finding.metric,
                    "before": move.finding.before,
                    "after": move.finding.after,
                    "relative": math.expm1(move.size) if move.finding.before else None,
                    "reason": move.reason,
                }
                for move in moves
            ],
        }


def group(moves: list[Move], conditions: Conditions) -> list[Event]:
    """A change whose run is certain makes an event there. Any other joins the nearest event of
    its kind, and the runs that most of them name go first."""
    crowds = Counter((move.finding.series.device, move.kind, move.place) for move in moves)
    events: dict[tuple[str, str, int], Event] = {}
    members: set[tuple[object, ...]] = set()

    def order(move: Move) -> tuple[bool, bool, int, int]:
        crowd = crowds[move.finding.series.device, move.kind, move.place]
        return move.reach > 0, move.finding.basis == "detected", -crowd, move.place

    for move in sorted(moves, key=order):
        series, place = move.finding.series, move.place
        if reach := move.reach:
            near = [
                at
                for at in range(place - reach, place + reach + 1)
                if (series.device, move.kind, at) in events
                and (series, move.kind, at) not in members
            ]
            place = min(near, key=lambda at: abs(at - move.place), default=place)
        blank = Event(conditions, place, series.device, move.kind)
        events.setdefault((series.device, move.kind, place), blank).moves.append(move)
        members.add((series, move.kind, place))
    return list(events.values())


def troubles(conditions: Conditions) -> list[Event]:
    """Missing devices and crashes: one event for as long as each lasts."""
    events: list[Event] = []
    suites: dict[str, dict[tuple[str, str], Event]] = {}
    for place, run in enumerate(conditions.runs):
        if (suite := run.context.get("suite")) is None:
            continue
        earlier, suites[suite] = suites.get(suite, {}), {}
        for trouble in run.context["troubles"]:
            key = device, kind = trouble["device"], trouble["kind"]
            if key not in earlier:
                earlier[key] = Event(conditions, place, device, kind, reason=trouble["reason"])
                events.append(earlier[key])
            suites[suite][key] = earlier[key]
    for current in suites.values():
        for event in current.values():
            event.ongoing = True
    return events
