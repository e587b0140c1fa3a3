"""Is a matrix unit any use for a seismic stencil?"""

from ridgebench import _core
from ridgebench.base.arguments import Json, cores
from ridgebench.studies.charts import bars, line, lines
from ridgebench.studies.chip import Chip
from ridgebench.studies.evidence import counted, exact, weigh
from ridgebench.studies.lab import Lab
from ridgebench.studies.seismic import CELLS, LAYER, WORTH_IT, as_products
from ridgebench.studies.sheet import Paper, Sheet, published

_SETTING = published("sewas")["setting"]
_CHIPS = ("cpu", "cuda", "v100", "h100", "tpu-v1", "tpu-v4", "ascend-910", "ascend-910b")
_ENOUGH = 0.01


def _present(lab: Lab) -> list[Chip]:
    return [lab[role] for role in _CHIPS if lab[role].available]


def speed(lab: Lab, sheet: Sheet) -> None:
    rows: list[list[object]] = []
    rates: dict[str, dict[str, float]] = {"f64": {}, "f32": {}, "16 bits": {}}
    chips = _present(lab)
    for chip in chips:
        narrow = chip.info["native_dtype"]
        for dtype in dict.fromkeys(("f64", "f32", narrow)):
            record = chip.attempt(LAYER, dtype=dtype).records[0]
            start = [chip.name, record["provenance"], dtype]
            if record["status"] == "ok":
                rate = rates.get(dtype, rates["16 bits"])[chip.name] = CELLS / record["time_s"]
                rows.append([*start, rate, record["roof_fraction"], record["impl"]])
            elif dtype == narrow:
                rows.append([*start, None, None, record["reason"]])
    columns = {"device": "", "provenance": "", "dtype": "", "cell updates": "/s"}
    sheet.table("One step of TestA's grid", columns | {"of roof": "share", "how": ""}, rows)
    names = [chip.name for chip in chips]
    series = {dtype: [own.get(name) for name in names] for dtype, own in rates.items()}
    sheet.draw("The elastic step.", bars("", "cell updates/s", names, series, kind="log-bars"))
    laptop = lab["cpu"].run(LAYER, dtype="f64", threads=min(_SETTING["threads"], cores()))
    sheet.compare("laptop", CELLS / laptop.time / 1e6)


def matrix_units(lab: Lab, sheet: Sheet) -> None:
    rows, evidence = [], []
    for chip in _present(lab):
        if chip.info["native_dtype"] == "f32":
            continue
        banded, useful = as_products(chip)
        direct = chip.attempt(LAYER, dtype=chip.info["native_dtype"]).records[0]
        ratio = direct["time_s"] and direct["time_s"] / banded.time
        busy = useful * banded.records[0]["details"].get("issued_macs", banded.total["macs"])
        of_peak = 2 * busy / banded.time / chip.peak
        rows.append([chip.name, banded.total["dtype"], CELLS / banded.time, ratio, useful, of_peak])
        if ratio:
            evidence.append(
                weigh(f"{chip.name}: banded over direct", counted(ratio), least=WORTH_IT)
            )
    sheet.table(
        "The derivatives as banded products",
        {
            "device": "",
            "dtype": "",
            "cell updates": "/s",
            "over the direct step": "x",
            "useful share of issued MACs": "share",
            "useful share of the peak": "share",
        },
        rows,
    )
    sheet.find("matrix_unit", *evidence)


def _survey(dtype: str, full_scale: float = 0) -> Json:
    return _core.seismograms(**_SETTING["survey"], storage=dtype, full_scale=full_scale)


def precision(_lab: Lab, sheet: Sheet) -> None:
    truth = _survey("f64")
    runs = {dtype: _survey(dtype) for dtype in ("f32", "f16", "bf16")}
    runs["int8"] = _survey("int8", truth["peak"])
    misfits = {
        dtype: list(map(_core.misfit, run["traces"], truth["traces"]))
        for dtype, run in runs.items()
    }
    places = ("along the force", "across it")
    sheet.table(
        "L2 misfit of the seismograms against f64",
        {"fields stored in": ""} | dict.fromkeys(places, "error") | {"within 1%": ""},
        ([d, *own, "yes" if max(own) <= _ENOUGH else "no"] for d, own in misfits.items()),
    )
    for dtype in ("f16", "bf16", "int8"):
        worst = exact(100 * max(misfits[dtype]))
        sheet.find(dtype, weigh("the worse receiver's misfit", worst, "%", most=100 * _ENOUGH))

    step = _SETTING["survey"]["time_step"]
    times = [step * (n + 0.5) for n in range(_SETTING["survey"]["steps"])]
    exactly = [sample[0] for sample in truth["traces"][1]]
    scale = max(map(abs, exactly))
    panels = []
    for dtype in ("f16", "bf16", "int8"):
        ours = [sample[0] for sample in runs[dtype]["traces"][1]]
        series = [
            line("f64", times, [v / scale for v in exactly], "-", 11),
            line(dtype, times, [v / scale for v in ours], "--", 0),
            line(
                "error",
                times,
                [(v - w) / scale for v, w in zip(ours, exactly, strict=True)],
                "-",
                1,
            ),
        ]
        panels.append(lines(dtype, "s", "velocity, of its peak", series, log=""))
    sheet.draw("The shear wave at the receiver across the force.", *panels)


PAPER = Paper("sewas", _CHIPS, (speed, matrix_units, precision))
