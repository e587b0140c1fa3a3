"""Joins the results of several runs into one document."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from ridgebench import _core
from ridgebench.base.arguments import checked_watts, unique
from ridgebench.schema.context import RunContext
from ridgebench.schema.devices import Device
from ridgebench.schema.records import PowerScope, Record
from ridgebench.schema.results import ResultsDocument, WorkloadSummary, analysed


def _position(record: Record) -> tuple[str, int]:
    return record.workload, record.index


def _settings(record: Record) -> list[str]:
    """As labels for a device's name. The dtype comes first."""
    return [record.formats, record.cache, f"{record.threads} threads", f"{record.chips} chips"]


def _machine(run: ResultsDocument) -> str:
    return run.context.machine or "unknown"


@dataclass
class _Merger:
    """Keeps every record, and renames a workload or a device rather than mix unlike runs."""

    several_machines: bool
    devices: dict[str, Device] = field(default_factory=dict)
    workloads: dict[str, WorkloadSummary] = field(default_factory=dict)
    records: dict[str, list[Record]] = field(default_factory=dict)
    layers: dict[tuple[str, int], str] = field(default_factory=dict)

    def add(self, run: ResultsDocument) -> None:
        records = [replace(record) for record in run.records]
        summaries = {summary.name: summary for summary in run.workloads}
        by_workload: dict[str, list[Record]] = {}
        for record in records:
            by_workload.setdefault(record.workload, []).append(record)
        for name, own in by_workload.items():
            self._add_workload(summaries.get(name, WorkloadSummary(name=name)), own)
        for device in run.devices:
            name = device.name
            if self.several_machines and device.provenance == "measured" and "@" not in name:
                name += f"@{_machine(run)}"
            self._add_device(name, device, [r for r in records if r.device == device.name])

    def _add_workload(self, summary: WorkloadSummary, records: list[Record]) -> None:
        """The same name with other layers (another batch, say) is another workload."""

        def agrees(name: str) -> bool:
            return self.workloads.get(name, summary).generation == summary.generation and all(
                self.layers.get((name, r.index), r.layer) == r.layer for r in records
            )

        stem, tried = summary.name, list[str]()
        if (shards := records[0].tensor_parallel) > 1 and "(tensor parallel" not in stem:
            stem += f" (tensor parallel {shards})"
        while not agrees(name := unique(stem, tried)):
            tried.append(name)
        self.workloads.setdefault(name, replace(summary, name=name))
        for record in records:
            record.workload = name
            self.layers[_position(record)] = record.layer

    def _add_device(self, name: str, device: Device, records: list[Record]) -> None:
        """New layers join a known device. A layer that ran twice puts its run under a new name."""
        known = self.records.get(name, [])
        earlier = {(_position(record), record.impl): record for record in known}
        fresh = [
            record
            for record in records
            if earlier.get((_position(record), record.impl)) != replace(record, device=name)
        ]
        overlap = set(map(_position, known)) & set(map(_position, fresh))
        differing = []
        if known and fresh:
            seen = {label for record in known for label in _settings(record)}
            # Other layers may well run in another dtype, as stencils do.
            # The longest label names the formats of weights or a cache, if they are apart.
            first = max(fresh, key=lambda record: len(record.formats) - len(record.dtype))
            labels = _settings(first)[0 if overlap else 1 :]
            differing = [label for label in labels if label not in seen]
            # Another workload may well run under another runtime, as a config does.
            runtimes = {record.workload: record.runtime for record in known}
            differing += {
                r.runtime: r for r in fresh if runtimes.get(r.workload, r.runtime) != r.runtime
            }
        other_chip = self.devices.get(name, device).values() != device.values()
        if overlap or differing or other_chip:
            name = unique(f"{name} ({', '.join(differing)})" if differing else name, self.devices)
            fresh = records
        self.devices.setdefault(name, replace(device, name=name))
        self.records.setdefault(name, []).extend(replace(record, device=name) for record in fresh)

    def finish(self, context: RunContext) -> ResultsDocument:
        order = {name: number for number, name in enumerate(self.workloads)}
        records = [record for own in self.records.values() for record in own]
        records.sort(key=lambda record: (order[record.workload], record.index))
        return analysed(
            context, list(self.devices.values()), list(self.workloads.values()), records
        )


def merge(runs: list[ResultsDocument]) -> ResultsDocument:
    if len(runs) == 1:
        return runs[0]
    machines = list(dict.fromkeys(map(_machine, runs)))
    merger = _Merger(several_machines=len(machines) > 1)
    for run in runs:
        merger.add(run)
    context = RunContext(
        ridgebench=_core.__version__,
        date=max(run.context.date for run in runs),
        machine=", ".join(machines),
        warnings=list(dict.fromkeys(each for run in runs for each in run.context.warnings)),
        runs=[run.context for run in runs],
    )
    return merger.finish(context)


def record_with_tdp(record: Record, watts: float, scope: PowerScope) -> Record:
    """A metered record keeps its own watts."""
    if record.power_basis == "metered":
        return record
    plain = msgspec.to_builtins(record)
    return msgspec.convert(plain | _core.with_tdp(plain, watts, scope), Record)


def with_tdp(document: ResultsDocument, tdp: Mapping[str, float] | None) -> ResultsDocument:
    """Gives the records that were not metered these watts, by device."""
    scopes = {device.name: device.power_scope for device in document.devices}
    if not (watts := checked_watts(tdp, list(scopes))):
        return document

    records = [
        record_with_tdp(record, watts[record.device], scopes[record.device])
        if record.device in watts
        else record
        for record in document.records
    ]
    return analysed(document.context, document.devices, document.workloads, records)
