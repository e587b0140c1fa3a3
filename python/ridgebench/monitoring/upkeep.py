"""The `history` verb: import, merge, list, drop, rename and ack."""

import inspect
from collections.abc import Callable
from datetime import UTC, datetime

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Json, Source, Sources, texts_of
from ridgebench.base.checked import checked
from ridgebench.monitoring.defaults import DEFAULT_HISTORY
from ridgebench.monitoring.importing import read_run
from ridgebench.monitoring.references import find_run, no_such_run, runs_of
from ridgebench.monitoring.runs import Run, checked_name, utc
from ridgebench.monitoring.store import History, open_history
from ridgebench.monitoring.survey import survey

_RENAMED = {"machine": "machine", "workload": "workload", "layer": "name"}


def _tally(runs: list[tuple[Json, bool]]) -> Json:
    added = sum(new for _, new in runs)
    rows = [summary | {"added": new} for summary, new in runs]
    return {"added": added, "known": len(runs) - added, "runs": rows}


def _import(
    history: Source,
    *files: str,
    machine: str | None = None,
    impl: str | None = None,
    commit: str | None = None,
) -> Json:
    """One file at a time, as a year of them would not fit in memory."""
    if not files:
        raise InputError("import takes results files, or Google Benchmark's JSON")
    done: list[tuple[Json, bool]] = []
    for file in files:
        try:
            run = read_run(file, machine, impl, commit)
        except InputError as error:
            kept = f" (the {len(done)} before it are in the history)" if done else ""
            raise InputError(f"{error}{kept}") from None
        with open_history(history, create=True) as store, store.writing():
            done.append((run.summary(), store.add(run)))
    return _tally(done)


def _copy(source: History, store: History) -> list[tuple[Json, bool]]:
    done = []
    for run in source.runs():
        if new := not store.has(run):
            with source.diagnosed():
                whole = source.whole(run)
            with store.writing():
                new = store.add(whole)
        done.append((run.summary(), new))
    with source.diagnosed():
        findings = [source.findings(machine) for machine in source.machines()]
        acknowledgements = source.acknowledgements()
    with store.writing():
        store.keep(each for machine in findings for own in machine.values() for each in own)
        for key, acknowledgement in acknowledgements.items():
            store.acknowledge(*key, **acknowledgement)
    return done


def _merge(history: Source, *sources: str) -> Json:
    if not sources:
        raise InputError("merge takes the histories whose runs are to be added")
    for other in sources:  # A bad one is found before anything is written.
        with open_history(other) as source:
            source.check()
    done = []
    for other in sources:
        with open_history(other) as source, open_history(history, create=True) as store:
            done += _copy(source, store)
    return _tally(done)


def _list(history: Source, *, machine: str | None = None) -> Json:
    with open_history(history) as store:
        runs = store.runs() if machine is None else runs_of(store, machine)
        counts = store.counts()
        return {"runs": [run.summary() | counts[run.id] for run in runs if run.id in counts]}


def _drop(
    history: Source, *runs: str, machine: str | None = None, before: str | None = None
) -> Json:
    if bool(runs) == (before is not None) and (runs or machine is None):
        raise InputError("drop takes runs, or --before DATE, or --machine NAME for all of one")
    limit = None if before is None else utc(before, "--before")
    with open_history(history, write=True) as store, store.writing():
        chosen: dict[str, Run] = {}
        for text in runs:
            if (run := find_run(store, text, machine)) is None:
                raise no_such_run(text, history)
            chosen[run.id] = run
        if not runs:
            chosen = {r.id: r for r in runs_of(store, machine) if limit is None or r.date < limit}
        store.drop(list(chosen.values()))
    return {"dropped": len(chosen), "runs": [run.summary() for run in chosen.values()]}


def _rename(history: Source, old: str, new: str, *, of: str = "machine") -> Json:
    if of not in _RENAMED:
        raise InputError("--of: " + unknown_name("kind of name", of, list(_RENAMED)))
    if checked_name("the new name", new) == old:
        raise InputError(f"'{old}' has that name already")
    with open_history(history, write=True) as store, store.writing():
        if of == "machine":
            runs_of(store, old)
        moved = store.rename(_RENAMED[of], old, new)
        if not moved and of != "machine":
            raise InputError(f"{history}: no {of} is named '{old}'")
    return {"of": of, "old": old, "new": new, "series": moved}


def _ack(history: Source, *ids: str, note: str = "") -> Json:
    if not ids:
        raise InputError("ack takes the ids of changes, which `ridgebench changes` lists")
    acknowledgement = {"date": utc(datetime.now(UTC), "the date"), "note": note}
    with open_history(history, write=True) as store:
        found = survey(store)
        known = {c["id"]: (c, event) for c, event in zip(found.changes, found.events, strict=True)}
        for id_ in ids:
            if id_ not in known:
                raise InputError(f"{history}: no change has the id '{id_}'; `changes` lists them")
        with store.writing():
            for _, event in (known[id_] for id_ in ids):
                # Later nights may shift a detected step, so it is pinned where it was seen.
                findings = [move.finding for move in event.moves]
                if not event.kind.startswith("machine"):
                    store.keep(each for each in findings if each.basis == "detected")
                for run in {event.key[0], *(each.run for each in findings)}:
                    store.acknowledge(run, event.device, event.kind, **acknowledgement)
    state = {"state": "acknowledged", "acknowledgement": acknowledgement}
    return {"changes": [known[id_][0] | state for id_ in dict.fromkeys(ids)]}


_ACTIONS: dict[str, Callable[..., Json]] = {
    "import": _import,
    "merge": _merge,
    "list": _list,
    "drop": _drop,
    "rename": _rename,
    "ack": _ack,
}


@checked
def history(
    action: str,
    *arguments: Sources,
    history: Source = DEFAULT_HISTORY,
    machine: str | None = None,
    impl: str | None = None,
    commit: str | None = None,
    before: str | None = None,
    of: str | None = None,
    note: str | None = None,
) -> Json:
    """Look after a history.

    Args:
        action: `import`, `merge`, `list`, `drop`, `rename` or `ack`.
        arguments: In that order of actions: results files, other histories, nothing, runs, the
            old and the new name, and the ids of changes.
        history: The SQLite file. `import` and `merge` make it if it does not exist.
        machine: For `import`, the machine that made the results. For `list` and `drop`, only this
            machine's runs.
        impl, commit: For `import`, what the results were made with, if they do not say.
        before: For `drop`, all runs before this date.
        of: For `rename`, what is renamed: `machine` (the default), `workload` or `layer`.
        note: For `ack`, the reason, which the site shows.

    Returns:
        For `import` and `merge`, the `runs`, and how many were `added` and `known`. For `list`,
        the `runs`. For `drop`, the `runs`, and how many were `dropped`. For `rename`, how many
        `series` moved. For `ack`, the `changes`.

    Raises:
        InputError: An argument does not suit the action, or a file cannot be read or written.

    Example:
        ridgebench.history("import", "out/results.json", history="history.db", machine="laptop")
    """
    if action not in _ACTIONS:
        raise InputError(unknown_name("action", action, list(_ACTIONS)))
    given = {"machine": machine, "impl": impl, "commit": commit, "before": before, "of": of}
    options = {key: value for key, value in (given | {"note": note}).items() if value is not None}
    try:
        call = inspect.signature(_ACTIONS[action]).bind(history, *texts_of(*arguments), **options)
    except TypeError as error:
        raise InputError(f"history {action}: {error}") from None
    return _ACTIONS[action](*call.args, **call.kwargs)
