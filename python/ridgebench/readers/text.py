"""Reads text files as editors and spreadsheets save them, within the limits."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.limits import LINE_LENGTH, LINES, TEXT_BYTES, Limit

_CHUNK = 1 << 20
# A table has too few words for the library to guess well: given every encoding, it takes some
# UTF-8 for cp1252, and some of either for UTF-16.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
# Unicode's NFKC would also change names, and read 10³ as 103.
_PLAIN: dict[int, int | None] = {0xFEFF: None, 0x200B: None}
_PLAIN |= dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), ord(" "))
_PLAIN |= {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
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


def names_path(text: str) -> bool:
    """Tells a user's file from the name of a built-in device or runtime."""
    return "/" in text or Path(text).suffix[1:].isalpha()


def names_and_paths(texts: list[str]) -> list[str]:
    """Splits at commas, except in the name of a file. Each is kept once."""
    names = []
    for text in texts:
        is_one_file = "," in text and names_path(text) and is_file(Path(text))
        names += [text] if is_one_file else [name.strip() for name in text.split(",")]
    return list(dict.fromkeys(filter(None, names)))


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, it is False for a name that is too long for a file."""
    try:
        return path.is_file()
    except OSError:
        return False


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise on a loop of links; opening the file will."""
    return Path(os.path.realpath(str(path).replace("\0", "")))


def plain(text: str) -> str:
    """Replaces no-break spaces and full-width forms by ASCII, and drops invisible marks."""
    return text.translate(_PLAIN)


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


def decoded(data: bytes, path: Path) -> str:
    """The text in whichever encoding it has, with every line ending as a line feed."""
    for start, what in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(f"{path}: not a text file: it is {what}")
    likely = _WIDE if b"\0" in data else _NARROW
    # With no threshold, the library drops no valid reading for looking unlike prose.
    from charset_normalizer import from_bytes  # Slow to import, and many commands read no file.

    readings = from_bytes(data, cp_isolation=likely, threshold=math.inf, preemptive_behaviour=False)
    best = min(readings, key=lambda r: (r.encoding != "utf_8", "\n" not in str(r)), default="\0")
    text = str(best)
    if "\0" in text:
        raise InputError(f"{path}: not a text file")
    # Windows' `copy a+b` leaves a Ctrl-Z at the end.
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_text(path: Path, limit: Limit = TEXT_BYTES) -> str:
    """A file of lines, within the limits on their number and length."""
    text = decoded(read_bytes(path, limit), path)
    LINES.check(text.count("\n"), path)
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > LINE_LENGTH.most:
            raise LINE_LENGTH.passed(f"{path}:{number}")
    return text
