"""A suite: what a night runs, from a TOML file."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.base.arguments import DTYPES, Json, Sources, checked_watts, matcher, positive
from ridgebench.engine.devices import DEFAULT_DEVICES, device_texts, open_device
from ridgebench.engine.workloads import describe
from ridgebench.monitoring.runs import checked_name
from ridgebench.readers.documents import read_toml
from ridgebench.readers.text import is_file, naming

DEFAULT_SUITE = Path(__file__).with_name("default_suite.toml")
_NUMBER = (int, float)
_METRICS = ("time", "energy")
_THRESHOLD = 0.03
_OF_SUITE = {"name": str, "budget_s": _NUMBER, "threshold": dict, "required": list, "run": list}
_OF_RUN: Json = {
    **dict.fromkeys(("workloads", "device"), list),
    **dict.fromkeys(("dtype", "impl", "filter", "pass", "cell"), str),
    **dict.fromkeys(("precision", "batch", "threads", "chips"), int),
    **dict.fromkeys(("seconds", "energy"), _NUMBER),
    **dict.fromkeys(("tdp", "dim"), dict),
    "cache": (str, int),
    "check": bool,
}
_PLURALS = {"workload": "workloads", "devices": "device"}
_TYPES = {
    str: "text",
    int: "a whole number",
    list: "a list",
    dict: "a table",
    bool: "true or false",
}


@dataclass(frozen=True)
class Part:
    """One `ridgebench run`."""

    where: str
    workloads: list[str]
    devices: dict[str, str]
    """What names each available device, by its own name."""
    options: Json
    timed_layers: int


@dataclass(frozen=True)
class Suite:
    name: str
    budget_s: float
    thresholds: dict[str, float]
    """For `time` and for `energy`."""
    parts: list[Part]
    absent: dict[str, str]
    """Why each device that is unavailable is so."""
    required: list[str]


def _check(key: str, value: Any, wanted: Any) -> None:
    if not isinstance(value, wanted) or isinstance(value, bool) != (wanted is bool):
        raise InputError(f"'{key}' must be {_TYPES.get(wanted, 'a number')}, not {value!r}")
    if wanted is _NUMBER and not 0 <= value < 1e9:
        raise InputError(f"'{key}' must be a finite number from 0 up, not {value}")
    if isinstance(value, str) and "\0" in value:
        raise InputError(f"'{key}' holds a NUL character")
    if wanted is list and key != "run":
        for number, each in enumerate(value, 1):
            _check(f"{key}[{number}]", each, str)
    if wanted is dict:
        for name, each in value.items():
            _check(f"{key}.{name}", each, int if key == "dim" else _NUMBER)


def _checked(given: object, types: Json) -> Json:
    if not isinstance(given, dict):
        raise InputError("it must be a table")
    table: Json = {_PLURALS.get(key) or key: value for key, value in given.items()}
    for key, value in table.items():
        if key not in types and key in _OF_SUITE:
            raise InputError(f"'{key}' belongs at the top of the file, above the first [[run]]")
        if key not in types:
            raise InputError(_core.unknown_name("key", key, sorted(types)))
        if types[key] is list and isinstance(value, dict if key == "run" else str):
            table[key] = [value]
        if key == "threshold" and not isinstance(value, dict):
            table[key] = dict.fromkeys(_METRICS, value)
        _check(key, table[key], types[key])
    return table


def _beside(folder: Path, text: str) -> str:
    """Cron starts anywhere, so a file is looked for beside the suite first."""
    return str((folder / text).absolute()) if is_file(folder / text) else text


def _part(where: str, options: Json, folder: Path, absent: dict[str, str]) -> Part | None:
    """None if its filter leaves no layer."""
    workloads = [_beside(folder, text) for text in options.pop("workloads", [])]
    if not workloads:
        raise InputError("it names no 'workloads'")
    if options.get("dtype", "f32") not in DTYPES:
        raise InputError(_core.unknown_name("dtype", options["dtype"], DTYPES))
    if not re.fullmatch(r"cold|warm|[1-9]\d*", str(options.get("cache", "cold"))):
        raise InputError(f"'cache' must be cold, warm or a count, not {options['cache']!r}")
    if options.get("precision", 16) not in (32, 16, 8):
        raise InputError(f"'precision' must be 32, 16 or 8, not {options['precision']}")
    for key in ("threads", "chips"):
        positive(f"'{key}'", options.get(key))
    layers = describe(
        workloads,
        **{key: options.get(key) for key in ("batch", "dim", "cell")},
        pass_=options.get("pass", "forward"),
    )["layers"]
    matches = matcher(options.get("filter"))
    if not (layers := [each for each in layers if matches(each["name"], each["layer"])]):
        return None

    devices, names, timed = {}, [], 0
    for text in device_texts(options.pop("device", DEFAULT_DEVICES)):
        device = open_device(found := _beside(folder, text)).describe()
        names.append(device["name"])
        if device["available"]:
            devices[device["name"]] = found
            timed += len(layers) * (device["provenance"] == "measured")
        else:
            absent[device["name"]] = device["reason"]
    # Watts at the top of the file may be for another run's device.
    checked_watts(options.get("tdp"), list(dict.fromkeys([*names, *_core.device_names()])))
    return Part(where, workloads, devices, options, timed)


def _thresholds(given: Json) -> dict[str, float]:
    for metric, share in given.items():
        if metric not in _METRICS:
            raise InputError("'threshold': " + _core.unknown_name("metric", metric, _METRICS))
        if share > 1:
            raise InputError(f"'threshold' is a share up to 1, such as 0.05 for 5%, not {share}")
    return dict.fromkeys(_METRICS, _THRESHOLD) | given


def _parts(path: Path, top: Json, overrides: Json, absent: dict[str, str]) -> list[Part]:
    shared, replaced = ({k: v for k, v in own.items() if k in _OF_RUN} for own in (top, overrides))
    parts = []
    for number, table in enumerate(top.get("run", [{}]), 1):
        where = f"{path}: [[run]] {number}" if "run" in top else str(path)
        with naming(where):
            options = shared | _checked(table, _OF_RUN) | replaced
            if part := _part(where, options, path.parent, absent):
                parts.append(part)
            elif "filter" in table and "filter" not in replaced:
                raise InputError(f"the filter '{table['filter']}' matches no layer")
    if not parts:
        why = f"the filter '{top['filter']}' matches none" if "filter" in top else "it names none"
        raise InputError(f"{path}: it has no layer to run: {why}")
    return parts


def _required(texts: list[str], folder: Path, absent: dict[str, str]) -> list[str]:
    devices = [open_device(_beside(folder, text)).describe() for text in texts]
    absent |= {device["name"]: device["reason"] for device in devices if not device["available"]}
    return [device["name"] for device in devices]


def _document(path: Path) -> Json:
    try:
        return read_toml(path)
    except InputError as error:
        if path.suffix == ".toml":
            raise
        hint = f"a suite is a TOML file, which may be the one line: workloads = ['{path}']"
        raise InputError(f"{error}; {hint}") from None


def read_suite(
    path: Path, budget_s: float | None, device: Sources | None, filter: str | None
) -> Suite:
    """All of it is checked before anything runs. The arguments replace what the file says."""
    given = {"budget_s": budget_s, "device": device and device_texts(device), "filter": filter}
    overrides: Json = {key: value for key, value in given.items() if value is not None}
    document = _document(path)
    with naming(path):
        top = _checked(document, _OF_SUITE | _OF_RUN) | overrides
    absent: dict[str, str] = {}
    parts = _parts(path, top, overrides, absent)
    with naming(path):
        if not 0 < (budget := top.get("budget_s", 900)) < math.inf:
            raise InputError(f"the budget must be a positive number of seconds, not {budget}")
        name = checked_name("'name'", top["name"]) if "name" in top else path.stem
        # A narrowed suite is another one, or all that it leaves out would seem to have vanished.
        name = " ".join([name, *device_texts(device)] if device else [name])
        name += f" /{filter}/" if filter else ""
        # A device that --device leaves out is not missed.
        required = _required(top.get("required", []), path.parent, {} if device else absent)
        return Suite(name, budget, _thresholds(top.get("threshold", {})), parts, absent, required)
