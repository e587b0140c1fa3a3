"""Calibrations that version 0.1.0 wrote. They have no probes, only a checksum of the parameters.

`first_release.json` records that version, and never changes: each chip's parameters, each family's
defaults, and the geometric mean of the times that it predicted for a few layers of each kind."""

import json
import math
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from statistics import geometric_mean

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ridgebench._core import InputError
from ridgebench.schema.device_spec import CalibratedError, DeviceSpec, ProbeLayer, Setting

_TOLERANCE = 2e-3
"""Of a mean over several layers, so it is tighter than that of one probe."""
_OPTIONAL_DTYPES = {"tf32", "fp8", "nvfp4", "mxfp4", "int4"}
_NOT_OF_SPEED = {
    *("tdp_w", "idle_w", "busy_w", "process_nm", "dram_pj_per_byte"),
    *("description", "year", "class", "historic", "list_order", "tuned_like"),
}
_NEVER_THROTTLED = {"tdp_w": 1e6, "busy_w": 2.0, "idle_w": 1.0}
"""Watts did not move times then."""


class _Chip(Struct):
    family: str
    settings: dict[str, Setting]
    parameters: dict[str, float]
    mean_us: dict[str, dict[str, float]]
    """By dtype and kind."""


class _Release(Struct):
    layers: dict[str, list[str]]
    """By kind. Each was predicted with a cold and with a warm cache."""
    defaults: dict[str, dict[str, float]]
    """By family."""
    tuned: dict[str, list[str]]
    """By family, the parameters that `tuned_like` chose."""
    chips: dict[str, _Chip]


@cache
def _release() -> _Release:
    data = files("ridgebench.engine").joinpath("first_release.json").read_bytes()
    return msgspec.json.decode(data, type=_Release)


def _inherited(spec: DeviceSpec) -> dict[str, float]:
    """What the file's base or its family gave it then."""
    release = _release()
    if spec.base is not None:
        return release.chips[spec.base].parameters if spec.base in release.chips else {}
    values = dict(release.defaults.get(spec.family or "", {}))
    if sibling := release.chips.get(str(spec.settings.get("tuned_like"))):
        tuned = release.tuned.get(sibling.family, [])
        values |= {key: value for key, value in sibling.parameters.items() if key in tuned}
    return {each.key: values[each.key] for each in spec.resolve().parameters if each.key in values}


def _existed(key: str) -> bool:
    """A key that was added to the file since is judged by the times that it moves."""
    is_rate = key.endswith(("_speedup", "_macs_per_sm_cycle", "_macs_per_core_cycle"))
    return is_rate or any(key in chip.parameters for chip in _release().chips.values())


def _checksum(spec: DeviceSpec, values: Mapping[str, float], errors: list[CalibratedError]) -> str:
    ignored = _OPTIONAL_DTYPES - {error.dtype for error in errors}
    speed = {
        key: [each for each in value if each not in ignored] if isinstance(value, list) else value
        for key, value in {**spec.settings, **values}.items()
        if key not in _NOT_OF_SPEED and key.partition("_")[0] not in {"host", *ignored}
    }
    covered = [spec.base or spec.family, speed, msgspec.to_builtins(errors)]
    return f"{zlib.crc32(json.dumps(covered, sort_keys=True).encode()):08x}"


def _predicted(spec: DeviceSpec, error: CalibratedError) -> list[ProbeLayer]:
    layers = _release().layers.get(error.kind, [])
    cases = [(layer, error.dtype, cache) for layer in layers for cache in ("cold", "warm")]
    try:
        times = spec.changed(_NEVER_THROTTLED).open().predict(cases)
    except InputError:
        return []
    return [
        ProbeLayer(*case, float(f"{1e6 * time:.7g}"))
        for case, time in zip(cases, times, strict=True)
        if not isinstance(time, str)
    ]


def _model_is_unchanged(spec: DeviceSpec, error: CalibratedError) -> bool:
    """Whether the file's base, or the chip most like it, takes the times that it took then if it
    is given the parameters that it had."""
    recorded = [
        chip
        for name, chip in _release().chips.items()
        if (name == spec.base or chip.family == spec.family)
        and error.kind in chip.mean_us.get(error.dtype, {})
    ]
    if not recorded:
        return False
    chip = max(
        recorded, key=lambda c: sum(spec.settings.get(k) == v for k, v in c.settings.items())
    )
    settings = {} if spec.base else spec.settings | chip.settings
    then = replace(spec, settings=settings, parameters=[]).changed(chip.parameters)
    times = [probe.time_us for probe in _predicted(then, error)]
    mean = chip.mean_us[error.dtype][error.kind]
    return bool(times) and math.isclose(geometric_mean(times), mean, rel_tol=_TOLERANCE)


def probes_for(spec: DeviceSpec) -> list[ProbeLayer]:
    """Probes with the times that the device had when it was calibrated. There are none if the file
    was edited since, and none for a dtype and kind whose model has changed."""
    assert spec.calibration is not None
    errors, bare = spec.calibration.errors, replace(spec, calibration=None)
    values = _inherited(bare) | {key: own for key, own in bare.changes.items() if _existed(key)}
    if spec.calibration.checksum != _checksum(bare, values, errors):
        return []
    changed = {error.group for error in errors if not _model_is_unchanged(bare, error)}
    then = replace(bare, parameters=[]).changed(values)
    return [p for error in errors if error.group not in changed for p in _predicted(then, error)]
