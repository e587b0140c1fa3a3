"""Which figures each verb's document has the data for, by name. Files and pages draw from here."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from ridgebench._core import InputError
from ridgebench.reports.advice.tables import split_entries
from ridgebench.reports.figures import (
    batches,
    ceilings,
    results,
    studies,
    sweeps,
)
from ridgebench.reports.figures.placement import placement
from ridgebench.reports.figures.validation import predicted_against_measured
from ridgebench.reports.formatting import Json
from ridgebench.schema.ceilings import Ceilings
from ridgebench.schema.claims import ClaimsStudy
from ridgebench.schema.codec import decode
from ridgebench.schema.papers import PapersStudy
from ridgebench.schema.results import ResultsDocument
from ridgebench.schema.sweeps import SweepDocument

Painters = dict[str, Callable[[], Figure]]


def of_network(advice: Json, network: Json) -> Painters:
    painters: Painters = {}
    goal = advice["goal"]
    if entries := batches.drawable(split_entries(network)[0], goal["objective"]):
        painters["batches"] = partial(batches.trade_off, entries, goal)
    layers = [row for row in advice["layers"] if row["workload"] == network["name"]]
    # A filter leaves layers out of the document, and the timeline needs them all.
    if (plan := network["plan"]) and 1 < len(layers) == sum(p["layers"] for p in plan["parts"]):
        painters["placement"] = partial(placement, network, layers)
    return painters


def _of_advice(document: Json) -> Painters:
    return {
        f"{name}-{network['name']}": painter
        for network in document["networks"]
        for name, painter in of_network(document, network).items()
    }


def _of_validation(document: Json) -> Painters:
    return {"validation": partial(predicted_against_measured, document)} if document["rows"] else {}


# Each verb's document is known by a key that the others lack.
_KINDS: dict[str, Callable[[Json], Painters]] = {
    "records": lambda d: results.painters(ResultsDocument.from_dict(d)),
    "networks": _of_advice,
    "papers": lambda d: studies.painters(decode(d, PapersStudy)),
    "claims": lambda d: studies.painters(decode(d, ClaimsStudy)),
    "pareto": lambda d: sweeps.painters(SweepDocument.from_dict(d)),
    "timings": _of_validation,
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
