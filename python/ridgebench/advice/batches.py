"""A workload at the batch that was asked for, and at others."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ridgebench import _core
from ridgebench._core import InputError, Workload, WorkloadAtBatch


@dataclass(frozen=True)
class Origin:
    """Where a workload comes from."""

    read: Callable[[int], Workload]
    """At any multiple of `step`."""
    own_batch: int | None = None
    step: int = 1


@dataclass
class Batches:
    """`workloads` starts with the batch that was asked for."""

    workloads: dict[int, WorkloadAtBatch]
    notes: list[str] = field(default_factory=list)

    @property
    def asked(self) -> int:
        return next(iter(self.workloads))


def batch_of(workload: Workload, one: Workload) -> int:
    """`one` is the same workload at batch 1."""
    return max(1, round(int(workload.describe()["ops"]) / max(1, int(one.describe()["ops"]))))


def batches_of(workload: Workload, batch: int | None, origin: Origin) -> Batches:
    """`workload` is at `batch`, or without that at its own."""
    first = WorkloadAtBatch(workload)
    known, step = batch or origin.own_batch, origin.step
    if known:
        tried, notes = _core.other_batches(first.network, known, step)
        if not tried:
            return Batches({known: first}, notes)
    try:
        one = workload if known == step else origin.read(step)
        two = origin.read(2 * step)
    except InputError as error:
        return Batches({known or 1: first}, [f"No other batch is tried: {error}"])
    if WorkloadAtBatch(one).network.layers == WorkloadAtBatch(two).network.layers:
        return Batches({1: first})  # It has no batch, as a stencil has none.

    asked = known or batch_of(workload, one)
    tried, notes = _core.other_batches(first.network, asked, step)
    found = Batches({asked: first}, notes)
    for each in tried:
        try:
            scaled = _core.extrapolate(one, two, each // step) or origin.read(each)
            scaled.name = workload.name
            found.workloads[each] = WorkloadAtBatch(scaled)
        except InputError as error:
            found.notes.append(f"No batch from {each} on is tried: {error}")
            break
    return found
