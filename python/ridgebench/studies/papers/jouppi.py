"""TPU v1 against the K80 and Haswell."""

from collections.abc import Callable, Iterable
from statistics import geometric_mean

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.studies.charts import bars, line, lines
from ridgebench.studies.chip import CannotRunError, Chip, Run
from ridgebench.studies.evidence import counted, weigh
from ridgebench.studies.lab import Lab
from ridgebench.studies.production import (
    APPS,
    SETTING,
    Runs,
    means,
    run_app,
    run_apps,
    speedups,
    watts_per_die,
)
from ridgebench.studies.sheet import Paper, Sheet, side_by_side

_NAMES = {"tpu-v1": "TPU", "k80": "K80", "haswell": "Haswell"}
_CNNS = ("CNN0", "CNN1")
_OTHERS = tuple(app for app in APPS if app not in _CNNS)
_WIDTHS = {"f64": 8, "f32": 4, "f16": 2, "bf16": 2, "int8": 1}


def _served(lab: Lab, role: str) -> Runs:
    """At the batch that the latency limit allows, unless the user assumes another."""
    return run_apps(lab[role], None if role == "tpu-v1" else SETTING["limited_batch"])


def _ridge(chip: Chip) -> float:
    return chip.peak / chip.roof("bandwidth", "dram")


def _per_weight_byte(run: Run) -> float:
    weights = sum(_core.find_workloads(r["layer"])[0].describe()["weights"] for r in run.records)
    return float(run.total["macs"] / weights / _WIDTHS[run.total["dtype"]])


def rooflines(lab: Lab, sheet: Sheet) -> None:
    ridges = {name: _ridge(lab[role]) for role, name in _NAMES.items()}
    sheet.compare("ridge_macs", {name: ridge / 2 for name, ridge in ridges.items()})
    sheet.compare("ridge_ops", ridges)
    sheet.compare("peak", {name: lab[role].peak / 1e12 for role, name in _NAMES.items()})
    panels = []
    for role, name in _NAMES.items():
        chip, ridge = lab[role], ridges[name] / 2
        ends = [1, max(1, ridge), max(10_000, 2 * ridge)]
        series = [line("roof", ends, [chip.peak * min(1, x / ridge) for x in ends], "-", 11)]
        series += [
            line(app, [_per_weight_byte(run)], [run.rate], "osD^vP"[number], number)
            for number, (app, run) in enumerate(_served(lab, role).items())
        ]
        title = f"{chip.name}: ridge {ridge:,.0f} ({2 * ridge:,.0f} in ops)"
        panels.append(lines(title, "MACs per weight byte", "op/s", series))
    sheet.draw("The stand-ins under each roof, in the paper's convention.", *panels)


def networks(lab: Lab, sheet: Sheet) -> None:
    described = {app: _core.find_workloads(app.lower())[0].describe() for app in APPS}
    sheet.compare("layers", {app: len(each["layers"]) for app, each in described.items()})
    sheet.compare("weights", {app: each["weights"] / 1e6 for app, each in described.items()})
    sheet.compare("intensity", {app: e["macs"] / e["weights"] for app, e in described.items()})
    rates = {app: run.rate / 1e12 for app, run in _served(lab, "tpu-v1").items()}
    rows = sheet.compare("teraops", rates)
    sheet.draw("The TPU's rate on each network.", side_by_side("TeraOps/s", rows, "log-bars"))


def _counters(run: Run, chip: Chip) -> dict[str, float]:
    """In percent of the cycles. The paper's counters call a cycle a weight shift if the array is
    idle during one, where our breakdown blames the slower fetch."""
    waiting = run.detail("stall_cycles_weights") + run.detail("stall_cycles_feed")
    run.detail("utilisation_weight_shift")
    shift = sum(
        min(
            record["cycles"] * record["details"]["utilisation_weight_shift"],
            record["details"]["stall_cycles_weights"] + record["details"]["stall_cycles_feed"],
        )
        for record in run.records
        if record["status"] == "ok"
    )
    active = run.detail("matrix_cycles")
    useful = run.total["macs"] / chip.figure("array_side") ** 2
    whole = run.time * chip.hertz
    parts = {
        "useful": useful,
        "unused": active - useful,
        "weight_stall": waiting - shift,
        "weight_shift": shift,
        "non_matrix": whole - active - waiting,
        "active": active,
        "input_stall": run.waiting_s * chip.hertz,
    }
    return {key: 100 * cycles / whole for key, cycles in parts.items()}


