"""The counts of workloads and of their layers."""

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import Plan
from ridgebench.engine.workloads import select, warnings_of
from ridgebench.schema.description import (
    Catalog,
    CatalogEntry,
    Description,
    WorkloadCounts,
)


def counts_of(plan: Plan) -> WorkloadCounts:
    return msgspec.convert(plan.counts(), WorkloadCounts)


def list_catalog() -> Catalog:
    entries = []
    for name, suite, description, batch in _core.catalog():
        own = counts_of(_core.compile(_core.find_graphs(name)[0]))
        entries.append(
            CatalogEntry(
                name, suite, description, batch, own.layers, own.macs, own.ops, own.weights
            )
        )
    return Catalog(entries)


def _total(values: list[int | UnsetType]) -> int | UnsetType:
    known = [value for value in values if value is not UNSET]
    return sum(known) if known else UNSET


def _sharded_counts(plan: Plan, unsharded: Plan) -> WorkloadCounts:
    """The network's own counts, with one chip's beside them."""
    chip = counts_of(plan)
    if plan is unsharded:
        return chip
    return replace(
        counts_of(unsharded),
        layers=chip.layers,
        edges=chip.edges,
        warnings=chip.warnings,
        tensor_parallel=chip.tensor_parallel,
        chip_parameter_bytes=chip.parameter_bytes,
        chip_kv_cache_bytes=chip.kv_cache_bytes,
    )


def description_of(plans: list[Plan], unsharded: list[Plan], pattern: str | None) -> Description:
    """The filter selects layers, and the totals still cover the whole workloads."""
    workloads = list(map(_sharded_counts, plans, unsharded))
    return Description(
        layers=[each for selection in select(plans, pattern) for each in selection.layers.values()],
        macs=sum(each.macs for each in workloads),
        ops=sum(each.ops for each in workloads),
        weights=sum(each.weights for each in workloads),
        embedding_weights=sum(each.embedding_weights for each in workloads),
        complete=all(each.complete for each in workloads),
        warnings=warnings_of(plans),
        workloads=workloads,
        parameters=_total([each.parameters for each in workloads]),
        parameter_bytes=_total([each.parameter_bytes for each in workloads]),
        kv_cache_bytes=_total([each.kv_cache_bytes for each in workloads]),
    )
