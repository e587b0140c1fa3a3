"""Writing so that nothing earlier is lost."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ridgebench._arguments import Source
from ridgebench._core import InputError
from ridgebench.reports.formatting import Json


def prepare_folder(folder: Source, *names: str, inputs: Iterable[Source] = ()) -> Path:
    """Makes the folder and tries it, and the names of the files to come, so that a fault shows
    before a long run and not after it. None of them may be one of the `inputs`."""
    path = Path(folder)
    read = {os.path.realpath(each) for each in inputs}
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        why = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to the folder {path}: {why}") from None
    for file in map(path.joinpath, names):
        try:
            if file.is_dir():
                raise InputError(f"cannot write {file}: it is a folder")
            if file.is_file() and os.path.realpath(file) in read:
                raise InputError(f"cannot write {file}: it is an input; give another --out")
            if file.is_symlink() and not _is_special(file):
                tempfile.TemporaryFile(dir=_target(file).parent).close()
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from None
    return path


def _is_special(path: Path) -> bool:
    """A device or a pipe, which a rename would replace."""
    return path.exists() and not path.is_file()


def _target(path: Path) -> Path:
    """A link stays, and the file that it names is replaced."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, contents: bytes | str | Iterable[str]) -> None:
    """A reader sees the old file or the new one, whole. Text is written as UTF-8."""
    pieces = [contents] if isinstance(contents, bytes | str) else contents
    data = (each if isinstance(each, bytes) else each.encode(errors="replace") for each in pieces)
    if _is_special(path):
        with path.open("wb") as file:
            file.writelines(data)
        return
    target = _target(path)
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, document: Json) -> None:
    """Strict JSON, which has no NaN."""
    write_atomically(path, json.dumps(document, indent=1, allow_nan=False))
