"""The chips of a study, as the user assumes them."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Progress
from ridgebench.engine.devices import file_warnings, open_device, recipe_of
from ridgebench.readers.text import naming
from ridgebench.studies.assumptions import BATCH, Assumptions
from ridgebench.studies.chip import Chip

MEASURING = ": measuring "
"""In the progress of each step that waits for real hardware."""


def _entry(key: str, value: object, baseline: object) -> Json:
    return {"key": key, "value": value, "baseline": baseline}


def _built_in(name: str) -> Chip:
    return Chip(recipe_of(name), _core.open_device(name))


class Lab:
    """Finds each chip by the built-in name that a study knows it by, which is its role."""

    def __init__(
        self, assumed: Assumptions, progress: Progress | None, own: Sequence[str] = ()
    ) -> None:
        self.assumed = assumed
        self.warnings: list[str] = []
        self._progress = progress
        self._step = (0, 1, "")
        self._opened: dict[str, Chip] = {}
        self._asked: set[str] = set()
        # Now, so that a fault in what is assumed shows before any run.
        for text in (*assumed.swaps.values(), *own):
            self._chip(text)
        names = {chip.name for chip in self._opened.values()}
        for name in (*assumed.figures, *assumed.watts):
            if name not in names and name in _core.device_names():
                self._chip(name)

    def __getitem__(self, role: str) -> Chip:
        return self.open(self.assumed.swaps.get(role, role))

    def open(self, text: str) -> Chip:
        self._asked.add(text)
        return self._chip(text)

    def _chip(self, text: str) -> Chip:
        if text not in self._opened:
            backend = open_device(text)
            if any(chip.name == backend.name for chip in self._opened.values()):
                raise InputError(
                    f"{text}: another device is named '{backend.name}'; set its `name`"
                )
            watts = self.assumed.watts.get(backend.name)
            chip = Chip(recipe_of(text), backend, watts, self.assumed.batch, self._announce)
            self._opened[text] = self._as_assumed(chip)
            self.warnings += file_warnings(text)
        return self._opened[text]

    def _as_assumed(self, chip: Chip) -> Chip:
        figures = dict(self.assumed.figures.get(chip.name, {}))
        if BATCH in figures:
            chip = replace(chip, batch=int(figures.pop(BATCH)))
        if not figures:
            return chip
        if chip.is_real:
            raise InputError(f"--assume: {chip.name} is real hardware, so its figures are fixed")
        recipe = chip.recipe.changed(figures)
        with naming(f"--assume for {chip.name}"):
            return replace(chip, recipe=recipe, backend=recipe.open())

    def begin(self, done: int, total: int, what: str) -> None:
        self._step = (done, total, what)
        if self._progress:
            self._progress(*self._step)

    def _announce(self, measured: str) -> None:
        done, total, what = self._step
        if self._progress:
            self._progress(done, total, what + MEASURING + measured)

    def baseline(self) -> "Lab | None":
        """The study without the changes, or None if there are none. Watts that a chip lacks change
        nothing, and real hardware that the user has swapped out is not brought back."""
        swaps = {r: text for r, text in self.assumed.swaps.items() if _built_in(r).is_real}
        rated = {chip.name for chip in self._opened.values() if "tdp_w" in chip.own_figures}
        watts = {name: each for name, each in self.assumed.watts.items() if name not in rated}
        if (plain := Assumptions(swaps, watts=watts)) == self.assumed:
            return None
        lab = Lab(plain, self._progress)
        # One measurement serves both, or its noise would pass for an effect.
        lab._opened |= {
            text: chip.without_batch() for text, chip in self._opened.items() if chip.is_real
        }
        return lab

    def devices(self) -> list[Json]:
        """Those that took part, with every figure and its source."""
        asked = (chip for text, chip in self._opened.items() if text in self._asked)
        return [chip.info for chip in asked if chip.available]

    def idle(self, stored: Container[str] = ()) -> Iterator[str]:
        """A warning for each chip that the user named, and that no experiment asked for."""
        for text, chip in self._opened.items():
            if text not in self._asked and chip.name not in stored:
                yield f"{chip.name} takes no part in these experiments"

    def assumptions(self) -> Iterator[Json]:
        """Each change beside what it replaces, those in device files too."""
        for role, text in self.assumed.swaps.items():
            yield _entry(role, self._chip(text).name, role)
        for text, chip in self._opened.items():
            base = chip.recipe.base
            if base not in (text, chip.name) and self.assumed.swaps.get(base) != text:
                yield _entry(f"{chip.name}.base", base, None)
            before = _built_in(base).figures
            for key, value in chip.recipe.changes.items():
                if value != before.get(key) or key in self.assumed.figures.get(chip.name, {}):
                    yield _entry(f"{chip.name}.{key}", value, before.get(key))
            if chip.batch != self.assumed.batch:
                yield _entry(f"{chip.name}.{BATCH}", chip.batch, None)
        for name, watts in self.assumed.watts.items():
            yield _entry(f"{name}.tdp", watts, None)
        if self.assumed.batch:
            yield _entry(BATCH, self.assumed.batch, None)
