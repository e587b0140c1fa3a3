"""A paper's figures beside ours."""

from rich.text import Text

from ridgebench.reports import formatting as fmt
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
from ridgebench.reports.terminal import Fitted, Lines, line
from ridgebench.schema.papers import (
    ComparedRow,
    DataTable,
    PaperFinding,
    PapersStudy,
    PaperSummary,
    SectionSummary,
)


def _error(row: ComparedRow) -> str:
    if row.unit.startswith("%"):
        return f"{row.ours - row.published:+.1f} points"
    return fmt.UNKNOWN if row.error is None else f"{round(100 * row.error):+d}%"


def _source(finding: PaperFinding) -> str:
    return finding.source + ("" if finding.confirmed else ", unconfirmed")


def rows_of(study: PapersStudy, paper: PaperSummary, section: SectionSummary) -> list[ComparedRow]:
    place = (paper.name, section.title)
    return [row for row in study.rows if (row.paper, row.section) == place]


def findings_of(
    study: PapersStudy, paper: PaperSummary, section: SectionSummary
) -> list[PaperFinding]:
    own = [each for each in study.findings if each.paper == paper.name]
    return [each for each in own if each.id in section.findings]


def reasons_of(rows: list[ComparedRow]) -> list[str]:
    return list(dict.fromkeys(row.why for row in rows if row.why))


def comparison(title: str, rows: list[ComparedRow]) -> Table:
    reasons = reasons_of(rows)

    def outcome(row: ComparedRow) -> str:
        note = f" [{reasons.index(row.why) + 1}]" if row.why else ""
        return "agrees" if row.agrees else f"differs{note}"

    columns: list[Column[ComparedRow]] = [
        Column("figure", lambda row: row.item),
        Column("published", lambda row: fmt.number(row.published), numeric=True),
        Column("baseline", lambda row: amount(row.baseline, ""), numeric=True),
        Column("ours", lambda row: fmt.number(row.ours), numeric=True),
        Column("unit", lambda row: "" if row.unit == "count" else row.unit),
        Column("error", _error, numeric=True),
        Column("", outcome),
        Column("role", lambda row: row.role + ("" if row.confirmed else ", unconfirmed")),
        Column("source", lambda row: row.source, essential=False),
    ]
    if all(row.baseline is None for row in rows):
        del columns[2]
    return Table.of(title, columns, rows)


def table_of(table: DataTable) -> Table:
    units = [column.unit for column in table.columns]
    columns = [Column(each.title, str, numeric=bool(each.unit)) for each in table.columns]
    return Table(table.title, columns, [list(map(amount, row, units)) for row in table.rows])


def tally(study: PapersStudy, paper: PaperSummary) -> str:
    """How many rows agree. It counts the baseline, if any: only that tests the models."""
    own = [row for row in study.rows if row.paper == paper.name]
    baseline = [(row, row.baseline) for row in own if row.baseline is not None]
    compared = baseline or [(row, row.ours) for row in own]
    parts = []
    for role in ("validation", "calibration"):
        if agree := [abs(v - r.published) <= r.tolerance for r, v in compared if r.role == role]:
            parts.append(f"{sum(agree)} of {len(agree)} {role} rows agree")
    if not parts:
        return "No published figure was compared."
    return "Without the assumptions, " * bool(baseline) + "; ".join(parts) + "."


def chips(paper: PaperSummary) -> str:
    present = (chip for chip in paper.chips if chip.available)
    return ", ".join(
        f"{chip.name} ({chip.provenance}"
        + (f", {chip.dtype}, in place of {chip.role})" if chip.swapped else ")")
        for chip in present
    )


def caveat(study: PapersStudy) -> str:
    if not study.assumptions:
        return ""
    compared = any(row.baseline is not None for row in study.rows)
    baseline = "The baseline is our figure without these assumptions. " * compared
    return baseline + "The texts and the figures' names are those of the paper's own setting."


def overview(study: PapersStudy, paper: PaperSummary) -> Table:
    columns: list[Column[PaperFinding]] = [
        Column("finding", lambda finding: finding.statement),
        Column("verdict", verdict),
        Column("how sure", doubt),
    ]
    own = (each for each in study.findings if each.paper == paper.name)
    return Table.of("The paper's findings, by our figures", columns, own)


def _section(study: PapersStudy, paper: PaperSummary, section: SectionSummary) -> Lines:
    rows = rows_of(study, paper, section)
    yield Text(section.title, style="bold underline")
    yield line(section.text + "\n")
    if rows:
        yield Fitted(comparison("Published against ours", rows))
    for number, why in enumerate(reasons_of(rows), start=1):
        yield line(f"[{number}] {why}\n")
    yield from (Fitted(table_of(table)) for table in section.tables)
    for finding in findings_of(study, paper, section):
        theirs = f"theirs: {finding.published} ({_source(finding)})"
        yield Fitted(evidence_of(f"{heading(finding)}\n{theirs}", finding.evidence))
        if finding.why and finding.why not in reasons_of(rows):
            yield line(finding.why + "\n")
    if section.skipped:
        yield line(f"Incomplete: {section.skipped}\n")


def summary(study: PapersStudy) -> Lines:
    for paper in study.papers:
        yield Text(f"{paper.name}: {paper.title}", style="bold")
        yield line(f"{paper.citation}.\nOurs: {chips(paper)}.\n")
        if study.assumptions:
            yield line(f"Assumed: {assumed(study)}. {caveat(study)}\n")
        for section in paper.sections:
            yield from _section(study, paper, section)
        if len((findings := overview(study, paper)).rows) > 1:
            yield Fitted(findings)
        yield line(tally(study, paper) + "\n")
    yield from closing(study)
