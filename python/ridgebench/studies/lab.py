"""The chips of a study, any of which the user may swap, and runs on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ridgebench import _core
from ridgebench._arguments import Json, Progress
from ridgebench._core import Backend, InputError, Workload
from ridgebench._devices import file_warnings, open_device, recipe_of
from ridgebench._job import Job
from ridgebench._recipe import Recipe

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


class Chip:
    def __init__(self, recipe: Recipe, backend: Backend, watts: float | None = None) -> None:
        self.recipe = recipe
        self.backend = backend
        self.name = backend.name
        self.watts = watts
        self._runners: dict[tuple[object, ...], _core.Runner] = {}

    @cached_property
    def info(self) -> Json:
        return self.backend.describe()

    @cached_property
    def characterised(self) -> Json:
        """With the curves of a real GPU, which take some seconds to measure."""
        return self.info | self.backend.ceilings(0)

    @property
    def available(self) -> bool:
        return bool(self.info["available"])

    @cached_property
    def figures(self) -> dict[str, float]:
        own = {figure["key"]: figure["value"] for figure in self.info["figures"]}
        return own | ({"tdp_w": self.watts} if self.watts else {})

    def figure(self, key: str) -> float:
        if key not in self.figures:
            raise CannotRunError(f"{self.name} has no figure '{key}'")
        return self.figures[key]

    @property
    def hertz(self) -> float:
        return 1e6 * self.figure("clock_mhz")

    def roof(self, table: str, key: str) -> float:
        roofs = self._runner(None, None, "").roofs()
        if roofs is None or key not in roofs[table]:
            raise CannotRunError(self.info["reason"] or f"{self.name} has no roof for {key}")
        return float(roofs[table][key])

    @property
    def peak(self) -> float:
        return self.roof("compute", self.info["native_dtype"])

    def changed(self, **figures: float) -> "Chip":
        recipe = self.recipe.changed(figures)
        try:
            if self.info["provenance"] == "measured":
                raise InputError("it is real hardware")
            return Chip(recipe, replace(recipe, calibration=None).open(), self.watts)
        except InputError as error:
            raise CannotRunError(f"{self.name} cannot be varied: {error}") from None

    def scaled(self, **factors: float) -> "Chip":
        return self.changed(**{key: self.figure(key) * by for key, by in factors.items()})

    def _runner(
        self, dtype: str | None, precision: int | None, impl: str, threads: int = 0
    ) -> _core.Runner:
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
        return self._runners[key]

    def attempt(
        self,
        workload: str | Workload,
        batch: int | None = None,
        *,
        dtype: str | None = None,
        precision: int | None = None,
        impl: str = "",
        threads: int = 0,
        training: bool = False,
        chips: int = 1,
    ) -> Run:
        """The run, whatever became of its layers."""
        if isinstance(workload, str):
            workload = _core.find_workloads(workload, batch)[0]
        job = Job("training" if training else "forward", chips)
        try:
            share = job.lowered([workload])[0]
            job.check([self.backend])
        except InputError as error:
            raise CannotRunError(str(error)) from None
        runner = self._runner(dtype, precision, impl, threads)
        records = [record for index in range(len(share)) for record in runner.run(share, index)]
        summary = {"name": share.name, "layers": len(share)}
        results = job.results({"warnings": []}, [self.info], [summary], records)
        document = results.to_dict()
        return Run(document["records"], document["totals"][0])

    def run(self, workload: str | Workload, batch: int | None = None, **options: object) -> Run:
        """As `attempt`, but raises CannotRunError unless the whole workload has a time."""
        run = self.attempt(workload, batch, **options)  # type: ignore[arg-type]
        if not run.total["complete"]:
            missing = next(record for record in run.records if record["status"] != "ok")
            raise CannotRunError(f"{self.name} cannot run {missing['layer']}: {missing['reason']}")
        return run


class Lab:
    """Finds each chip by the built-in name that a study knows it by."""

    def __init__(
        self,
        swaps: Mapping[str, str],
        watts: Mapping[str, float] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.swaps = dict(swaps)
        self.watts = dict(watts or {})
        self.tell = progress or (lambda done, total, what: None)
        self.opened: dict[str, Chip] = {}
        self.warnings: list[str] = []
        for role in swaps:
            self[role]

    def __getitem__(self, role: str) -> Chip:
        return self.open(self.swaps.get(role, role))

    def open(self, text: str) -> Chip:
        if text not in self.opened:
            backend = open_device(text)
            if any(chip.name == backend.name for chip in self.opened.values()):
                raise InputError(
                    f"{text}: another device is named '{backend.name}'; set its `name`"
                )
            self.opened[text] = Chip(recipe_of(text), backend, self.watts.get(backend.name))
            self.warnings += file_warnings(text)
        return self.opened[text]


def split_swaps(texts: list[str], roles: list[str]) -> tuple[dict[str, str], list[str]]:
    """Those that read CHIP=OTHER, and the rest."""
    swaps: dict[str, str] = {}
    rest = []
    for text in texts:
        role, equals, other = (part.strip() for part in text.partition("="))
        if not equals or "/" in role:
            rest.append(text)
        elif role not in roles:
            raise InputError("--device: " + _core.unknown_name("chip to swap", role, roles))
        elif not other:
            raise InputError(f"--device {text}: name a device or a file after the '='")
        elif swaps.setdefault(role, other) != other:
            raise InputError(f"--device: {role} is swapped twice")
    return swaps, rest
