"""The studies' only contact with the engine: counting a workload, and running it on a device."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from ridgebench import _core
from ridgebench._core import Backend, Workload
from ridgebench.engine.job import Job
from ridgebench.schema.ceilings import Roofs
from ridgebench.schema.context import RunContext
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record
from ridgebench.schema.results import WorkloadSummary
from ridgebench.studies.workload_run import WorkloadRun

_BUDGET_S = 0.03
"""Timing budget for one layer on a real device. It is short, as a study has hundreds of layers."""


@dataclass(frozen=True)
class NamedWorkload:
    """A catalog name or a layer's text form."""

    text: str
    batch: int | None = None


@dataclass(frozen=True)
class FcModel:
    """A member of ParaDnn's FC family; the next two are those of its other families."""

    layers: int
    nodes: int
    batch: int


@dataclass(frozen=True)
class CnnModel:
    bottleneck: bool
    blocks: int
    filters: int
    batch: int


@dataclass(frozen=True)
class RnnModel:
    cell: str
    layers: int
    embedding: int
    batch: int


StudyWorkload = NamedWorkload | FcModel | CnnModel | RnnModel


def _built(workload: StudyWorkload) -> Workload:
    match workload:
        case NamedWorkload(text, batch):
            return _core.find_workloads(text, batch)[0]
        case FcModel(layers, nodes, batch):
            return _core.fc_member(layers, nodes, batch)
        case CnnModel(bottleneck, blocks, filters, batch):
            return _core.cnn_member(bottleneck, blocks, filters, batch)
        case RnnModel(cell, layers, embedding, batch):
            return _core.rnn_member(cell, layers, embedding, batch)


@dataclass(frozen=True)
class WorkCounts:
    layers: int
    macs: int
    weights: int


def counts_of(workload: StudyWorkload) -> WorkCounts:
    built = _built(workload)
    return msgspec.convert(built.describe() | {"layers": len(built)}, WorkCounts)


def input_elements(layer: str) -> int:
    return int(_core.describe_layer(layer)["inputs"])


@dataclass(frozen=True)
class RunSettings:
    dtype: str | None = None
    precision: int | None = None
    impl: str = ""
    threads: int = 0
    training: bool = False
    chips: int = 1


class DeviceRunner:
    """Runs workloads on one device. `announce` is told of each measurement before it starts."""

    def __init__(
        self, backend: Backend, device: Device, tdp_w: float | None, announce: Callable[[str], None]
    ) -> None:
        self._backend = backend
        self._device = device
        self._tdp_w = tdp_w
        self._announce = announce
        self._runners: dict[tuple[str | None, int | None, str, int], _core.Runner] = {}

    def _runner(self, settings: RunSettings) -> _core.Runner:
        key = (settings.dtype, settings.precision, settings.impl, settings.threads)
        if key not in self._runners:
            self._runners[key] = _core.Runner(
                self._backend,
                dtype=settings.dtype,
                precision=settings.precision,
                cache="cold",
                impl=settings.impl,
                threads=settings.threads,
                check=False,
                tdp_w=self._tdp_w,
                budget_s=_BUDGET_S,
            )
            self._announce(f"the roofs of {self._device.name}, unless they are cached")
            self._runners[key].roofs()
        return self._runners[key]

    def roofs(self) -> Roofs | None:
        roofs = self._runner(RunSettings()).roofs()
        return None if roofs is None else msgspec.convert(roofs, Roofs)

    def run(self, workload: StudyWorkload, settings: RunSettings) -> WorkloadRun:
        """Raises InputError if the device cannot take the settings at all."""
        job = Job("training" if settings.training else "forward", settings.chips)
        share = job.lowered([_built(workload)])[0]
        job.check([self._backend])
        runner = self._runner(settings).for_workload(share)
        records = []
        for index in range(len(share)):
            layer = f"layer {index + 1} of {len(share)}"
            self._announce(f"{share.name} on {self._device.name}, {layer}")
            records += msgspec.convert(runner.run(share, index), list[Record])
        summary = WorkloadSummary(name=share.name, layers=len(share))
        results = job.results(RunContext(), [self._device], [summary], records)
        return WorkloadRun(results.records, results.totals[0])