def cycles(lab: Lab, sheet: Sheet) -> None:
    shares = {app: _counters(run, lab["tpu-v1"]) for app, run in _served(lab, "tpu-v1").items()}
    rows = {key: sheet.compare(key, {a: shares[a][key] for a in APPS}) for key in shares[APPS[0]]}
    del rows["active"], rows["input_stall"]  # They overlap the others.
    panels = [
        bars(
            side_name,
            "% of cycles",
            APPS,
            {key.replace("_", " "): [row[side_name] for row in own] for key, own in rows.items()},
            kind="stacks",
        )
        for side_name in ("published", "ours")
    ]
    sheet.draw("Where the TPU's cycles go.", *panels)


def speed(lab: Lab, sheet: Sheet) -> None:
    panels, tpu = [], {}
    for one, other in (("k80", "haswell"), ("tpu-v1", "haswell"), ("tpu-v1", "k80")):
        ratios = speedups(_served(lab, one), _served(lab, other))
        rows = sheet.compare(f"{one}_over_{other}", ratios | means(ratios))
        panels.append(side_by_side(f"{lab[one].name} / {lab[other].name}", rows, "log-bars"))
        tpu[other] = means(ratios)["WM"]
    sheet.draw("Speed per die; GM and WM are the geometric and the weighted mean.", *panels)
    sheet.find(
        "speed",
        *(
            weigh(f"over {lab[role].name}, weighted mean", counted(ratio), least=15)
            for role, ratio in tpu.items()
        ),
    )


def _gddr5(lab: Lab) -> Chip:
    return lab["tpu-v1"].scaled(memory_bandwidth_gb_s=SETTING["gddr5_bandwidth_factor"])


def _with_host(gains: dict[str, float]) -> dict[str, float]:
    """The paper's share of host time for each network, which a faster TPU does not shorten."""
    host = {app: percent / 100 for app, percent in SETTING["host_percent"].items()}
    return {app: (1 + host[app]) / (1 / gains[app] + host[app]) for app in APPS}


def power(lab: Lab, sheet: Sheet) -> None:
    sides = {_NAMES[role]: (role, lab[role], _served(lab, role)) for role in _NAMES}
    base = sides["TPU"][2]
    gains = _with_host(speedups(run_apps(_gddr5(lab)), base))
    sides["TPU'"] = ("gddr5", lab["tpu-v1"], base)
    pairs = ("K80/Haswell", "TPU/Haswell", "TPU/K80", "TPU'/Haswell", "TPU'/K80")
    panels = []
    for basis in ("total", "incremental"):
        ours = {}
        for pair in pairs:
            one, other = (sides[name] for name in pair.split("/"))
            own, theirs = (
                watts_per_die(server, chip, incremental=basis == "incremental")
                for server, chip, _ in (one, other)
            )
            ratios = speedups(one[2], other[2])
            if one[0] == "gddr5":
                ratios = {app: ratios[app] * gains[app] for app in APPS}
            for mean, ratio in means(ratios).items():
                ours[f"{pair} {mean}"] = ratio * theirs / own
        panels.append(side_by_side(basis, sheet.compare(basis, ours), "log-bars"))
    sheet.draw("Perf/W by the servers' TDP. TPU' has GDDR5.", *panels)
    sheet.find(
        "perf_per_watt",
        *(
            weigh(f"{pair}, incremental, weighted mean", counted(ours[f"{pair} WM"]), least=30)
            for pair in pairs[1:3]
        ),
    )

    light = {}
    for name in _NAMES.values():
        _, chip, runs = sides[name]
        if runs["CNN0"].total["energy_j"] is None:
            raise CannotRunError(f"{chip.name} has no watts")
        full, idle = runs["CNN0"].total["energy_j"] / runs["CNN0"].time, chip.figure("idle_w")
        light[name] = 100 * (idle + 0.1 * (full - idle)) / full
    sheet.compare("light_load", light)


def latency(lab: Lab, sheet: Sheet) -> None:
    limit = SETTING["latency_limit_ms"] / 1e3
    batches = (1, 4, 16, 32, 64, 128, 200, 250, 512, 1024, 2048, 4096, 8192)
    times = {
        name: {batch: run_app(lab[role], "MLP0", batch).time for batch in batches}
        for role, name in _NAMES.items()
    }

    def largest(name: str, seconds: float) -> int:
        """A request may just miss one batch, and so wait for two."""
        return max((batch for batch, time in times[name].items() if 2 * time <= seconds), default=0)

    rates = {f"{name} at {b}": b / time for name in times for b, time in times[name].items()}
    sheet.compare("inferences", rates)
    sheet.compare("limited_batch", {name: largest(name, limit) for name in times})
    limits = (2, 4, 7, 14)
    sheet.table(
        "The largest batch of those tried that meets a limit",
        {"chip": ""} | {f"{ms} ms": "count" for ms in limits},
        ([lab[r].name, *(largest(name, ms / 1e3) for ms in limits)] for r, name in _NAMES.items()),
    )
    series = [
        line(
            lab[role].name,
            [b / t for b, t in times[name].items()],
            [2e3 * t for t in times[name].values()],
        )
        for role, name in _NAMES.items()
    ]
    sheet.draw(
        "MLP0 as the batch grows from 1 to 8192; the dashed line is the limit.",
        lines("Response time against throughput", "inferences/s", "ms", series, level=1e3 * limit),
    )


