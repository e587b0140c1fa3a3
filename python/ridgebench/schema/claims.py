"""The document of `claims`."""

from msgspec import Struct, field

from ridgebench.schema.charts import Chart
from ridgebench.schema.evidence import Evidence, Ruling
from ridgebench.schema.study import Study


class GroupMember(Struct, frozen=True):
    name: str
    chip: str
    provenance: str
    year: int | None
    device_class: str = field(name="class")


class GroupSummary(Struct, frozen=True):
    """A peer group: the devices among which the claims about a kind of chip are judged."""

    name: str
    precision: int | None
    stored: bool
    """Whether some of its times come from stored results."""
    devices: list[GroupMember]


class ClaimRuling(Ruling, frozen=True, kw_only=True):
    reason: str | None
    """Why an experiment could not run."""


class JudgedClaim(ClaimRuling, frozen=True, kw_only=True):
    id: str
    statement: str
    source: str
    threshold: str
    groups: dict[str, ClaimRuling]
    evidence: list[Evidence]
    charts: list[Chart]


class ClaimsStudy(Study, frozen=True, kw_only=True):
    groups: list[GroupSummary]
    claims: list[JudgedClaim]
