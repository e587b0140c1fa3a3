"""The one way from a plan to records and a total."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import msgspec

from ridgebench import _core
from ridgebench._core import Backend, Plan
from ridgebench.schema.ceilings import Roofs
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record, Total


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """As `RunOptions` in benches/runner.hpp."""

    dtype: str | None = None
    precision: int | None = None
    stencil_precision: int | None = None
    default_precision: bool = False
    weights: str | None = None
    kv_dtype: str | None = None
    cache: str = "cold"
    impl: str = ""
    threads: int = 0
    check: bool = False
    tdp_w: float | None = None
    budget_s: float = 0.1
    energy_s: float = 0


class Evaluation:
    """A plan on one device. Its records become Python objects only when they are asked for."""

    def __init__(self, inner: _core.Evaluation) -> None:
        self._inner = inner

    @cached_property
    def records(self) -> list[Record]:
        return msgspec.convert(self._inner.records(), list[Record])

    @cached_property
    def total(self) -> Total:
        return msgspec.convert(self._inner.total(), Total)

    @property
    def longest(self) -> Record:
        """The record of the layer that takes the most time, with its repeats."""
        return msgspec.convert(self._inner.longest(), Record)

    @property
    def worst(self) -> Record:
        """A failed record if there is one, or else an unsupported one if there is one."""
        return msgspec.convert(self._inner.worst(), Record)


class Evaluator:
    """One device under one set of options. Threads may share it."""

    def __init__(self, backend: Backend, options: RunOptions) -> None:
        """Measures a real device's roofs, unless they are cached."""
        self.backend = backend
        self.runner = _core.Runner(backend, **asdict(options))

    @cached_property
    def roofs(self) -> Roofs | None:
        roofs: Roofs | None = msgspec.convert(self.runner.roofs(), Roofs | None)
        return roofs

    def device(self, chips: int = 1) -> Device:
        """With the roofs of all its chips, under which their records lie."""
        device = msgspec.structs.replace(Device.of(self.backend), roofs=self.roofs)
        if chips == 1 or (one := self.roofs) is None:
            return device
        compute, bandwidth, capacity = (
            {key: value * chips for key, value in table.items()}
            for table in (one.compute, one.bandwidth, one.capacity)
        )
        device.roofs = msgspec.structs.replace(
            one, compute=compute, bandwidth=bandwidth, capacity=capacity
        )
        device.chips, device.topology = chips, _core.Cluster(self.backend, chips).topology
        return device

    def evaluate(
        self,
        plan: Plan,
        only: Sequence[int] | None = None,
        on_finished: Callable[[int, list[Record]], None] | None = None,
    ) -> Evaluation:
        """`only` selects layers by their index. `on_finished` hears of each as soon as it is done,
        so what it keeps survives Ctrl-C."""

        def finished(index: int, records: object) -> None:
            if on_finished:
                on_finished(index, msgspec.convert(records, list[Record]))

        return Evaluation(
            _core.evaluate(plan, self.runner, only, finished if on_finished else None)
        )
