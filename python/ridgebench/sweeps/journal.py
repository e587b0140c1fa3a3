"""The finished points of one grid, on disk as they arrive."""

import fcntl
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from ridgebench._core import InputError
from ridgebench.schema.sweeps import SweepPoint


def _line(payload: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(payload), payload)


def _points(line: bytes) -> list[SweepPoint]:
    """Empty for a damaged line."""
    payload = line[9:-1]
    try:
        return msgspec.json.decode(payload, type=list[SweepPoint]) if line == _line(payload) else []
    except msgspec.DecodeError:
        return []


class Journal:
    """One line with a checksum for each chunk of points. A line cut by a crash is run again."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._file = (folder / f"sweep-{fingerprint}.journal").open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise InputError(f"the same sweep is already running in {folder}") from None

    def read(self, grid_size: int) -> list[SweepPoint]:
        points: list[SweepPoint] = []
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            points += [point for point in _points(line) if 0 <= point.index < grid_size]
        if not line.endswith(b"\n"):
            self._file.write(b"?\n")  # Ends a cut line, which must not spoil the next.
        return points

    def clear(self) -> None:
        self._file.truncate(0)

    def add(self, points: list[SweepPoint]) -> None:
        try:
            self._file.write(_line(msgspec.json.encode(points)))
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # Closing tries the write again.
                self._file.close()
            raise OSError(error.errno, error.strerror, self._file.name) from None

    def close(self) -> None:
        self._file.close()
