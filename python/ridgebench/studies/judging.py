"""The `claims` verb."""

from collections.abc import Iterable, Iterator, Mapping

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.api.results import Results
from ridgebench.base.arguments import Json, Progress, Source, Sources, matcher, texts_of
from ridgebench.base.checked import checked
from ridgebench.base.command_line import command_line
from ridgebench.base.precision import PRECISION, STENCIL_PRECISION
from ridgebench.engine.context import current_context
from ridgebench.engine.devices import device_texts, recipe_of
from ridgebench.engine.merge import report
from ridgebench.reports.studies import files
from ridgebench.studies import assumptions
from ridgebench.studies.baseline import unmoved
from ridgebench.studies.claim import Claim, Study
from ridgebench.studies.experiments import CHIPS, CLAIMS
from ridgebench.studies.groups import OWN, PEERS, Group
from ridgebench.studies.lab import Lab
from ridgebench.studies.stored import split_files
from ridgebench.studies.verdicts import verdict_on

_ROLES = list(dict.fromkeys([*CHIPS, *(role for peers in PEERS.values() for role in peers)]))


def _chosen(pattern: str | None) -> list[Claim]:
    matches = matcher(pattern)
    if chosen := [claim for claim in CLAIMS if matches(claim.id, claim.statement)]:
        return chosen
    known = ", ".join(claim.id for claim in CLAIMS)
    raise InputError(
        f"the filter '{pattern}' matches no claim's id or statement; the ids are {known}"
    )


def _swaps_and_own(device: Sources | None, *, stored: bool) -> tuple[dict[str, str], list[str]]:
    """A user's file also takes its base's place where a claim names that, unless both are given.
    One file alone has no peers, so it does only that."""
    swaps, own = assumptions.split_swaps(device, _ROLES)
    for text in own:
        if (base := recipe_of(text).base) in _ROLES and base not in own:
            swaps.setdefault(base, text)
    alone = len(own) == 1 and not stored and own[0] in swaps.values()
    return {role: text for role, text in swaps.items() if role != text}, [] if alone else own


def _group_names(group: str | Iterable[str] | None) -> list[str]:
    names = [name.strip() for text in texts_of(group or []) for name in text.split(",")]
    for name in names:
        if name not in PEERS:
            raise InputError(_core.unknown_name("peer group", name, list(PEERS)))
    return list(dict.fromkeys(names))


def _groups(
    lab: Lab, names: list[str], own: list[str], stored: Results | None, precision: int | None
) -> list[Group]:
    groups = []
    batch, stencils = lab.assumed.batch, precision or STENCIL_PRECISION
    for name in names or ([] if own or stored else PEERS):
        # TPU v1 has nothing but int8, so by default the 2017 group keeps the paper's dtypes.
        bits = precision or (None if name == "2017" else PRECISION)
        groups.append(Group(name, [lab[role] for role in PEERS[name]], bits, batch, None, stencils))
    if own or stored:
        groups.append(
            Group(OWN, list(map(lab.open, own)), precision or PRECISION, batch, stored, stencils)
        )
    return groups


def _left_out(groups: list[Group]) -> Iterator[str]:
    for group in groups:
        if len(group.devices) == 1:
            name = group.devices[0]["name"]
            yield f"{name} has no peers to be ranked against; --device takes several, with commas"
        for chip in group.chips:
            record = chip.attempt("gemm:m=8,n=8,k=8", precision=group.precision).records[0]
            if record["status"] != "ok":
                narrow = chip.available and (group.precision or 8) > 8
                yield (
                    f"{chip.name} is not ranked: {record['reason']}"
                    + "; try --precision 8" * narrow
                )


