"""A results file, checked field by field."""

from pathlib import Path
from typing import Any

from ridgebench import _core
from ridgebench._arguments import Json, Source
from ridgebench._checked import checked
from ridgebench._core import InputError
from ridgebench._results import FORMAT, Results, analysed
from ridgebench.readers.documents import read_json

_REQUIRED = ("workload", "name", "layer", "kind", "device", "dtype", "provenance", "status", "ops")


def _objects(document: Json, key: str, required: tuple[str, ...]) -> list[Json]:
    rows = document.get(key)
    if not isinstance(rows, list):
        raise InputError(f"'{key}' must be a list")
    for number, row in enumerate(rows):
        for field in required:
            if not isinstance(row, dict) or field not in row:
                raise InputError(f"{key}[{number}] has no '{field}'")
    return rows


def _check_roofs(roofs: Any, where: str) -> None:
    for key in ("compute", "bandwidth") if roofs is not None else ():
        table = roofs.get(key) if isinstance(roofs, dict) else None
        if not isinstance(table, dict) or not all(
            isinstance(value, int | float) and value > 0 for value in table.values()
        ):
            raise InputError(f"{where}.roofs.{key} must be an object of positive numbers")


def _from_document(document: Any) -> Results:
    if not isinstance(document, dict) or "format" not in document:
        raise InputError("not a ridgebench results file: it has no 'format'")
    if document["format"] != FORMAT:
        raise InputError(
            f"its format is {document['format']!r}, and this version reads format {FORMAT}; "
            "a later one needs a newer ridgebench"
        )
    context = document.get("context")
    if not isinstance(context, dict) or not isinstance(context.get("warnings", []), list):
        raise InputError("'context' must be an object, and its 'warnings' a list")

    # Fields that this version does not know are kept; those that the file lacks get defaults.
    stored = _objects(document, "devices", ("name", "provenance"))
    defaults: Json = {"available": True, "reason": None, "context": {}, "roofs": None}
    pairs = zip(stored, _core.complete_devices(stored), strict=True)
    devices = [defaults | old | new for old, new in pairs]
    for number, device in enumerate(devices):
        _check_roofs(device["roofs"], f"devices[{number}]")
        if not isinstance(device["context"], dict):
            raise InputError(f"devices[{number}].context must be an object")

    stored = _objects(document, "records", _REQUIRED)
    records = []
    names = {device["name"] for device in devices}
    for number, (old, new) in enumerate(zip(stored, _core.complete_records(stored), strict=True)):
        if new["device"] not in names:
            raise InputError(f"records[{number}] is of '{new['device']}', which 'devices' lacks")
        if new["status"] == "ok" and not (new["time_s"] or 0) > 0:
            raise InputError(f"records[{number}] is ok, so its time_s must be positive")
        if new["count"] < 1:
            raise InputError(f"records[{number}].count must be at least 1")
        records.append(old | new)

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
