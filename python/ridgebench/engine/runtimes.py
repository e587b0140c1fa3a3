"""Opens the runtimes that a user names: built-in ones and files."""

import os
from pathlib import Path

from msgspec import Struct

from ridgebench import _core
from ridgebench._core import InputError, Runtime
from ridgebench.base.arguments import Source, Sources, texts_of
from ridgebench.readers.runtime_file import read_runtime_text
from ridgebench.readers.text import names_and_paths, names_path, naming


class RuntimeSource(Struct, frozen=True):
    """A runtime as plain data, which can be sent to another machine."""

    name: str
    text: str | None = None
    """A user's file."""

    def open(self) -> Runtime:
        if self.text is None:
            return _core.find_runtime(self.name)
        return _core.parse_runtime(self.text, self.name)


def runtime_source(runtime: Source) -> RuntimeSource:
    """Raises InputError for an unknown name or a faulty file."""
    given = os.fspath(runtime)
    if not names_path(given):
        return RuntimeSource(_core.find_runtime(given).name)
    path = Path(given)
    text = read_runtime_text(path)
    with naming(path):
        name = _core.parse_runtime(text, path.stem).name
        if not name.strip():
            raise InputError("its `name` is empty")
        if name in _core.runtime_names():
            raise InputError(f"'{name}' is a built-in runtime's name; give this one its own `name`")
    return RuntimeSource(name, text)


def runtime_texts(runtimes: Sources) -> list[str]:
    if not (names := names_and_paths(texts_of(runtimes))):
        raise InputError(f"no runtime is named; there are {', '.join(_core.runtime_names())}")
    return names


def open_runtime(runtime: Source | None) -> Runtime | None:
    """A name, or a .toml file. None stands for each workload's usual runtime."""
    return None if runtime is None else runtime_source(runtime).open()
