"""The figures that a run's results have the data for."""

from functools import partial

from ridgebench.reports.figures import breakdown, comparison, curves, overlay, roofline
from ridgebench.reports.figures.style import Painters
from ridgebench.reports.results import causes
from ridgebench.schema.ceilings import curves_by_study
from ridgebench.schema.results import ResultsDocument


def painters(document: ResultsDocument) -> Painters:
    known: Painters = {}
    if rooflines := roofline.rooflines_of(document):
        known["rooflines"] = partial(overlay.rooflines, rooflines)
    for each in rooflines:
        known[f"roofline-{each.device.name}"] = partial(roofline.single, each)
    if comparison.power_rankings(document):
        known["perf-per-watt"] = partial(comparison.perf_per_watt, document)
    if document.any_ran:
        known["matrix"] = partial(comparison.matrix, document)
    if any(causes.has(record, causes.cycles) for record in document.records):
        known["cycles"] = partial(breakdown.cycles, document)
    if any(causes.has(record, causes.joules) for record in document.records):
        known["energy"] = partial(breakdown.joules, document)
    for device in document.devices:
        if studies := curves_by_study(device.curves):
            known[f"curves-{device.name}"] = partial(
                curves.characterisation, device.name, device.provenance, studies
            )
    return known
