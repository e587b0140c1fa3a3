"""A TOML file that derives a device from a built-in one."""

import tomllib
from pathlib import Path

from ridgebench._core import Backend, InputError, derive_device, device_names
from ridgebench.readers.text import read_text


def read_device_file(path: Path) -> Backend:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
        base = table.pop("base", None)
        name = table.pop("name", path.stem)
        if not isinstance(base, str):
            raise InputError("'base' must name a built-in device, as in base = \"tpu-v1\"")
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"'name' must be text, not {name!r}")
        if name in device_names():
            raise InputError(f"'{name}' is a built-in device's name; give this one its own `name`")
        for key, value in table.items():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InputError(f"'{key}' must be a number, not {value!r}")
        return derive_device(base, name, {key: float(value) for key, value in table.items()})
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
