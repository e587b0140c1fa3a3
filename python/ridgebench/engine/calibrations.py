"""Which errors a device keeps: those whose probe layers still take the times that were stored."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from ridgebench._core import Backend
from ridgebench.engine.first_release import probes_for
from ridgebench.schema.device_spec import (
    CalibratedError,
    Calibration,
    DeviceSpec,
    Group,
    ProbeLayer,
)

_TOLERANCE = 5e-3
"""A relative change of a time that is too small to change an error."""
_NONE = Calibration("", {}, [])


@dataclass(frozen=True)
class CheckedCalibration:
    held: Calibration
    """With only the errors that still hold, and their probes."""
    lapsed: Sequence[CalibratedError] = ()


def probes_hold(backend: Backend, probes: Iterable[ProbeLayer]) -> bool:
    for probe in probes:
        (seconds,) = backend.predict([(probe.layer, probe.dtype, probe.cache)])
        if (
            isinstance(seconds, str)
            or not abs(1e6 * seconds - probe.time_us) <= _TOLERANCE * probe.time_us
        ):
            return False
    return True


def _unmoved(backend: Backend, calibration: Calibration) -> Calibration:
    groups = dict.fromkeys(probe.group for probe in calibration.probes)
    return calibration.only(
        {group for group in groups if probes_hold(backend, calibration.only({group}).probes)}
    )


@lru_cache(64)
def _own_calibration(encoded: bytes) -> CheckedCalibration:
    spec = msgspec.msgpack.decode(encoded, type=DeviceSpec)
    assert spec.calibration is not None
    stored = spec.calibration
    if not stored.probes:
        probes = probes_for(spec) if stored.errors else []
    else:
        probes = stored.probes if stored.checksum == stored.sealed().checksum else []
    held = _unmoved(replace(spec, calibration=None).open(), replace(stored, probes=probes))
    groups = {error.group for error in held.errors}
    return CheckedCalibration(held, [each for each in stored.errors if each.group not in groups])


def own_calibration(spec: DeviceSpec) -> CheckedCalibration:
    """The file's own [calibration], held against what the device predicts now."""
    if spec.calibration is None:
        return CheckedCalibration(_NONE)
    return _own_calibration(msgspec.msgpack.encode(spec))


def inherited_errors(spec: DeviceSpec, but_for: Collection[Group] = ()) -> Calibration:
    """Those of its built-in base that hold for it."""
    base = DeviceSpec.built_in(spec.base or "")
    if base is None or base.calibration is None:
        return _NONE
    groups = {error.group for error in base.calibration.errors}.difference(but_for)
    return _unmoved(replace(spec, calibration=None).open(), base.calibration.only(groups))


def earned_errors(spec: DeviceSpec) -> Calibration:
    """The errors that hold for the device: its own, and for other dtypes and kinds its base's."""
    own = own_calibration(spec).held
    if not spec.parameters:  # The extension gives it those of its base.
        return own
    return own.completed_by(inherited_errors(spec, {error.group for error in own.errors}))


def open_spec(spec: DeviceSpec) -> Backend:
    """Opens a device with the errors that hold for it."""
    return replace(spec, calibration=earned_errors(spec)).open()
