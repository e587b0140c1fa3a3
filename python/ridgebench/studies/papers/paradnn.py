"""Training ParaDnn's families on TPU boards, a V100 and a Skylake."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from statistics import fmean, median

from ridgebench import _core
from ridgebench._core import Workload
from ridgebench.base.arguments import Json
from ridgebench.studies.charts import bars, heat
from ridgebench.studies.chip import CannotRunError, Chip, Run
from ridgebench.studies.evidence import counted, weigh
from ridgebench.studies.lab import Lab
from ridgebench.studies.sheet import Paper, Sheet, published, side_by_side

_SETTING = published("paradnn2019")["setting"]
_CHIPS: dict[str, int] = _SETTING["chips"]
_FC = _SETTING["fc"]
_REAL = {"resnet50": 256, "mobilenet-v2": 256, "bert-base": 64}


@dataclass(frozen=True)
class Family:
    """A plane through one of the families: a size against the batch."""

    name: str
    size: str
    sizes: tuple[int, ...]
    batches: tuple[int, ...]
    build: Callable[[int, int], Workload]


def _rnn(cell: str) -> Family:
    def build(width: int, batch: int) -> Workload:
        return _core.rnn_member(cell, 5, width, batch)

    return Family(
        f"{cell.upper()} (5 layers)", "embedding", (100, 500, 900), (16, 128, 1024), build
    )


def _cnn(*, bottleneck: bool) -> Family:
    def build(filters: int, batch: int) -> Workload:
        return _core.cnn_member(bottleneck, 4, filters, batch)

    name = f"{'Bottleneck' if bottleneck else 'Residual'} CNN (4 blocks)"
    return Family(name, "filters", (16, 32, 64), (64, 256, 1024), build)


_DENSE = Family(
    "FC (8 layers)",
    "nodes",
    tuple(_FC["nodes"]),
    tuple(_FC["batches"][::2]),
    lambda nodes, batch: _core.fc_member(8, nodes, batch),
)
_CNNS = (_cnn(bottleneck=False), _cnn(bottleneck=True))
_RNNS = tuple(map(_rnn, ("rnn", "lstm", "gru")))
Plane = dict[tuple[int, int], Run]


def _train(lab: Lab, role: str, workload: str | Workload, batch: int | None = None) -> Run:
    if lab[role].is_real:
        raise CannotRunError(
            f"{lab[role].name} is real, and would take hours to train these models"
        )
    return lab[role].run(workload, batch, training=True, chips=_CHIPS[role])


@lru_cache(maxsize=64)  # Every plane, with and without the assumptions.
def _plane(lab: Lab, role: str, family: Family) -> Plane:
    cells = product(family.sizes, family.batches)
    return {cell: _train(lab, role, family.build(*cell)) for cell in cells}


def _map(title: str, family: Family, values: dict[tuple[int, int], float], unit: str) -> Json:
    rows = ([values[size, batch] for batch in family.batches] for size in family.sizes)
    return heat(title, ("batch", family.batches), (family.size, family.sizes), rows, unit)


def _shares(lab: Lab, role: str, family: Family) -> dict[tuple[int, int], float]:
    return {cell: run.total["peak_fraction"] for cell, run in _plane(lab, role, family).items()}


def _ratios(lab: Lab, one: str, other: str, family: Family) -> dict[tuple[int, int], float]:
    theirs = _plane(lab, other, family)
    return {cell: theirs[cell].time / run.time for cell, run in _plane(lab, one, family).items()}


def platforms(lab: Lab, sheet: Sheet) -> None:
    peaks = {role: chips * lab[role].peak for role, chips in _CHIPS.items()}
    rates = {role: chips * lab[role].roof("bandwidth", "dram") for role, chips in _CHIPS.items()}
    for key in ("peak", "peak_unconfirmed"):
        sheet.compare(key, {role: peak / 1e12 for role, peak in peaks.items()})
    sheet.compare("bandwidth", {role: rate / 1e9 for role, rate in rates.items()})
    sheet.compare("ridge", peaks["tpu-v2"] / rates["tpu-v2"])


def utilisation(lab: Lab, sheet: Sheet) -> None:
    for family in (_DENSE, _CNNS[1], _RNNS[1]):
        sheet.draw(
            f"{family.name}: the share of each platform's own peak.",
            *(_map(lab[r].name, family, _shares(lab, r, family), "share") for r in _CHIPS),
        )

    def share(layers: int = 8, nodes: int = 2048, batch: int = 1024) -> float:
        run = _train(lab, "tpu-v2", _core.fc_member(layers, nodes, batch))
        return float(run.total["peak_fraction"])

    depth = share(layers=128) / share(layers=4)
    sheet.find(
        "utilisation",
        weigh("batch 16384 over 64", counted(share(batch=16384) / share(batch=64)), least=2),
        weigh("8192 nodes over 32", counted(share(nodes=8192) / share(nodes=32)), least=2),
        weigh("128 layers over 4", counted(depth), least=1 / 1.25, most=1.25),
    )
    means = {
        role: fmean(share for family in _RNNS for share in _shares(lab, role, family).values())
        for role in _CHIPS
    }
    best = max(_CHIPS, key=lambda role: means[role] * (role != "skylake"))
    sheet.compare("rnn_share", 100 * max(max(_shares(lab, "skylake", f).values()) for f in _RNNS))
    what = f"its mean share over that of {lab[best].name}, the best accelerator"
    sheet.find("rnn_share", weigh(what, counted(means["skylake"] / means[best]), least=1))


def _below_ridge(record: Json, chip: Chip) -> bool:
    """The paper's test, which knows only the DRAM's roof."""
    return bool(record["intensity"] < chip.peak / chip.roof("bandwidth", "dram"))


def _median(values: Iterable[float], what: str) -> float:
    if not (found := list(values)):
        raise CannotRunError(f"no layer is {what}")
    return median(found)


def generations(lab: Lab, sheet: Sheet) -> None:
    v2, v3 = lab["tpu-v2"], lab["tpu-v3"]
    bound = []
    for name in ("resnet50", "bert-base"):
        records = v2.run(name, _REAL[name] // _CHIPS["tpu-v2"], training=True).records
        percent = 100 * fmean(_below_ridge(record, v2) for record in records)
        bound.append(weigh(f"{name} on {v2.name}", counted(percent), "%", least=10))
    sheet.find("memory_bound", *bound)

    def products(chip: Chip, nodes: int, batch: int) -> Run:
        return chip.run(f"gemm:m={batch},n={nodes},k={nodes}")

    old = {cell: products(v2, *cell) for cell in product((2048, 4096, 8192), (16, 32, 1024, 4096))}
    slow = [cell for cell, run in old.items() if _below_ridge(run.records[0], v2)]
    fast = [cell for cell in old if cell not in slow]
    ours = {
        name: _median(
            (products(v3, n, times * b).rate / old[n, b].rate for n, b in cells), name.split(",")[0]
        )
        for name, cells, times in (
            ("compute-bound", fast, 1),
            ("memory-bound", slow, 1),
            ("memory-bound, batch doubled", slow, 2),
        )
    }
    rows = sheet.compare("v3_over_v2", ours)
    sheet.find(
        "v3_over_v2",
        *(
            weigh(
                row["case"],
                counted(row["ours"]),
                least=row["published"] - row["tolerance"],
                most=row["published"] + row["tolerance"],
            )
            for row in rows
        ),
    )
    sheet.draw(
        f"Whole training steps: {v3.name} over {v2.name}.",
        *(
            _map(family.name, family, _ratios(lab, "tpu-v3", "tpu-v2", family), "x")
            for family in (_DENSE, _CNNS[1], _RNNS[1])
        ),
    )


def capacity(lab: Lab, sheet: Sheet) -> None:
    most = {}
    for role in _CHIPS:
        chip = lab[role]
        copies = chip.figure("cores") if chip.info["chip"] == "tpu" else 1
        gib = chip.figure("memory_gib") / copies
        if role == chip.recipe.base == "v100" and "memory_gib" not in chip.recipe.changes:
            gib = _SETTING["v100_gib"]
        most[role] = gib * 2**30 / _SETTING["bytes_per_weight"]
    weights = {n: _core.fc_member(n, 8192, 1).describe()["layers"] for n in _FC["layers"]}
    sizes = {n: sum(each["macs"] * each["count"] for each in own) for n, own in weights.items()}
    sheet.table(
        "What fits",
        {"platform": "", "weights": "si", "layers of 8192 nodes": "count"},
        (
            [lab[role].name, room, max((n for n in sizes if sizes[n] <= room), default=0)]
            for role, room in most.items()
        ),
    )
    lead = most.pop("skylake") / max(most.values())
    sheet.find("capacity", weigh("its room over the best accelerator's", counted(lead), least=1))


def dense(lab: Lab, sheet: Sheet) -> None:
    ratios = {}
    for cell in product(_FC["layers"], _FC["nodes"], _FC["batches"]):
        if cell[1] < 8192 or cell[0] <= _FC["most_layers_of_8192"]:
            model = _core.fc_member(*cell)
            ratios[cell] = _train(lab, "v100", model).time / _train(lab, "tpu-v2", model).time
    wins = 100 * fmean(ratio > 1 for ratio in ratios.values())
    sheet.compare("wins", wins)
    sheet.compare("wins_unconfirmed", wins)
    every = list(ratios.values())
    sheet.compare("spread", {"least": min(every), "median": median(every), "most": max(every)})
    panels = []
    for axis, key in ((1, "nodes"), (2, "batches")):
        medians = {
            str(value): median(ratio for cell, ratio in ratios.items() if cell[axis] == value)
            for value in _FC[key]
        }
        panels.append(side_by_side(f"By {key}", sheet.compare(key, medians), "log-bars"))
    plane = _ratios(lab, "tpu-v2", "v100", _DENSE)
    sheet.draw(
        f"{lab['tpu-v2'].name} board over {lab['v100'].name}: medians, and one depth in full.",
        *panels,
        _map(_DENSE.name, _DENSE, plane, "x"),
    )
    sheet.find(
        "fc_corners",
        weigh("512 nodes at batch 16384: TPU over GPU", counted(plane[512, 16384]), least=1),
        weigh("8192 nodes at batch 64", counted(plane[8192, 64]), most=1),
    )
    sheet.find("fc_wins", weigh("models that the TPU wins", counted(wins), "%", least=50))


def others(lab: Lab, sheet: Sheet) -> None:
    ratios = {family: _ratios(lab, "tpu-v2", "v100", family) for family in (*_CNNS, *_RNNS)}
    real = {
        name: _train(lab, "v100", name, batch).time / _train(lab, "tpu-v2", name, batch).time
        for name, batch in _REAL.items()
    }
    sheet.draw(
        f"{lab['tpu-v2'].name} board over {lab['v100'].name}.",
        *(_map(family.name, family, own, "x") for family, own in ratios.items()),
        bars("Real models", "speed-up", real, {"": list(real.values())}),
    )
    cnn, rnn = ([r for family in own for r in ratios[family].values()] for own in (_CNNS, _RNNS))
    sheet.compare("rnn_most", max(rnn))
    sheet.compare("real", {"least": min(real.values()), "most": max(real.values())})
    sheet.find("cnn", weigh("the median CNN", counted(median(cnn)), least=1))
    sheet.find("rnn", weigh("the best RNN", counted(max(rnn)), least=15))
    sheet.find(
        "real", *(weigh(name, counted(ratio), least=3, most=6.8) for name, ratio in real.items())
    )


PAPER = Paper(
    "paradnn2019", tuple(_CHIPS), (platforms, utilisation, generations, capacity, dense, others)
)
