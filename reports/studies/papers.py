"""A paper's figures beside ours."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json
from ridgebench.reports.studies.evidence import (
    amount,
    assumed,
    closing,
    doubt,
    evidence_of,
    heading,
    verdict,
)
from ridgebench.reports.tables import Column, Table
from ridgebench.reports.terminal import Fitted, line


def each_alone(document: Json) -> Iterator[tuple[Json, Json]]:
    """Each paper, and the document with only that paper's part."""
    for paper in document["papers"]:
        own = document | {"papers": [paper]}
        for key in ("rows", "findings"):
            own[key] = [each for each in document[key] if each["paper"] == paper["name"]]
        yield paper, own


def _error(row: Json) -> str:
    if row["unit"].startswith("%"):
        return f"{row['ours'] - row['published']:+.1f} points"
    return fmt.UNKNOWN if row["error"] is None else f"{round(100 * row['error']):+d}%"


def _source(row: Json) -> str:
    return str(row["source"]) + ("" if row["confirmed"] else ", unconfirmed")


def rows_of(document: Json, paper: Json, section: Json) -> list[Json]:
    place = (paper["name"], section["title"])
    return [row for row in document["rows"] if (row["paper"], row["section"]) == place]


def findings_of(document: Json, paper: Json, section: Json) -> list[Json]:
    own = [each for each in document["findings"] if each["paper"] == paper["name"]]
    return [each for each in own if each["id"] in section["findings"]]


def reasons_of(rows: list[Json]) -> list[str]:
    return list(dict.fromkeys(row["why"] for row in rows if row["why"]))


def comparison(title: str, rows: list[Json]) -> Table:
    reasons = reasons_of(rows)

    def outcome(row: Json) -> str:
        note = f" [{reasons.index(row['why']) + 1}]" if row["why"] else ""
        return "agrees" if row["agrees"] else f"differs{note}"

    columns = [
        Column("figure", lambda row: row["item"]),
        Column("published", lambda row: fmt.number(row["published"]), numeric=True),
        Column("baseline", lambda row: amount(row["baseline"], ""), numeric=True),
        Column("ours", lambda row: fmt.number(row["ours"]), numeric=True),
        Column("unit", lambda row: "" if row["unit"] == "count" else row["unit"]),
        Column("error", _error, numeric=True),
        Column("", outcome),
        Column("role", lambda row: row["role"] + ("" if row["confirmed"] else ", unconfirmed")),
        Column("source", lambda row: row["source"], essential=False),
    ]
    if all(row["baseline"] is None for row in rows):
        del columns[2]
    return Table.of(title, columns, rows)


def table_of(table: Json) -> Table:
    units = [column["unit"] for column in table["columns"]]
    columns = [Column(each["title"], str, numeric=bool(each["unit"])) for each in table["columns"]]
    return Table(table["title"], columns, [list(map(amount, row, units)) for row in table["rows"]])


def tally(document: Json, paper: Json) -> str:
    """Of the baseline, if there is one: only that tells how good the models are."""
    own = [row for row in document["rows"] if row["paper"] == paper["name"]]
    plain = [row for row in own if row["baseline"] is not None]
    key = "baseline" if plain else "ours"
    parts = []
    for role in ("validation", "calibration"):
        if rows := [row for row in plain or own if row["role"] == role]:
            agree = sum(abs(row[key] - row["published"]) <= row["tolerance"] for row in rows)
            parts.append(f"{agree} of {len(rows)} {role} rows agree")
    if not parts:
        return "No published figure was compared."
    return "Without the assumptions, " * bool(plain) + "; ".join(parts) + "."


def chips(paper: Json) -> str:
    present = (chip for chip in paper["chips"] if chip["available"])
    return ", ".join(
        f"{chip['name']} ({chip['provenance']}"
        + (f", {chip['dtype']}, in place of {chip['role']})" if chip["swapped"] else ")")
        for chip in present
    )


def caveat(document: Json) -> str:
    if not document["assumptions"]:
        return ""
    compared = any(row["baseline"] is not None for row in document["rows"])
    baseline = "The baseline is our figure without these assumptions. " * compared
    return baseline + "The texts and the figures' names are those of the paper's own setting."


def overview(document: Json, paper: Json) -> Table:
    columns = [
        Column("finding", lambda finding: finding["statement"]),
        Column("verdict", verdict),
        Column("how sure", doubt),
    ]
    own = (each for each in document["findings"] if each["paper"] == paper["name"])
    return Table.of("The paper's findings, by our figures", columns, own)


def _section(document: Json, paper: Json, section: Json) -> Iterator[RenderableType]:
    rows = rows_of(document, paper, section)
    yield Text(section["title"], style="bold underline")
    yield line(section["text"] + "\n")
    if rows:
        yield Fitted(comparison("Published against ours", rows))
    for number, why in enumerate(reasons_of(rows), start=1):
        yield line(f"[{number}] {why}\n")
    yield from (Fitted(table_of(table)) for table in section["tables"])
    for finding in findings_of(document, paper, section):
        theirs = f"theirs: {finding['published']} ({_source(finding)})"
        yield Fitted(evidence_of(f"{heading(finding)}\n{theirs}", finding["evidence"]))
        if finding["why"] and finding["why"] not in reasons_of(rows):
            yield line(finding["why"] + "\n")
    if section["skipped"]:
        yield line(f"Incomplete: {section['skipped']}\n")


def summary(document: Json) -> Iterator[RenderableType]:
    for paper in document["papers"]:
        yield Text(f"{paper['name']}: {paper['title']}", style="bold")
        yield line(f"{paper['citation']}.\nOurs: {chips(paper)}.\n")
        if document["assumptions"]:
            yield line(f"Assumed: {assumed(document)}. {caveat(document)}\n")
        for section in paper["sections"]:
            yield from _section(document, paper, section)
        if len((findings := overview(document, paper)).rows) > 1:
            yield Fitted(findings)
        yield line(tally(document, paper) + "\n")
    yield from closing(document)
