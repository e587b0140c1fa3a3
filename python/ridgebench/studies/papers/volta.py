"""V100's tensor cores: their speed, and what they do to a sum."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ridgebench import _core
from ridgebench.schema.charts import BarPanel, Line, LinePanel
from ridgebench.studies.chip import StudyChip
from ridgebench.studies.device_set import DeviceSet
from ridgebench.studies.evidence import judge, unvalidated
from ridgebench.studies.paper_file import PaperFile, read_paper
from ridgebench.studies.runner import NamedWorkload
from ridgebench.studies.section import ComparisonSection, Paper
from ridgebench.studies.workload_run import CannotRunError


class _VoltaSetting(Struct, frozen=True, forbid_unknown_fields=True):
    latency_limit_ms: float
    clock_mhz: float
    side: int


_PUBLISHED = read_paper("volta2017", PaperFile[_VoltaSetting])
_SETTING = _PUBLISHED.setting
_DEPTHS = (16, 64, 256, 1024, 4096, 16384)
_SAMPLES = 48
Matrix = NDArray[np.float64]


def _square(side: int) -> str:
    return f"gemm:m={side},n={side},k={side}"


def peaks(chips: DeviceSet, section: ComparisonSection) -> None:
    v100, p100 = chips["v100"], chips["p100"]
    dtypes = ("f16", "f32", "f64")
    section.add_table(
        "Peak = SMs x MACs for each SM and cycle x 2 x clock",
        {"chip": "", "dtype": "", "SMs": "count", "MACs": "count", "MHz": "count", "peak": "op/s"},
        (
            [
                chip.name,
                dtype,
                *map(chip.parameter, ("sms", f"{dtype}_macs_per_sm_cycle", "clock_mhz")),
                chip.peak_in(dtype),
            ]
            for chip in (v100, p100)
            for dtype in dtypes
        ),
    )
    section.compare("peak", {dtype: v100.peak_in(dtype) / 1e12 for dtype in dtypes})
    section.compare("peak_over_p100", {d: v100.peak / p100.peak_in(d) for d in dtypes})


def _served_within(chip: StudyChip, seconds: float) -> float:
    """The most ResNet-50 images a second, over the batches that take no longer."""
    best = 0.0
    for batch in (1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128):
        if (time := chip.run(NamedWorkload("resnet50", batch)).time_s) > seconds:
            break
        best = max(best, batch / time)
    if not best:
        raise CannotRunError(f"{chip.name} cannot run ResNet-50 within {1e3 * seconds:g} ms")
    return best


def against_p100(chips: DeviceSet, section: ComparisonSection) -> None:
    v100, p100 = chips["v100"], chips["p100"]
    sides = (512, 1024, 2048, 4096)
    ratios = {
        dtype: [
            p100.run(_square(n), dtype="f32").time_s / v100.run(_square(n), dtype=dtype).time_s
            for n in sides
        ]
        for dtype in ("f16", "f32")
    }
    section.compare("gemm_over_p100", {dtype: max(each) for dtype, each in ratios.items()})
    section.add_chart(
        "Square products, over the P100 in f32.",
        BarPanel(f"{v100.name} / {p100.name}", "speed-up", list(map(str, sides)), ratios),
    )
    resnet = NamedWorkload("resnet50", batch=64)
    old = p100.run(resnet, dtype="f32", training=True)
    section.compare("training", old.time_s / v100.run(resnet, training=True).time_s)
    limit = _SETTING.latency_limit_ms / 1e3
    section.compare("inference", _served_within(v100, limit) / _served_within(p100, limit))


def tensor_cores(chips: DeviceSet, section: ComparisonSection) -> None:
    v100 = chips["v100"]
    if not v100.is_real:
        v100 = v100.changed(clock_mhz=_SETTING.clock_mhz)
    sides = (256, 512, 1024, 2048, 4096, _SETTING.side, 16384)

    def curve(chip: StudyChip, dtype: str) -> dict[int, float]:
        return {side: chip.run(_square(side), dtype=dtype).ops_per_s for side in sides}

    rates = {"tensor cores": curve(v100, "f16"), "f32": curve(v100, "f32")}
    best = rates["tensor cores"][_SETTING.side]
    section.compare("best", best / 1e12)
    section.compare("over_f32", best / rates["f32"][_SETTING.side])
    section.compare("batched", v100.run("gemm:m=16,n=16,k=16,batch=262144").ops_per_s / 1e12)
    plain = v100.changed(f16_macs_per_sm_cycle=2 * v100.parameter("f32_macs_per_sm_cycle"))
    rates["f16 without them"] = curve(plain, "f16")
    section.compare("over_f16", best / rates["f16 without them"][_SETTING.side])
    series = [Line(name, list(sides), list(each.values())) for name, each in rates.items()]
    section.add_chart("Square products.", LinePanel(v100.name, "side", "op/s", series, log="x"))


def _operands(depth: int) -> tuple[Matrix, Matrix]:
    """f32 values, uniform in [-1, 1]."""
    drawn = np.random.default_rng(depth).uniform(-1, 1, (2, _SAMPLES, depth))
    a, b = drawn.astype(np.float32).astype(np.float64)
    return a, b


def _half(x: Matrix) -> Matrix:
    return x.astype(np.float16).astype(np.float64)


def _dots(chip: str, *terms: tuple[Matrix, Matrix], sums: str = "f32") -> Matrix:
    """A dot product for each row, in that chip's tensor-core arithmetic. The terms share a sum."""
    totals = [0.0] * _SAMPLES
    for a, b in terms:
        rows = zip(a.tolist(), b.tolist(), totals, strict=True)
        totals = [_core.tensor_core_dot(chip, x, y, c, sums) for x, y, c in rows]
    return np.array(totals)


