"""A workload at the batch that was asked for, and at others."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ridgebench import _core
from ridgebench._core import InputError, Survey, Workload

_LARGEST = 256
_MOST_REQUESTS = 2000
"""Distinct layers over all further batches: about a second for each emulator."""


@dataclass(frozen=True)
class Origin:
    """Where a workload comes from."""

    read: Callable[[int], Workload]
    """At any multiple of `step`."""
    own_batch: int | None = None
    step: int = 1


@dataclass
class Batches:
    """`surveys` starts with the batch that was asked for."""

    surveys: dict[int, Survey]
    notes: list[str] = field(default_factory=list)

    @property
    def asked(self) -> int:
        return next(iter(self.surveys))


def batch_of(workload: Workload, one: Workload) -> int:
    """`one` is the same workload at batch 1."""
    return max(1, round(int(workload.describe()["ops"]) / max(1, int(one.describe()["ops"]))))


def _spread(batches: list[int], most: int) -> list[int]:
    """At most so many, evenly, with the last."""
    if most >= len(batches):
        return batches
    return [batches[len(batches) * (i + 1) // most - 1] for i in range(most)]


def _too_many(survey: Survey, how_many: str) -> str:
    return (
        f"It has {survey.distinct:,} distinct layers, so {how_many} other batches are tried; "
        "--batch takes any."
    )


def batches_of(workload: Workload, batch: int | None, origin: Origin) -> Batches:
    """`workload` is at `batch`, or without that at its own."""
    survey = Survey(workload)
    known, step = batch or origin.own_batch, origin.step
    if known and survey.distinct > _MOST_REQUESTS:
        return Batches({known: survey}, [_too_many(survey, "no")])
    try:
        one = workload if known == step else origin.read(step)
        two = origin.read(2 * step)
    except InputError as error:
        return Batches({known or 1: survey}, [f"No other batch is tried: {error}"])
    if Survey(one).layers == Survey(two).layers:
        return Batches({1: survey})  # It has no batch, as a stencil has none.

    asked = known or batch_of(workload, one)
    found = Batches({asked: survey})
    if step > 1:
        found.notes.append(f"Its batch is fixed at {step}, so only multiples of that are tried.")
    doublings = (step << i for i in range((max(_LARGEST, 4 * asked) // step).bit_length()))
    wanted = [each for each in doublings if each != asked]
    tried = _spread(wanted, _MOST_REQUESTS // max(1, survey.distinct))
    if len(tried) < len(wanted):
        found.notes.append(_too_many(survey, "fewer" if tried else "no"))
    for each in tried:
        try:
            scaled = _core.extrapolate(one, two, each // step) or origin.read(each)
            scaled.name = workload.name
            found.surveys[each] = Survey(scaled)
        except InputError as error:
            found.notes.append(f"No batch from {each} on is tried: {error}")
            break
    return found
