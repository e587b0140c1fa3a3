"""Opening a history's file: migration, locking, and checks for damage."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.monitoring.history.tables import APPLICATION_ID, IMPOSSIBLE_ROWS, MIGRATIONS
from ridgebench.readers.text import is_file

LOCK_TIMEOUT_S = 30  # Ample: even a large merge holds the lock for only one run at a time.
_SMALLEST_PAGE_BYTES = 512


def is_history(path: Path) -> bool:
    if not is_file(path):
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def damaged(path: Path, how: object) -> InputError:
    return InputError(f"{path}: it is damaged or cut short ({how}); put a backup in its place")


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the file."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        safe = "the runs stored before this are safe"
        reasons = {
            "SQLITE_NOTADB": "not a ridgebench history",
            "SQLITE_BUSY": f"another process has kept it locked for {LOCK_TIMEOUT_S} s; {safe}",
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
    """Takes the write lock at once: two writers that each read first would deadlock."""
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
    for table, impossible in IMPOSSIBLE_ROWS.items():
        columns = database.execute("SELECT name, type FROM pragma_table_info(?)", (table,))
        types = [f"typeof(\"{name}\") NOT IN ('null', lower('{kind}'))" for name, kind in columns]
        if database.execute(
            f"SELECT 1 FROM {table} WHERE {' OR '.join(types + impossible)}"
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


def is_outdated(path: Path) -> bool:
    """Whether it is a history of an earlier format."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path.absolute(), timeout=LOCK_TIMEOUT_S)) as database:
        return 0 < _format(database, path) < len(MIGRATIONS)


def _check_length(database: sqlite3.Connection, path: Path) -> None:
    """SQLite would pad a truncated last page with zeros, and treat a 1-byte file as empty."""
    (page,) = database.execute("PRAGMA page_size").fetchone()
    if (size := path.stat().st_size) % page:
        if size < _SMALLEST_PAGE_BYTES and not is_history(path):
            raise InputError(f"{path}: not a ridgebench history")
        raise damaged(path, "it ends in the middle of a page")


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    with transaction(database):
        # The format is read again under the lock, since another writer may have migrated it.
        for step in MIGRATIONS[_format(database, path) :]:
            for statement in step:
                database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def connect(path: Path, write: bool) -> sqlite3.Connection:
    """A writer migrates an old file in place; a reader migrates a temporary copy.

    It uses the rollback journal, because with a write-ahead log a history would be several
    files, and unreadable on a full disk.
    """
    if write and path.exists() and not os.access(path, os.W_OK):  # SQLite says so only later.
        raise InputError(f"{path}: it is read-only")
    database = sqlite3.connect(path.absolute(), timeout=LOCK_TIMEOUT_S, isolation_level=None)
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
