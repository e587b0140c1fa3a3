"""Where a device's times come from: a back end of this machine, or stored results."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import msgspec
from msgspec import Struct

from ridgebench import _core
from ridgebench._core import Backend, Candidate, Estimates, WorkloadAtBatch
from ridgebench.schema.advice import Goal
from ridgebench.schema.ceilings import Roofs
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record

_MANY_LAYERS, _PARTS = 500, 4
"""A network with so many distinct layers is emulated in parallel parts. Otherwise the slowest
emulator would run on alone after the others had finished."""

OnLayer = Callable[[str], None]
"""Called now and then with the name of the layer that is next. It may raise, to stop the trial."""


class _CandidateFields(Struct):
    """Mirrors `Candidate` in roofline/advice/fields.hpp."""

    device: Device
    has_int8: bool
    memory_bytes_per_s: float | None
    launch_s: float
    link_bytes_per_s: float | None = None
    link_latency_s: float | None = None


def _candidate_fields(device: Device) -> object:
    roofs = device.roofs or Roofs(compute={}, bandwidth={})
    fields = _CandidateFields(
        device, "int8" in roofs.compute, roofs.bandwidth.get("dram"), roofs.launch_s
    )
    for link in device.links or []:
        if link.name == "host to GPU, pinned" and link.bytes_per_s > 0 and link.latency_s > 0:
            fields.link_bytes_per_s, fields.link_latency_s = link.bytes_per_s, link.latency_s
            break
    return msgspec.to_builtins(fields)


@dataclass
class StoredDevice:
    """A device of stored results. Its records stand in for trials."""

    device: Device
    records: list[Record]
    cache: str
    """The cache mode whose records are preferred."""

    @cached_property
    def candidate(self) -> Candidate:
        records = msgspec.to_builtins(self.records)
        return Candidate.stored(_candidate_fields(self.device), records, self.cache)


def _predicted_seconds(backend: Backend, cache: str, layer: str, dtype: str) -> float | None:
    (answer,) = backend.predict([(layer, dtype, cache)])
    return answer if isinstance(answer, float) else None


class LiveDevice:
    """A back end of this machine, which measures or predicts each trial."""

    def __init__(self, backend: Backend, goal: Goal, threads: int, tdp_w: float | None) -> None:
        self._backend = backend
        self._make_runner = partial(
            _core.Runner,
            backend,
            cache=goal.cache,
            impl="",
            threads=threads,
            check=False,
            tdp_w=tdp_w,
            budget_s=0.05,
        )
        self._runner = self._make_runner(
            dtype=goal.dtype, precision=goal.precision, stencil_precision=goal.stencil_precision
        )
        self.device = Device.of(backend)
        roofs = self._runner.roofs()
        self.device.roofs = msgspec.convert(roofs, Roofs) if roofs else None
        self.candidate = Candidate.live(
            _candidate_fields(self.device), partial(_predicted_seconds, backend, goal.cache)
        )

    @cached_property
    def _int8_runner(self) -> _core.Runner:
        return self._make_runner(dtype="int8", precision=None)

    @property
    def measures(self) -> bool:
        """Whether it times real hardware, and so must have the machine to itself."""
        return self.device.provenance == "measured" and self.device.available

    def run(self, workload: WorkloadAtBatch, int8: bool, on_layer: OnLayer) -> Estimates:
        runner = workload.runner_from(self._int8_runner if int8 else self._runner, self.candidate)
        run = partial(workload.run, runner, self._backend, on_layer)
        if self.device.provenance != "emulated" or workload.network.distinct_layers < _MANY_LAYERS:
            return run()
        with ThreadPoolExecutor(_PARTS) as pool:
            return _core.joined(list(pool.map(partial(run, parts=_PARTS), range(_PARTS))))


DeviceSource = LiveDevice | StoredDevice
