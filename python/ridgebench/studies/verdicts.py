"""From a claim's experiments to its verdict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import asdict, replace

from ridgebench.schema.charts import Chart
from ridgebench.schema.claims import ClaimRuling, JudgedClaim
from ridgebench.schema.evidence import Evidence
from ridgebench.studies.baseline import with_baseline
from ridgebench.studies.claim import Claim, ExperimentContext
from ridgebench.studies.evidence import ruling_on
from ridgebench.studies.workload_run import CannotRunError


@dataclass(frozen=True)
class _ExperimentResult:
    evidence: list[Evidence]
    reason: str | None = None
    """Why there is no evidence."""


def _run(claim: Claim, context: ExperimentContext) -> dict[str | None, _ExperimentResult]:
    """By the peer group's name, and under None for the chips that the claim names."""
    experiments: dict[str | None, Callable[[], Iterable[Evidence]]] = {}
    if in_group := claim.in_group:
        experiments = {group.name: partial(in_group, context, group) for group in context.groups}
    if claim.on_chips:
        experiments[None] = partial(claim.on_chips, context)
    context.panels = []
    results = {}
    for group, experiment in experiments.items():
        try:
            results[group] = _ExperimentResult([replace(e, group=group) for e in experiment()])
        except CannotRunError as error:
            results[group] = _ExperimentResult([], str(error))
    return results


def _ruling(result: _ExperimentResult, baseline: list[Evidence] | None) -> ClaimRuling:
    verdict = None if baseline is None else ruling_on(baseline).verdict
    ruling = replace(ruling_on(result.evidence), baseline_verdict=verdict)
    return ClaimRuling(**asdict(ruling), reason=result.reason)


def verdict_on(
    claim: Claim, context: ExperimentContext, baseline: ExperimentContext | None
) -> JudgedClaim:
    """`baseline` is the context without the user's assumptions, if there are any."""
    results = _run(claim, context)
    before = {g: each.evidence for g, each in _run(claim, baseline).items()} if baseline else {}
    evidence = [
        item
        for group, result in results.items()
        for item in with_baseline(result.evidence, before.get(group, []))
    ]
    reason = "; ".join(
        f"{group}: {result.reason}" if group else result.reason
        for group, result in results.items()
        if result.reason
    )
    overall = _ruling(
        _ExperimentResult(evidence, reason or None),
        [item for each in before.values() for item in each] if baseline else None,
    )
    return JudgedClaim(
        **asdict(overall),
        id=claim.id,
        statement=claim.statement,
        source=claim.source,
        threshold=claim.threshold,
        groups={
            group: _ruling(result, before.get(group, []) if baseline else None)
            for group, result in results.items()
            if group
        },
        evidence=evidence or [Evidence(f"nothing was run: {reason}", "", None, group=None)],
        charts=[Chart(claim.caption, context.panels)] if context.panels else [],
    )