def _error(values: Matrix, a: Matrix, b: Matrix) -> float:
    truth = (a * b).sum(axis=1)
    return float(np.linalg.norm(values - truth) / np.linalg.norm(truth))


def _on_silicon(gpu: StudyChip) -> dict[str, list[float]]:
    errors = {}
    for impl, sums in (("wmma-f16acc", "f16"), ("wmma", "f32")):
        layers = (f"gemm:m=256,n=256,k={depth}" for depth in _DEPTHS)
        found = [_core.output_error(gpu.backend, layer, "f16", impl, "f16") for layer in layers]
        if reason := next((each for each in found if isinstance(each, str)), None):
            raise CannotRunError(f"no errors were measured on {gpu.name}: {reason}")
        errors[f"{sums} sums on {gpu.name}"] = [float(each) for each in found]
    return errors


def accumulation(chips: DeviceSet, section: ComparisonSection) -> None:
    base = chips["v100"].spec.base
    core = {"a100": "a100", "h100": "h100", "h200": "h100"}.get(base or "", "v100")
    errors: dict[str, list[float]] = {}
    for depth in _DEPTHS:
        a, b = _operands(depth)
        rounded = _half(a), _half(b)
        wide = _dots(core, rounded)
        for name, error in (
            ("f16 sums", _error(_dots(core, rounded, sums="f16"), *rounded)),
            ("f32 sums", _error(wide, *rounded)),
            ("f32 sums, with the inputs' rounding", _error(wide, a, b)),
        ):
            errors.setdefault(name, []).append(error)
    narrow, wide_sums, with_inputs = errors.values()
    at = _DEPTHS.index(4096)
    section.add_finding(
        "inputs_dominate",
        judge(
            "the inputs' rounding over the sums', at a depth of 4096",
            unvalidated(with_inputs[at] / wide_sums[at]),
            least=2,
        ),
    )
    section.add_finding(
        "grows",
        *(
            judge(f"{name}: depth 16384 over 16", unvalidated(each[-1] / each[0]), least=2)
            for name, each in (("f16 sums", narrow), ("f32 sums", wide_sums))
        ),
    )
    try:
        if chips["cuda"].device.available and chips["cuda"].is_real:
            errors |= _on_silicon(chips["cuda"])
    finally:
        section.add_table(
            f"Relative L2 error of a dot product ({core}'s arithmetic)",
            {"depth": "count"} | dict.fromkeys(errors, "error"),
            zip(_DEPTHS, *errors.values(), strict=True),
        )
        series = [Line(name, list(_DEPTHS), each) for name, each in errors.items()]
        section.add_chart(
            "A real GPU, if there is one, also rounds its outputs to f16.",
            LinePanel("Error against float64", "depth", "relative L2 error", series),
        )


def refinement(chips: DeviceSet, section: ComparisonSection) -> None:
    side = _SETTING.side
    a, b = _operands(side)
    (a1, b1), (a2, b2) = (_half(a), _half(b)), (_half(a - _half(a)), _half(b - _half(b)))
    terms = {"A": [(a2, b1), (a1, b1)], "A and B": [(a2, b2), (a2, b1), (a1, b2), (a1, b1)]}
    plain = _error(_dots("v100", (a1, b1)), a, b)
    section.compare(
        "refined_error", {k: plain / _error(_dots("v100", *own), a, b) for k, own in terms.items()}
    )
    product = chips["v100"].run(_square(side), dtype="f16").time_s
    residual = chips["v100"].run(f"eltwise:op=add,size={side * side}", dtype="f32").time_s
    section.compare(
        "refined_time", {k: len(own) * (1 + residual / 2 / product) for k, own in terms.items()}
    )


PAPER = Paper(
    "volta2017",
    _PUBLISHED,
    ("v100", "p100", "cuda"),
    (peaks, against_p100, tensor_cores, accumulation, refinement),
)
