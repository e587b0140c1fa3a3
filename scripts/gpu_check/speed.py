"""Our kernels beside the vendor's, and the ratios that they are meant to reach."""

import sys
from pathlib import Path

from gpu_check.cases import CASES, PYTORCH, Case
from gpu_check.correctness import Outcome
from gpu_check.processes import CheckError, Json, OutOfTimeError, Worker, run

COPY = "copy bandwidth"
CACHES = ("warm", "cold")
_MEMORY_BOUND = ("stencil:", "elastic:", "pool:", "norm:", "eltwise:", "embedding:")


def time_layer(worker: Worker, request: str, outcome: Outcome, deadline: float) -> list[Json]:
    """The records for "LAYER DTYPE IMPL CACHE ENERGY_SECONDS". Failures go to the outcome."""
    try:
        records: list[Json] = worker.ask(f"run {request}", deadline)
    except OutOfTimeError:
        raise
    except CheckError as error:
        outcome.fail(f"{request}: {error}")
        return []
    for record in records:
        if record["status"] == "failed":
            outcome.fail(f"{request}: {record['reason']}")
    return records


class Timings:
    """Collects the records, workloads and ratios of a results file."""

    def __init__(self, worker: Worker, quick: bool, energy_seconds: float) -> None:
        self.records: list[Json] = []
        self.workloads: list[Json] = []
        self._worker = worker
        self._quick = quick
        self._energy_seconds = energy_seconds
        self._pytorch_s: dict[str, float] = {}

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

    def measure_pytorch(self, deadline: float) -> Outcome:
        cases = [case for case in CASES if PYTORCH in case.impls]
        script = Path(__file__).with_name("torch_attention.py")
        command = [sys.executable, str(script), self._worker.device, *map(self._source, cases)]
        status, output = run(command, deadline)
        if status is None:
            raise OutOfTimeError("its time ran out")
        if status != 0:
            return Outcome("refused", "PyTorch cannot use the GPU here", output.splitlines()[-1:])
        words = [line.split() for line in output.splitlines() if line.startswith("attention:")]
        self._pytorch_s = {layer: float(seconds) for layer, seconds in words}
        times = [f"{layer}: {seconds:.4g} s" for layer, seconds in self._pytorch_s.items()]
        return Outcome(summary=f"{len(times)} layers", remarks=times)

    def _source(self, case: Case) -> str:
        return case.small if self._quick else case.source

    def _layers(self, case: Case, deadline: float) -> list[Json]:
        source = self._source(case)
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
        known: dict[str, list[Json]] = {}  # A network repeats its shapes.
        for cache in CACHES:
            energy = self._energy_seconds if case.energy and cache == "warm" else 0
            for index, layer in enumerate(layers):
                for impl in (impl for impl in case.impls if impl != PYTORCH):
                    request = f"{layer['layer']} {case.dtype} {impl} {cache} {energy}"
                    if request not in known:
                        known[request] = time_layer(self._worker, request, outcome, deadline)
                    place = {"workload": case.name, "index": index, "name": layer["name"]}
                    self.records += [record | place for record in known[request]]

    def _total(self, case: Case, impl: str, cache: str, key: str = "time_s") -> float | None:
        """The total over the case's layers, or None unless each of them ran."""
        if impl == PYTORCH:
            return self._pytorch_s.get(self._source(case)) if cache == "warm" else None
        values = [
            record[key]
            for record in self.records
            if record["workload"] == case.name
            and record["status"] == "ok"
            and record["cache"] == cache
            and record["impl"].split(":")[0] == impl
        ]
        layers = next(
            (each["layers"] for each in self.workloads if each["name"] == case.name), None
        )
        return sum(values) if len(values) == layers else None

    def _ratio(self, case: Case, cache: str, copy_bytes_per_s: float | None) -> float | None:
        ours, *others = case.impls
        time_s = self._total(case, ours, cache)
        if others:
            their_s = self._total(case, others[0], cache)
        else:
            moved = self._total(case, ours, cache, "bytes")
            their_s = moved / copy_bytes_per_s if moved and copy_bytes_per_s else None
        return their_s / time_s if their_s and time_s else None

    def ratios(self, copy_bytes_per_s: float | None) -> list[Json]:
        return [
            {
                "case": case.name,
                "impl": case.impls[0],
                "against": (*case.impls, COPY)[1],
                "ratio": self._ratio(case, "warm", copy_bytes_per_s),
                "cold_ratio": self._ratio(case, "cold", copy_bytes_per_s),
                "target": case.target,
            }
            for case in CASES
            if len(case.impls) == 2 or case.source.startswith(_MEMORY_BOUND)
        ]
