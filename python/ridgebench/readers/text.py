"""Files as editors and spreadsheets save them."""

import codecs
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgebench._core import InputError
from ridgebench._limits import LINE_LENGTH, LINES, TEXT_BYTES, Limit

_CHUNK = 1 << 20
# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_NOT_TEXT = {
    b"PK\3\4": "a workbook or another zip archive; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed; unpack it with gunzip",
    b"{\\rtf": "rich text; save it as plain text",
}


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts a file, or a file and a line, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def is_file(path: Path) -> bool:
    """False, too, for text that could be no file's name."""
    try:
        return path.is_file()
    except OSError:
        return False


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, it leaves a loop of links to whoever opens the file."""
    return Path(os.path.realpath(str(path).replace("\0", "")))


def plain(text: str) -> str:
    """Without no-break spaces, full-width forms and invisible marks."""
    return unicodedata.normalize("NFKC", text).translate({0xFEFF: None, 0x200B: None})


def read_bytes(path: Path, limit: Limit) -> bytes:
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} can be no file's name")
    try:
        with path.open("rb") as file:
            size = limit.check(os.fstat(file.fileno()).st_size, path)
            chunks = [file.read(size)]
            while chunk := file.read(_CHUNK):  # A pipe has no size, and may have no end.
                size = limit.check(size + len(chunk), path)
                chunks.append(chunk)
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    data = b"".join(chunks)
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")
    return data


def _encodings(data: bytes) -> list[str]:
    for encoding, marks in _MARKS.items():
        if data.startswith(marks):
            return [encoding]
    if b"\0" in data[:2]:
        return ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    return ["utf-8", "cp1252"]


def decoded(data: bytes, path: Path) -> str:
    """Unicode with or without a mark, else Windows-1252; lines end in a line feed."""
    for start, what in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{path}: not a text file: it is {what}")
    for encoding in _encodings(data):
        try:
            text = data.removeprefix(codecs.BOM_UTF8).decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            # `copy a+b` leaves a Ctrl-Z at the end.
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    raise InputError(f"{path}: not a text file")


def read_text(path: Path, limit: Limit = TEXT_BYTES) -> str:
    """A file of lines, within the limits on their number and length."""
    text = decoded(read_bytes(path, limit), path)
    LINES.check(text.count("\n"), path)
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > LINE_LENGTH.most:
            raise LINE_LENGTH.passed(f"{path}:{number}")
    return text
