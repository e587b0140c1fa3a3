"""From what a user names to back ends, and the `devices` and `ceilings` verbs."""

import json
from pathlib import Path

from ridgebench import _core
from ridgebench._arguments import Json, Source, Sources, positive, texts_of
from ridgebench._core import Backend, InputError
from ridgebench.readers import read_device
from ridgebench.reports.files import prepare_folder, write_atomically

DEFAULT_DEVICES = ("cpu", "cuda", "tpu-v1", "ascend-910", "v100")
"""One of every kind. A real one that is unavailable is left out, with a warning."""


def open_device(text: str) -> Backend:
    if "/" in text or Path(text).suffix[1:].isalpha():
        return read_device(Path(text))
    return _core.open_device(text)


def open_devices(device: Sources) -> list[Backend]:
    names = [name.strip() for text in texts_of(device) for name in text.split(",")]
    backends: dict[str, Backend] = {}
    for text in dict.fromkeys(filter(None, names)):
        backend = open_device(text)
        if backends.setdefault(backend.name, backend) is not backend:
            raise InputError(f"{text}: another device is named '{backend.name}'; set its `name`")
    if not backends:
        raise InputError("no device is named; `ridgebench devices` lists them")
    return list(backends.values())


def default_devices() -> tuple[list[Backend], list[str]]:
    """Those that are available, and a warning for each that is not."""
    backends, warnings = [], []
    for backend in open_devices(DEFAULT_DEVICES):
        if reason := backend.describe()["reason"]:
            warnings.append(f"{backend.name} is left out: {reason}")
        else:
            backends.append(backend)
    return backends, warnings


def devices(device: Sources | None = None) -> Json:
    """Every built-in device, or those named, with its figures and whether it is available here."""
    names = _core.device_names() if device is None else device
    return {"devices": [backend.describe() for backend in open_devices(names)]}


def device_toml(name: str) -> str:
    """A device file to edit: a built-in device with every figure and its source."""
    device = _core.open_device(name).describe()
    if device["provenance"] == "measured":
        raise InputError(f"'{name}' is real hardware: no device can be derived from it")
    lines = [f"base = {json.dumps(name)}", '# name = "..."  (by default, this file\'s name)', ""]
    lines += [
        f"{figure['key']} = {figure['value']:.12g}  # {figure['basis']}: {figure['source']}"
        for figure in device["figures"]
    ]
    return "\n".join(lines) + "\n"


def ceilings(
    device: Source = "cpu", *, threads: int | None = None, out: Source | None = None
) -> Json:
    """Measure a real device's roofs afresh and cache them; for any other, give its peaks.

    A GPU also has `links` and `curves`. `out` gets ceilings.json, and a figure of any curves.
    Raises RuntimeError if the device is unavailable.
    """
    backends = open_devices(device)
    if len(backends) > 1:
        raise InputError(f"ceilings takes one device at a time, not '{device}'")
    backend = backends[0]
    count = positive("the thread count", threads) or 0
    folder = None if out is None else prepare_folder(out)
    document = {
        "device": backend.name,
        "provenance": backend.describe()["provenance"],
        "threads": backend.threads(count),
        **backend.ceilings(count),
    }
    if folder is not None:
        _save_ceilings(document, folder)
    return document


def _save_ceilings(document: Json, folder: Path) -> None:
    from ridgebench.reports import figures

    write_atomically(folder / "ceilings.json", json.dumps(document, indent=1, allow_nan=False))
    results = {"devices": [document | {"name": document["device"]}]}
    for painter in figures.curve_painters(results).values():
        figures.save(painter(), folder / "curves.svg", "svg")
