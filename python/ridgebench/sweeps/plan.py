"""From a sweep's arguments to its grid. A fault that all points would share is refused here."""

import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from ridgebench import _core
from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import DTYPES, Json, Sources, checked_watts
from ridgebench.base.limits import SWEEP_POINTS
from ridgebench.engine.devices import device_texts, open_devices, recipe_of
from ridgebench.engine.workloads import names_file, resolve
from ridgebench.readers.text import is_file
from ridgebench.sweeps.axes import Axis, Value, keyed
from ridgebench.sweeps.grid import LAYER_BATCH, Grid, axis_of, digest_of, keys_for

_WATTS = ["tdp_w", "idle_w", "busy_w"]
_OPTIONS = ("device", "workload", "dtype", "chips", LAYER_BATCH)


def _template(texts: list[str]) -> tuple[str, dict[str, Axis]] | None:
    """The kind and the keys of the layer that may have several values, if there is one."""
    for text in texts:
        kind, colon, rest = text.partition(":")
        if not (colon and "=" in rest) or is_file(Path(text)):
            continue
        keys = {key: Axis(key, values) for key, values in keyed(rest).items()}
        if len(texts) == 1:
            return kind, keys
        if any(axis.count > 1 for axis in keys.values()):
            raise InputError(f"'{text}' has lists or ranges, so it must be the only workload")
    return None


def _workloads(texts: list[str], options: Json) -> tuple[list[Value], dict[str, tuple[str, str]]]:
    """A suite gives its networks."""
    names: list[Value] = []
    files = {}
    for text in texts:
        found = resolve([text], None, options["dim"], options["cell"])
        if names_file(text):
            files[text] = (str(Path(text).resolve()), digest_of(Path(text)))
        names += [text] if text in files else [workload.name for workload in found]
    return list(dict.fromkeys(names)), files


def _check_size(counts: list[tuple[str, int]]) -> None:
    def amount(count: int) -> str:
        return f"{count:,}" if count < 10**12 else f"{Decimal(count):.2g}"

    if math.prod(count for _, count in counts) > SWEEP_POINTS.most:
        sizes = " x ".join(f"{amount(count)} {name}" for name, count in counts if count > 1)
        raise SWEEP_POINTS.passed(f"a grid of {sizes}")


def _check_figures(figures: Mapping[str, list[Value]], devices: list[Json]) -> None:
    names = [device["name"] for device in devices]
    varied = set()
    for name, values in figures.items():
        if words := [value for value in values if isinstance(value, str)]:
            raise InputError(f"--vary {name} takes numbers, not '{words[0]}'")
        for owner in (key.rpartition(".")[0] for key in name.split("=")):
            if owner and owner not in names:
                raise InputError(f"--vary {name}: " + unknown_name("device here", owner, names))
        for device in devices:
            known = list(dict.fromkeys([*(each["key"] for each in device["figures"]), *_WATTS]))
            for key in keys_for(device["name"], name):
                hint = f"; DEVICE.{key} varies one device" if len(devices) > 1 else ""
                if device["provenance"] == "measured":
                    raise InputError(f"--vary {name}: {device['name']} is real hardware{hint}")
                if key not in known:
                    raise InputError(unknown_name(f"figure of {device['name']}", key, known) + hint)
                if (device["name"], key) in varied:
                    raise InputError(f"--vary: {key} of {device['name']} is given twice")
                varied.add((device["name"], key))


def _check_lists(lists: Mapping[str, list[Value]]) -> None:
    for name, values in lists.items():
        for value in values:
            if name == "dtype" and value not in DTYPES:
                raise InputError(unknown_name("dtype", str(value), DTYPES))
            if name != "dtype" and not (isinstance(value, int) and 1 <= value < 2**31):
                raise InputError(f"--{name} takes whole numbers from 1 to {2**31 - 1}, not {value}")


def _check_layer(grid: Grid) -> None:
    """Some sizes may be no layer, but a fault in the kind or the keys shows at every point."""
    try:
        _core.describe_layer(grid.workload_at(grid.point(0)))
    except InputError as error:
        if any(
            words in str(error) for words in ("unknown key", "missing key", "unknown layer kind")
        ):
            raise


def _listed(axes: Mapping[str, Axis]) -> dict[str, list[Value]]:
    return {name: axis.values() for name, axis in axes.items()}


def plan(
    texts: list[str],
    device: Sources,
    vary: Mapping[str, Axis],
    lists: Mapping[str, Axis],
    options: Json,
) -> tuple[Grid, list[Json]]:
    """The grid and its devices. `lists` may have `dtype`, `chips` and `batch`."""
    if not texts:
        raise InputError("no workload is named; `ridgebench describe` lists the catalog")
    devices = [backend.describe() for backend in open_devices(device)]
    names = [each["name"] for each in devices]
    kind, keys = (template := _template(texts)) or ("", {})
    workloads, files = ([], {}) if template else _workloads(texts, options)
    counts = [(name, axis.count) for each in (vary, lists, keys) for name, axis in each.items()]
    _check_size([("device", len(names)), *counts, ("workload", len(workloads) or 1)])

    figures, given, sizes = _listed(vary), _listed(lists), _listed(keys)
    _check_figures(figures, devices)
    _check_lists(given)
    axes: dict[str, list[Value]] = {"device": list(names)} | figures | given
    for key, values in sizes.items():
        if key in (*_OPTIONS, *figures):
            raise InputError(f"'{key}' is no key of a layer; give it as an option")
        if len(values) > 1:
            axes[axis_of(key)] = values
    grid = Grid(
        axes if template else axes | {"workload": workloads},
        list(figures),
        (kind, sizes) if template else None,
        dict(zip(names, map(recipe_of, device_texts(device)), strict=True)),
        [each["name"] for each in devices if each["provenance"] == "measured"],
        files,
        options
        | {
            "tdp": checked_watts(options["tdp"], names),
            "cache": _core.cache_name(str(options["cache"])),
        },
    )
    if template:
        _check_layer(grid)
    return grid, devices
