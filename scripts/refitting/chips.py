"""The chip files of a checkout. They stand in for those that the extension was built with."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomlkit
from msgspec.structs import asdict, replace

from ridgebench.readers.device_file import read_device_file
from ridgebench.reports.device_file import calibration_text
from ridgebench.schema.device_spec import Calibration, DeviceSpec, ParameterSpec

_CALIBRATION = re.compile(r"^(?:#.*\n)*\[calibration\]\n", re.MULTILINE)


def completed(spec: DeviceSpec, chips: Sequence[DeviceSpec]) -> DeviceSpec:
    """With every parameter written out, so that it takes nothing from the extension's chips."""
    parameters = [ParameterSpec(**asdict(each)) for each in spec.resolve(chips).parameters]
    settings = {key: value for key, value in spec.settings.items() if key != "tuned_like"}
    return replace(spec, settings=settings, parameters=parameters, calibration=None)


class ChipFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.specs = {path.stem: read_device_file(path) for path in sorted(folder.glob("*.toml"))}

    def family_of(self, name: str) -> list[DeviceSpec]:
        """In the order of `devices`."""
        own = [spec for spec in self.specs.values() if spec.family == self.specs[name].family]
        return sorted(own, key=lambda spec: int(str(spec.settings.get("list_order", 0))))

    def whole(self, name: str) -> DeviceSpec:
        return completed(self.specs[name], self.family_of(name))

    def _parts(self, name: str) -> tuple[str, str]:
        """The file's parameters, and its [calibration] table with the comment above it."""
        text = (self._folder / f"{name}.toml").read_text()
        found = _CALIBRATION.search(text)
        return (text[: found.start()], text[found.start() :]) if found else (text, "")

    def _write(self, name: str, parameters: str, calibration: str) -> None:
        path = self._folder / f"{name}.toml"
        path.write_text(f"{parameters.rstrip()}\n\n{calibration}".rstrip() + "\n")
        self.specs[name] = read_device_file(path)

    def write_values(self, name: str, values: Mapping[str, float]) -> None:
        """Marks them as fitted. A parameter keeps its place, its range and its comment."""
        text, calibration = self._parts(name)
        file = tomlkit.parse(text.rstrip() + "\n")
        old = {each.key: each for each in self.specs[name].parameters}
        for key, value in values.items():
            entry = tomlkit.inline_table()
            entry.update(value=int(value) if value.is_integer() else value, basis="fitted")
            if key in old and old[key].basis == "fitted" and old[key].source:
                entry["source"] = old[key].source
            if key in old and (bounds := old[key].range) is not None:
                entry["range"] = [int(each) if each.is_integer() else each for each in bounds]
            file[key] = tomlkit.value(f"{{ {entry.as_string()[1:-1].strip()} }}")
        self._write(name, file.as_string(), calibration)

    def write_calibration(self, name: str, calibration: Calibration) -> None:
        self._write(name, self._parts(name)[0], calibration_text(calibration.sealed()))
