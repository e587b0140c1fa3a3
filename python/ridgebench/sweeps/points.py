"""Running some points of a grid, here or on a worker."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from ridgebench import _core
from ridgebench._core import Backend, InputError, Runner, Workload
from ridgebench.base.arguments import Json
from ridgebench.engine.workloads import resolve
from ridgebench.sweeps.axes import Value
from ridgebench.sweeps.grid import Grid, digest_of, varied

FIELDS = (
    *("status", "reason", "dtype", "provenance", "macs", "ops", "bytes", "time_s", "uncertainty"),
    *("host_time_s", "all_reduce_s", "ops_per_s", "peak_fraction", "roof_fraction", "bound"),
    *("energy_j", "ops_per_joule", "power_basis", "power_scope", "tdp_ops_per_joule"),
    "too_narrow",
)
Row = list[Any]
"""A point's index, and then its FIELDS."""


class Evaluator:
    """Keeps the devices and workloads that neighbouring points share. Threads may share it."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.runner = lru_cache(64)(self._runner)
        self.workload = lru_cache(64)(self._workload)

    def _runner(
        self, device: str, figures: tuple[Value, ...], dtype: str | None
    ) -> tuple[Backend, Runner]:
        grid, options = self.grid, self.grid.options
        if device in grid.measured:
            backend = _core.open_device(device)
        else:
            changes = dict(zip(grid.figures, figures, strict=True))
            backend = varied(grid.recipes[device], changes).open()
        return backend, Runner(
            backend,
            dtype=dtype,
            precision=options["precision"],
            cache=options["cache"],
            impl="",
            threads=options["threads"] or 0,
            check=False,
            tdp_w=options["tdp"].get(device),
            budget_s=options["seconds"],
        )

    def _workload(self, text: str, batch: int | None) -> Workload:
        if text not in self.grid.files:
            return _core.find_workloads(text, batch)[0]
        options = self.grid.options
        return resolve([self.grid.files[text][0]], batch, options["dim"], options["cell"])[0]

    def _total(self, point: Json) -> Json:
        figures = tuple(point[key] for key in self.grid.figures)
        chips = point.get("chips", 1)
        backend, runner = self.runner(point["device"], figures, point.get("dtype"))
        workload = self.workload(self.grid.workload_at(point), point.get("batch"))
        step = _core.Step(workload, self.grid.options["pass"], chips)
        total = step.total(runner, _core.Cluster(backend, chips))
        worst = total["worst"]
        if total["complete"]:
            return total | {"status": "ok"}
        # The time of some of the layers would pass for that of all.
        known = {key: total[key] for key in ("dtype", "provenance", "macs", "ops", "bytes")}
        if worst is None:
            return known | {"status": "unsupported", "reason": "some of its work is in no layer"}
        where = f"{worst['name']}: " if total["layers"] > 1 and total["layers_ran"] else ""
        return known | {"status": worst["status"], "reason": where + worst["reason"]}

    def rows(self, indices: Sequence[int]) -> list[Row]:
        rows = []
        for index in indices:
            try:
                total = self._total(self.grid.point(index))
            except InputError as error:
                total = {"status": "invalid", "reason": str(error)}
            rows.append([index, *map(total.get, FIELDS)])
        return rows


_on_this_worker: dict[str, Evaluator] = {}


def rows_on_worker(grid: Grid, indices: Sequence[int]) -> list[Row]:
    if (evaluator := _on_this_worker.get(grid.fingerprint)) is None:
        if grid.version != _core.__version__:
            raise InputError(f"a worker has ridgebench {_core.__version__}, not {grid.version}")
        for path, digest in grid.files.values():
            if not Path(path).is_file() or digest_of(Path(path)) != digest:
                raise InputError(f"{path} is missing or differs on a worker")
        _on_this_worker.clear()
        evaluator = _on_this_worker[grid.fingerprint] = Evaluator(grid)
    return evaluator.rows(indices)
