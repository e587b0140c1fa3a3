"""What a device file says. The types mirror backends/device_spec.hpp, whose reader fills them."""

import json
import zlib
from collections.abc import Container, Mapping, Sequence
from functools import cache
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ridgebench import _core
from ridgebench.schema.devices import Basis, FamilyError, Parameter

Setting = bool | int | str | list[str]

Group = tuple[str, str]
"""A dtype and a pooled kind: the layers that one error stands for."""


def pooled_kind(kind: str) -> str:
    """Timings of recurrent layers are few, so their kinds share one error."""
    return "recurrent" if kind in ("lstm", "gru", "rnn") else kind


class ParameterSpec(Struct, frozen=True):
    """A parameter as a file gives it. Its family, or its base, supplies what is left out."""

    key: str
    value: float
    basis: Basis = "user"
    source: str | None = None
    range: list[float] | None = None


class CalibratedError(Struct, frozen=True, omit_defaults=True):
    dtype: str
    kind: str
    error: float
    rows: int
    source: str = ""
    """Left out where it is the calibration's."""

    @property
    def group(self) -> Group:
        return self.dtype, pooled_kind(self.kind)


class ProbeLayer(Struct, frozen=True):
    """A layer of a table, and the time that the device predicted when it was calibrated."""

    layer: str
    dtype: str
    cache: str
    time_us: float

    @property
    def group(self) -> Group:
        return self.dtype, pooled_kind(self.layer.partition(":")[0])


class Calibration(Struct, frozen=True):
    source: str
    fitted: dict[str, float]
    errors: list[CalibratedError]
    left_out: list[CalibratedError] = []
    """Of a built-in chip: the errors with its relatives' parameters in place of its fitted ones."""
    probes: list[ProbeLayer] = []
    checksum: str = ""
    """Covers the errors and the probes, so that neither can be edited unnoticed."""

    def sealed(self) -> Self:
        # Stored files hold the checksum of exactly this text.
        text = json.dumps(msgspec.to_builtins([self.errors, self.probes]), sort_keys=True)
        return replace(self, checksum=f"{zlib.crc32(text.encode()):08x}")

    def only(self, groups: Container[Group]) -> Self:
        return replace(
            self,
            errors=[error for error in self.errors if error.group in groups],
            probes=[probe for probe in self.probes if probe.group in groups],
        )

    def completed_by(self, other: "Calibration") -> Self:
        """Takes the other's errors for the dtypes and kinds that this one lacks."""
        own = {error.group for error in self.errors}
        taken = other.only({error.group for error in other.errors} - own)
        sourced = [replace(each, source=each.source or other.source) for each in taken.errors]
        probes = self.only(own).probes + taken.probes
        return replace(self, errors=self.errors + sourced, probes=probes)


class ParameterRule(Struct):
    """What a family declares about one of its parameters."""

    key: str
    meaning: str
    kind: Literal["positive", "count", "share"]
    range: list[float]


class ResolvedChip(Struct):
    """A spec that is completed from its base and its family's defaults."""

    family: str
    settings: dict[str, Setting]
    parameters: list[Parameter]
    rules: list[ParameterRule]
    family_errors: list[FamilyError]


class DeviceSpec(Struct, frozen=True, kw_only=True):
    """A whole chip of a `family`, or changes to the built-in device `base`."""

    name: str
    base: str | None = None
    family: str | None = None
    settings: dict[str, Setting] = {}
    parameters: list[ParameterSpec] = []
    calibration: Calibration | None = None
    warnings: list[str] = []
    """What the file asks for and does not get."""

    @property
    def changes(self) -> dict[str, float]:
        """The values that it gives itself."""
        return {parameter.key: parameter.value for parameter in self.parameters}

    def changed(self, values: Mapping[str, float]) -> Self:
        own = {parameter.key: parameter for parameter in self.parameters}
        for key, value in values.items():
            bounds = own[key].range if key in own else None
            own[key] = ParameterSpec(key, float(value), range=bounds)
        return replace(self, parameters=list(own.values()))

    @staticmethod
    @cache
    def built_in(name: str) -> "DeviceSpec | None":
        """The file of a built-in chip."""
        return msgspec.convert(_core.built_in_chip(name), DeviceSpec | None)

    def resolve(self, chips: "Sequence[DeviceSpec] | None" = None) -> ResolvedChip:
        """`chips` stand in for the built-in ones, as its base and its relatives."""
        plain = msgspec.to_builtins([self, None if chips is None else list(chips)])
        return msgspec.convert(_core.resolve_device_spec(*plain), ResolvedChip)

    def open(self) -> _core.Backend:
        """Takes the calibration's errors on trust. `engine.calibrations.open_spec` checks them."""
        return _core.open_device_spec(msgspec.to_builtins(self))
