"""A device as a file gives it: a built-in base, other figures, and what calibration found."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ridgebench import _core
from ridgebench.base.arguments import Json


@dataclass(frozen=True)
class Calibration:
    source: str
    fitted: dict[str, float]
    errors: list[Json]
    checksum: str = ""
    """Of the errors and of the figures that earned them."""


@dataclass(frozen=True)
class Recipe:
    base: str
    name: str
    changes: dict[str, float] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    calibration: Calibration | None = None
    warnings: tuple[str, ...] = ()

    def changed(self, figures: Mapping[str, float]) -> Self:
        sources = {key: text for key, text in self.sources.items() if key not in figures}
        return replace(self, changes=self.changes | dict(figures), sources=sources)

    def calibrated(self, calibration: Calibration) -> Self:
        sealed = replace(calibration, checksum=self._checksum(calibration.errors))
        return replace(self, calibration=sealed)

    def _checksum(self, errors: list[Json]) -> str:
        figures = _core.open_device(self.base).describe()["figures"]
        values = {figure["key"]: figure["value"] for figure in figures} | self.changes
        speed = {key: float(value) for key, value in values.items() if _core.describes_speed(key)}
        text = json.dumps([self.base, speed, errors], sort_keys=True, default=str)
        return f"{zlib.crc32(text.encode()):08x}"

    @property
    def outdated(self) -> bool:
        """Whether the figures are no longer those that were calibrated."""
        known = self.calibration
        return known is not None and known.checksum != self._checksum(known.errors)

    def open(self) -> _core.Backend:
        origins = {key: ("user", source) for key, source in self.sources.items()}
        errors = None
        if known := self.calibration:
            origins |= {
                key: ("fitted", known.source)
                for key, value in known.fitted.items()
                if self.changes.get(key) == value
            }
            if not self.outdated:
                errors = [error | {"source": known.source} for error in known.errors]
        return _core.derive_device(self.base, self.name, self.changes, origins, errors)

    def to_toml(self, *, every_figure: bool, named: bool = False) -> str:
        device = self.open().describe()
        name = (
            f"name = {_value(self.name)}" if named else '# name = "..."  (by default, the file\'s)'
        )
        lines = [f"base = {_value(self.base)}", name, ""]
        lines += [
            f"{figure['key']} = {_value(figure['value']).removesuffix('.0')}  # {_remark(figure)}"
            for figure in device["figures"]
            if every_figure or figure["key"] in self.changes
        ]
        if known := self.calibration:
            lines += [
                "",
                "# The errors on the rows set aside. They lapse if a figure of speed is changed.",
                "[calibration]",
                f"source = {_value(known.source)}",
                f"fitted = {_value(known.fitted)}",
                "errors = [",
                *(f"  {_value(error)}," for error in known.errors),
                "]",
                f"checksum = {_value(known.checksum)}",
            ]
        return "\n".join(lines) + "\n"


def _value(value: object) -> str:
    """As TOML; a number reads back exactly."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return repr(value)


def _remark(figure: Json) -> str:
    limits = " ({:g} to {:g})".format(*figure["range"]) if figure["range"] else ""
    source = "".join(c if c.isprintable() else " " for c in figure["source"])
    return f"{figure['basis']}{limits}: {source}"
