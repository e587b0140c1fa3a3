"""Our kernels beside the vendor's, and the ratios that they are meant to reach."""

from dataclasses import dataclass

from gpu_check.correctness import Outcome
from gpu_check.processes import CheckError, Json, OutOfTimeError, Worker

COPY = "copy bandwidth"


@dataclass(frozen=True)
class Case:
    """A layer, or a catalog network at a batch. `small` stands in for it under --quick."""

    name: str
    source: str
    small: str
    dtype: str
    impls: tuple[str, ...]
    target: float | None = None
    """The first implementation's speed over the second's, or if it is alone, over a copy's."""
    energy: bool = False


def _cube(side: int) -> str:
    return f"gemm:m={side},n={side},k={side}"


def _grid(kind: str, side: int) -> str:
    return f"{kind}size={side}x{side}x{side}"


_STAR = "stencil:shape=star,radius="
_BOX = "stencil:shape=box,radius=1,"
_WAVE = f"{_STAR}4,form=wave,"
_CONV = "conv:in=8,out=8,size=6x6,kernel=3x3"
_CELL = ":batch=64,input=1024,hidden=1024,steps=50"
_SMALL_CELL = ":batch=2,input=8,hidden=8,steps=2"
_HEADS = "attention:batch=8,heads=12,q=512,kv=512,dim=64"
_GEMM = ("wmma", "cublas")
_DNN = ("wmma", "cudnn")

CASES = (
    Case("gemm-4096", _cube(4096), _cube(16), "f16", _GEMM, 0.55),
    Case("gemm-8192", _cube(8192), _cube(32), "f16", _GEMM, 0.55, energy=True),
    Case("lstm-1024", f"lstm{_CELL}", f"lstm{_SMALL_CELL}", "f16", _DNN, 0.8),
    Case(
        "star-7",
        _grid(f"{_STAR}1,", 512),
        _grid(f"{_STAR}1,", 4),
        "f32",
        ("simt",),
        0.9,
        energy=True,
    ),
    Case("star-25", _grid(f"{_STAR}4,", 512), _grid(f"{_STAR}4,", 4), "f32", ("simt",), 0.7),
    Case("wave-25", _grid(_WAVE, 512), _grid(_WAVE, 4), "f32", ("simt",), 0.7),
    Case("resnet50-convs", "resnet50 64", _CONV, "f16", _DNN, 0.5),
    Case("gemm-4096-f16acc", _cube(4096), _cube(16), "f16", ("wmma-f16acc",)),
    Case("gemm-4096-bf16", _cube(4096), _cube(16), "bf16", _GEMM),
    Case("gemm-4096-int8", _cube(4096), _cube(16), "int8", _GEMM),
    Case("gemm-4096-f32", _cube(4096), _cube(16), "f32", ("simt", "cublas")),
    Case("gemm-skinny", "gemm:m=16,n=4096,k=4096", "gemm:m=1,n=8,k=8", "f16", _GEMM),
    Case("gru-1024", f"gru{_CELL}", f"gru{_SMALL_CELL}", "f16", _DNN),
    Case("attention", _HEADS, "attention:heads=1,q=4,kv=4,dim=8", "f16", ("wmma",)),
    Case("box-27", _grid(_BOX, 512), _grid(_BOX, 4), "f32", ("simt",)),
    Case("box-27-f16", _grid(_BOX, 512), _grid(_BOX, 4), "f16", ("simt", "wmma")),
    Case("elastic", _grid("elastic:", 256), _grid("elastic:", 4), "f32", ("simt",)),
)


class Timings:
    """Collects the records, workloads and ratios of a results file."""

    def __init__(self, worker: Worker, quick: bool, energy_seconds: float) -> None:
        self.records: list[Json] = []
        self.workloads: list[Json] = []
        self._worker = worker
        self._quick = quick
        self._energy_seconds = energy_seconds

    def measure(self, deadline: float) -> Outcome:
        outcome = Outcome()
        for case in CASES:
            try:
                self._measure_case(case, outcome, deadline)
            except OutOfTimeError:
                outcome.cut_short(f"its time ran out at {case.name}")
                break
        outcome.summary = f"{sum(r['status'] == 'ok' for r in self.records)} records"
        return outcome

    def _layers(self, case: Case, deadline: float) -> list[Json]:
        source = case.small if self._quick else case.source
        if ":" in source:
            return [{"name": case.name, "layer": source}]
        return [
            row
            for row in self._worker.ask(f"layers {source}", deadline)
            if row["layer"].startswith("conv:")
        ]

    def _measure_case(self, case: Case, outcome: Outcome, deadline: float) -> None:
        layers = self._layers(case, deadline)
        self.workloads.append({"name": case.name, "layers": len(layers), "complete": True})
        energy = self._energy_seconds if case.energy else 0
        known: dict[str, list[Json]] = {}  # A network repeats its shapes.
        for index, layer in enumerate(layers):
            for impl in case.impls:
                request = f"run {layer['layer']} {case.dtype} {impl} warm {energy}"
                if request not in known:
                    known[request] = self._run(request, outcome, deadline)
                place = {"workload": case.name, "index": index, "name": layer["name"]}
                self.records += [record | place for record in known[request]]

    def _run(self, request: str, outcome: Outcome, deadline: float) -> list[Json]:
        try:
            records: list[Json] = self._worker.ask(request, deadline)
        except OutOfTimeError:
            raise
        except CheckError as error:
            outcome.fail(f"{request}: {error}")
            return []
        if records[0]["status"] == "failed":
            outcome.fail(f"{request}: {records[0]['reason']}")
        return records

    def _total(self, case: Case, impl: str, key: str) -> float | None:
        """Over all of the case's layers, or None unless each of them ran."""
        values = [
            record[key]
            for record in self.records
            if record["workload"] == case.name
            and record["status"] == "ok"
            and record["impl"].split(":")[0] == impl
        ]
        layers = next(
            (each["layers"] for each in self.workloads if each["name"] == case.name), None
        )
        return sum(values) if len(values) == layers else None

    def ratios(self, copy_bytes_per_s: float | None) -> list[Json]:
        rows = []
        for case in CASES:
            if len(case.impls) == 2:
                against = case.impls[1]
                above, below = (self._total(case, impl, "time_s") for impl in reversed(case.impls))
            elif case.source.startswith(("stencil", "elastic")):
                against = COPY
                above, below = (
                    self._total(case, case.impls[0], "effective_bytes_per_s"),
                    copy_bytes_per_s,
                )
            else:
                continue
            ratio = above / below if above and below else None
            rows.append(
                {
                    "case": case.name,
                    "impl": case.impls[0],
                    "against": against,
                    "ratio": ratio,
                    "target": case.target,
                }
            )
        return rows
