"""All that has changed in one series."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ridgebench.monitoring.conditions import Conditions, slowness, usual
from ridgebench.monitoring.runs import Finding
from ridgebench.monitoring.steps import SHORTEST_LEVEL, Step, Values, find_steps
from ridgebench.monitoring.track import Track

NEARBY = 10
"""Points by which the detector may misplace a step."""
_ROUNDING = 1e-9  # Two maths libraries may differ by this much in one prediction.
_MACHINE_SHARE = 0.6  # Of a step, for the machine to take the blame: the roofs are noisy too.
_EVIDENCE = 30  # Points on each side whose roofs are compared.


class Edge(NamedTuple):
    """A change at a point of a curve."""

    at: int
    before: float
    after: float
    basis: str
    blame: Literal["machine", "method"] | None = None
    """If not the layer's: the machine's own speed explains it, or the timing was changed."""


def _steps(values: Values, borders: list[int]) -> Iterator[tuple[int, Step, int]]:
    """Each step, between the start of the level before it and the end of its own."""
    for first, last in pairwise(borders):
        steps = [s._replace(at=first + s.at) for s in find_steps(values[first:last])]
        ends = [first, *(step.at for step in steps), last]
        yield from zip(ends, steps, ends[2:], strict=False)


def edges_of(
    track: Track, metric: str, stored: list[Finding], conditions: Conditions
) -> list[Edge]:
    curve = track.curves[metric]
    values = curve.values
    if track.series.exact:
        moved = np.flatnonzero(np.abs(values[1:] / values[:-1] - 1) > _ROUNDING) + 1
        return [Edge(int(at), float(values[at - 1]), float(values[at]), "exact") for at in moved]

    edges = [
        Edge(at, each.before or 0, each.after or 0, each.basis)
        for each in stored
        if each.metric == metric
        and 0 < (at := bisect_left(curve.places, conditions.places[each.run])) < len(values)
    ]
    known = list(edges)
    borders = [0, *conditions.new_methods(track.series, curve), len(values)]
    for at in borders[1:-1]:
        edges.append(Edge(at, float(values[at - 1]), float(values[at]), "exact", "method"))
    calm = conditions.calm_points(track.series.device, curve)
    among_calm = sorted(set(np.searchsorted(calm, borders).tolist()))
    for start, (middle, before, after), end in _steps(values[calm], among_calm):
        at, size = int(calm[middle]), math.log(after / before)
        # Two steps of one direction may follow each other closely, but not both match one.
        same = [
            edge
            for edge in known
            if (edge.after > edge.before) == (after > before)
            and abs(edge.at - at) <= (NEARBY if abs(size) < 0.2 else SHORTEST_LEVEL - 1)
        ]
        if same:
            known.remove(min(same, key=lambda edge: abs(edge.at - at)))
            continue
        speeds = conditions.speeds(track.series.device, curve)[calm]
        sides = speeds[start:middle][-_EVIDENCE:], speeds[middle:end][:_EVIDENCE]
        explained = max(math.log(ratio) / size for ratio in slowness(*map(usual, sides)))
        edge = Edge(at, before, after, "detected")
        edges.append(edge._replace(blame="machine") if explained >= _MACHINE_SHARE else edge)
    return sorted(edges, key=lambda edge: edge.at)


def all_edges(track: Track, stored: list[Finding], conditions: Conditions) -> dict[str, list[Edge]]:
    """By metric. Energy that only follows the time is no news of its own."""
    edges = {metric: edges_of(track, metric, stored, conditions) for metric in track.curves}
    reach = 0 if track.series.exact else NEARBY

    def follows(energy: Edge) -> bool:
        place = track.curves["energy"].places[energy.at]
        return any(
            abs(track.curves["time"].places[time.at] - place) <= reach
            and (time.after > time.before) == (energy.after > energy.before)
            for time in edges["time"]
        )

    if "energy" in edges:
        edges["energy"] = [e for e in edges["energy"] if e.blame != "method" and not follows(e)]
    return edges


def new_failures(track: Track) -> list[int]:
    """The points at which a check begins to fail."""
    failed = [point.failed for point in track.points]
    return [at for at, now in enumerate(failed) if now and not (at and failed[at - 1])]
