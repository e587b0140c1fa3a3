"""From what a user calls a run, a machine or a device to the one that is stored."""

import os
import re
from pathlib import Path

from ridgebench._arguments import Source, Sources
from ridgebench._core import InputError, unknown_name
from ridgebench._devices import device_texts
from ridgebench.monitoring.database import is_history
from ridgebench.monitoring.importing import read_run
from ridgebench.monitoring.runs import Run
from ridgebench.monitoring.store import History, open_history

_SHORTEST_ID = 4


def runs_of(history: History, machine: str | None) -> list[Run]:
    if runs := history.runs(machine):
        return runs
    if machine is None or not history.runs():
        raise InputError(f"{history.path}: it has no run yet")
    raise InputError(f"{history.path}: {unknown_name('machine', machine, history.machines())}")


def devices_among(device: Sources | None, known: set[str]) -> set[str]:
    """Those that --device names, or all."""
    named = known if device is None else set(device_texts(device))
    if unknown := named - known:
        raise InputError(unknown_name("device", min(unknown), sorted(known)))
    return named


def find_run(history: History, text: str, machine: str | None) -> Run | None:
    """`latest`, `previous`, `latest~N`, a day, or the start of an id or a commit; any of them may
    end in `@MACHINE`. Of a day's or a commit's runs it is the last."""
    text, _, named = text.partition("@")
    back = re.fullmatch(r"latest(?:~(\d{1,9}))?", "latest~1" if text == "previous" else text)
    if not back and (len(text) < _SHORTEST_ID or not history.runs()):
        return None
    if back:
        # Counting back stays on one machine, or `previous latest` would compare two.
        runs = runs_of(history, named or machine or runs_of(history, None)[-1].machine)
        alike = [run for run in runs if run.context.get("suite") == runs[-1].context.get("suite")]
        if text == "previous" and len(alike) > 1:
            return alike[-2]
        if (count := int(back[1] or 0)) >= len(runs):
            raise InputError(f"'{text}': {runs[0].machine} has no run that far back")
        return runs[-1 - count]
    runs = runs_of(history, named or machine)
    if len(found := [run for run in runs if run.id.startswith(text)]) > 1:
        raise InputError(f"'{text}' begins the ids of {len(found)} runs; give more of it")
    found = found or [r for r in runs if r.date[:10] == text or (r.commit or "").startswith(text)]
    return found[-1] if found else None


def no_such_run(text: str, history: Source) -> InputError:
    return InputError(
        f"'{text}' is no file, and no run in {history}; a run is an id from `history list`, "
        "a commit, a day, latest, previous or latest~N"
    )


def load_run(text: str, history: Source, machine: str | None) -> Run | None:
    """A file, or a run of the history. A history's own name stands for its latest run."""
    if is_history(Path(text)):
        history, text = text, "latest"
    elif os.path.exists(text) or text.endswith(".json"):  # noqa: PTH110 (it may be too long)
        return read_run(text, unnamed="this file")
    elif not Path(history).exists() and not text.startswith(("latest", "previous")):
        return None
    with open_history(history) as store:
        run = find_run(store, text, machine)
        return None if run is None else store.whole(run)
