"""Da Vinci's cube, vector and scalar units, and its three sizes."""

from statistics import median

from ridgebench.studies.charts import bars, line, lines
from ridgebench.studies.chip import CannotRunError, Chip, Run
from ridgebench.studies.evidence import counted, weigh
from ridgebench.studies.lab import Lab
from ridgebench.studies.sheet import Paper, Sheet

CORES = {"Max": "davinci-max", "Lite": "davinci-lite", "Tiny": "davinci-tiny"}
_NETWORKS = {"ResNet-50": "resnet50", "MobileNet": "mobilenet-v2", "BERT": "bert-base"}
_LARGE = "gemm:m=4096,n=4096,k=4096"


def _vector_peak(chip: Chip) -> float:
    """In f16, which has twice the lanes of f32, the vector unit's own dtype in the roofs."""
    return 2 * chip.roof("compute", "f32")


def units(lab: Lab, sheet: Sheet) -> None:
    core = lab["davinci-max"]
    rated = {"scalar": 2 * core.hertz, "vector": _vector_peak(core), "cube": core.peak}
    sheet.compare("rates", {unit: rate / 1e9 for unit, rate in rated.items()})
    reached = [None, *(core.run(_LARGE, dtype=dtype).rate for dtype in ("f32", "f16"))]
    sheet.draw(
        "The vector unit's product is in f32, which has half of its f16 peak.",
        bars(
            core.name,
            "op/s",
            rated,
            {"peak": list(rated.values()), "a product of side 4096": reached},
            kind="log-bars",
        ),
    )
    rates = {}
    for unit, dtype, part in (("cube", "f16", "macs"), ("vector", "f32", "vector")):
        run = lab["ascend-910"].run(_LARGE, dtype=dtype)
        if not (joules := run.detail(f"joules_{part}")):
            raise CannotRunError(f"{run.total['device']} runs no {dtype} product on a {unit} unit")
        rates[unit] = run.total["ops"] / joules / 1e12
    sheet.compare("efficiency", rates)


def _cube_over_vector(run: Run) -> list[float]:
    """For each layer with MACs, whose vector work includes that of the layers up to the next."""
    run.detail("utilisation_cube")
    busy: list[list[float]] = []
    for record in run.records:
        if record["macs"]:
            busy.append([0.0, 0.0])
        for side, unit in enumerate(("cube", "vector")):
            if busy and record["cycles"]:
                busy[-1][side] += record["cycles"] * record["details"][f"utilisation_{unit}"]
    return [cube / vector for cube, vector in busy if vector]


def balance(lab: Lab, sheet: Sheet) -> None:
    core = lab["davinci-max"]
    ratios = {name: _cube_over_vector(core.run(text)) for name, text in _NETWORKS.items()}
    sheet.draw(
        f"Busy cycles of the cube over those of the vector unit, on {core.name} at batch 1. "
        "A gap is a layer that runs on the vector unit alone.",
        *(
            lines(name, "layer", "cube / vector", [line("", range(len(own)), own, ".-")], "y", 1)
            for name, own in ratios.items()
        ),
    )
    resnet = ratios["ResNet-50"]
    quarter = len(resnet) // 4
    sheet.find("bert", weigh("the median layer", counted(median(ratios["BERT"])), least=2))
    sheet.find(
        "resnet",
        weigh("the first quarter's median", counted(median(resnet[:quarter])), least=0.5, most=2),
        weigh("the last half's median", counted(median(resnet[2 * quarter :])), least=1),
    )
    sheet.find("mobilenet", weigh("the median layer", counted(median(ratios["MobileNet"])), most=1))


def sizes(lab: Lab, sheet: Sheet) -> None:
    cores = {name: lab[role] for name, role in CORES.items()}
    sheet.compare("cube_ops", {name: core.peak / core.hertz for name, core in cores.items()})
    sheet.compare("vector_ops", {n: _vector_peak(core) / core.hertz for n, core in cores.items()})
    runs = {core.name: [core.run(text) for text in _NETWORKS.values()] for core in cores.values()}
    sheet.draw(
        "Whole networks at batch 1, in f16.",
        bars(
            "Time",
            "ms",
            _NETWORKS,
            {name: [1e3 * run.time for run in own] for name, own in runs.items()},
            kind="log-bars",
        ),
        bars(
            "Share of own peak",
            "%",
            _NETWORKS,
            {name: [100 * run.total["peak_fraction"] for run in own] for name, own in runs.items()},
        ),
    )


def silicon(lab: Lab, sheet: Sheet) -> None:
    edge = lab["ascend-310"]
    busy = edge.run(_LARGE)
    steps = busy.detail("issued_macs") / 16**3 / edge.figure("cores")
    sheet.compare("cube_310", 7936 * steps / busy.detail("matrix_cycles") * edge.hertz / 1e9)
    paths = {"L0A": "l0a_bytes_per_cycle", "L0B": "l0b_bytes_per_cycle"}
    sheet.compare("paths_310", {to: edge.figure(k) * edge.hertz / 1e9 for to, k in paths.items()})
    sheet.compare("launch_310", 1e6 * edge.run("eltwise:size=16").time)
    sheet.compare("sgemm_910", lab["ascend-910"].run(_LARGE, dtype="f16").rate / 3 / 1e12)


PAPER = Paper(
    "davinci2021", (*CORES.values(), "ascend-310", "ascend-910"), (units, balance, sizes, silicon)
)
