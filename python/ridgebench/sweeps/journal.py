"""The finished points of one grid, on disk as they arrive."""

import fcntl
import json
import zlib
from contextlib import suppress
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.sweeps.points import FIELDS, Row


def _line(payload: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(payload), payload)


def _rows(line: bytes, points: int) -> list[Row]:
    """Nothing of a line that is torn, or that is not this grid's."""
    try:
        rows = json.loads(line[9:]) if line == _line(line[9:-1]) else []
        return [row for row in rows if row[0] in range(points) and len(row) == 1 + len(FIELDS)]
    except (ValueError, TypeError, LookupError, RecursionError):
        return []


class Journal:
    """A line for each batch, with a checksum: one that a crash has torn is run again."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._file = (folder / f"sweep-{fingerprint}.journal").open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise InputError(f"the same sweep is already running in {folder}") from None

    def read(self, points: int) -> list[Row]:
        rows: list[Row] = []
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            rows += _rows(line, points)
        if not line.endswith(b"\n"):
            self._file.write(b"?\n")
        return rows

    def clear(self) -> None:
        self._file.truncate(0)

    def add(self, rows: list[Row]) -> None:
        try:
            self._file.write(_line(json.dumps(rows, separators=(",", ":")).encode()))
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # Closing tries the write again.
                self._file.close()
            raise OSError(error.errno, error.strerror, self._file.name) from None

    def close(self) -> None:
        self._file.close()
