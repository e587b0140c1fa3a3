"""What both documents show: evidence, verdicts, and what was assumed."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table
from ridgebench.reports.terminal import line


def amount(value: Any, unit: str) -> str:
    if value is None:
        return fmt.UNKNOWN
    if isinstance(value, str):
        return value
    if unit in ("op/s", "/s", "MACs/s", "si"):
        return fmt.si(value, "" if unit == "si" else unit)
    if unit == "share":
        return fmt.percent(value)
    if unit == "error":
        return f"{value:.1e}"
    tail = {"count": "", "": "", "x": "x", "%": "%"}.get(unit, f" {unit}")
    return fmt.number(value) + tail


def threshold(item: Json) -> str:
    least, most, unit = item["least"], item["most"], item["unit"]
    if most is None:
        return "" if least is None else f"at least {amount(least, unit)}"
    return f"{'at most' if least is None else fmt.number(least) + ' to'} {amount(most, unit)}"


def doubt(ruling: Json) -> str:
    if not ruling["provisional"]:
        return ""
    if (factor := ruling["flip_factor"]) is None:
        return "provisional"
    shown = "under 1.01" if factor < 1.01 else "over 1000" if factor > 1000 else f"{factor:.3g}"
    return f"provisional: flips at {shown}x"


def verdict(ruling: Json) -> str:
    """With the one that it would be without the assumptions, if that is another."""
    before = ruling["baseline_verdict"]
    return str(ruling["verdict"]) + (
        "" if before in (None, ruling["verdict"]) else f" (was {before})"
    )


def heading(ruling: Json) -> str:
    return "; ".join(filter(None, [f"{ruling['statement']}: {verdict(ruling)}", doubt(ruling)]))


def evidence_of(title: str, evidence: list[Json]) -> Table:
    def margin(item: Json) -> str:
        return f"±{fmt.percent(item['margin'])}" if item["margin"] else fmt.UNKNOWN

    columns = [
        Column("evidence", lambda item: item["what"]),
        Column("baseline", lambda item: amount(item["baseline"], item["unit"]), numeric=True),
        Column("ours", lambda item: amount(item["value"], item["unit"]), numeric=True),
        Column("margin", margin, numeric=True, essential=False),
        Column("threshold", threshold),
        Column("outcome", lambda item: item["outcome"] or ""),
    ]
    if all(item["baseline"] is None for item in evidence):
        del columns[1]
    if any(item.get("group") for item in evidence):
        columns.insert(0, Column("group", lambda item: item["group"] or ""))
    return Table.of(title, columns, evidence).without_blanks()


def _assumption(entry: Json) -> str:
    key, value, before = entry["key"], entry["value"], entry["baseline"]
    if isinstance(value, str):
        return f"{value} in place of {before}" if before else f"{key} = {value}"
    return f"{key} = {value:.10g}" + ("" if before is None else f" (not {before:.10g})")


def assumed(document: Json) -> str:
    return "; ".join(map(_assumption, document["assumptions"]))


def footnote(document: Json) -> str:
    """What must stay with a figure that is used elsewhere."""
    names: dict[str, list[str]] = {}
    for device in document["devices"]:
        names.setdefault(device["provenance"], []).append(device["name"])
    parts = [f"Assumed: {assumed(document)}."] if document["assumptions"] else []
    parts += [f"{source.capitalize()}: {', '.join(own)}." for source, own in names.items()]
    return " ".join(parts)


def origin(document: Json) -> str:
    """What a citation needs."""
    context = document["context"]
    commit = context["build"].get("commit")
    return f"ridgebench {context['ridgebench']}" + (f" (commit {commit})" if commit else "")


def closing(document: Json) -> Iterator[RenderableType]:
    if document["assumptions"]:
        yield line(f"Assumed: {assumed(document)}.")
    yield line(f"To repeat this with {origin(document)}: {document['context']['command']}")
