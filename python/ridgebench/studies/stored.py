"""The files that `claims` is given: results, and the ceilings of real GPUs."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from ridgebench.engine.merge import merge
from ridgebench.readers.documents import read_json
from ridgebench.readers.results_file import decode_results
from ridgebench.schema.ceilings import Curve
from ridgebench.schema.codec import decode
from ridgebench.schema.results import ResultsDocument


class DeviceCurves(Struct, frozen=True):
    """The part of a ceilings file that the claims read."""

    device: str
    curves: list[Curve] = []


@dataclass(frozen=True)
class StoredInputs:
    results: ResultsDocument | None
    """All the results files, merged."""
    curves: list[DeviceCurves]


def _file_of(text: str) -> Path:
    path = Path(text)
    if not path.is_dir():
        return path
    results, ceilings = path / "results.json", path / "ceilings.json"
    return ceilings if ceilings.exists() and not results.exists() else results


def read_stored(texts: list[str]) -> StoredInputs:
    runs, curves = [], []
    for path in map(_file_of, dict.fromkeys(texts)):
        document = read_json(path)
        if isinstance(document, dict) and "records" not in document and "bandwidth" in document:
            curves.append(decode({"device": str(path)} | document, DeviceCurves, path))
        else:
            runs.append(decode_results(document, path))
    results = merge(runs) if runs else None
    if results:
        curves += [DeviceCurves(device.name, device.curves or []) for device in results.devices]
    return StoredInputs(results, curves)
