"""A runtime file in TOML. The extension reads it, as it reads the built-in runtimes' files."""

from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.limits import SETTINGS_BYTES
from ridgebench.readers.documents import parse_toml
from ridgebench.readers.text import read_text


def read_runtime_text(path: Path) -> str:
    text = read_text(path, SETTINGS_BYTES)
    # For the limit on nesting, and the hints that every TOML file gets.
    if not parse_toml(text, path):
        raise InputError(f'{path}: it is empty; a runtime file may be the line base = "compiled"')
    return text
