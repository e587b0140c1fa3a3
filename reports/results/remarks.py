"""The caveats and warnings that go with the tables of a run's results."""

from collections.abc import Iterator

from ridgebench.reports.formatting import few, gib
from ridgebench.reports.results.phrases import FAMILIES
from ridgebench.schema.records import Record
from ridgebench.schema.results import ResultsDocument
from ridgebench.schema.verdicts import Verdict


def _unranked(verdict: Verdict) -> list[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for ranking in verdict.rankings:
        for standing in ranking.standings:
            if standing.unranked:
                by_reason.setdefault(standing.unranked, {})[standing.device] = None
    return [
        f"{'each of ' * (len(devices) > 1)}{', '.join(devices)} is unranked: {why}."
        for why, devices in by_reason.items()
    ]


def distinct(records: list[Record]) -> list[tuple[str, str, str]]:
    """Each distinct reason or note of the records, as its devices, its layers and its text."""
    groups: dict[tuple[str, str], list[str]] = {}
    for record in records:
        reason = [f"{record.status}: {record.reason}"] if record.status != "ok" else []
        for text in reason + record.notes:
            groups.setdefault((record.device, text), []).append(record.name)
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (device, text), names in groups.items():
        alike.setdefault((text, tuple(names)), []).append(device)
    return [(", ".join(own), few(list(names)), text) for (text, names), own in alike.items()]


def _lines(records: list[Record]) -> list[str]:
    return [f"{devices} ({layers}): {text}" for devices, layers, text in distinct(records)]


def caveats(document: ResultsDocument) -> Iterator[str]:
    """The verdicts' caveats, if any ranking has a winner, and the notes of the records that ran."""
    if any(ranking.winners for verdict in document.verdicts for ranking in verdict.rankings):
        families: dict[str, list[str]] = {}
        for verdict in document.verdicts:
            for text in verdict.caveats + _unranked(verdict):
                families.setdefault(text, []).append(FAMILIES[verdict.family])
        yield from (f"{', '.join(names)}: {text}" for text, names in families.items())
    yield from _lines([record for record in document.records if record.status == "ok"])


def too_large(document: ResultsDocument) -> Iterator[str]:
    """A warning for each total that does not fit. A run keeps them among its own."""
    capacities = {device.name: device.values().get("memory_gib", 0) for device in document.devices}
    for total in document.totals:
        if total.fits is False:
            yield (
                f"{total.workload} does not fit on {total.device}: it needs "
                f"{gib(total.memory_bytes)}{' on each chip' * (total.chips > 1)}, and there are "
                f"{gib(capacities[total.device] * 2**30)}. Its total is not ranked"
            )


def warnings(document: ResultsDocument) -> Iterator[str]:
    """The run's own warnings, and the records that did not run or lie above their roof."""
    yield from document.context.warnings
    yield from _lines([record for record in document.records if record.status != "ok"])
    if above := [f"{r.name} on {r.device}" for r in document.records if r.above_roof]:
        yield f"above the roof: {few(above)}. A faster cache may hold part of the operands"
