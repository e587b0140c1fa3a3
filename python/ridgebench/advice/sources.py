"""Where a device's times come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from ridgebench import _core
from ridgebench._core import Backend, Estimates, WorkloadAtBatch
from ridgebench.base.arguments import Json

_LONG_COLUMN, _PARTS = 500, 4
"""So many distinct layers are emulated in parts, or the slowest emulator would finish alone."""

Pause = Callable[[str], None]
"""Called with a layer's name now and then. It may raise, to stop the work."""


@dataclass(frozen=True)
class Settings:
    """With neither a dtype nor a precision, stored records count in the dtype that they have."""

    dtype: str | None = None
    precision: int | None = None
    stencil_precision: int | None = None
    cache: str = "cold"

    @property
    def is_quantised(self) -> bool:
        return self.dtype == "int8" or self.precision == 8


class Source(ABC):
    def __init__(self, device: Json) -> None:
        self.device = device
        self.name: str = device["name"]

    @property
    def measures(self) -> bool:
        """Whether it times real hardware, and so must have the machine to itself."""
        return False

    @abstractmethod
    def column(
        self, survey: WorkloadAtBatch, asked: bool, quantised: bool, pause: Pause
    ) -> Estimates | None:
        """None if it has no int8, or no times at a batch other than the one that is `asked`."""

    def predict(self, layers: list[str], dtype: str) -> list[float] | None:
        """Times of layers on their own, if it can tell them at no cost."""
        return None

    def remarks(self, workloads: dict[int, WorkloadAtBatch]) -> list[str]:
        """Warnings on what it has for these, of which the first is at the asked batch."""
        return []

    def candidate(self, price: float | None) -> Json:
        roofs = self.device["roofs"] or {"bandwidth": {}}
        links = self.device.get("links")
        pinned = [
            link
            for link in (links if isinstance(links, list) else [])
            if isinstance(link, dict)
            and link.get("name") == "host to GPU, pinned"
            and all(
                isinstance(link.get(k), float) and link[k] > 0 for k in ("bytes_per_s", "latency_s")
            )
        ]
        return {
            "device": self.device,
            "price_per_hour": price,
            "memory_bytes_per_s": roofs["bandwidth"].get("dram"),
            "launch_s": roofs.get("launch_s") or 0.0,
            "link_bytes_per_s": pinned[0]["bytes_per_s"] if pinned else None,
            "link_latency_s": pinned[0]["latency_s"] if pinned else None,
        }


class Live(Source):
    """A back end of this machine."""

    def __init__(
        self, backend: Backend, settings: Settings, threads: int, tdp_w: float | None
    ) -> None:
        def runner(wanted: Settings) -> _core.Runner:
            return _core.Runner(
                backend,
                dtype=wanted.dtype,
                precision=wanted.precision,
                stencil_precision=wanted.stencil_precision,
                cache=settings.cache,
                impl="",
                threads=threads,
                check=False,
                tdp_w=tdp_w,
                budget_s=0.05,
            )

        self._backend = backend
        self._cache = settings.cache
        self._runner = runner(settings)
        roofs = self._runner.roofs()
        self._quantised = runner(Settings("int8")) if roofs and "int8" in roofs["compute"] else None
        super().__init__(backend.describe() | {"roofs": roofs})

    @property
    def measures(self) -> bool:
        return bool(self.device["provenance"] == "measured" and self.device["available"])

    def column(
        self, survey: WorkloadAtBatch, asked: bool, quantised: bool, pause: Pause
    ) -> Estimates | None:
        runner = self._quantised if quantised else self._runner
        if runner is None or (self.device["provenance"] == "measured" and not asked):
            return None
        runner = survey.runner_from(runner, _core.Candidate(self.candidate(None)))
        run = partial(survey.run, runner, self._backend, pause)
        if self.device["provenance"] != "emulated" or survey.network.distinct_layers < _LONG_COLUMN:
            return run()
        with ThreadPoolExecutor(_PARTS) as pool:
            return _core.joined(list(pool.map(partial(run, parts=_PARTS), range(_PARTS))))

    def predict(self, layers: list[str], dtype: str) -> list[float] | None:
        answers = self._backend.predict([(layer, dtype, self._cache) for layer in layers])
        times = [answer for answer in answers if isinstance(answer, float)]
        return times if len(times) == len(layers) else None
