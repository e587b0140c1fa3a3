"""Which pass a run takes, and on how many chips."""

import msgspec
from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import Backend, InputError, Workload
from ridgebench.base.arguments import positive
from ridgebench.schema.context import RunContext
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record
from ridgebench.schema.results import ResultsDocument, WorkloadSummary, analysed

PASSES = ("forward", "training")


class Job:
    """Turns networks into what one chip runs, and that chip's records into those of all."""

    def __init__(self, pass_: str = "forward", chips: int = 1) -> None:
        if pass_ not in PASSES:
            raise InputError(_core.unknown_name("pass", pass_, PASSES))
        positive("the chip count", chips)
        self.pass_ = pass_
        self.chips = chips
        self._steps: dict[str, _core.Step] = {}
        self._clusters: dict[str, _core.Cluster] = {}

    @property
    def _plain(self) -> bool:
        return self.pass_ == "forward" and self.chips == 1

    def lowered(self, networks: list[Workload]) -> list[Workload]:
        if self._plain:
            return networks
        self._steps = {each.name: _core.Step(each, self.pass_, self.chips) for each in networks}
        return [step.share for step in self._steps.values()]

    def check(self, backends: list[Backend]) -> None:
        self._clusters = {each.name: _core.Cluster(each, self.chips) for each in backends}

    def results(
        self,
        context: RunContext,
        devices: list[Device],
        summaries: list[WorkloadSummary],
        records: list[Record],
    ) -> ResultsDocument:
        if not self._plain:
            records = list(map(self._finished, records))
            devices = list(map(self._together, devices))
        if narrow := {
            each.device: None
            for each in records
            if (each.pass_, each.dtype, each.status) == ("training", "int8", "ok")
        }:
            context.warnings.append(
                f"{', '.join(narrow)}: the gradients are timed in int8, too coarse to train with"
            )
        return analysed(context, devices, summaries, records)

    def _finished(self, record: Record) -> Record:
        step, cluster = self._steps[record.workload], self._clusters[record.device]
        return msgspec.convert(step.finish(msgspec.to_builtins(record), cluster), Record)

    def _together(self, device: Device) -> Device:
        """The device with the roofs of all its chips, under which their records lie."""
        if self.chips == 1 or (one := device.roofs) is None:
            return device
        compute, bandwidth, capacity = (
            {key: value * self.chips for key, value in table.items()}
            for table in (one.compute, one.bandwidth, one.capacity)
        )
        roofs = replace(one, compute=compute, bandwidth=bandwidth, capacity=capacity)
        topology = self._clusters[device.name].topology
        return replace(device, roofs=roofs, chips=self.chips, topology=topology)
