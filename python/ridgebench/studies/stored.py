"""The files that `claims` is given: results, and the ceilings of real GPUs."""

from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.arguments import Json
from ridgebench.readers.documents import read_json


def _ceilings(text: str) -> Json | None:
    path = Path(text)
    if path.is_dir():
        if (path / "results.json").exists() or not (path / "ceilings.json").exists():
            return None
        path /= "ceilings.json"
    try:
        document = read_json(path) if path.is_file() else None
    except InputError:
        return None
    if isinstance(document, dict) and "records" not in document and "bandwidth" in document:
        return document | {"name": str(document.get("device", text))}
    return None


def split_files(texts: list[str]) -> tuple[list[Json], list[str]]:
    """The device of each file that `ceilings` wrote, and the rest, for the reader of results."""
    found = {text: _ceilings(text) for text in texts}
    return [each for each in found.values() if each], [t for t in found if found[t] is None]
