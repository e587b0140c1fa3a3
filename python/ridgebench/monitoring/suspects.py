"""Tonight's measurements against their history, and the verdict once they are measured again."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from ridgebench._core import CALM_SHARE
from ridgebench.monitoring.conditions import Conditions, slowness, usual
from ridgebench.monitoring.findings import Edge, edges_of
from ridgebench.monitoring.runs import Entry, Finding, Series
from ridgebench.monitoring.steps import Values, median, spread
from ridgebench.monitoring.track import Track

REPEATS = 3
"""Further measurements that must all agree with the first."""
_SIGMAS = 4
# A short history says little of its noise, so it is joined by a few points of a shared machine's.
_ASSUMED_NOISE, _ASSUMED_POINTS = 0.1, 3
_LEAST, _MOST = math.log(1.1), math.log(1.5)  # Of the limit for a single night.
_LEVEL_POINTS = 60
_RECENT = 30  # Points for which a small step that has raised no alert yet may still do so.
_SETTLED = 10  # Points before a small step; with fewer, the old level may have been luck.


class Reading(NamedTuple):
    entry: Entry
    roofs: Values
    """As `Conditions.speeds` gives them."""

    def value(self, metric: str) -> float | None:
        return self.entry.point.time_s if metric == "time" else self.entry.point.energy_j

    @property
    def glimpse(self) -> float | None:
        """On a disturbed machine, the fastest repetition says more than the median."""
        disturbed = (self.entry.point.speed or 1) < CALM_SHARE
        return min(self.entry.samples_s, default=None) if disturbed else None


@dataclass
class Suspect:
    series: Series
    metric: str
    level: float
    limit: float
    """Above the level if it may have got worse, and below if better."""
    roofs: Values
    """Those that the level was measured under."""
    onset: int | None
    """The place of the run in which it began, if that was before tonight."""
    readings: list[Reading]
    after: float | None = None
    """The new level, where the history shows it already."""

    @property
    def worse(self) -> bool:
        return self.limit > self.level

    def beyond(self, value: float, roofs: Values | None = None) -> bool:
        """With roofs, even if the machine gets all the blame that they allow."""
        allowance = 1 if roofs is None else slowness(self.roofs, roofs)[self.worse]
        return (value / allowance > self.limit) == self.worse

    @property
    def values(self) -> list[float]:
        return [value for each in self.readings if (value := each.value(self.metric))]

    @property
    def verdict(self) -> str:
        """`cleared`, `confirmed`, or while more is needed `machine` or `unconfirmed`."""
        glimpses = [each.glimpse for each in self.readings if self.worse and self.metric == "time"]
        if not all(map(self.beyond, [*self.values, *filter(None, glimpses)])):
            return "cleared"
        agree = [
            self.beyond(value, each.roofs)
            for each in self.readings
            if (value := each.value(self.metric))
        ]
        if sum(agree[1:]) >= REPEATS:
            return "confirmed"
        return "unconfirmed" if all(agree) else "machine"

    @property
    def pending(self) -> bool:
        """A gain that a faster machine explains is not worth the time to settle."""
        return self.verdict == "unconfirmed" or (self.verdict == "machine" and self.worse)

    def finding(self, run: str) -> Finding:
        after = self.after or min(self.values)  # The history keeps the fastest too.
        return Finding(self.series, run, self.metric, self.level, after, "confirmed")


def noise_of(values: Values, assumed: float = _ASSUMED_NOISE) -> float:
    """Relative, from night to night."""
    logs = np.log(values[-_LEVEL_POINTS:])
    own = (len(logs) - 1) * spread(logs - median(logs)) ** 2
    return math.sqrt((own + _ASSUMED_POINTS * assumed**2) / (len(logs) - 1 + _ASSUMED_POINTS))


def _margin(values: Values, threshold: float) -> float:
    return max(min(max(_SIGMAS * noise_of(values), _LEAST), _MOST), math.log1p(threshold))


def _unraised(edges: list[Edge], values: Values, threshold: float) -> bool:
    """Whether the last step is a recent regression that no night has confirmed."""
    if not edges or edges[-1].basis != "detected" or edges[-1].blame:
        return False
    at, before, after, *_ = edges[-1]
    earlier = values[edges[-2].at if len(edges) > 1 else 0 : at]
    least = math.log1p(threshold)
    if len(earlier) < _SETTLED:
        least = _margin(earlier, threshold) if len(earlier) else math.inf
    return len(values) - at <= _RECENT and math.log(after / before) >= least


def _baseline(
    track: Track, metric: str, tonight: Reading, stored: list[Finding], conditions: Conditions
) -> Track | None:
    """The track without the nights on which the machine was clearly slower than tonight, though
    one that began a confirmed level stays. None if no night with today's timing method is left."""
    series, curve = track.series, track.curves[metric]
    slow = (conditions.speeds(series.device, curve) < CALM_SHARE * tonight.roofs).any(axis=1)
    if not slow.any():
        return track
    busy = {curve.places[at] for at in np.flatnonzero(slow)} - {
        conditions.places[each.run] for each in stored
    }
    if busy >= set(curve.places[max(conditions.new_methods(series, curve), default=0) :]):
        return None
    kept = [place not in busy for place in track.places]
    return Track(
        series, track.work, [*compress(track.places, kept)], [*compress(track.points, kept)]
    )


def suspect_of(
    track: Track,
    metric: str,
    tonight: Reading,
    stored: list[Finding],
    conditions: Conditions,
    threshold: float,
) -> Suspect | None:
    value = tonight.value(metric)
    if not value or metric not in track.curves:
        return None
    if metric == "energy" and tonight.entry.point.power_basis != track.power_basis:
        return None
    calm = _baseline(track, metric, tonight, stored, conditions)
    track = calm or track
    places, values, _ = curve = track.curves[metric]
    speeds = conditions.speeds(track.series.device, curve)
    edges = edges_of(track, metric, stored, conditions)
    start = max(edges[-1].at if edges else 0, len(values) - _LEVEL_POINTS)
    level, margin = median(values[start:]), _margin(values[start:], threshold)
    size = math.log(value / level)

    # One slow first night is no level to beat, and nor are busy nights.
    trusted = len(values) - start >= 3 or (bool(edges) and edges[-1].blame != "method")
    if size > margin or (size < -margin and trusted and calm):
        limit = level * math.exp(math.copysign(margin, size))
        suspect = Suspect(
            track.series, metric, level, limit, usual(speeds[start:]), None, [tonight]
        )
        for at in range(len(values) - 1, start, -1):
            if not suspect.beyond(values[at], speeds[at]):
                break
            suspect.onset = places[at]
        return suspect
    if _unraised(edges, values, threshold):
        at, before, after, *_ = edges[-1]
        roofs = usual(speeds[max(at - _LEVEL_POINTS, 0) : at])
        limit = math.sqrt(before * after)
        return Suspect(track.series, metric, before, limit, roofs, places[at], [tonight], after)
    return None
