"""Histories of every format, and files that are not what they should be."""

import csv
import io
import os
import random
import sqlite3
from contextlib import closing

import pytest

import ridgebench
from ridgebench.monitoring.history import database
from ridgebench.monitoring.history.store import open_history
from ridgebench.monitoring.history.tables import MIGRATIONS
from ridgebench.monitoring.nightly import confirmation


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_stored_history_has_the_tables_of_format_1_and_fills_every_column(stored, tmp_path):
    fresh = tmp_path / "fresh.db"
    for statement in MIGRATIONS[0]:
        sql(fresh, statement)

    def tables(path):
        rows = sql(path, "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {name: text.split() for name, text in rows}

    assert tables(stored) == tables(fresh)
    for table in tables(stored):
        columns = list(zip(*sql(stored, f"SELECT * FROM {table}"), strict=True))
        assert columns
        assert all(any(column) for column in columns)


def test_a_history_of_format_1_opens_whole(stored, tmp_path):
    runs = ridgebench.history("list", history=stored)["runs"]
    assert [(r["id"][:4], r["machine"], r["commit"], r["results"], r["failed"]) for r in runs] == [
        ("0123", "lab", "aaaa1111", 6, 0),
        ("fedc", "lab", "bbbb2222", 6, 2),
        ("5555", "büro", None, 1, 0),
        ("1111", "lab", "bbbb2222", 2, 0),
        ("9999", "büro", None, 1, 0),
    ]
    found = ridgebench.dashboard(history=stored, out=tmp_path / "site")
    assert {(c["device"], c["kind"]): (c["basis"], c["state"]) for c in found["changes"]} == {
        ("chip", "crashed"): ("exact", "acknowledged"),
        ("chip", "slower"): ("exact", "open"),
        ("cpu", "failed"): ("exact", "open"),
        ("cpu", "faster"): ("detected", "acknowledged"),
        ("cpu", "method-changed"): ("exact", "noted"),
        ("cpu", "more-energy"): ("confirmed", "open"),
        ("cpu", "slower"): ("confirmed", "acknowledged"),
        ("cuda", "device-gone"): ("exact", "open"),
    }
    assert [(layer["name"], layer["reason"]) for layer in found["vanished"]] == [("d", "no kernel")]

    # Links that people have shared hold these two ids.
    (slower,) = (c for c in found["changes"] if (c["device"], c["kind"]) == ("cpu", "slower"))
    assert (slower["id"], slower["layers"][0]["id"]) == ("eb06492a", "5fb3f3bcfa47")
    assert {"what": "onednn", "before": "3.2.0", "after": "3.3.0"} in slower["causes"]

    table = csv.DictReader(io.StringIO(ridgebench.export(stored)))
    times = sql(stored, "SELECT coalesce(time_s, 0) FROM points ORDER BY 1")
    assert sorted((float(row["time_s"] or 0),) for row in table) == times


def test_a_further_night_continues_its_series(stored, tonight):
    (alert,) = tonight({"a": 6e-5}, layer="gemm:m=64,n=64,k=64")["alerts"]
    assert (alert["kind"], alert["relative"]) == ("slower", pytest.approx(2))
    assert sql(stored, "SELECT count(*), count(DISTINCT series) FROM points") == [(17, 8)]


def test_a_writer_migrates_a_file_and_a_reader_only_its_copy(stored, monkeypatch):
    before, step = stored.read_bytes(), ("UPDATE runs SET machine = 'migrated'",)
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, step])
    with open_history(stored) as store:
        assert store.machines() == ["migrated"]
    assert stored.read_bytes() == before
    with open_history(stored, write=True):
        pass
    assert sql(stored, "SELECT DISTINCT machine FROM runs") == [("migrated",)]
    assert sql(stored, "PRAGMA user_version") == [(len(MIGRATIONS) + 1,)]


def test_a_migration_that_fails_changes_nothing(stored, monkeypatch):
    before, step = stored.read_bytes(), ("DROP TABLE points", "DROP TABLE absent")
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, step])
    with pytest.raises(ridgebench.InputError, match="absent"), open_history(stored, write=True):
        pass
    assert stored.read_bytes() == before


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("PRAGMA user_version = 99", "newer ridgebench"),
        ("PRAGMA application_id = 0", "an SQLite file, but not a ridgebench history"),
        (lambda data: b"index,value\n0,1\n", "not a ridgebench history"),
        (lambda data: b"\n", "not a ridgebench history"),
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data[:-10], "damaged or cut short"),
        (lambda data: data[:4096] + bytes(len(data) - 4096), "damaged"),
        ("DROP TABLE points", "damaged"),
        ("UPDATE points SET time_s = 'slow'", "damaged.*its points"),
        ("UPDATE findings SET basis = 'x'", "damaged.*its findings"),
        ("UPDATE runs SET context = '{'", "damaged.*its runs"),
        ("UPDATE runs SET context = '{}'", "damaged.*its runs"),
        ("UPDATE runs SET context = replace(context, 'crashed', 'x')", "damaged.*its runs"),
    ],
)
def test_a_bad_file_is_named_and_left_untouched(stored, tmp_path, harm, message):
    if callable(harm):
        stored.write_bytes(harm(stored.read_bytes()))
    else:
        sql(stored, harm)
    before = stored.read_bytes()
    (suite := tmp_path / "suite.toml").write_text('workloads = "mlp"\ndevice = "v100"')
    for command in (
        lambda: ridgebench.nightly(suite, history=stored, out=tmp_path),
        lambda: ridgebench.dashboard(history=stored, out=tmp_path),
        lambda: ridgebench.history("merge", stored, history=tmp_path / "other.db"),
    ):
        with pytest.raises(ridgebench.InputError, match=f"history.db: .*{message}"):
            command()
    assert stored.read_bytes() == before
    assert not (tmp_path / "other.db").exists()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_damage_gives_an_answer_or_names_the_file(stored):
    sound, chance, refused = stored.read_bytes(), random.Random(0), []
    used = [at for at, byte in enumerate(sound) if byte]
    for _ in range(100):
        data = bytearray(sound)
        data[chance.choice(used)] = chance.randrange(256)
        stored.write_bytes(data)
        try:
            ridgebench.changes(stored)
        except ridgebench.InputError as error:
            refused.append(str(error))
    assert refused
    assert all(message.startswith(str(stored)) for message in refused)


def test_a_read_only_history_is_read_but_takes_no_night(stored, tonight, monkeypatch):
    stored.chmod(0o444)
    if os.geteuid() == 0:  # No permission stops root.
        monkeypatch.setattr(os, "access", lambda path, mode: path != stored or mode != os.W_OK)
    assert ridgebench.changes(stored)["changes"]
    with pytest.raises(ridgebench.InputError, match=r"read-only$"):
        tonight({"a": 1})


def test_a_night_that_finds_the_history_locked_is_kept_beside_the_site(
    stored, tonight, monkeypatch, tmp_path
):
    monkeypatch.setattr(database, "LOCK_TIMEOUT_S", 0.01)
    with closing(sqlite3.connect(stored)) as other:
        monkeypatch.setattr(confirmation, "_confirm", lambda *_: other.execute("BEGIN EXCLUSIVE"))
        with pytest.raises(ridgebench.InputError, match=r"locked.*Tonight's run is in"):
            tonight({"a": 1})
    (spare,) = (tmp_path / "site").glob("unstored-*.db")
    assert ridgebench.history("merge", spare, history=stored)["added"] == 1
    assert sql(stored, "SELECT count(*) FROM points WHERE time_s = 1") == [(1,)]
