"""Where a device's times come from: a back end of this machine, or stored results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import msgspec
from msgspec import Struct

from ridgebench._core import Backend, Candidate, Cluster, Estimates, InputError, WorkloadAtBatch
from ridgebench.engine.evaluation import Evaluator, RunOptions
from ridgebench.schema.advice import Goal
from ridgebench.schema.ceilings import Roofs
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record

OnLayer = Callable[[str], None]
"""Called now and then with a finished layer's name. It may raise, to stop the trial."""

_MACHINE_SIZES = range(1, 9)


class _CandidateFields(Struct):
    """Mirrors `Candidate` in roofline/advice/fields.hpp."""

    device: Device
    has_int8: bool
    memory_bytes_per_s: float | None
    launch_s: float
    link_bytes_per_s: float | None = None
    link_latency_s: float | None = None
    machine_sizes: Sequence[int] = (1,)


def why_not_joined(backend: Backend, chips: int) -> str | None:
    """Why so many of these chips cannot form one machine."""
    try:
        Cluster(backend, chips)
    except InputError as error:
        return str(error)
    return None


def _candidate_fields(device: Device, machine_sizes: Sequence[int] = (1,)) -> object:
    roofs = device.roofs or Roofs(compute={}, bandwidth={})
    fields = _CandidateFields(
        device, "int8" in roofs.compute, roofs.bandwidth.get("dram"), roofs.launch_s
    )
    fields.machine_sizes = list(machine_sizes)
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
    runtime: str
    """The one whose records count, if it has any. Otherwise it is that of the first."""

    @cached_property
    def candidate(self) -> Candidate:
        runtimes = [record.runtime for record in self.records]
        runtime = runtimes[0] if runtimes and self.runtime not in runtimes else self.runtime
        records = msgspec.to_builtins([each for each in self.records if each.runtime == runtime])
        return Candidate.stored(_candidate_fields(self.device), records, self.cache)


def _predicted_seconds(backend: Backend, cache: str, layer: str, dtype: str) -> float | None:
    (answer,) = backend.predict([(layer, dtype, cache)])
    return answer if isinstance(answer, float) else None


class LiveDevice:
    """A back end of this machine, which measures or predicts each trial."""

    def __init__(self, backend: Backend, goal: Goal, threads: int, tdp_w: float | None) -> None:
        self._backend = backend
        self._options = RunOptions(
            kv_dtype=goal.kv_dtype, cache=goal.cache, threads=threads, tdp_w=tdp_w, budget_s=0.05
        )
        options = replace(
            self._options,
            dtype=goal.dtype,
            precision=goal.precision,
            stencil_precision=goal.stencil_precision,
            default_precision=goal.default_precision,
            weights=goal.weights,
        )
        self._evaluator = Evaluator(backend, options)
        self.device = self._evaluator.device()
        sizes = [chips for chips in _MACHINE_SIZES if not why_not_joined(backend, chips)]
        self.candidate = Candidate.live(
            _candidate_fields(self.device, sizes), partial(_predicted_seconds, backend, goal.cache)
        )

    @cached_property
    def _int8_evaluator(self) -> Evaluator:
        return Evaluator(self._backend, replace(self._options, dtype="int8"))

    @property
    def measures(self) -> bool:
        """Whether it times real hardware, and so must have the machine to itself."""
        return self.device.provenance == "measured" and self.device.available

    def run(self, workload: WorkloadAtBatch, int8: bool, on_layer: OnLayer) -> Estimates:
        evaluator = self._int8_evaluator if int8 else self._evaluator
        return workload.estimates(evaluator.runner, self.candidate, on_layer)


DeviceSource = LiveDevice | StoredDevice
