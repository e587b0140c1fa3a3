"""Verdicts on claims."""

from rich.text import Text

from ridgebench.reports.studies.evidence import closing, doubt, evidence_of, heading, verdict
from ridgebench.reports.tables import Column, Table
from ridgebench.reports.terminal import Fitted, Lines, line
from ridgebench.schema.claims import ClaimsStudy, GroupSummary, JudgedClaim


def overview(study: ClaimsStudy) -> Table:
    def within(name: str) -> Column[JudgedClaim]:
        return Column(name, lambda claim: verdict(claim.groups[name]) if claim.groups else "")

    columns: list[Column[JudgedClaim]] = [
        Column("claim", lambda claim: claim.id),
        Column("verdict", verdict),
        *(within(group.name) for group in study.groups),
        Column("how sure", doubt),
        Column("statement", lambda claim: claim.statement, essential=False),
    ]
    return Table.of("Claims", columns, study.claims)


def members(group: GroupSummary) -> str:
    names = ", ".join(f"{each.name} ({each.provenance})" for each in group.devices)
    bits = f"at least {group.precision} bits" if group.precision else "native dtypes"
    classes = {each.device_class for each in group.devices}
    years = [each.year for each in group.devices if each.year]
    unlike = len(classes) > 1 or (years and max(years) - min(years) > 2)
    caveat = " Classes or years differ, so the share of peak is the fairest metric." * bool(unlike)
    return f"{names}; one chip each, {'as stored' if group.stored else bits}.{caveat}"


def summary(study: ClaimsStudy, *, evidence: bool) -> Lines:
    yield Fitted(overview(study))
    for group in study.groups:
        yield line(f"{group.name}: {members(group)}")
    yield Text()
    for claim in study.claims if evidence else []:
        yield Fitted(evidence_of(f"{heading(claim)}\n{claim.threshold}", claim.evidence))
        if claim.reason and claim.verdict != "needs-hardware":
            yield line(f"Not run for {claim.reason}\n")
    if not evidence:
        yield line("--filter REGEX shows a claim's evidence, and --out DIR writes all of it.")
    yield from closing(study)
