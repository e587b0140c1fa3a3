"""From a claim's experiments to its verdict."""

from collections.abc import Callable, Iterable
from functools import partial

from ridgebench.base.arguments import Json
from ridgebench.studies.baseline import beside
from ridgebench.studies.charts import chart
from ridgebench.studies.chip import CannotRunError
from ridgebench.studies.claim import Claim, Study
from ridgebench.studies.evidence import aside, ruling_on


def _results(claim: Claim, study: Study) -> dict[str | None, tuple[list[Json], str | None]]:
    """By peer group, or under None for the named chips: the evidence, or why there is none."""
    experiments: dict[str | None, Callable[[], Iterable[Json]]] = {}
    if in_group := claim.in_group:
        experiments = {group.name: partial(in_group, study, group) for group in study.groups}
    if claim.on_chips:
        experiments[None] = partial(claim.on_chips, study)
    study.panels = []
    results: dict[str | None, tuple[list[Json], str | None]] = {}
    for group, experiment in experiments.items():
        try:
            results[group] = ([item | {"group": group} for item in experiment()], None)
        except CannotRunError as error:
            results[group] = ([], str(error))
    return results


def verdict_on(claim: Claim, study: Study, plain: Study | None) -> Json:
    """`plain` is the study without the user's assumptions, if there are any."""
    results = _results(claim, study)
    earlier = _results(claim, plain) if plain else {}
    before = {group: found for group, (found, _) in earlier.items()}

    def ruling(evidence: list[Json], baseline: list[Json], reason: str | None) -> Json:
        verdict = ruling_on(baseline)["verdict"] if plain else None
        return ruling_on(evidence) | {"baseline_verdict": verdict, "reason": reason}

    evidence = [
        item
        for group, (found, _) in results.items()
        for item in beside(found, before.get(group, []))
    ]
    reason = "; ".join(f"{g}: {why}" if g else why for g, (_, why) in results.items() if why)
    nothing = aside(f"nothing was run: {reason}", None, "") | {"group": None, "baseline": None}
    return {
        **{key: getattr(claim, key) for key in ("id", "statement", "source", "threshold")},
        **ruling(evidence, [item for found in before.values() for item in found], reason or None),
        "groups": {
            group: ruling(found, before.get(group, []), why)
            for group, (found, why) in results.items()
            if group
        },
        "evidence": evidence or [nothing],
        "charts": [chart(claim.caption, *study.panels)] if study.panels else [],
    }
