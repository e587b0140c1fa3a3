"""The points that no other beats in both time and energy."""

import math

from ridgebench.base.arguments import Json


def _efficiency(point: Json, basis: str) -> float | None:
    own = "ops_per_joule" if point["power_basis"] == basis else None
    key = own or ("tdp_ops_per_joule" if basis == "tdp" else None)
    return (point[key] or None) if key and not point["too_narrow"] else None


def mark_front(points: list[Json]) -> Json:
    """Sets each point's `joules_per_op` and `pareto`, on the basis of watts that most points have.

    Energy counts per op: among points of different sizes, the smallest would otherwise always win.
    """
    basis = max(
        ("metered", "activity", "tdp"),
        key=lambda each: sum(_efficiency(point, each) is not None for point in points),
    )
    ranked = []
    for point in points:
        efficiency = _efficiency(point, basis)
        point["joules_per_op"] = None if efficiency is None else 1 / efficiency
        point["pareto"] = False
        if efficiency is not None:
            ranked.append((point["time_s"], 1 / efficiency, point["index"]))
    front = []
    best = (math.inf, math.inf)
    for time, energy, index in sorted(ranked):
        if energy < best[1] or (time, energy) == best:
            best = (time, energy)
            points[index]["pareto"] = True
            front.append(index)
    return {"power_basis": basis if ranked else None, "ranked": len(ranked), "front": front}
