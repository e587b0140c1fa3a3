"""A device file in TOML. The extension reads it, as it reads the built-in chips' files."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from ridgebench import _core
from ridgebench.base.limits import SETTINGS_BYTES
from ridgebench.readers.documents import parse_toml
from ridgebench.readers.scalesim_config import read_scalesim_config
from ridgebench.readers.text import naming, read_text
from ridgebench.schema.device_spec import DeviceSpec


def read_device_file(path: Path) -> DeviceSpec:
    text = read_text(path, SETTINGS_BYTES)
    parse_toml(text, path)  # For the limit on nesting, and the hints that every TOML file gets.
    with naming(path):
        spec = msgspec.convert(_core.parse_device_file(text, path.stem), DeviceSpec)
        if spec.base is None or not spec.base.lower().endswith(".cfg"):
            return spec
        array = read_scalesim_config(path.parent / spec.base)
    merged = {each.key: each for each in (*array.parameters, *spec.parameters)}
    return replace(spec, base=array.base, parameters=[*merged.values()], warnings=array.warnings)
