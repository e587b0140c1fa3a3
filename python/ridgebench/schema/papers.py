"""The document of `reproduce`."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ridgebench.schema.charts import Chart
from ridgebench.schema.evidence import Evidence, Ruling
from ridgebench.schema.study import Study

RowRole = Literal["validation", "calibration"]
"""A calibration figure went into a model or a stand-in network; a validation figure did not."""
TableCell = str | float | None


class ComparedRow(Struct, frozen=True, kw_only=True):
    """One published figure beside ours."""

    paper: str
    section: str
    item: str
    case: str
    unit: str
    published: float
    ours: float
    baseline: float | None
    """Our figure without the user's assumptions."""
    error: float | None
    """Relative to the published figure."""
    tolerance: float
    agrees: bool
    role: RowRole
    source: str
    confirmed: bool
    why: str | None


class PaperFinding(Ruling, frozen=True, kw_only=True):
    """One of a paper's statements, judged by our figures."""

    paper: str
    id: str
    statement: str
    source: str
    published: str
    confirmed: bool
    evidence: list[Evidence]
    why: str | None


class DataColumn(Struct, frozen=True):
    title: str
    unit: str
    """Empty for a column of text."""


class DataTable(Struct, frozen=True):
    title: str
    columns: list[DataColumn]
    rows: list[list[TableCell]]


class SectionSummary(Struct, frozen=True):
    id: str
    title: str
    text: str
    skipped: str | None
    """Why the section stopped early."""
    tables: list[DataTable]
    charts: list[Chart]
    findings: list[str]
    """The ids of its findings."""


class PaperChip(Struct, frozen=True):
    """The device that ran in the place (`role`) of one of a paper's chips."""

    role: str
    swapped: bool
    name: str
    provenance: str
    available: bool
    dtype: str


class PaperSummary(Struct, frozen=True):
    name: str
    title: str
    citation: str
    chips: list[PaperChip]
    sections: list[SectionSummary]


class PapersStudy(Study, frozen=True, kw_only=True):
    papers: list[PaperSummary]
    rows: list[ComparedRow]
    findings: list[PaperFinding]

    def only(self, paper: PaperSummary) -> "PapersStudy":
        """This study without the other papers."""
        return replace(
            self,
            papers=[paper],
            rows=[row for row in self.rows if row.paper == paper.name],
            findings=[finding for finding in self.findings if finding.paper == paper.name],
        )
