"""Verdicts on claims."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from ridgebench.reports.formatting import Json
from ridgebench.reports.studies.evidence import closing, doubt, evidence_of, heading, verdict
from ridgebench.reports.tables import Column, Table
from ridgebench.reports.terminal import Fitted, line


def overview(document: Json) -> Table:
    def within(name: str) -> Column:
        return Column(name, lambda claim: verdict(claim["groups"][name]) if claim["groups"] else "")

    columns = [
        Column("claim", lambda claim: claim["id"]),
        Column("verdict", verdict),
        *(within(group["name"]) for group in document["groups"]),
        Column("how sure", doubt),
        Column("statement", lambda claim: claim["statement"], essential=False),
    ]
    return Table.of("Claims", columns, document["claims"])


def members(group: Json) -> str:
    names = ", ".join(f"{each['name']} ({each['provenance']})" for each in group["devices"])
    bits = f"at least {group['precision']} bits" if group["precision"] else "native dtypes"
    classes = {each["class"] for each in group["devices"]}
    years = [each["year"] for each in group["devices"] if each["year"]]
    unlike = len(classes) > 1 or (years and max(years) - min(years) > 2)
    caveat = " Classes or years differ, so the share of peak is the fairest metric." * bool(unlike)
    return f"{names}; one chip each, {'as stored' if group['stored'] else bits}.{caveat}"


def summary(document: Json, *, evidence: bool) -> Iterator[RenderableType]:
    yield Fitted(overview(document))
    for group in document["groups"]:
        yield line(f"{group['name']}: {members(group)}")
    yield Text()
    for claim in document["claims"] if evidence else []:
        yield Fitted(evidence_of(f"{heading(claim)}\n{claim['threshold']}", claim["evidence"]))
        if claim["reason"] and claim["verdict"] != "needs-hardware":
            yield line(f"Not run for {claim['reason']}\n")
    if not evidence:
        yield line("--filter REGEX shows a claim's evidence, and --out DIR writes all of it.")
    yield from closing(document)
