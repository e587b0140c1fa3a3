"""Stored results as stand-ins for devices."""

import math
from collections.abc import Iterable

from ridgebench._arguments import Json
from ridgebench._core import Column, Survey
from ridgebench.advice.sources import Pause, Settings, Source

_BITS = {"f64": 64, "f32": 32, "f16": 16, "bf16": 16, "int8": 8}


def is_grid(layer: str) -> bool:
    return layer.startswith(("stencil:", "elastic:"))


class Stored(Source):
    """A layer is found by its text form, whichever workload it was run in."""

    def __init__(self, device: Json, records: Iterable[Json], settings: Settings) -> None:
        super().__init__(device)
        self._settings = settings
        self._by_dtype: dict[str, dict[object, Json]] = {}
        # The first for a key counts: of the asked cache mode if there is one, and then the fastest.
        for record in sorted(
            (record for record in records if record["chips"] == 1),
            key=lambda r: (r["status"] != "ok", r["cache"] != settings.cache, r["time_s"] or 0),
        ):
            known = self._by_dtype.setdefault(record["dtype"], {})
            known.setdefault(record["layer"], record)
            known.setdefault((record["workload"], record["index"], record["layer"]), record)

    def _allowed(self, quantised: bool) -> list[str]:
        wanted = "int8" if quantised else self._settings.dtype
        least = 0 if quantised else self._settings.precision or 0
        return [d for d in self._by_dtype if wanted in (None, d) and _BITS[d] >= least]

    def _records(self, survey: Survey, quantised: bool) -> list[Json | None]:
        """The grids are in one dtype and the other layers in one: that which has the most."""
        name = survey.workload.name
        layers = survey.layers
        chosen: list[Json | None] = [None] * len(layers)
        for grids in (False, True):
            places = [i for i, layer in enumerate(layers) if is_grid(layer) == grids]
            options = [
                [known.get((name, i, layers[i])) or known.get(layers[i]) for i in places]
                for known in map(self._by_dtype.__getitem__, self._allowed(quantised))
            ]
            for i, record in zip(places, min(options, key=_shortfall, default=[]), strict=False):
                chosen[i] = record
        return chosen

    def _lack(self) -> str:
        if self._allowed(False):
            return "not in the stored results"
        if not self._by_dtype:
            return "no stored layer on one chip"
        wanted = self._settings.dtype or f"{self._settings.precision} bits or more"
        return f"stored in {', '.join(self._by_dtype)}, not {wanted}"

    def column(self, survey: Survey, asked: bool, quantised: bool, pause: Pause) -> Column | None:
        records = self._records(survey, quantised)
        if not (all(records) or (asked and not quantised)):
            return None
        dtypes = [record["dtype"] for record in records if record] or list(self._by_dtype)
        absent = {"status": "unsupported", "reason": self._lack(), "dtype": [*dtypes, "f32"][0]}
        return survey.read([record or absent for record in records], self.device)

    def remarks(self, surveys: dict[int, Survey]) -> list[str]:
        batch, survey = next(iter(surveys.items()))
        records = self._records(survey, False)
        remarks = []
        if None in records and self._allowed(False):
            whole = [str(b) for b, own in sorted(surveys.items()) if all(self._records(own, False))]
            remarks.append(
                f"the stored results of {self.name} lack {records.count(None)} of {len(records)} "
                f"layers at batch {batch}, such as {survey.layers[records.index(None)]}"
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
