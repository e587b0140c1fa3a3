"""The runtime files of a checkout. They stand in for those that the extension was built with."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from refitting.networks.listing import TABLES, Address
from ridgebench import InputError, _core

Errors = dict[str, dict[str, float]]
"""One runtime's, by section and kind of network."""

_GENERATED = "# scripts/refit writes the rest: the margins of whole networks, by their kind.\n"
_ERRORS = re.compile(
    rf"^(?:{re.escape(_GENERATED)}|\[on\.[\w-]+\.errors\]\n(?:\w.*\n)*)\n*", re.MULTILINE
)


class RuntimeFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.names = sorted(path.stem for path in folder.glob("*.toml"))

    def _path(self, name: str) -> Path:
        if name not in self.names:
            raise InputError(_core.unknown_name("runtime", name, self.names))
        return self._folder / f"{name}.toml"

    def _tables(self, name: str) -> dict[str, Any]:
        return tomllib.loads(self._path(name).read_text())

    def _sections(self, name: str) -> dict[str, Any]:
        return dict(self._tables(name).get("on", {}))

    def value(self, address: Address) -> float | None:
        name, section, table, key = address
        found: float | None = self._sections(name).get(section, {}).get(table, {}).get(key)
        return found

    def addresses(self) -> list[Address]:
        """Of every value in the files."""
        return [
            (name, section, table, key)
            for name in self.names
            for section, tables in self._sections(name).items()
            for table in TABLES
            for key in tables.get(table, {})
        ]

    def errors(self, name: str) -> Errors:
        return {key: own["errors"] for key, own in self._sections(name).items() if "errors" in own}

    def open(self, name: str, changes: Mapping[Address, float | None]) -> _core.Runtime:
        """None takes a value out."""
        file = self._tables(name)
        for (runtime, section, table, key), value in changes.items():
            if runtime == name:
                own = file.setdefault("on", {}).setdefault(section, {}).setdefault(table, {})
                own.pop(key, None)
                own.update({} if value is None else {key: value})
        return _core.parse_runtime(tomlkit.dumps(file), name)

    def _rules(self, name: str) -> str:
        """The file without its errors."""
        return _ERRORS.sub("", self._path(name).read_text()).rstrip() + "\n"

    def _write(self, name: str, rules: str, errors: Errors) -> None:
        tables = tomlkit.dumps({"on": {key: {"errors": errors[key]} for key in sorted(errors)}})
        self._path(name).write_text(f"{rules}\n{_GENERATED}\n{tables}" if errors else rules)

    def write_value(self, address: Address, value: float) -> None:
        """A key keeps its place and its comment."""
        name, section, table, key = address
        rules = self._rules(name)
        if table not in self._sections(name).get(section, {}):
            rules += f"\n[on.{section}.{table}]\n"
        file: Any = tomlkit.parse(rules)
        file["on"][section][table][key] = int(value) if value.is_integer() else value
        self._write(name, file.as_string(), self.errors(name))

    def write_errors(self, name: str, errors: Errors) -> None:
        self._write(name, self._rules(name), errors)
