"""What a device file says. The types mirror backends/device_spec.hpp, whose reader fills them."""

import json
import zlib
from collections.abc import Mapping
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ridgebench import _core
from ridgebench.schema.devices import Basis, Parameter

Setting = bool | int | str | list[str]

# A chip may gain these without losing its calibration. A checksum covers one only if it has errors.
_OPTIONAL_DTYPES = set(_core.BYTES_PER_ELEMENT) - {"f64", "f32", "f16", "bf16", "int8"}


def _describes_speed(key: str) -> bool:
    others = "tdp_w idle_w busy_w process_nm dram_pj_per_byte description year class list_order"
    return not key.startswith("host_") and key not in [*others.split(), "tuned_like"]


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


class ProbeLayer(Struct, frozen=True):
    """A layer of a table, and the time that the device predicted when it was calibrated."""

    layer: str
    dtype: str
    cache: str
    time_us: float


class Calibration(Struct, frozen=True):
    source: str
    fitted: dict[str, float]
    errors: list[CalibratedError]
    left_out: list[CalibratedError] = []
    """Of a built-in chip: the errors with its relatives' parameters in place of its fitted ones."""
    probes: list[ProbeLayer] = []
    checksum: str = ""
    """Covers the errors, and all that describes the chip's speed."""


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

    def calibrated(self, calibration: Calibration) -> Self:
        sealed = replace(calibration, checksum=self.checksum(calibration.errors))
        return replace(self, calibration=sealed)

    def checksum(self, errors: list[CalibratedError]) -> str:
        chip = self.resolve()
        facts = {} if self.base else chip.settings
        values = facts | {parameter.key: parameter.value for parameter in chip.parameters}
        ignored = _OPTIONAL_DTYPES - {error.dtype for error in errors}
        speed = {
            key: [each for each in value if each not in ignored]
            if isinstance(value, list)
            else value
            for key, value in values.items()
            if _describes_speed(key) and key.partition("_")[0] not in ignored
        }
        # Stored files hold the checksum of exactly this text.
        covered = [self.base or self.family, speed, msgspec.to_builtins(errors)]
        return f"{zlib.crc32(json.dumps(covered, sort_keys=True).encode()):08x}"

    @property
    def outdated(self) -> bool:
        """Whether it was edited after calibration, so that its errors no longer hold."""
        known = self.calibration
        return known is not None and known.checksum != self.checksum(known.errors)

    def resolve(self) -> ResolvedChip:
        return msgspec.convert(
            _core.resolve_device_spec(msgspec.to_builtins(self), None), ResolvedChip
        )

    def open(self) -> _core.Backend:
        spec = self
        if self.calibration and self.outdated:
            spec = replace(self, calibration=replace(self.calibration, errors=[]))
        return _core.open_device_spec(msgspec.to_builtins(spec))
