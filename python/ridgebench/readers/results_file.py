"""A results file, checked field by field."""

import reprlib
from pathlib import Path
from types import UnionType
from typing import Any

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.api.results import FORMAT, Results, analysed
from ridgebench.base.arguments import Json, Source
from ridgebench.base.checked import checked
from ridgebench.readers.documents import read_json

_REQUIRED = ("workload", "name", "layer", "kind", "device", "dtype", "provenance", "status", "ops")
_LEAST, _MOST = 1e-30, 1e30
# The extension checks the fields that it knows. These are the rest.
_OF_CONTEXT: dict[str, type | UnionType] = {"warnings": list, "machine": str | None, "date": str}
_OF_DEVICE: dict[str, type | UnionType] = {
    "available": bool,
    "reason": str | None,
    "context": dict,
    "roofs": dict | None,
    "chips": int,
    "topology": str,
}


def _objects(document: Json, key: str, required: tuple[str, ...]) -> list[Json]:
    rows = document.get(key)
    if not isinstance(rows, list):
        raise InputError(f"'{key}' must be a list")
    for number, row in enumerate(rows):
        for field in required:
            if not isinstance(row, dict) or field not in row:
                raise InputError(f"{key}[{number}] has no '{field}'")
    return rows


def _is_quantity(value: Any) -> bool:
    """Far beyond any hardware either way, yet a product of several is still a finite number."""
    return type(value) in (int, float) and (value == 0 or _LEAST < value < _MOST)


def _check_types(table: Json, types: dict[str, type | UnionType], where: str) -> None:
    for key, wanted in types.items():
        if key in table and not isinstance(table[key], wanted):
            raise InputError(f"{where}.{key} cannot be {reprlib.repr(table[key])}")


def _roofs(stored: Json, where: str) -> Json:
    roofs: Json = {"capacity": {}, "launch_s": 0.0} | stored
    for key in ("compute", "bandwidth", "capacity"):
        table = roofs.get(key)
        if not isinstance(table, dict) or not all(_is_quantity(x) and x for x in table.values()):
            raise InputError(f"{where}.{key} must be an object of positive numbers")
    if not _is_quantity(roofs["launch_s"]):
        raise InputError(f"{where}.launch_s must be a time, not {reprlib.repr(roofs['launch_s'])}")
    return roofs


def _devices(document: Json) -> list[Json]:
    stored = _objects(document, "devices", ("name", "provenance"))
    devices: dict[str, Json] = {}
    for number, (old, new) in enumerate(zip(stored, _core.complete_devices(stored), strict=True)):
        where = f"devices[{number}]"
        device: Json = {"available": True, "reason": None, "context": {}, "roofs": None}
        device |= old | new
        _check_types(device, _OF_DEVICE, where)
        if device["roofs"] is not None:
            device["roofs"] = _roofs(device["roofs"], f"{where}.roofs")
        if devices.setdefault(device["name"], device) is not device:
            raise InputError(f"{where} is a second '{device['name']}'")
    return list(devices.values())


def _fault(record: Json, devices: set[str]) -> str | None:
    if record["device"] not in devices:
        return f" is of '{record['device']}', which 'devices' lacks"
    if record["status"] == "ok" and not (record["time_s"] or 0) > 0:
        return " is ok, so its time_s must be positive"
    for key in ("count", "chips"):
        if record[key] < 1:
            return f".{key} must be at least 1"
    for key, value in record.items():
        if type(value) in (int, float) and not _is_quantity(value):
            return f".{key} must be 0, or from {_LEAST} to {_MOST}, not {value}"
    if not all(map(_is_quantity, record["samples_s"])):
        return ".samples_s must be times"
    if any(abs(value) >= _MOST for value in record["details"].values()):
        return f".details must be below {_MOST}"
    return None


def _records(document: Json, devices: set[str]) -> list[Json]:
    stored = _objects(document, "records", _REQUIRED)
    for number, (old, new) in enumerate(zip(stored, _core.complete_records(stored), strict=True)):
        if fault := _fault(new, devices):
            raise InputError(f"records[{number}]{fault}")
        old.update(new)
    return stored


def _from_document(document: Any) -> Results:
    """Fields that this version does not know are kept; those that the file lacks get defaults."""
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise InputError("not a ridgebench results file: it has no whole number for 'format'")
    if document["format"] != FORMAT:
        raise InputError(
            f"its format is {document['format']}, and this version reads format {FORMAT}; "
            "a later one needs a newer ridgebench"
        )
    if not isinstance(context := document.get("context"), dict):
        raise InputError("'context' must be an object")
    _check_types(context, _OF_CONTEXT, "context")
    if not all(isinstance(warning, str) for warning in context.get("warnings", [])):
        raise InputError("context.warnings must be a list of texts")
    devices = _devices(document)
    records = _records(document, {device["name"] for device in devices})
    workloads = _objects(document, "workloads", ("name",)) if "workloads" in document else []
    return analysed({"warnings": []} | context, devices, workloads, records)


def results_of(document: Any, path: Path) -> Results:
    """For a caller that has read the JSON to see what kind of file it is."""
    try:
        return _from_document(document)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


@checked
def load(source: Source) -> Results:
    """Read stored results, of this version or an earlier one.

    Args:
        source: A results file, or the folder that holds `results.json`.

    Returns:
        The results, with totals and verdicts worked out anew from the records.

    Raises:
        InputError: The file is missing, damaged, beyond a limit or of a later format.

    Example:
        >>> report = ridgebench.run("mlp", device="v100").save("out")
        >>> ridgebench.load("out")
        <Results: 6 records on v100>
    """
    path = Path(source)
    if path.is_dir():
        path /= "results.json"
    return results_of(read_json(path), path)
