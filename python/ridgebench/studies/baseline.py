"""Results under the user's assumptions, compared with the baseline: the same without them."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ridgebench.schema.claims import JudgedClaim
from ridgebench.schema.evidence import Evidence
from ridgebench.schema.papers import ComparedRow, PaperFinding


def moved(value: float | None, baseline: float | None) -> bool:
    if value is None or baseline is None:
        return value is not baseline
    return not math.isclose(value, baseline, rel_tol=1e-9)


def with_baseline(evidence: Sequence[Evidence], before: Sequence[Evidence]) -> list[Evidence]:
    """An experiment's evidence has a fixed order, so the lists pair up unless some is missing."""
    if len(before) != len(evidence):
        return list(evidence)
    return [replace(item, baseline=old.value) for item, old in zip(evidence, before, strict=True)]


def no_effect_warnings(
    rows: Iterable[ComparedRow], rulings: Iterable[JudgedClaim | PaperFinding]
) -> list[str]:
    """One warning if the assumptions changed nothing at all."""
    pairs: list[tuple[float | None, float | None]] = [(row.ours, row.baseline) for row in rows]
    for ruling in rulings:
        if ruling.verdict != ruling.baseline_verdict:
            return []
        pairs += [(item.value, item.baseline) for item in ruling.evidence]
    if any(moved(*pair) for pair in pairs):
        return []
    return ["the assumptions change none of these figures"]
