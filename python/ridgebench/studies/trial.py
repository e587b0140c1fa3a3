"""The `claims` verb."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from ridgebench import _core
from ridgebench._arguments import Json, Progress, Source, Sources, checked_watts, matcher, texts_of
from ridgebench._context import current_context
from ridgebench._core import InputError
from ridgebench._devices import device_texts, recipe_of
from ridgebench._merge import report
from ridgebench._results import Results
from ridgebench.readers.documents import read_json
from ridgebench.reports import studies as views
from ridgebench.reports.files import prepare_folder
from ridgebench.studies.charts import chart
from ridgebench.studies.claim import Claim, Court
from ridgebench.studies.evidence import aside, ruling_on
from ridgebench.studies.experiments import CHIPS, CLAIMS
from ridgebench.studies.groups import OWN, PEERS, Group
from ridgebench.studies.lab import CannotRunError, Lab, split_swaps

_ROLES = list(dict.fromkeys([*CHIPS, *(role for peers in PEERS.values() for role in peers)]))


def _ceilings(text: str) -> Json | None:
    """The device of a file that `ceilings` wrote. Any other file is left to the results' reader."""
    path = Path(text)
    if path.is_dir():
        if (path / "results.json").exists() or not (path / "ceilings.json").exists():
            return None
        path /= "ceilings.json"
    try:
        document = read_json(path)
    except InputError:
        return None
    if isinstance(document, dict) and "format" not in document and "bandwidth" in document:
        return document | {"name": str(document.get("device", text))}
    return None


def _swaps_and_own(device: Sources | None) -> tuple[dict[str, str], list[str]]:
    """A user's file also takes its base's place where a claim names that, unless both are given."""
    swaps, own = split_swaps([] if device is None else device_texts(device), _ROLES)
    for text in own:
        if (base := recipe_of(text).base) in _ROLES and base not in own:
            swaps.setdefault(base, text)
    return swaps, own


def _groups(
    lab: Lab, names: list[str], own: list[str], stored: Results | None, precision: int | None
) -> list[Group]:
    groups = []
    for name in names or ([] if own or stored else PEERS):
        if name not in PEERS:
            raise InputError(_core.unknown_name("peer group", name, list(PEERS)))
        # TPU v1 has nothing but int8, so by default the 2017 group keeps the paper's dtypes.
        bits = precision or (None if name == "2017" else 16)
        groups.append(Group(name, [lab[role] for role in PEERS[name]], bits))
    if own or stored:
        groups.append(Group(OWN, [lab.open(text) for text in own], precision or 16, stored))
    return groups


def _hear(experiment: Callable[[], Iterable[Json]], group: str | None) -> tuple[list[Json], Json]:
    try:
        evidence, reason = [item | {"group": group} for item in experiment()], None
    except CannotRunError as error:
        evidence, reason = [], str(error)
    return evidence, ruling_on(evidence) | {"reason": reason}


def _try(claim: Claim, court: Court, groups: list[Group]) -> Json:
    court.panels = []
    evidence, by_group, reasons = [], {}, []
    for group in groups if claim.in_group else []:
        assert claim.in_group is not None
        found, by_group[group.name] = _hear(partial(claim.in_group, court, group), group.name)
        evidence += found
        if reason := by_group[group.name]["reason"]:
            reasons.append(f"{group.name}: {reason}")
    if claim.on_chips:
        found, ruling = _hear(partial(claim.on_chips, court), None)
        evidence += found
        reasons += filter(None, [ruling["reason"]])
    ruling = ruling_on(evidence)
    reason = "; ".join(reasons) or None
    if not evidence:
        evidence = [aside(f"nothing was run: {reason}", None, "") | {"group": None}]
    return {
        **{key: getattr(claim, key) for key in ("id", "statement", "source", "threshold")},
        **ruling,
        "reason": reason,
        "groups": by_group,
        "evidence": evidence,
        "charts": [chart(claim.caption, *court.panels)] if court.panels else [],
    }


def _left_out(groups: list[Group]) -> list[str]:
    warnings = []
    for group in groups:
        for chip in group.chips:
            record = chip.attempt("gemm:m=8,n=8,k=8", precision=group.precision).records[0]
            if record["status"] != "ok":
                hint = "; try --precision 8" if chip.available else ""
                warnings.append(f"{chip.name} is not ranked: {record['reason']}{hint}")
    return list(dict.fromkeys(warnings))


def claims(
    *results: Sources,
    device: Sources | None = None,
    group: str | Iterable[str] | None = None,
    precision: int | None = None,
    filter: str | None = None,
    tdp: Mapping[str, float] | None = None,
    out: Source | None = None,
    progress: Progress | None = None,
) -> Json:
    """Verdicts on common claims, within peer groups.

    `device` and stored `results` form the user's own group, which replaces the built-in ones unless
    `group` names some; "tpu-v1=my.toml" swaps a chip wherever it occurs. `filter` picks claims by
    id or statement. `out` gets claims.json and claims.html.
    """
    matches = matcher(filter)
    if not (chosen := [claim for claim in CLAIMS if matches(claim.id, claim.statement)]):
        raise InputError(f"the filter '{filter}' matches no claim's id or statement")
    if precision not in (None, 8, 16, 32):
        raise InputError(f"the precision is 32, 16 or 8, not {precision}")
    ceilings = {text: _ceilings(text) for text in texts_of(*results)}
    files = [text for text, found in ceilings.items() if found is None]
    stored = report(files) if files else None
    swaps, own = _swaps_and_own(device)
    known = [each["name"] for each in stored.devices] if stored else []
    named = [recipe_of(text).name for text in (*own, *swaps.values())]
    watts = checked_watts(tdp, list(dict.fromkeys([*known, *named, *_ROLES])))
    if stored and (own_watts := {name: watts[name] for name in known if name in watts}):
        stored = report(files, tdp=own_watts)
    lab = Lab(swaps, watts, progress)
    names = [name.strip() for text in texts_of(group or []) for name in text.split(",")]
    groups = _groups(lab, list(dict.fromkeys(names)), own, stored, precision)
    folder = None if out is None else prepare_folder(out)

    devices = [each for each in ceilings.values() if each] + (
        stored.to_dict()["devices"] if stored else []
    )
    court = Court(lab, devices)
    verdicts = []
    for number, claim in enumerate(chosen):
        lab.tell(number, len(chosen), claim.id)
        verdicts.append(_try(claim, court, groups))
    keys = ("name", "chip", "provenance", "year", "class")
    document = {
        "context": current_context(),
        "groups": [
            {
                "name": each.name,
                "precision": each.precision,
                "stored": each.stored is not None,
                "devices": [{key: device[key] for key in keys} for device in each.devices],
            }
            for each in groups
        ],
        "claims": verdicts,
        "warnings": lab.warnings + _left_out(groups),
    }
    if folder is not None:
        views.save(document, folder / "claims", "claims.html")
    return document
