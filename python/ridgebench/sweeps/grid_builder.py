"""Builds a sweep's grid from its arguments, and refuses a fault that every point would have."""

import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Sources, checked_watts
from ridgebench.base.command_line import flag
from ridgebench.base.limits import SWEEP_POINTS
from ridgebench.engine.devices import device_texts, open_devices, spec_of
from ridgebench.engine.runtimes import RuntimeSource, runtime_source
from ridgebench.engine.workloads import names_file
from ridgebench.readers.text import is_file
from ridgebench.schema.devices import Device
from ridgebench.schema.sweeps import AxisValue, SweepOptions
from ridgebench.sweeps.axes import Axis, values_by_key
from ridgebench.sweeps.grid import (
    LAYER_BATCH,
    LayerTemplate,
    SweepGrid,
    WorkloadFile,
    axis_of,
    keys_for,
)
from ridgebench.sweeps.points import workload_names

_POWER_KEYS = ("tdp_w", "idle_w", "busy_w")
"""Any predicted device can be given these, even one that lacks them."""
_FORMATS = ("dtype", "weights", "kv_dtype")
_OPTIONS = ("device", "workload", *_FORMATS, "runtime", "input_len", "output_len", LAYER_BATCH)
_CHIP_COUNTS = ("chips", "tensor_parallel")


def _template(texts: list[str]) -> tuple[str, dict[str, Axis]] | None:
    """If the only workload is a layer: its kind, and the values of each of its keys."""
    for text in texts:
        kind, colon, rest = text.partition(":")
        if not (colon and "=" in rest) or is_file(Path(text)):
            continue
        keys = {key: Axis(key, values) for key, values in values_by_key(rest).items()}
        if len(texts) == 1:
            return kind, keys
        if any(axis.count > 1 for axis in keys.values()):
            raise InputError(f"'{text}' has lists or ranges, so it must be the only workload")
    return None


def _workloads(
    texts: list[str], options: SweepOptions
) -> tuple[list[AxisValue], dict[str, WorkloadFile]]:
    """The values of the `workload` axis, and those that are files. A suite gives its networks."""
    names: list[AxisValue] = []
    files = {}
    for text in texts:
        found = workload_names(text, options)
        if names_file(text):
            files[text] = WorkloadFile.at(text)
        names += [text] if text in files else found
    return list(dict.fromkeys(names)), files


def _runtimes(texts: list[str]) -> dict[str, RuntimeSource]:
    runtimes: dict[str, RuntimeSource] = {}
    for text in texts:
        source = runtime_source(text)
        if runtimes.setdefault(source.name, source) != source:
            raise InputError(f"{text}: another runtime is named '{source.name}'; set its `name`")
    return runtimes


def _check_size(counts: list[tuple[str, int]]) -> None:
    def amount(count: int) -> str:
        return f"{count:,}" if count < 10**12 else f"{Decimal(count):.2g}"

    if math.prod(count for _, count in counts) > SWEEP_POINTS.most:
        sizes = " x ".join(f"{amount(count)} {name}" for name, count in counts if count > 1)
        raise SWEEP_POINTS.passed(f"a grid of {sizes}")


def _check_parameters(parameters: Mapping[str, list[AxisValue]], devices: list[Device]) -> None:
    names = [device.name for device in devices]
    varied = set()
    for name, values in parameters.items():
        if words := [value for value in values if isinstance(value, str)]:
            raise InputError(f"--vary {name} takes numbers, not '{words[0]}'")
        for owner in (key.rpartition(".")[0] for key in name.split("=")):
            if owner and owner not in names:
                raise InputError(f"--vary {name}: " + unknown_name("device here", owner, names))
        for device in devices:
            known = list(dict.fromkeys([*device.values(), *_POWER_KEYS]))
            for key in keys_for(device.name, name):
                hint = f"; DEVICE.{key} varies one device" if len(devices) > 1 else ""
                if device.provenance == "measured":
                    raise InputError(f"--vary {name}: {device.name} is real hardware{hint}")
                if key not in known:
                    raise InputError(unknown_name(f"parameter of {device.name}", key, known) + hint)
                if (device.name, key) in varied:
                    raise InputError(f"--vary: {key} of {device.name} is given twice")
                varied.add((device.name, key))


def _check_lists(lists: Mapping[str, list[AxisValue]]) -> None:
    for name, values in lists.items():
        for value in values:
            if name in _FORMATS:
                _core.check_formats(*(str(value) if key == name else None for key in _FORMATS))
            elif not (isinstance(value, int) and 1 <= value < 2**31):
                raise InputError(
                    f"{flag(name)} takes whole numbers from 1 to {2**31 - 1}, not {value}"
                )


def _check_layer(grid: SweepGrid) -> None:
    """Refuses a wrong kind or key. A size that is not valid only makes its own point `invalid`."""
    try:
        _core.describe_layer(grid.point(0).workload)
    except InputError as error:
        if any(
            words in str(error) for words in ("unknown key", "missing key", "unknown layer kind")
        ):
            raise


def _listed(axes: Mapping[str, Axis]) -> dict[str, list[AxisValue]]:
    return {name: axis.values() for name, axis in axes.items()}


def build_grid(
    texts: list[str],
    device: Sources,
    runtime_texts: list[str],
    vary: Mapping[str, Axis],
    lists: Mapping[str, Axis],
    options: SweepOptions,
) -> tuple[SweepGrid, list[Device]]:
    """`vary` has the axes of device parameters, `lists` those of options such as `dtype`."""
    if not texts:
        raise InputError("no workload is named; `ridgebench describe` lists the catalog")
    devices = [Device.of(backend) for backend in open_devices(device)]
    names = [each.name for each in devices]
    kind, keys = (template := _template(texts)) or ("", {})
    workloads, files = ([], {}) if template else _workloads(texts, options)
    counts = [(name, axis.count) for each in (vary, lists, keys) for name, axis in each.items()]
    runtimes = _runtimes(runtime_texts)
    counts.append(("runtime", len(runtimes) or 1))
    _check_size([("device", len(names)), *counts, ("workload", len(workloads) or 1)])

    parameters, given, sizes = _listed(vary), _listed(lists), _listed(keys)
    _check_parameters(parameters, devices)
    _check_lists(given)
    axes: dict[str, list[AxisValue]] = {"device": list(names), **parameters, **given}
    if runtimes:
        axes["runtime"] = list(runtimes)
    for key, values in sizes.items():
        if key in (*_OPTIONS, *_CHIP_COUNTS, *parameters):
            raise InputError(f"'{key}' is no key of a layer; give it as an option")
        if len(values) > 1:
            axes[axis_of(key)] = values
    grid = SweepGrid(
        axes=axes if template else axes | {"workload": workloads},
        parameter_axes=list(parameters),
        template=LayerTemplate(kind, sizes) if template else None,
        specs=dict(zip(names, map(spec_of, device_texts(device)), strict=True)),
        measured=[each.name for each in devices if each.provenance == "measured"],
        files=files,
        runtimes=runtimes,
        options=replace(
            options, tdp=checked_watts(options.tdp, names), cache=_core.cache_name(options.cache)
        ),
    )
    if template:
        _check_layer(grid)
    return grid, devices
