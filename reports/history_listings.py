"""What `history`, `dashboard` and `changes` on a table print."""

from ridgebench.reports import commits
from ridgebench.reports.alerts import Lines, counted, signed, when
from ridgebench.reports.formatting import UNKNOWN, Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line


def runs(document: Json) -> Lines:
    columns = [
        field("id", "id"),
        Column("date", lambda run: when(run["date"])),
        field("machine", "machine"),
        Column("suite", lambda run: run["suite"] or UNKNOWN, essential=False),
        Column("commit", lambda run: commits.shown(run["commit"] or UNKNOWN), essential=False),
        field("results", "results", numeric=True),
        field("failed", "failed", numeric=True),
    ]
    yield Fitted(Table.of(counted(len(document["runs"]), "run"), columns, document["runs"]))


def added(document: Json) -> Lines:
    known = f"; the history had {document['known']:,} already" * bool(document["known"])
    yield line(f"Added {counted(document['added'], 'run')}{known}.")


def dropped(document: Json) -> Lines:
    yield line(f"Dropped {counted(document['dropped'], 'run')}.")


def renamed(document: Json) -> Lines:
    series = counted(document["series"], "series")
    yield line(f"The {document['of']} '{document['old']}' is now '{document['new']}': {series}.")


def machines(document: Json) -> Lines:
    opened = [change["machine"] for change in document["changes"] if change["state"] == "open"]
    columns = [
        field("machine", "name"),
        field("runs", "runs", numeric=True),
        field("series", "series", numeric=True),
        Column("last run", lambda each: when(each["last_run"]) + " (silent)" * each["silent"]),
        Column("open changes", lambda each: opened.count(each["name"]), numeric=True),
    ]
    yield Fitted(Table.of("Machines", columns, document["machines"]))


def steps(document: Json) -> Lines:
    title = (
        f"{counted(len(document['changes']), 'change')} in {counted(document['points'], 'point')}"
    )
    columns = [
        Column("index", lambda change: change["index"], numeric=True),
        Column("before", lambda change: f"{change['before']:.6g}", numeric=True),
        Column("after", lambda change: f"{change['after']:.6g}", numeric=True),
        Column("change", lambda change: signed(change["relative"]), numeric=True),
    ]
    yield (
        Fitted(Table.of(title, columns, document["changes"]))
        if document["changes"]
        else line(title)
    )
