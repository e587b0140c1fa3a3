"""Figures with their margins, held against thresholds."""

from collections.abc import Iterable

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.studies.chip import Run


def exact(value: float) -> Json:
    """A published figure, a count of the workload's, or a measurement without a spread."""
    return {"value": value, "margin": 0.0, "validated": True}


def counted(value: float) -> Json:
    """A figure of a model that takes no margin, though the model may be wrong."""
    return {"value": value, "margin": 0.0, "validated": False}


def resting_on(value: float, runs: Iterable[Run]) -> Json:
    """A figure with the widest margin of the times that it comes from."""
    totals = [run.total for run in runs]
    return {
        "value": value,
        "margin": max(total["margin"] for total in totals),
        "validated": all(total["uncertainty"] is not None for total in totals),
    }


def lead(one: Run, other: Run) -> Json:
    """How many times as fast one chip is as another."""
    return _core.quotient(resting_on(one.rate, [one]), resting_on(other.rate, [other]))


def gain(after: Run, before: Run) -> Json:
    """How many times as fast a chip becomes. The two times share their error, which counts once."""
    return resting_on(before.time / after.time, [after, before])


def weigh(
    what: str,
    estimate: Json,
    unit: str = "x",
    *,
    least: float | None = None,
    most: float | None = None,
) -> Json:
    return {"what": what, "unit": unit} | _core.judge(estimate, least, most)


def nearest_power(what: str, estimate: Json, unit: str, power: int) -> Json:
    """Whether that is the power of two nearest to the figure."""
    return weigh(what, estimate, unit, least=power / 2**0.5, most=power * 2**0.5)


def aside(what: str, value: float | None, unit: str) -> Json:
    """A figure that is shown with the evidence, and decides nothing."""
    blank = dict.fromkeys(("margin", "least", "most", "met", "outcome", "flip_factor"))
    return {"what": what, "unit": unit, "value": value, "provisional": False} | blank


def ruling_on(evidence: Iterable[Json]) -> Json:
    return _core.rule([item for item in evidence if item["outcome"] is not None])
