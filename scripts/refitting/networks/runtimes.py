"""The runtime files of a checkout. They stand in for those that the extension was built with."""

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

    def _write(self, name: str, rules: str, generated: str) -> None:
        self._path(name).write_text(f"{rules.rstrip()}\n\n{generated}".rstrip() + "\n")

    def write_value(self, address: Address, value: float) -> None:
        """A key keeps its place and its comment."""
        name, section, table, key = address
        rules, mark, rest = self._path(name).read_text().partition(_GENERATED)
        header = f"[on.{section}.{table}]\n"
        if table not in self._sections(name).get(section, {}):
            rules = f"{rules.rstrip()}\n\n{header}"
        file: Any = tomlkit.parse(rules.rstrip() + "\n")
        file["on"][section][table][key] = int(value) if value.is_integer() else value
        self._write(name, file.as_string(), mark + rest)

    def write_errors(self, name: str, errors: Errors) -> None:
        rules = self._path(name).read_text().partition(_GENERATED)[0]
        tables = tomlkit.dumps({"on": {key: {"errors": own} for key, own in errors.items()}})
        self._write(name, rules, f"{_GENERATED}\n{tables}" if errors else "")
