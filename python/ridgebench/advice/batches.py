"""A workload at the batch that was asked for, and at others."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ridgebench import _core
from ridgebench._core import Graph, InputError, WorkloadAtBatch

ReadAtBatch = Callable[[int | None], Graph]
"""Gives a workload's graph at a batch, or for None at its own."""

_MIXED_BATCHES = "No other batch is tried: its entries have different batches; --batch sets one."


@dataclass
class Batches:
    """`workloads` starts with the batch that was asked for."""

    workloads: dict[int, WorkloadAtBatch]
    notes: list[str] = field(default_factory=list)

    @property
    def asked(self) -> int:
        return next(iter(self.workloads))


def batches_of(graph: Graph, batch: int | None, read: ReadAtBatch) -> Batches:
    """`graph` is what `read` gives for `batch`."""
    first = WorkloadAtBatch(_core.compile(graph))
    if not graph.has_batch:
        return Batches({1: first})
    if graph.batch is None:
        return Batches({1: first}, [_MIXED_BATCHES])
    own = read(None) if batch and graph.fixed_batch else graph
    step = (own.batch or graph.batch) if graph.fixed_batch else 1
    multiplies = graph.fixed_batch and own.batch is not None
    tried, notes = _core.other_batches(first.network, graph.batch, step)
    found = Batches({graph.batch: first}, notes)
    for each in tried:
        try:
            other = own.multiply_batch(each // step) if multiplies else read(each)
            other.name = graph.name
            found.workloads[each] = WorkloadAtBatch(_core.compile(other))
        except InputError as error:
            found.notes.append(f"No batch from {each} on is tried: {error}")
            break
    return found
