"""One chip of a study, and whole workloads on it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypedDict, Unpack

import msgspec

from ridgebench import _core
from ridgebench._core import Backend, InputError, Workload
from ridgebench.base.arguments import Json
from ridgebench.engine.job import Job
from ridgebench.schema.context import RunContext
from ridgebench.schema.device_spec import Recipe
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Record
from ridgebench.schema.results import WorkloadSummary

_SECONDS = 0.03
"""Of timing for each layer on a real device: a study has hundreds of layers."""


class CannotRunError(Exception):
    """A chip lacks what one part of a study needs. The other parts go on."""


@dataclass(frozen=True)
class Run:
    """A whole workload on one chip."""

    records: list[Json]
    total: Json
    waiting_s: float = 0
    """What a paper's time includes, and no record's does."""

    @property
    def time(self) -> float:
        return float(self.total["time_s"]) + self.waiting_s

    @property
    def rate(self) -> float:
        return float(self.total["ops"] / self.time)

    def detail(self, key: str) -> float:
        """Summed over the layers."""
        if not any(key in record["details"] for record in self.records):
            raise CannotRunError(f"{self.total['device']} does not report {key}")
        return float(sum(r["count"] * r["details"].get(key, 0) for r in self.records))

    @property
    def cycles(self) -> float:
        if not any(record["cycles"] for record in self.records):
            raise CannotRunError(f"{self.total['device']} counts no cycles")
        return float(sum(r["count"] * (r["cycles"] or 0) for r in self.records))


class Options(TypedDict, total=False):
    dtype: str | None
    precision: int | None
    impl: str
    threads: int
    training: bool
    chips: int


@dataclass(eq=False)
class Chip:
    recipe: Recipe
    backend: Backend
    watts: float | None = None
    batch: int | None = None
    """What the user assumes for the six networks of Jouppi et al., in place of their own."""
    announce: Callable[[str], None] = lambda _: None
    """Hears of each measurement before it starts."""
    _runners: dict[tuple[object, ...], _core.Runner] = field(default_factory=dict, init=False)
    _runs: dict[tuple[object, ...], Run] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.backend.name

    @cached_property
    def info(self) -> Json:
        return self.backend.describe()

    @property
    def available(self) -> bool:
        return bool(self.info["available"])

    @property
    def is_real(self) -> bool:
        return bool(self.info["provenance"] == "measured")

    def _announce(self, what: str) -> None:
        if self.is_real and self.available:
            self.announce(what)

    @cached_property
    def characterised(self) -> Json:
        """With the curves of a real GPU, which take some seconds to measure."""
        self._announce(f"the curves of {self.name}")
        return self.info | self.backend.ceilings(0)

    @cached_property
    def own_figures(self) -> dict[str, float]:
        return {figure["key"]: figure["value"] for figure in self.info["figures"]}

    @cached_property
    def figures(self) -> dict[str, float]:
        return self.own_figures | ({"tdp_w": self.watts} if self.watts else {})

    def figure(self, key: str) -> float:
        if key not in self.figures:
            raise CannotRunError(f"{self.name} has no figure '{key}'")
        return self.figures[key]

    @property
    def hertz(self) -> float:
        return 1e6 * self.figure("clock_mhz")

    def roof(self, table: str, key: str) -> float:
        roofs = self._runner({}).roofs()
        if roofs is None or key not in roofs[table]:
            raise CannotRunError(self.info["reason"] or f"{self.name} has no roof for {key}")
        return float(roofs[table][key])

    @property
    def peak(self) -> float:
        return self.roof("compute", self.info["native_dtype"])

    def changed(self, **figures: float) -> "Chip":
        if self.is_real:
            raise CannotRunError(f"{self.name} cannot be varied: it is real hardware")
        recipe = self.recipe.changed(figures)
        try:
            return replace(self, recipe=recipe, backend=recipe.open())
        except InputError as error:
            raise CannotRunError(f"{self.name} cannot be varied: {error}") from None

    def without_batch(self) -> "Chip":
        """The two share their runs."""
        twin = copy(self)
        twin.batch = None
        return twin

    def scaled(self, **factors: float) -> "Chip":
        return self.changed(**{key: self.figure(key) * by for key, by in factors.items()})

    def _runner(self, options: Options) -> _core.Runner:
        dtype, precision = options.get("dtype"), options.get("precision")
        impl, threads = options.get("impl", ""), options.get("threads", 0)
        key = (dtype, precision, impl, threads)
        if key not in self._runners:
            self._runners[key] = _core.Runner(
                self.backend,
                dtype=dtype,
                precision=precision,
                cache="cold",
                impl=impl,
                threads=threads,
                check=False,
                tdp_w=self.watts,
                budget_s=_SECONDS,
            )
            self._announce(f"the roofs of {self.name}, unless they are cached")
            self._runners[key].roofs()
        return self._runners[key]

    def _run(self, workload: Workload, options: Options) -> Run:
        job = Job("training" if options.get("training") else "forward", options.get("chips", 1))
        share = job.lowered([workload])[0]
        job.check([self.backend])
        runner = self._runner(options).for_workload(share)
        records = []
        for index in range(len(share)):
            self._announce(f"{share.name} on {self.name}, layer {index + 1} of {len(share)}")
            records += runner.run(share, index)
        summary = WorkloadSummary(name=share.name, layers=len(share))
        typed = msgspec.convert(records, list[Record])
        results = job.results(RunContext(), [Device.of(self.backend)], [summary], typed).to_dict()
        return Run(results["records"], results["totals"][0])

    def attempt(
        self, workload: str | Workload, batch: int | None = None, **options: Unpack[Options]
    ) -> Run:
        """The run, whatever became of its layers. A workload given by name runs only once."""
        try:
            if not isinstance(workload, str):
                return self._run(workload, options)
            key = (workload, batch, *sorted(options.items()))
            if key not in self._runs:
                self._runs[key] = self._run(_core.find_workloads(workload, batch)[0], options)
        except InputError as error:
            raise CannotRunError(str(error)) from None
        return self._runs[key]

    def run(
        self, workload: str | Workload, batch: int | None = None, **options: Unpack[Options]
    ) -> Run:
        """As `attempt`, but raises CannotRunError unless the whole workload has a time."""
        run = self.attempt(workload, batch, **options)
        if not run.total["complete"]:
            missing = next(record for record in run.records if record["status"] != "ok")
            raise CannotRunError(f"{self.name} cannot run {missing['layer']}: {missing['reason']}")
        return run
