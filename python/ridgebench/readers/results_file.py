"""Results files: their types are checked by the schema, and their values here."""

from pathlib import Path

from msgspec.structs import astuple

from ridgebench._core import InputError
from ridgebench.base.arguments import Source
from ridgebench.readers.documents import read_json
from ridgebench.readers.text import naming
from ridgebench.schema.ceilings import Roofs
from ridgebench.schema.records import Record
from ridgebench.schema.results import FORMAT, ResultsDocument, analysed

# Far beyond any hardware either way, yet a product of several is still a finite number.
_LEAST, _MOST = 1e-30, 1e30


def _is_quantity(value: float) -> bool:
    return value == 0 or _LEAST < value < _MOST


def _check_roofs(roofs: Roofs, where: str) -> None:
    tables = {"compute": roofs.compute, "bandwidth": roofs.bandwidth, "capacity": roofs.capacity}
    for key, table in tables.items():
        if not all(_LEAST < value < _MOST for value in table.values()):
            raise InputError(f"{where}.{key} must be an object of positive numbers")
    if not _is_quantity(roofs.launch_s):
        raise InputError(f"{where}.launch_s must be a time, not {roofs.launch_s}")


def _check_record(record: Record, where: str) -> None:
    if record.status == "ok" and record.fused_into is None and not (record.time_s or 0) > 0:
        raise InputError(f"{where} is ok, so its time_s must be positive")
    if record.fused_into is not None and record.time_s != 0:
        raise InputError(f"{where} is fused into another layer, so its time_s must be 0")
    if record.chips % record.tensor_parallel:
        raise InputError(f"{where}.chips must be a multiple of its tensor_parallel")
    for key, value in zip(Record.__struct_encode_fields__, astuple(record), strict=True):
        if isinstance(value, int | float) and not _is_quantity(value):
            raise InputError(f"{where}.{key} must be 0, or from {_LEAST} to {_MOST}, not {value}")
    if not all(map(_is_quantity, record.samples_s)):
        raise InputError(f"{where}.samples_s must be times")
    if not all(abs(value) < _MOST for value in record.details.values()):
        raise InputError(f"{where}.details must be below {_MOST}")


def _check_values(document: ResultsDocument) -> None:
    devices: set[str] = set()
    for number, device in enumerate(document.devices):
        if device.name in devices:
            raise InputError(f"devices[{number}] is a second '{device.name}'")
        devices.add(device.name)
        if device.roofs:
            _check_roofs(device.roofs, f"devices[{number}].roofs")
    for number, record in enumerate(document.records):
        if record.device not in devices:
            raise InputError(f"records[{number}] ran on '{record.device}', which 'devices' lacks")
        _check_record(record, f"records[{number}]")


def decode_results(stored: object, place: object) -> ResultsDocument:
    """Results from parsed JSON, with totals and verdicts computed anew. Errors name `place`."""
    with naming(place):
        if not isinstance(stored, dict) or type(version := stored.get("format")) is not int:
            raise InputError("not a ridgebench results file: it has no whole number for 'format'")
        if version != FORMAT:
            raise InputError(
                f"its format is {version}, and this version reads format {FORMAT}; "
                "a later one needs a newer ridgebench"
            )
        document = ResultsDocument.from_dict(stored | {"totals": [], "verdicts": []})
        _check_values(document)
        return analysed(document.context, document.devices, document.workloads, document.records)


def read_results(source: Source) -> ResultsDocument:
    """`source` is a results file, or the folder that holds results.json."""
    path = Path(source)
    if path.is_dir():
        path /= "results.json"
    return decode_results(read_json(path), path)
