"""The workloads to advise on: those that are named, or those that stored results hold."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from ridgebench import _core
from ridgebench._core import InputError, Workload, WorkloadAtBatch
from ridgebench.advice.batches import Batches, Origin, batch_of, batches_of
from ridgebench.base.arguments import Json
from ridgebench.engine.workloads import names_file, resolve
from ridgebench.readers import Choices


def _origins_of(text: str, dim: Mapping[str, int] | None, cell: str | None) -> Iterator[Origin]:
    """A suite has several workloads."""
    all_at = cache(partial(resolve, [text], dim=dim, cell=cell))

    def read(place: int, batch: int) -> Workload:
        return all_at(batch)[place]

    if not names_file(text):
        yield from (Origin(partial(read, place)) for place in range(len(all_at(None))))
    elif text.lower().endswith(".onnx"):
        from ridgebench.readers.onnx.model import own_batch  # onnx is slow to import.

        batch, fixed = own_batch(Path(text), Choices(dim=dim or {}))
        yield Origin(partial(read, 0), batch, batch if fixed else 1)
    else:
        yield Origin(partial(read, 0))


def named_workloads(
    texts: list[str], batch: int | None, dim: Mapping[str, int] | None, cell: str | None
) -> list[Batches]:
    workloads = resolve(texts, batch, dim, cell)
    origins = [origin for text in texts for origin in _origins_of(text, dim, cell)]
    return [batches_of(each, batch, own) for each, own in zip(workloads, origins, strict=True)]


def by_workload(document: Json) -> list[tuple[Json, list[Json]]]:
    """Each workload's summary and records, if they are of inference on one chip."""
    summaries = {summary["name"]: summary for summary in document["workloads"]}
    groups: dict[str, list[Json]] = {}
    for record in document["records"]:
        groups.setdefault(record["workload"], []).append(record)
    return [
        (summaries.get(name, {"name": name}), records)
        for name, records in groups.items()
        if all(record["chips"] == 1 and record["pass"] == "forward" for record in records)
    ]


def _rebuilt(summary: Json, records: list[Json]) -> Workload:
    layers = {record["index"]: record for record in sorted(records, key=lambda r: r["index"])}
    count = len(layers)
    whole = summary.get("layers", count) == count and list(layers) == list(range(count))
    graph = summary.get("graph") if whole else None
    rows = [(record["name"], record["layer"], record["count"]) for record in layers.values()]
    try:
        edges, weights = ([], None) if graph is None else (graph["edges"], graph["weights"])
        workload = _core.rebuild(summary["name"], rows, edges, weights)
    except (TypeError, KeyError):
        raise InputError(
            f"the graph of {summary['name']} must hold `edges` and `weights`, each a list of "
            "three whole numbers"
        ) from None
    workload.complete = whole and summary.get("complete", True)
    if not whole:
        workload.warnings = [f"its results hold only {count} of its layers"]
    return workload


def stored_origin(summary: Json, records: list[Json]) -> tuple[int, Origin]:
    """With the batch of the records. The catalog can give a network at any batch; any other is
    multiplied, from the batch that its run was given, or else from 1."""
    name = summary["name"]
    entry = re.sub(r"#\d+$", "", name)

    def from_catalog(batch: int) -> Workload:
        workload = _core.find_workloads(entry, batch)[0]
        workload.name = name
        return workload

    if any(entry == each["name"] for each in _core.catalog()):
        stored = _rebuilt(summary, records)
        batch = batch_of(stored, from_catalog(1))
        if (
            WorkloadAtBatch(from_catalog(batch)).network.layers
            == WorkloadAtBatch(stored).network.layers
        ):
            return batch, Origin(from_catalog, batch)

    batched = not all(record["kind"] in ("stencil", "elastic") for record in records)
    own = (summary.get("batch") if batched else None) or 1
    if type(own) is not int or not 0 < own < 2**31:
        raise InputError(f"the batch of {name} must be a positive whole number, not {own!r}")

    def multiplied(batch: int) -> Workload:
        if batch % own:
            raise InputError(f"{name} ran at batch {own}, so --batch must be a multiple of that")
        workload = _rebuilt(summary, records)
        workload.multiply_batch(batch // own)
        return workload

    return own, Origin(multiplied, own, own)


def held_workloads(documents: list[Json], batch: int | None) -> list[Batches]:
    """A name that comes again is taken to be the same workload at another batch."""
    found: dict[str, Batches] = {}
    for document in documents:
        for summary, records in by_workload(document):
            if summary["name"] not in found:
                own, origin = stored_origin(summary, records)
                found[summary["name"]] = batches_of(origin.read(batch or own), batch, origin)
    if not found:
        raise InputError("these results hold no forward pass on one chip")
    return list(found.values())
