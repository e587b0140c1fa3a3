"""The `changes` verb."""

from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Source, Sources, matcher
from ridgebench.base.checked import checked
from ridgebench.monitoring.database import is_history
from ridgebench.monitoring.defaults import DEFAULT_HISTORY
from ridgebench.monitoring.references import devices_among, runs_of
from ridgebench.monitoring.series_file import changes_in_file
from ridgebench.monitoring.store import open_history
from ridgebench.monitoring.survey import survey


@checked
def changes(
    series: Source | None = None,
    *,
    history: Source = DEFAULT_HISTORY,
    machine: str | None = None,
    device: Sources | None = None,
    filter: str | None = None,
) -> Json:
    """The change points of a series, or all that has changed in a history.

    Args:
        series: A table with the columns `index,value`, or a history.
        history: The history to read if there is no `series`.
        machine, device: Only the changes of this machine, or of these devices, in a history.
        filter: Only changes with a layer whose name or text matches, in a history.

    Returns:
        For a table, `changes` (each `index`, `before`, `after`, `relative`), the number of
        `points`, and `warnings`. For a history, `changes` (newest first, as in `nightly`),
        `machines`, and the layers that have `vanished`.

    Raises:
        InputError: The file cannot be read, or the history has no such machine or device.

    Example:
        [change["index"] for change in ridgebench.changes("times.csv")["changes"]]
    """
    path = Path(history if series is None else series)
    if series is not None and not is_history(path) and path.suffix not in (".db", ".sqlite"):
        if (machine, device, filter) != (None, None, None):
            raise InputError(f"{path}: --machine, --device and --filter are for a history")
        return changes_in_file(path)
    matches = matcher(filter)
    with open_history(path) as store:
        if machine is not None:
            runs_of(store, machine)
        document = survey(store, machine).to_dict()
        known = store.devices() | {change["device"] for change in document["changes"]}
    devices = devices_among(device, known)
    document["changes"] = [
        change
        for change in document["changes"]
        if change["device"] in devices
        and (not filter or any(matches(each["name"], each["layer"]) for each in change["layers"]))
    ]
    return document
