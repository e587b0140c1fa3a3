"""The graph in a .pt2 file, which is a zip archive. Its other entries hold weights, pickles and
compiled code, and are never opened."""

import re
import zipfile
import zlib
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.limits import PROGRAM_BYTES
from ridgebench.readers.text import is_file, naming, read_bytes

_POINTER_BYTES = 1024
HOW_TO_EXPORT = 'torch.export.save(torch.export.export(model, example_inputs), "model.pt2")'
# Up to PyTorch 2.7 the graph is at the top. Later, one folder holds everything.
_GRAPH = re.compile(r"serialized_exported_program\.json|(?:[^/]*/)?models/([^/]+)\.json")


def _graph_entry(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    graphs = {
        match[1] or "model": entry
        for entry in archive.infolist()
        if (match := _GRAPH.fullmatch(entry.filename))
    }
    if not graphs:
        compiled = any("data/aotinductor/" in name for name in archive.namelist())
        what = "AOTInductor's compiled code and no graph" if compiled else "no exported program"
        raise InputError(f"it holds {what}; write one with {HOW_TO_EXPORT}")
    if len(graphs) > 1 and "model" not in graphs:
        names = ", ".join(sorted(graphs)[:5])
        raise InputError(f"it holds several programs ({names}); save each to a file of its own")
    return graphs.get("model") or graphs.popitem()[1]


def read_program(path: Path) -> bytes:
    """The JSON text of its exported program."""
    try:
        with zipfile.ZipFile(path) as archive, naming(path):
            entry = _graph_entry(archive)
            size = PROGRAM_BYTES.check(entry.file_size)
            # Python bounds what it unpacks at a time for these two methods only.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("its graph is compressed in a way that PyTorch does not read")
            with archive.open(entry) as file:
                return file.read(size)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        if is_file(path) and path.stat().st_size < _POINTER_BYTES:
            read_bytes(path, PROGRAM_BYTES)  # It names a Git LFS pointer.
        raise InputError(f"{path}: not a .pt2 archive, or a damaged one: {error}") from None
