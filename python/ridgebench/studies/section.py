"""A paper's reproduction, section by section: our figures are set beside the published ones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ridgebench.schema.charts import BarPanel, Chart, LogBarPanel, Panel
from ridgebench.schema.evidence import Evidence
from ridgebench.schema.papers import (
    ComparedRow,
    DataColumn,
    DataTable,
    PaperFinding,
    SectionSummary,
    TableCell,
)
from ridgebench.studies.baseline import moved, with_baseline
from ridgebench.studies.device_set import DeviceSet
from ridgebench.studies.evidence import ruling_on
from ridgebench.studies.paper_file import PaperFile, PublishedRow

_MOVED = "Our figure has moved with the assumptions, which the paper does not share."


@dataclass(frozen=True)
class Paper:
    name: str
    file: PaperFile[object]
    roles: tuple[str, ...]
    """The built-in chips that it runs on, unless the user swaps them."""
    experiments: tuple[Callable[[DeviceSet, "ComparisonSection"], None], ...]
    """One for each section. A function's name is the section's id in the file."""


@dataclass
class ComparisonSection:
    """Collects what one section's experiment finds."""

    paper: Paper
    id: str
    baseline: "ComparisonSection | None" = None
    """The same section without the user's assumptions, if there are any."""
    rows: list[ComparedRow] = field(default_factory=list)
    findings: list[PaperFinding] = field(default_factory=list)
    tables: list[DataTable] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    skipped: str | None = None

    @property
    def title(self) -> str:
        return self.paper.file.sections[self.id].title

    def summary(self) -> SectionSummary:
        return SectionSummary(
            id=self.id,
            title=self.title,
            text=self.paper.file.sections[self.id].text,
            skipped=self.skipped,
            tables=self.tables,
            charts=self.charts,
            findings=[finding.id for finding in self.findings],
        )

    def add_row(self, theirs: PublishedRow, ours: float) -> ComparedRow:
        earlier = self.baseline.rows if self.baseline else []
        before = next((row.ours for row in earlier if row.item == theirs.item), None)
        gap = ours - theirs.published
        agrees = abs(gap) <= theirs.tolerance
        why = _MOVED if before is not None and moved(ours, before) else theirs.why
        row = ComparedRow(
            paper=self.paper.name,
            section=self.title,
            item=theirs.item,
            case=theirs.case,
            unit=theirs.unit,
            published=theirs.published,
            ours=ours,
            baseline=before,
            error=gap / theirs.published if theirs.published else None,
            tolerance=theirs.tolerance,
            agrees=agrees,
            role=theirs.role,
            source=theirs.source,
            confirmed=theirs.confirmed,
            why=None if agrees else why,
        )
        self.rows.append(row)
        return row

    def compare(self, key: str, ours: float | Mapping[str, float]) -> list[ComparedRow]:
        """Adds a row for each value of the file's `[figures.KEY]`. `ours` is by case."""
        cases = ours if isinstance(ours, Mapping) else {"": ours}
        return [self.add_row(row, cases[row.case]) for row in self.paper.file.rows(key)]

    def add_finding(self, key: str, *evidence: Evidence) -> None:
        """Judges the file's `[findings.KEY]` by our evidence."""
        theirs = self.paper.file.findings[key]
        earlier = self.baseline.findings if self.baseline else []
        before = next((finding for finding in earlier if finding.id == key), None)
        items = with_baseline(evidence, before.evidence if before else [])
        changed = before is not None and any(moved(item.value, item.baseline) for item in items)
        why = _MOVED if changed else self.paper.file.why(theirs)
        ruling = ruling_on(evidence)
        self.findings.append(
            PaperFinding(
                paper=self.paper.name,
                id=key,
                statement=theirs.statement,
                source=theirs.source,
                published=theirs.published,
                confirmed=theirs.confirmed,
                verdict=ruling.verdict,
                provisional=ruling.provisional,
                flip_factor=ruling.flip_factor,
                baseline_verdict=before.verdict if before else None,
                evidence=items,
                why=None if ruling.verdict == "holds" else why,
            )
        )

    def add_table(
        self, title: str, units: Mapping[str, str], rows: Iterable[Sequence[TableCell]]
    ) -> None:
        """`units` maps each column's title to its unit, which is empty for text."""
        columns = [DataColumn(name, unit) for name, unit in units.items()]
        self.tables.append(DataTable(title, columns, [list(row) for row in rows]))

    def add_chart(self, caption: str, *panels: Panel) -> None:
        self.charts.append(Chart(caption, list(panels)))


def side_by_side(title: str, rows: list[ComparedRow]) -> BarPanel:
    """Bars for each row's published figure and ours."""
    series: dict[str, list[float | None]] = {"published": [row.published for row in rows]}
    if rows[0].baseline is not None:
        series["baseline"] = [row.baseline for row in rows]
    series["ours"] = [row.ours for row in rows]
    unit = "ratio" if rows[0].unit == "x" else rows[0].unit
    return LogBarPanel(title, unit, [row.case for row in rows], series)
