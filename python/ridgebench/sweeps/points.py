"""The sweeps' only contact with the engine: running the points of a grid."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from ridgebench import _core
from ridgebench._core import Backend, InputError, Runner, Workload
from ridgebench.engine.job import Job
from ridgebench.engine.workloads import resolve
from ridgebench.schema.records import Bound, Record, Total
from ridgebench.schema.sweeps import AxisValue, SweepOptions, SweepPoint
from ridgebench.sweeps.grid import SweepGrid


def check_pass(pass_: str) -> None:
    Job(pass_)


def workload_names(text: str, options: SweepOptions) -> list[str]:
    """Several for a suite. Raises InputError for a bad name or file."""
    return [workload.name for workload in resolve([text], None, options.dim, options.cell)]


class _PointTotal(Total, kw_only=True):
    bound: Bound | None
    """That of the layer that takes longest."""
    worst: Record | None
    """The layer that best explains why the total is incomplete."""


def _fill(point: SweepPoint, total: _PointTotal) -> None:
    point.dtype, point.provenance = point.dtype or total.dtype, total.provenance
    point.macs, point.ops, point.bytes = total.macs, total.ops, total.bytes
    if total.complete:
        point.time_s, point.uncertainty = total.time_s, total.uncertainty
        point.host_time_s, point.all_reduce_s = total.host_time_s, total.all_reduce_s
        point.ops_per_s, point.bound = total.ops_per_s, total.bound
        point.peak_fraction, point.roof_fraction = total.peak_fraction, total.roof_fraction
        point.energy_j, point.ops_per_joule = total.energy_j, total.ops_per_joule
        point.power_basis, point.power_scope = total.power_basis, total.power_scope
        point.tdp_ops_per_joule, point.too_narrow = total.tdp_ops_per_joule, total.too_narrow
    # An incomplete total gives no time: that of some layers would pass for that of all.
    elif worst := total.worst:
        where = f"{worst.name}: " if total.layers > 1 and total.layers_ran else ""
        point.status, point.reason = worst.status, f"{where}{worst.reason}"
    else:
        point.status, point.reason = "unsupported", "some of its work is in no layer"


class PointRunner:
    """Caches the devices and workloads that neighbouring points share. It is thread-safe."""

    def __init__(self, grid: SweepGrid) -> None:
        self._grid = grid
        self._runner = lru_cache(64)(self._open_runner)
        self._workload = lru_cache(64)(self._open_workload)

    def _open_runner(
        self, device: str, values: tuple[AxisValue, ...], dtype: str | None
    ) -> tuple[Backend, Runner]:
        grid, options = self._grid, self._grid.options
        is_real = device in grid.measured
        backend = _core.open_device(device) if is_real else grid.spec_with(device, values).open()
        return backend, Runner(
            backend,
            dtype=dtype,
            precision=options.precision,
            cache=options.cache,
            impl="",
            threads=options.threads or 0,
            check=False,
            tdp_w=options.tdp.get(device),
            budget_s=options.seconds,
        )

    def _open_workload(self, text: str, batch: int | None) -> Workload:
        if (file := self._grid.files.get(text)) is None:
            return _core.find_workloads(text, batch)[0]
        return resolve([file.path], batch, self._grid.options.dim, self._grid.options.cell)[0]

    def layer_count(self, text: str) -> int:
        return len(self._workload(text, None))

    def _total(self, point: SweepPoint) -> _PointTotal:
        at = point.coordinates
        values = tuple(at[axis] for axis in self._grid.parameter_axes)
        backend, runner = self._runner(point.device, values, point.dtype)
        workload = self._workload(point.workload, at.get("batch"))
        step = _core.Step(workload, point.pass_, point.chips)
        total = step.total(runner, _core.Cluster(backend, point.chips))
        return msgspec.convert(total, _PointTotal)

    def run(self, indices: Sequence[int]) -> list[SweepPoint]:
        points = [self._grid.point(index) for index in indices]
        for point in points:
            try:
                _fill(point, self._total(point))
            except InputError as error:
                point.status, point.reason = "invalid", str(error)
        return points
