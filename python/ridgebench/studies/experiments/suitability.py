"""TPUs suit CNNs, GPUs suit FC layers, CPUs suit RNNs."""

from functools import partial

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.reports.formatting import METRICS
from ridgebench.studies.charts import heat
from ridgebench.studies.chip import CannotRunError
from ridgebench.studies.claim import Claim, Evidence, Study
from ridgebench.studies.evidence import aside, weigh
from ridgebench.studies.groups import GRIDS, Group

_SAYINGS = {
    "cnn": ("tpu", "tpus-suit-cnns", "TPUs suit CNNs"),
    "fc": ("gpu", "gpus-suit-fc", "GPUs suit FC layers"),
    "rnn": ("cpu", "cpus-suit-rnns", "CPUs suit RNNs"),
}
_SUFFIXES = {"speed": "speed", "peak_fraction": "share-of-peak", "perf_per_watt": "perf-per-watt"}


def _lead(layer: str, verdict: Json, metric: str, claimed: set[str]) -> Json | None:
    """The best device of the claimed kind over the best of the others."""
    ranking = next(each for each in verdict["rankings"] if each["metric"] == metric)
    best: dict[bool, Json] = {}
    for standing in ranking["standings"]:
        if standing["value"] is not None:
            best.setdefault(standing["device"] in claimed, standing)
    if len(best) < 2:
        return None
    sides = " over ".join(f"{best[s]['device']} ({best[s]['dtype']})" for s in (True, False))
    basis = f", by {ranking['power_basis']} watts" if ranking["power_basis"] else ""
    return weigh(f"{sides}{basis} on {layer}", _core.quotient(best[True], best[False]), least=1)


def _map(group: Group, family: str, leads: list[Json | None]) -> Json:
    grid = group.grid(family)
    width = len(grid.batches)
    rows = [leads[start : start + width] for start in range(0, len(leads), width)]
    values, outcomes = (
        [[cell[key] if cell else None for cell in row] for row in rows]
        for key in ("value", "outcome")
    )
    return heat(group.name, ("batch", grid.batches), (grid.size, grid.sizes), values, "x", outcomes)


def _suits(family: str, metric: str, study: Study, group: Group) -> Evidence:
    kind = _SAYINGS[family][0]
    claimed = {device["name"] for device in group.devices if device["chip"] == kind}
    if not claimed or len(claimed) == len(group.devices):
        raise CannotRunError(f"it needs a {kind.upper()} and another kind of chip")
    verdicts = group.verdicts(family)
    leads = [_lead(layer, verdict, metric, claimed) for layer, verdict in verdicts.items()]
    ranked = sorted(filter(None, leads), key=lambda lead: lead["value"])
    if not ranked:
        raise CannotRunError(
            f"no {family.upper()} layer has a {METRICS[metric]} both on a {kind.upper()} and on "
            "another kind of chip"
            + ("; --tdp gives watts" if verdicts and metric == "perf_per_watt" else "")
        )
    if not group.stored:
        study.panels.append(_map(group, family, leads))
    quarter = len(ranked) // 4
    for name, lead in (("lower", ranked[quarter]), ("upper", ranked[-1 - quarter])):
        yield lead | {"what": f"{name} quartile: {lead['what']}"}
    wins, ties = (sum(lead["outcome"] == each for lead in ranked) for each in ("holds", "tie"))
    yield aside(f"layers of {len(ranked)} on which it leads; it ties on {ties}", wins, "count")


CLAIMS = tuple(
    Claim(
        f"{name}-{suffix}",
        f"{saying}, by {METRICS[metric]}",
        "Jouppi et al. 2017; Wang, Wei and Brooks 2019",
        f"The best {kind.upper()} leads every other kind of chip on three quarters of the layers. "
        "The claim fails if it trails on as many.",
        in_group=partial(_suits, family, metric),
        caption=f"The best {kind.upper()} over the best of the others, by {METRICS[metric]}, on "
        + GRIDS[family].layer.format(size=GRIDS[family].size.upper(), batch="BATCH"),
    )
    for family, (kind, name, saying) in _SAYINGS.items()
    for metric, suffix in _SUFFIXES.items()
)
