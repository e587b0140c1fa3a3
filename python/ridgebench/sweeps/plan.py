"""From a sweep's arguments to its grid. A fault that all points would share is refused here."""

import math
from collections.abc import Mapping
from pathlib import Path

from ridgebench import _core
from ridgebench._arguments import DTYPES, Json, Sources, checked_watts
from ridgebench._core import InputError, unknown_name
from ridgebench._devices import device_texts, open_devices, recipe_of
from ridgebench._workloads import names_file, resolve
from ridgebench.sweeps.axes import MOST_POINTS, Value, Values, counts_of, values_of
from ridgebench.sweeps.grid import Grid, axis_of, digest_of, template_of

_WATTS = ["tdp_w", "idle_w", "busy_w"]


def _figures(vary: Mapping[str, Values], devices: list[Json]) -> dict[str, list[Value]]:
    axes = {name: values_of(name, values) for name, values in vary.items()}
    for name, values in axes.items():
        if words := [value for value in values if isinstance(value, str)]:
            raise InputError(f"--vary {name} takes numbers, not '{words[0]}'")
        for device in devices:
            if device["provenance"] == "measured":
                raise InputError(f"--vary {name}: {device['name']} is real hardware")
            known = list(dict.fromkeys([*(each["key"] for each in device["figures"]), *_WATTS]))
            for key in name.split("="):
                if key not in known:
                    raise InputError(unknown_name(f"figure of {device['name']}", key, known))
    return axes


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


def plan(
    texts: list[str],
    device: Sources,
    vary: Mapping[str, Values],
    lists: Mapping[str, Values | None],
    options: Json,
) -> tuple[Grid, list[Json]]:
    """The grid and its devices. `lists` has `dtype`, `chips` and `batch`."""
    if not texts:
        raise InputError("no workload is named; `ridgebench describe` lists the catalog")
    devices = [backend.describe() for backend in open_devices(device)]
    names = [each["name"] for each in devices]
    axes: dict[str, list[Value]] = {"device": list(names)}
    axes |= (figures := _figures(vary, devices))
    given = {
        name: (values_of if name == "dtype" else counts_of)(f"--{name}", values)
        for name, values in lists.items()
        if values is not None
    }
    for dtype in given.get("dtype", []):
        if dtype not in DTYPES:
            raise InputError(unknown_name("dtype", str(dtype), DTYPES))
    axes |= given
    files: dict[str, tuple[str, str]] = {}
    if template := template_of(texts):
        for key, values in template[1].items():
            if len(values) > 1 and axes.setdefault(axis_of(key), values) is not values:
                raise InputError(f"'{key}' is no key of a layer; give it as an option")
    else:
        axes["workload"], files = _workloads(texts, options)
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        sizes = " x ".join(f"{len(values):,} {name}" for name, values in axes.items())
        raise InputError(f"the grid has {count:,} points ({sizes}); the limit is {MOST_POINTS:,}")
    grid = Grid(
        axes,
        list(figures),
        template,
        dict(zip(names, map(recipe_of, device_texts(device)), strict=True)),
        [each["name"] for each in devices if each["provenance"] == "measured"],
        files,
        options
        | {
            "tdp": checked_watts(options["tdp"], names),
            "cache": _core.cache_name(str(options["cache"])),
        },
    )
    return grid, devices
