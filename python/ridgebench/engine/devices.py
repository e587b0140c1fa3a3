"""From what a user names to back ends, and the `devices` verb."""

import os
from pathlib import Path

from ridgebench import _core
from ridgebench._core import Backend, InputError
from ridgebench.base.arguments import Json, Source, Sources, texts_of
from ridgebench.base.checked import checked
from ridgebench.readers import read_device
from ridgebench.readers.text import is_file, naming
from ridgebench.schema.device_spec import Recipe

DEFAULT_DEVICES = ("cpu", "cuda", "tpu-v1", "ascend-910", "v100")
"""One of every kind. A real one that is unavailable is left out, with a warning."""
_OWN_DEVICE = "For another chip, edit the file that `ridgebench devices NAME --toml` prints"


def _is_file(text: str) -> bool:
    return "/" in text or Path(text).suffix[1:].isalpha()


def recipe_of(text: str) -> Recipe:
    return read_device(Path(text)) if _is_file(text) else Recipe(text, text)


def open_device(text: str) -> Backend:
    if not _is_file(text):
        try:
            return _core.open_device(text)
        except InputError as error:
            raise InputError(f"{error}. {_OWN_DEVICE}") from None
    recipe = recipe_of(text)
    with naming(text):
        if recipe.name in _core.device_names():
            raise InputError(
                f"'{recipe.name}' is a built-in device's name; give this one its own `name`"
            )
        return recipe.open()


def device_texts(device: Sources) -> list[str]:
    names = []
    for text in texts_of(device):
        is_one_file = "," in text and _is_file(text) and is_file(Path(text))
        names += [text] if is_one_file else [name.strip() for name in text.split(",")]
    if not any(names):
        raise InputError("no device is named; `ridgebench devices` lists them")
    return list(dict.fromkeys(filter(None, names)))


def open_devices(device: Sources) -> list[Backend]:
    backends: dict[str, Backend] = {}
    for text in device_texts(device):
        backend = open_device(text)
        if backends.setdefault(backend.name, backend) is not backend:
            raise InputError(f"{text}: another device is named '{backend.name}'; set its `name`")
    return list(backends.values())


def file_warnings(device: Sources) -> list[str]:
    """What device files ask for and do not get."""
    warnings = []
    for text in filter(_is_file, device_texts(device)):
        recipe = recipe_of(text)
        warnings += [f"{text}: {warning}" for warning in recipe.warnings]
        if recipe.outdated:
            warnings.append(f"{text}: it has changed since calibration, so its errors have lapsed")
    return warnings


def default_devices() -> tuple[list[Backend], list[str]]:
    """Those that are available, and a warning for each that is not."""
    backends, warnings = [], []
    for backend in open_devices(DEFAULT_DEVICES):
        if reason := backend.describe()["reason"]:
            warnings.append(f"{backend.name} is left out: {reason}")
        else:
            backends.append(backend)
    return backends, warnings


@checked
def devices(device: Sources | None = None) -> Json:
    """Devices with their figures and sources, and whether each is available here.

    Args:
        device: Names or device files, as for `run`. By default, every built-in device.

    Returns:
        `devices`, each a `Device`, and the `warnings` of device files.

    Raises:
        InputError: A name is unknown, or a file is bad.

    Example:
        [each["name"] for each in devices()["devices"] if each["available"]]
    """
    names = _core.device_names() if device is None else device
    described = [backend.describe() for backend in open_devices(names)]
    return {"devices": described, "warnings": file_warnings(names)}


@checked
def device_toml(device: Source) -> str:
    """The text of a device file to edit, with every figure and its source.

    Args:
        device: One name or device file.

    Raises:
        InputError: The name is unknown, the file is bad, or the device is a real one.

    Example:
        Path("mine.toml").write_text(device_toml("tpu-v1"))
    """
    text = os.fspath(device)
    open_device(text)
    return recipe_of(text).to_toml(every_figure=True)
