"""The `report` verb: stored results from one or several runs, as one."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.api.results import Results, analysed
from ridgebench.base.arguments import Json, Source, checked_watts, unique
from ridgebench.base.checked import checked
from ridgebench.readers.results_file import load

_SETTINGS = ("dtype", "cache", "threads", "chips")


def _place(record: Json) -> tuple[str, int]:
    return record["workload"], record["index"]


@dataclass
class _Merger:
    """Keeps every record. What cannot share a name without mixing unlike things gets a new one."""

    several_machines: bool
    devices: dict[str, Json] = field(default_factory=dict)
    workloads: dict[str, Json] = field(default_factory=dict)
    records: dict[str, list[Json]] = field(default_factory=dict)
    layers: dict[tuple[str, int], str] = field(default_factory=dict)

    def add(self, results: Results) -> None:
        document = results.to_dict()
        records = [dict(record) for record in document["records"]]
        summaries = {summary["name"]: summary for summary in results.workloads}
        by_workload: dict[str, list[Json]] = {}
        for record in records:
            by_workload.setdefault(record["workload"], []).append(record)
        for name, own in by_workload.items():
            self._add_workload(summaries.get(name, {"name": name}), own)
        for device in document["devices"]:
            own = [record for record in records if record["device"] == device["name"]]
            name = device["name"]
            if self.several_machines and device["provenance"] == "measured" and "@" not in name:
                name += f"@{results.context.get('machine', 'unknown')}"
            self._add_device(name, device, own)

    def _add_workload(self, summary: Json, records: list[Json]) -> None:
        """The same name with other layers (another batch, say) is another workload."""
        tried: list[str] = []
        while True:
            name = unique(summary["name"], tried)
            if all(self.layers.get((name, r["index"]), r["layer"]) == r["layer"] for r in records):
                break
            tried.append(name)
        self.workloads.setdefault(name, summary | {"name": name})
        for record in records:
            record["workload"] = name
            self.layers[_place(record)] = record["layer"]

    def _add_device(self, name: str, device: Json, records: list[Json]) -> None:
        """Runs of other layers join their device; a second run of a layer gets a label."""
        known = self.records.get(name, [])
        earlier = {(*_place(record), record["impl"]): record for record in known}
        fresh = [
            record
            for record in records
            if earlier.get((*_place(record), record["impl"])) != record | {"device": name}
        ]
        overlap = {_place(record) for record in known} & {_place(record) for record in fresh}
        differing = [
            f"{fresh[0][key]} {key}" if key in ("threads", "chips") else fresh[0][key]
            for key in (_SETTINGS if overlap else _SETTINGS[1:])
            if known and fresh and fresh[0][key] not in {record[key] for record in known}
        ]
        other_chip = self.devices.get(name, device)["figures"] != device["figures"]
        if overlap or differing or other_chip:
            name = unique(f"{name} ({', '.join(differing)})" if differing else name, self.devices)
            fresh = records
        self.devices.setdefault(name, device | {"name": name})
        self.records.setdefault(name, []).extend(record | {"device": name} for record in fresh)

    def finish(self, context: Json) -> Results:
        order = {name: number for number, name in enumerate(self.workloads)}
        records = [record for own in self.records.values() for record in own]
        records.sort(key=lambda record: (order[record["workload"]], record["index"]))
        return analysed(
            context, list(self.devices.values()), list(self.workloads.values()), records
        )


def _merge(runs: list[Results]) -> Results:
    machines = list(dict.fromkeys(str(run.context.get("machine", "unknown")) for run in runs))
    merger = _Merger(several_machines=len(machines) > 1)
    for run in runs:
        merger.add(run)
    warnings = [str(warning) for run in runs for warning in run.context["warnings"]]
    return merger.finish(
        {
            "ridgebench": _core.__version__,
            "date": max(str(run.context.get("date", "")) for run in runs),
            "machine": ", ".join(machines),
            "warnings": list(dict.fromkeys(warnings)),
            "runs": [run.context for run in runs],
        }
    )


@checked
def report(
    *results: Source | Results | Iterable[Source | Results],
    out: Source | None = None,
    tdp: Mapping[str, float] | None = None,
) -> Results:
    """Join the results of several runs into one, with fresh totals and verdicts.

    Across machines, a real device is named `cpu@MACHINE`.

    Args:
        results: Results files, folders that hold one, or `Results`, singly or in lists.
        out: A folder for results.json, results.csv and report.html.
        tdp: Watts by device, for the records that were not metered.

    Returns:
        Every record, each kept apart from those that are unlike it.

    Raises:
        InputError: A file is not results, or `out` cannot be written.

    Example:
        report("laptop/results.json", "server/results.json", out="both")
    """
    given: list[Source | Results] = []
    for part in results:
        given += [part] if isinstance(part, str | os.PathLike | Results) else part
    runs = [each if isinstance(each, Results) else load(each) for each in given]
    if not runs:
        raise InputError("no results file is named")
    merged = runs[0] if len(runs) == 1 else _merge(runs)
    scopes = {device["name"]: device["power_scope"] for device in merged.devices}
    if watts := checked_watts(tdp, list(scopes)):
        document = merged.to_dict()
        records = [
            record | _core.with_tdp(record, watts[record["device"]], scopes[record["device"]])
            if record["device"] in watts and record["power_basis"] != "metered"
            else record
            for record in document["records"]
        ]
        merged = analysed(merged.context, document["devices"], merged.workloads, records)
    if out is not None:
        merged.save(out)
    return merged
