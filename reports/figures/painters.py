"""Which figures each verb's document has the data for, by name. Files and pages draw from here."""

from collections.abc import Callable

from matplotlib.figure import Figure

from ridgebench._core import InputError
from ridgebench.reports.figures import (
    advice,
    ceilings,
    results,
    studies,
    sweeps,
    validation,
)
from ridgebench.reports.formatting import Json
from ridgebench.schema.accuracy import Validation
from ridgebench.schema.advice import AdviceDocument
from ridgebench.schema.ceilings import Ceilings
from ridgebench.schema.claims import ClaimsStudy
from ridgebench.schema.codec import decode
from ridgebench.schema.papers import PapersStudy
from ridgebench.schema.results import ResultsDocument
from ridgebench.schema.sweeps import SweepDocument

Painters = dict[str, Callable[[], Figure]]


# Each verb's document is known by a key that the others lack.
_KINDS: dict[str, Callable[[Json], Painters]] = {
    "records": lambda d: results.painters(ResultsDocument.from_dict(d)),
    "networks": lambda d: advice.painters(decode(d, AdviceDocument)),
    "papers": lambda d: studies.painters(decode(d, PapersStudy)),
    "claims": lambda d: studies.painters(decode(d, ClaimsStudy)),
    "pareto": lambda d: sweeps.painters(SweepDocument.from_dict(d)),
    "timings": lambda d: validation.painters(decode(d, Validation)),
    "bandwidth": lambda d: ceilings.painters(decode(d, Ceilings)),
}


def of(document: Json) -> Painters:
    for key, painters in _KINDS.items():
        if key in document:
            return painters(document)
    raise InputError(
        "figures are drawn from Results, or from what recommend, reproduce, claims, sweep, "
        "validate, calibrate or ceilings returns"
    )
