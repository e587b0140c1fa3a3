"""The Pareto front: the points that no other beats in both time and energy."""

import math

from ridgebench.schema.records import PowerBasis
from ridgebench.schema.sweeps import ParetoFront, SweepPoint

_BASES: tuple[PowerBasis, ...] = ("metered", "activity", "tdp")


def _joules_per_op(point: SweepPoint, basis: PowerBasis) -> float | None:
    by_tdp = point.tdp_ops_per_joule if basis == "tdp" else None
    ops_per_joule = point.ops_per_joule if point.power_basis == basis else by_tdp
    may_be_ranked = not point.too_narrow and point.fits is not False
    return 1 / ops_per_joule if ops_per_joule and may_be_ranked else None


def mark_front(points: list[SweepPoint]) -> ParetoFront:
    """Sets each point's `joules_per_op` and `pareto`, on the power basis that most points have.

    Energy counts per op: among points of different sizes, the smallest would otherwise always win.
    """
    basis = max(_BASES, key=lambda b: sum(_joules_per_op(p, b) is not None for p in points))
    ranked = []
    for point in points:
        point.joules_per_op = _joules_per_op(point, basis)
        if point.time_s is not None and point.joules_per_op is not None:
            ranked.append((point.time_s, point.joules_per_op, point.index))
    front = []
    best = (math.inf, math.inf)
    for time, energy, index in sorted(ranked):
        if energy < best[1] or (time, energy) == best:
            best = (time, energy)
            points[index].pareto = True
            front.append(index)
    return ParetoFront(basis if ranked else None, len(ranked), front)