_KNOBS: dict[str, Callable[[float], dict[str, float]]] = {
    "memory": lambda by: {"memory_bandwidth_gb_s": by},
    "clock": lambda by: {"clock_mhz": by},
    "clock and accumulators": lambda by: {"clock_mhz": by, "accumulators_mib": by},
    "array side": lambda by: {"array_side": by},
    "side and accumulators": lambda by: {"array_side": by, "accumulators_mib": by**2},
}


def _over(gains: dict[str, float], apps: Iterable[str]) -> Json:
    return counted(geometric_mean(gains[app] for app in apps))


def _on_chip(runs: Runs, over: Runs) -> dict[str, float]:
    return {app: over[app].total["time_s"] / runs[app].total["time_s"] for app in APPS}


def design(lab: Lab, sheet: Sheet) -> None:
    tpu, base = lab["tpu-v1"], _served(lab, "tpu-v1")
    factors = (0.25, 0.5, 1, 2, 4)
    gains = {
        (knob, by): speedups(base if by == 1 else run_apps(tpu.scaled(**scale(by))), base)
        for knob, scale in _KNOBS.items()
        for by in factors
    }
    memory, clock = gains["memory", 4], gains["clock and accumulators", 4]
    array = gains["side and accumulators", 2]
    sheet.compare("bandwidth_gain", means(memory)["WM"])
    sheet.compare(
        "clock_gain",
        {"MLPs and LSTMs": _over(clock, _OTHERS)["value"], "CNNs": _over(clock, _CNNS)["value"]},
    )
    sheet.find(
        "bandwidth",
        weigh("MLPs and LSTMs, 4x the bandwidth", _over(memory, _OTHERS), least=2),
        weigh("CNNs", _over(memory, _CNNS), most=1.5),
    )
    sheet.find(
        "clock",
        *(
            weigh(f"{who}, 4x the {knob}", _over(gains[knob, 4], apps), least=least, most=most)
            for knob in ("clock", "clock and accumulators")
            for who, apps, least, most in (
                ("MLPs and LSTMs", _OTHERS, None, 1.25),
                ("CNNs", _CNNS, 1.5, None),
            )
        ),
    )
    sheet.find(
        "array",
        weigh("twice the side, weighted mean", counted(means(array)["WM"]), most=1),
        weigh("the network that gains most", counted(max(array.values())), most=1.05),
    )

    gddr5 = _gddr5(lab)
    fast = speedups(run_apps(gddr5), base)
    faster = speedups(run_apps(gddr5.scaled(clock_mhz=1.5)), base)
    sheet.compare("gddr5_ridge", _ridge(gddr5) / 2)
    sheet.compare("gddr5", means(fast))
    sheet.compare("gddr5_host", means(_with_host(fast)))
    sheet.compare("gddr5_clock", means(faster))
    sheet.table(
        "What the input's transfer does to these gains",
        {"design": "", "GM": "x", "WM": "x", "GM without it": "x", "WM without it": "x"},
        (
            [name, *means(speedups(runs, base)).values(), *means(_on_chip(runs, base)).values()]
            for name, runs in (
                ("4x the bandwidth", run_apps(tpu.scaled(memory_bandwidth_gb_s=4))),
                ("GDDR5", run_apps(gddr5)),
            )
        ),
    )
    variants = {"4x memory": memory, "4x clock": clock, "2x side": array, "GDDR5": fast}
    sheet.draw(
        "Speed as one part of the design is scaled.",
        lines(
            "Weighted mean",
            "scale",
            "speed-up",
            (line(k, factors, [means(gains[k, by])["WM"] for by in factors]) for k in _KNOBS),
            log="x",
            level=1,
        ),
        bars("By network", "speed-up", APPS, {k: list(v.values()) for k, v in variants.items()}),
    )


def tiling(lab: Lab, sheet: Sheet) -> None:
    layer = f"gemm:m={SETTING['batch']['LSTM1']},n=600,k=600"
    tpu = lab["tpu-v1"]
    sheet.compare(
        "matrix_600",
        {f"{s}x{s}": 1e6 * tpu.changed(array_side=s).run(layer).time for s in (256, 512)},
    )


PAPER = Paper(
    "jouppi2017",
    tuple(_NAMES),
    (rooflines, networks, cycles, speed, power, latency, design, tiling),
)