@checked
def claims(
    *results: Sources,
    device: Sources | None = None,
    assume: Mapping[str, float] | None = None,
    batch: int | None = None,
    tdp: Mapping[str, float] | None = None,
    group: str | Iterable[str] | None = None,
    precision: int | None = None,
    filter: str | None = None,
    out: Source | None = None,
    figures: str | None = None,
    progress: Progress | None = None,
) -> Json:
    """Judge common claims about CPUs, GPUs, TPUs and NPUs, if you like under other assumptions.

    Args:
        results: Stored results, whose devices join your own peer group, or a GPU's ceilings.
        device: Your own peer group, which replaces the built-in ones. "tpu-v1=my.toml" swaps a chip
            wherever it occurs, and so does one device file on its own.
        assume: Other figures for a chip, as in {"tpu-v4.memory_bandwidth_gb_s": 600}.
        batch: The one batch for the claims of what suits what, and for those on six networks.
        tdp: Watts by device, in place of its power model.
        group: The built-in peer groups to judge in: "2017", "paradnn" or "today".
        precision: 32, 16 or 8. Each device takes the dtype of at least that width in which a
            workload is fastest. By default 16, and 32 for a stencil.
        filter: A regular expression. Only claims whose id or statement matches are judged.
        out: A folder, which gets claims.json, claims.csv and claims.html.
        figures: "png", "svg" or "pdf". `out` then also gets each figure as a file.
        progress: Called with the claims done, all claims, and what comes next.

    Returns:
        What `--json` prints. Each of `claims` has its `verdict` and `evidence`. `assumptions` lists
        the changes, and `baseline_verdict` is a verdict without them.

    Raises:
        InputError: An argument or a file is at fault, or `out` cannot be written.

    Example:
        >>> found = ridgebench.claims(filter="tpus-suit-cnns-speed", group="2017")
        >>> found["claims"][0]["verdict"]
        'holds'
    """
    chosen, names = _chosen(filter), _group_names(group)
    if precision not in (None, 8, 16, 32):
        raise InputError(f"the precision is 32, 16 or 8, not {precision!r}")
    ceilings, paths = split_files(texts_of(*results))
    stored = report(paths) if paths else None
    swaps, own = _swaps_and_own(device, stored=stored is not None)
    known = [each["name"] for each in stored.devices] if stored else []
    others = [*known, *(recipe_of(text).name for text in own)]
    assumed = assumptions.stated(_ROLES, swaps, others, assume=assume, tdp=tdp, batch=batch)
    if fixed := [name for name in known if name in assumed.figures]:
        raise InputError(f"--assume: the times of {fixed[0]} are stored, so its figures are fixed")
    lab = Lab(assumed, progress, own)
    outputs = files.Outputs.prepared(out, ["claims"], figures)

    def study_in(lab: Lab) -> Study:
        watts = {name: each for name, each in lab.assumed.watts.items() if name in known}
        rated = report(paths, tdp=watts) if watts else stored
        ranks = any(claim.in_group for claim in chosen)
        groups = _groups(lab, names, own, rated, precision) if ranks else []
        return Study(lab, groups, ceilings + (rated.to_dict()["devices"] if rated else []))

    study, baseline = study_in(lab), lab.baseline()
    plain = study_in(baseline) if baseline else None
    verdicts = []
    for number, claim in enumerate(chosen):
        lab.begin(number, len(chosen), claim.id)
        verdicts.append(verdict_on(claim, study, plain))
    options = {"device": device and device_texts(device), "assume": assume, "batch": batch}
    options |= {"tdp": tdp, "group": names, "precision": precision, "filter": filter}
    document = {
        "format": 1,
        "context": current_context()
        | {"command": command_line("claims", texts_of(*results), options)},
        "assumptions": list(lab.assumptions()),
        "devices": lab.devices(),
        "groups": [each.summary() for each in study.groups],
        "claims": verdicts,
        "warnings": [
            *lab.warnings,
            *dict.fromkeys(_left_out(study.groups)),
            *lab.idle(known),
            *(unmoved([], verdicts) if plain else []),
        ],
    }
    if outputs:
        outputs.save_claims(document)
    return document
