"""Stored results as stand-ins for devices."""

import math
from collections.abc import Iterable

from ridgebench import _core
from ridgebench._core import Estimates, WorkloadAtBatch, is_too_narrow
from ridgebench.advice.sources import Pause, Settings, Source
from ridgebench.base.arguments import Json

_BITS = {"f64": 64, "f32": 32, "f16": 16, "bf16": 16, "int8": 8}
_TOO_NARROW = "int8 is too narrow for a simulation; --precision 8 ranks it"


def is_grid(layer: str) -> bool:
    return layer.startswith(("stencil:", "elastic:"))


class Stored(Source):
    """A layer is found by its text form, whichever workload it was run in."""

    def __init__(self, device: Json, records: Iterable[Json], settings: Settings) -> None:
        super().__init__(device)
        self._settings = settings
        self._by_dtype: dict[str, dict[object, Json]] = {}
        self._as_run = not (settings.dtype or settings.precision)
        # The first for a key counts: of the asked cache mode if there is one, and then the fastest.
        for record in sorted(
            (record for record in records if record["chips"] == 1),
            key=lambda r: (r["status"] != "ok", r["cache"] != settings.cache, r["time_s"] or 0),
        ):
            known = self._by_dtype.setdefault(record["dtype"], {})
            known.setdefault(record["layer"], record)
            known.setdefault((record["workload"], record["index"], record["layer"]), record)

    def _least_bits(self, grids: bool) -> int:
        return (self._settings.stencil_precision if grids else self._settings.precision) or 0

    def _allowed(self, grids: bool, quantised: bool = False) -> list[str]:
        wanted = "int8" if quantised else self._settings.dtype
        least = 0 if quantised else self._least_bits(grids)
        return [d for d in self._by_dtype if wanted in (None, d) and _BITS[d] >= least]

    def _records(self, survey: WorkloadAtBatch, quantised: bool) -> list[Json | None]:
        """The grids are in one dtype and the other layers in one: the fastest that has the most."""
        name = survey.workload.name
        layers = survey.network.layers
        chosen: list[Json | None] = [None] * len(layers)
        for grids in (False, True):
            places = [i for i, layer in enumerate(layers) if is_grid(layer) == grids]
            options = [
                [known.get((name, i, layers[i])) or known.get(layers[i]) for i in places]
                for known in map(self._by_dtype.__getitem__, self._allowed(grids, quantised))
            ]
            for i, record in zip(places, min(options, key=_shortfall, default=[]), strict=False):
                chosen[i] = record
        return chosen

    def _lack(self, grid: bool) -> str:
        if self._allowed(grid):
            return "not in the stored results"
        if not self._by_dtype:
            return "no stored layer on one chip"
        wanted = self._settings.dtype or f"{self._least_bits(grid)} bits or more"
        return f"stored in {', '.join(self._by_dtype)}, not {wanted}"

    def column(
        self, survey: WorkloadAtBatch, asked: bool, quantised: bool, pause: Pause
    ) -> Estimates | None:
        records = self._records(survey, quantised)
        if not (all(records) or (asked and not quantised)):
            return None
        dtypes = [record["dtype"] for record in records if record] or list(self._by_dtype)
        refusal = {"status": "unsupported", "dtype": [*dtypes, "f32"][0]}
        absent = {grid: refusal | {"reason": self._lack(grid)} for grid in (False, True)}

        def usable(record: Json | None, grid: bool) -> Json:
            if record and grid and self._as_run and record["time_s"] and is_too_narrow(record):
                return refusal | {"reason": _TOO_NARROW}
            return record or absent[grid]

        return _core.read_estimates(
            list(map(usable, records, map(is_grid, survey.network.layers))), self.device
        )

    def remarks(self, workloads: dict[int, WorkloadAtBatch]) -> list[str]:
        batch, survey = next(iter(workloads.items()))
        records = self._records(survey, False)
        remarks = []
        if None in records and self._allowed(is_grid(survey.network.layers[records.index(None)])):
            whole = [
                str(b) for b, own in sorted(workloads.items()) if all(self._records(own, False))
            ]
            remarks.append(
                f"the stored results of {self.name} lack {records.count(None)} of {len(records)} "
                f"layers at batch {batch}, such as {survey.network.layers[records.index(None)]}"
                + (f"; they cover batch {', '.join(whole)}" if whole else "")
                + ". Run the workload at this batch on that machine, and add its results"
            )
        if others := {r["cache"] for r in records if r} - {self._settings.cache}:
            remarks.append(
                f"the stored times of {self.name} are with --cache {', '.join(sorted(others))}, "
                f"not {self._settings.cache}"
            )
        return remarks


def _shortfall(records: list[Json | None]) -> tuple[int, float]:
    times = [record["time_s"] for record in records if record and record["time_s"]]
    return -len(times), math.fsum(times)
