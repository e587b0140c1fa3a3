"""Opening a history's file: its format, its locks, and what may be wrong with it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.monitoring.schema import APPLICATION_ID, FAULTS, MIGRATIONS
from ridgebench.readers.text import is_file

PATIENCE_S = 30  # For another process. Even a merge of years holds the lock for one run at a time.
_SMALLEST_PAGE = 512  # Bytes.


def is_history(path: Path) -> bool:
    if not is_file(path):
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def damaged(path: Path, how: object) -> InputError:
    return InputError(f"{path}: it is damaged or cut short ({how}); put a backup in its place")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the file."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        safe = "the runs stored before this are safe"
        reasons = {
            "SQLITE_NOTADB": "not a ridgebench history",
            "SQLITE_BUSY": f"another process has kept it locked for {PATIENCE_S} s; {safe}",
            "SQLITE_READONLY": "it is read-only, or its folder is",
            "SQLITE_CANTOPEN": "it cannot be opened; check its permissions and its folder's",
            "SQLITE_FULL": f"the disk is full; {safe}",
            "SQLITE_IOERR": f"{error}, as on a full disk; {safe}",
        }
        for code, reason in reasons.items():
            if getattr(error, "sqlite_errorname", "").startswith(code):
                raise InputError(f"{path}: {reason}") from None
        raise damaged(path, str(error)[:100]) from None


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """It takes the write lock at once: two that read first and then write would deadlock."""
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.commit()
    except BaseException:
        database.rollback()
        raise


def check(database: sqlite3.Connection, path: Path) -> None:
    """Reads the whole file. SQLite keeps no checksums, so it also looks for impossible values."""
    (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])
    for table, faults in FAULTS.items():
        columns = database.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
        types = [f"typeof(\"{name}\") NOT IN ('null', lower('{kind}'))" for name, kind in columns]
        if database.execute(
            f"SELECT 1 FROM {table} WHERE {' OR '.join(types + faults)}"
        ).fetchone():
            raise damaged(path, f"an impossible value in its {table}")


def _format(database: sqlite3.Connection, path: Path) -> int:
    application, version, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise InputError(f"{path}: an SQLite file, but not a ridgebench history")
    if not 0 <= version <= len(MIGRATIONS):
        raise InputError(
            f"{path}: its format is {version}, and this version reads up to {len(MIGRATIONS)}; "
            "it needs a newer ridgebench, and is left untouched"
        )
    return int(version)


def _check_length(database: sqlite3.Connection, path: Path) -> None:
    """SQLite would fill a last page that is cut short with zeros, and take one byte for no file."""
    (page,) = database.execute("PRAGMA page_size").fetchone()
    if (size := path.stat().st_size) % page:
        if size < _SMALLEST_PAGE and not is_history(path):
            raise InputError(f"{path}: not a ridgebench history")
        raise damaged(path, "it ends in the middle of a page")


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    with transaction(database):
        # Asked again under the lock, as another writer may have come first.
        for step in MIGRATIONS[_format(database, path) :]:
            for statement in step:
                database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def connect(path: Path, write: bool) -> sqlite3.Connection:
    """A writer brings the file up to date; a reader does that to a temporary copy.

    The rollback journal stays, because with a write-ahead log a history would be several files,
    and unreadable on a full disk.
    """
    if write and path.exists() and not os.access(path, os.W_OK):  # SQLite says so only later.
        raise InputError(f"{path}: it is read-only")
    database = sqlite3.connect(path.absolute(), timeout=PATIENCE_S, isolation_level=None)
    try:
        version = _format(database, path)
        _check_length(database, path)
        if version < len(MIGRATIONS):
            if not write:
                original, database = database, sqlite3.connect("", isolation_level=None)
                original.backup(database)
                original.close()
            _migrate(database, path)
    except BaseException:
        database.close()
        raise
    return database
