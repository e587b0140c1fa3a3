"""The history: runs, their points, and what is known of their changes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Source
from ridgebench.base.files import prepare_folder
from ridgebench.monitoring import database
from ridgebench.monitoring.runs import Entry, Finding, Point, Run, Series, Work
from ridgebench.monitoring.track import Track

_IDENTITY = ", ".join(name.rstrip("_") for name in Series._fields)
_POINT = ", ".join(Point._fields)
_RUN_KEY = "(SELECT key FROM runs WHERE id = ?)"
_WIDTH = len(Series._fields)


def _marks(count: int) -> str:
    return ", ".join("?" * count)


class History:
    """Reading takes one short statement at a time, so that building a site holds up no writer. It
    sees the runs that there were when it began."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._sql = connection
        self.path = path

    @cached_property
    def _runs(self) -> dict[int, Run]:
        rows = self._sql.execute(
            "SELECT key, id, machine, date, context FROM runs ORDER BY date, id"
        ).fetchall()
        return {key: Run(id_, name, date, json.loads(text)) for key, id_, name, date, text in rows}

    def check(self) -> None:
        """Raises if any part of the file is damaged."""
        database.check(self._sql, self.path)
        try:
            sound = all(run.sound for run in self.runs())
        except ValueError:
            sound = False
        if not sound:
            raise database.damaged(self.path, "an impossible value in its runs")

    @contextmanager
    def diagnosed(self) -> Iterator[None]:
        """The check takes as long as reading everything, so most verbs run it only once a value
        has tripped them."""
        with database.explained(self.path):
            try:
                yield
            except InputError:
                raise
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                self.check()
                raise

    def runs(self, machine: str | None = None) -> list[Run]:
        """Oldest first, and without their entries."""
        return [run for run in self._runs.values() if machine in (None, run.machine)]

    def machines(self) -> list[str]:
        return sorted({run.machine for run in self.runs()})

    def devices(self) -> set[str]:
        return {name for (name,) in self._sql.execute("SELECT DISTINCT device FROM series")}

    def counts(self) -> dict[str, Json]:
        """For each run's id, its `results` and how many of them `failed`."""
        rows = self._sql.execute("SELECT id, results, failed FROM runs")
        return {id_: {"results": results, "failed": failed} for id_, results, failed in rows}

    def whole(self, run: Run) -> Run:
        rows = self._sql.execute(
            f"SELECT {_IDENTITY}, kind, ops, bytes, {_POINT} FROM series CROSS JOIN points "
            f"ON series = key WHERE machine = ? AND run = {_RUN_KEY} ORDER BY key",
            (run.machine, run.id),
        )
        entries = {}
        for row in rows:
            series, work = Series(*row[:_WIDTH]), Work(*row[_WIDTH:][:3])
            entries[series] = Entry(run.with_traffic(series, work), Point(*row[_WIDTH + 3 :]))
        return replace(run, entries=entries)

    def _series(self, machine: str) -> dict[Series, tuple[int, Work]]:
        rows = self._sql.execute(
            f"SELECT {_IDENTITY}, key, kind, ops, bytes FROM series WHERE machine = ? ORDER BY key",
            (machine,),
        )
        return {Series(*row[:_WIDTH]): (row[_WIDTH], Work(*row[_WIDTH + 1 :])) for row in rows}

    def tracks(self, machine: str, only: Iterable[Series] | None = None) -> Iterator[Track]:
        """One series at a time, so that memory does not grow with their number."""
        keys = [key for key, run in self._runs.items() if run.machine == machine]
        places = {key: place for place, key in enumerate(keys)}
        known = self._series(machine)
        for series in known if only is None else filter(known.__contains__, only):
            key, work = known[series]
            rows = self._sql.execute(f"SELECT run, {_POINT} FROM points WHERE series = ?", (key,))
            found = sorted(
                (places[row[0]], Point._make(row[1:])) for row in rows if row[0] in places
            )
            if found:
                timed = next((at for at, point in reversed(found) if point.time_s), found[-1][0])
                work = self._runs[keys[timed]].with_traffic(series, work)
                yield Track(series, work, [at for at, _ in found], [point for _, point in found])

    def findings(self, machine: str) -> dict[Series, list[Finding]]:
        rows = self._sql.execute(
            f"SELECT {_IDENTITY}, run, metric, before, after, basis FROM findings "
            "JOIN series ON series = key WHERE machine = ?",
            (machine,),
        )
        found: dict[Series, list[Finding]] = {}
        for row in rows.fetchall():
            if run := self._runs.get(row[_WIDTH]):
                series = Series(*row[:_WIDTH])
                found.setdefault(series, []).append(Finding(series, run.id, *row[_WIDTH + 1 :]))
        return found

    def acknowledgements(self) -> dict[tuple[str, str, str], Json]:
        """By the run's id, the device, and the kind of event."""
        rows = self._sql.execute(
            "SELECT id, device, kind, acknowledgements.date, note FROM acknowledgements "
            "JOIN runs ON run = key"
        )
        return {(run, device, kind): {"date": d, "note": n} for run, device, kind, d, n in rows}

    def writing(self) -> AbstractContextManager[None]:
        """All that is written inside it is stored whole or not at all."""
        self.__dict__.pop("_runs", None)
        return database.transaction(self._sql)

    def _key_of(self, series: Series, work: Work) -> int:
        """In two statements, as RETURNING would need SQLite 3.35."""
        self._sql.execute(
            f"INSERT INTO series ({_IDENTITY}, kind, ops, bytes) VALUES ({_marks(_WIDTH + 3)}) "
            f"ON CONFLICT ({_IDENTITY}) DO UPDATE SET ops = excluded.ops, bytes = excluded.bytes",
            (*series, work.kind, work.ops, work.bytes),
        )
        (key,) = self._sql.execute(
            f"SELECT key FROM series WHERE ({_IDENTITY}) = ({_marks(_WIDTH)})", series
        ).fetchone()
        return int(key)

    def has(self, run: Run) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM runs WHERE id = ?", (run.id,)).fetchall())

    def add(self, run: Run) -> bool:
        """False if the history has it already."""
        if self.has(run):
            return False
        context = json.dumps(run.stored_context(), allow_nan=False)
        failed = sum(entry.point.failed for entry in run.entries.values())
        key = self._sql.execute(
            f"INSERT INTO runs (id, machine, date, context, results, failed) VALUES ({_marks(6)})",
            (run.id, run.machine, run.date, context, len(run.entries), failed),
        ).lastrowid
        known = self._series(run.machine)
        rows = []
        for series, (work, point, _) in run.entries.items():
            series_key, stored = known.get(series, (0, None))
            if stored != work._replace(traffic_bytes=None):
                series_key = self._key_of(series, work)
            rows.append((series_key, key, *point))
        self._sql.executemany(
            f"INSERT INTO points (series, run, {_POINT}) VALUES ({_marks(len(Point._fields) + 2)})",
            rows,
        )
        return True

    def keep(self, findings: Iterable[Finding]) -> None:
        """The machine is the run's own, which may have another name here than in a finding."""
        self._sql.executemany(
            "INSERT INTO findings (series, run, metric, before, after, basis) "
            "SELECT series.key, runs.key, ?, ?, ?, ? FROM runs JOIN series USING (machine) "
            f"WHERE id = ? AND ({_IDENTITY}) = (machine, {_marks(_WIDTH - 1)}) "
            "ON CONFLICT (series, run, metric) DO UPDATE SET basis = excluded.basis "
            "WHERE excluded.basis = 'confirmed'",
            [(*each[2:], each.run, *each.series[1:]) for each in findings],
        )

    def acknowledge(self, run: str, device: str, kind: str, date: str, note: str) -> None:
        """The later of two stands."""
        self._sql.execute(
            "INSERT INTO acknowledgements (run, device, kind, date, note) "
            "SELECT key, ?, ?, ?, ? FROM runs WHERE id = ? "
            "ON CONFLICT (run, device, kind) DO UPDATE "
            "SET date = excluded.date, note = excluded.note WHERE excluded.date > date",
            (device, kind, date, note, run),
        )

    def drop(self, runs: list[Run]) -> None:
        for run in runs:
            for table in ("points", "findings"):
                self._sql.execute(
                    f"DELETE FROM {table} WHERE run = {_RUN_KEY} "
                    "AND series IN (SELECT key FROM series WHERE machine = ?)",
                    (run.id, run.machine),
                )
            self._sql.execute(f"DELETE FROM acknowledgements WHERE run = {_RUN_KEY}", (run.id,))
            self._sql.execute("DELETE FROM runs WHERE id = ?", (run.id,))
        self._sql.execute(
            "DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM points WHERE series = key)"
        )

    def rename(self, field: str, old: str, new: str) -> int:
        """Returns how many series it moved. One joins any that has its new name already."""
        moved = 0
        for machine in self.machines():
            for series, (key, work) in self._series(machine).items():
                if getattr(series, field) != old:
                    continue
                renamed: Json = {field: new}
                target = self._key_of(series._replace(**renamed), work)
                try:
                    for table in ("points", "findings"):
                        self._sql.execute(
                            f"UPDATE {table} SET series = ? WHERE series = ?", (target, key)
                        )
                except sqlite3.IntegrityError:
                    raise InputError(f"one run has both '{old}' and '{new}'") from None
                self._sql.execute("DELETE FROM series WHERE key = ?", (key,))
                moved += 1
        if field == "machine":
            self._sql.execute("UPDATE runs SET machine = ? WHERE machine = ?", (new, old))
        return moved


@contextmanager
def open_history(source: Source, *, write: bool = False, create: bool = False) -> Iterator[History]:
    path = Path(source)
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path}: {what}, where a history file is wanted")
    if create:
        prepare_folder(path.parent)
    elif not path.exists():
        raise InputError(
            f"{path}: no such history; --history names another, and `nightly` starts one"
        )
    with database.explained(path), closing(database.connect(path, write or create)) as connection:
        history = History(connection, path)
        with history.diagnosed():
            yield history
