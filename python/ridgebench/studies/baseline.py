"""Figures under the user's assumptions, beside what they are without them."""

import math
from collections.abc import Iterable, Sequence

from ridgebench.base.arguments import Json


def moved(value: float | None, baseline: float | None) -> bool:
    if value is None or baseline is None:
        return value is not baseline
    return not math.isclose(value, baseline, rel_tol=1e-9)


def beside(evidence: Sequence[Json], before: Sequence[Json]) -> list[Json]:
    """An experiment gives its figures in a fixed order, so they pair up unless some are missing."""
    values = [item["value"] for item in before]
    if len(values) != len(evidence):
        values = [None] * len(evidence)
    return [item | {"baseline": value} for item, value in zip(evidence, values, strict=True)]


def unmoved(rows: Iterable[Json], rulings: Iterable[Json]) -> list[str]:
    """A warning, if the assumptions changed nothing at all."""
    pairs = [(row["ours"], row["baseline"]) for row in rows]
    for ruling in rulings:
        if ruling["verdict"] != ruling["baseline_verdict"]:
            return []
        pairs += [(item["value"], item["baseline"]) for item in ruling["evidence"]]
    if any(moved(*pair) for pair in pairs):
        return []
    return ["the assumptions change none of these figures"]
