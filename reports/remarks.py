"""What must be said beside a results document's tables."""

from collections.abc import Iterator

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json


def _unranked(verdict: Json) -> list[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for ranking in verdict["rankings"]:
        for standing in ranking["standings"]:
            if standing["unranked"]:
                by_reason.setdefault(standing["unranked"], {})[standing["device"]] = None
    return [
        f"{'each of ' * (len(devices) > 1)}{', '.join(devices)} is unranked: {why}."
        for why, devices in by_reason.items()
    ]


def _of_records(records: list[Json]) -> Iterator[str]:
    for device, text, names in fmt.remarks(records):
        yield f"{device} ({fmt.few(names)}): {text}"


def caveats(document: Json) -> Iterator[str]:
    """Of the verdicts, if there is one, and of the records that ran."""
    verdicts = document["verdicts"]
    if any(ranking["winners"] for verdict in verdicts for ranking in verdict["rankings"]):
        families: dict[str, list[str]] = {}
        for verdict in verdicts:
            for text in verdict["caveats"] + _unranked(verdict):
                families.setdefault(text, []).append(fmt.FAMILIES[verdict["family"]])
        yield from (f"{', '.join(names)}: {text}" for text, names in families.items())
    yield from _of_records([r for r in document["records"] if r["status"] == "ok"])


def troubles(document: Json) -> Iterator[str]:
    """The run's warnings, and what did not run or should not be trusted."""
    records = document["records"]
    yield from document["context"]["warnings"]
    yield from _of_records([r for r in records if r["status"] != "ok"])
    if above := [f"{r['name']} on {r['device']}" for r in records if r["above_roof"]]:
        yield (f"above the roof: {fmt.few(above)}. A faster cache may hold part of the operands")
