"""The advice for one network. docs/choosing.md defines its fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from ridgebench import _core
from ridgebench._core import Estimates
from ridgebench.advice.batches import Batches
from ridgebench.advice.caveats import caveats_of
from ridgebench.advice.hints import hints_for
from ridgebench.advice.profile import profile_of
from ridgebench.advice.sources import Source
from ridgebench.advice.stored import is_grid
from ridgebench.advice.trials import Task, run_all
from ridgebench.base.arguments import Json, Progress

_CONTEST = ("why", "runner_up", "advantage", "ties", "provisional")
_MOST_QUANTISED = 2000
"""Of distinct layers. Beyond it, int8 would double a long wait."""


@dataclass(frozen=True)
class Inquiry:
    goal: Json
    sources: list[Source]
    prices: Mapping[str, float]
    free_batch: bool = False
    quantise: bool = False


@dataclass(frozen=True)
class _Findings:
    inquiry: Inquiry
    batches: Batches
    columns: dict[Task, Estimates | None]

    def source(self, name: str) -> Source:
        return next(source for source in self.inquiry.sources if source.name == name)

    def column(self, source: Source, batch: int, quantised: bool = False) -> Estimates | None:
        return self.columns.get(Task(source, batch, quantised))

    def question(
        self, sources: list[Source], batches: list[int], quantised: bool = False
    ) -> _core.Question:
        return _core.Question(
            self.inquiry.goal,
            [source.candidate(self.inquiry.prices.get(source.name)) for source in sources],
            [
                (
                    b,
                    self.batches.workloads[b].network,
                    [self.column(s, b, quantised) for s in sources],
                )
                for b in batches
            ],
            self.inquiry.free_batch,
        )


def _flips(findings: _Findings) -> Json:
    """Among the devices with times at several batches, and at the batches that all of them have."""
    batches = list(findings.batches.workloads)
    sources = findings.inquiry.sources
    swept = [s for s in sources if any(findings.column(s, b) for b in batches[1:])]
    shared = [b for b in batches if all(findings.column(s, b) for s in swept)]
    leads = findings.question(swept, shared).leads() if len(swept) > 1 and len(shared) > 1 else []
    flips = [
        {
            "after_batch": before["batch"],
            "batch": lead["batch"],
            "from": next(iter(before["winners"]), None),
            "to": next(iter(lead["winners"]), None),
            "tie": any(name in lead["winners"] for name in before["winners"][:1]),
        }
        for before, lead in pairwise(leads)
        if before["winners"][:1] != lead["winners"][:1]
    ]
    one_batch = [s.name for s in sources if s not in swept] if len(batches) > 1 else []
    return {"leads": leads, "flips": flips, "at_one_batch": one_batch}


def _best(shortlist: Json, plan: Json | None) -> Json | None:
    """The answer: a split if `plan` advises it, or else the first entry. It may miss the limits."""
    if plan and plan["advised"]:
        parts, run = plan["parts"], plan["performance"]
    elif shortlist["winners"] or shortlist["nearest_miss"]:
        parts, run, plan = shortlist["entries"][:1], shortlist["entries"][0]["performance"], None
    else:
        return None
    return {
        "parts": [{key: part[key] for key in ("device", "dtype", "provenance")} for part in parts],
        "performance": run,
        "split": plan and plan["split"],
    }


def _quantised(findings: _Findings, batches: list[int]) -> Json | None:
    sources = [s for s in findings.inquiry.sources if findings.column(s, batches[0], True)]
    if not sources:
        return None
    question = findings.question(sources, batches, True)
    shortlist = question.shortlist()
    best = _best(shortlist, question.plan_at_best_batch())
    return shortlist | {"power_basis": question.power_basis(), "best": best}


def _profile(findings: _Findings, entry: Json, plan: Json | None) -> Json | None:
    """For the split if `plan` advises it, or else for the first entry."""
    split = plan if plan and plan["advised"] else None
    if not (run := (split or entry)["performance"]):
        return None
    layers = findings.batches.workloads[run["batch"]].workload.describe()["layers"]
    parts = split["parts"] if split else [entry]
    kinds = {part["device"]: part["chip" if split else "device"] for part in parts}
    columns = {n: findings.column(findings.source(kind), run["batch"]) for n, kind in kinds.items()}
    names = [stop["device"] for stop in split["stops"]] if split else [*kinds] * len(layers)
    placed = [column for name in names if (column := columns[name])]
    return profile_of(" + ".join(kinds), run, placed, layers)


def _hints(findings: _Findings, entries: list[Json], layers: list[Json]) -> list[Json]:
    hints = []
    for entry in entries:
        source = findings.source(entry["device"])
        if column := findings.column(source, findings.batches.asked):
            hints += hints_for(source, column, layers, entry["dtype"])
    return hints


def _failures(findings: _Findings, layers: list[Json]) -> list[str]:
    texts = (
        f"{task.source.name} failed on {layers[index]['name']}: {why}"
        for task, column in findings.columns.items()
        for index, why in (column.failures() if column else {}).items()
        if index < len(layers)
    )
    return list(dict.fromkeys(texts))


def _layer_rows(layers: list[Json], contests: list[Json], stops: list[Json] | None) -> list[Json]:
    rows = []
    for index, (layer, contest) in enumerate(zip(layers, contests, strict=True)):
        best = contest["best"] or {}
        rows.append(
            {key: layer[key] for key in ("workload", "name", "layer", "kind", "count")}
            | {"index": index}
            | {key: best.get(key) for key in ("device", "dtype", "provenance", "time_s", "value")}
            | {key: contest[key] for key in _CONTEST}
            | {"tie": contest["ties"] > 0, "placed": stops[index] if stops else None}
        )
    return rows


def advise(inquiry: Inquiry, batches: Batches, tell: Progress) -> tuple[Json, list[Json]]:
    """The advice for the whole, and a row for each layer."""
    survey = batches.workloads[batches.asked]
    workload = survey.workload
    every = list(batches.workloads)
    notes = list(batches.notes)
    any_batch = inquiry.free_batch and inquiry.goal["objective"] != "latency"
    narrow = every if any_batch else every[:1]
    stencils = sum(map(is_grid, survey.network.layers))
    if not inquiry.quantise or not workload.complete or stencils:
        narrow = []
    elif survey.network.distinct_layers > _MOST_QUANTISED:
        narrow = []
        notes.append("int8 is not tried on so many distinct layers; --precision 8 does it.")
    tasks = [Task(source, batch, False) for batch in every for source in inquiry.sources]
    tasks += [Task(source, batch, True) for batch in narrow for source in inquiry.sources]
    findings = _Findings(inquiry, batches, run_all(tasks, batches.workloads, tell))

    question = findings.question(inquiry.sources, every)
    shortlist, plan = question.shortlist(), question.plan()
    best_plan = question.plan_at_best_batch() if any_batch and len(every) > 1 else plan
    profile = _profile(findings, shortlist["entries"][0], best_plan)
    described = workload.describe()
    layers = described["layers"]
    rows = _layer_rows(layers, question.contests(), plan.pop("stops") if plan else None)
    network = {
        "name": workload.name,
        "batch": batches.asked,
        "batches": sorted(every),
        "layers": len(layers),
        "stencils": stencils,
        "macs": described["macs"],
        "complete": workload.complete,
        "power_basis": question.power_basis(),
        "best": _best(shortlist, best_plan),
        "shortlist": shortlist,
        "quantised": _quantised(findings, narrow) if narrow else None,
        "profile": profile,
        "plan": plan,
        "plan_time_s": plan["performance"]["time_s"] if plan else None,
        "single_device_time_s": question.single_device_times(),
        **_flips(findings),
        "hints": _hints(findings, shortlist["entries"], layers),
        "failures": _failures(findings, layers),
    }
    devices = [source.device for source in inquiry.sources]
    network["caveats"] = notes + caveats_of(
        network, described, devices, inquiry.goal, question.assumed_links()
    )
    return network, rows
