"""The table of timings and watts that `ridgebench calibrate` and `validate` read."""

import csv
import io

from gpu_check.cases import table_layers
from gpu_check.correctness import Outcome
from gpu_check.processes import Json, OutOfTimeError, Worker
from gpu_check.speed import CACHES, time_layer

COLUMNS = ("layer", "dtype", "pass", "cache", "impl", "time_us", "power_w", "sustained_us")


class Table:
    """A row is the fastest implementation that checked, for a layer and a state of the cache."""

    def __init__(self, worker: Worker, quick: bool, energy_seconds: float) -> None:
        self._worker = worker
        self._layers = table_layers(quick)
        self._energy_seconds = energy_seconds
        self.rows: list[Json] = []

    def measure(self, dtype: str, deadline: float) -> Outcome:
        """`dtype` is for the neural layers; stencils take f32."""
        outcome = Outcome()
        try:
            for layer in self._layers:
                own_dtype = "f32" if layer.startswith(("stencil:", "elastic:")) else dtype
                for cache in CACHES:
                    self._add_row(f"{layer} {own_dtype} all {cache} 0", outcome, deadline)
        except OutOfTimeError:
            outcome.cut_short("its time ran out")
        outcome.summary = f"{len(self.rows)} of {len(CACHES) * len(self._layers)} rows"
        return outcome

    def _add_row(self, request: str, outcome: Outcome, deadline: float) -> None:
        records = time_layer(self._worker, request, outcome, deadline)
        timed = [r for r in records if r["status"] == "ok" and "f16acc" not in r["impl"]]
        if not timed:
            reasons = dict.fromkeys(r["reason"] for r in records if r["reason"])
            outcome.remarks.append(f"no row for {request}: {'; '.join(reasons)}")
            return
        best = min(timed, key=lambda record: record["time_s"])
        row = {key: best[key] for key in ("layer", "dtype", "pass", "cache", "impl")}
        self.rows.append(row | {"time_us": f"{1e6 * best['time_s']:.6g}"})

    def meter(self, deadline: float) -> Outcome:
        """Only warm rows get watts: a layer that runs back to back keeps its weights cached."""
        outcome = Outcome()
        rows = [row for row in self.rows if row["cache"] == "warm"]
        try:
            for row in rows:
                impl = row["impl"].partition(":")[0]
                request = f"{row['layer']} {row['dtype']} {impl} warm {self._energy_seconds}"
                for record in time_layer(self._worker, request, outcome, deadline):
                    if record["power_basis"] == "metered":
                        row["power_w"] = f"{record['power_w']:.4g}"
                        row["sustained_us"] = f"{1e6 * record['details']['sustained_time_s']:.6g}"
                    elif record["status"] == "ok" and not any("power_w" in each for each in rows):
                        return Outcome("refused", "the GPU has no energy counter", record["notes"])
        except OutOfTimeError:
            outcome.cut_short("its time ran out")
        outcome.summary = f"{sum('power_w' in row for row in rows)} of {len(rows)} warm rows"
        return outcome

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        return text.getvalue()
