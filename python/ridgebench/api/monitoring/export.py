"""`ridgebench.export`."""

import os
from collections.abc import Iterator
from pathlib import Path

from ridgebench._core import InputError, unknown_name
from ridgebench.api.monitoring.defaults import DEFAULT_HISTORY
from ridgebench.base.arguments import Source
from ridgebench.base.checked import checked
from ridgebench.base.files import prepare_folder, write_atomically
from ridgebench.monitoring.history.database import is_history
from ridgebench.monitoring.history.lookup import load_run, no_such_run, runs_of
from ridgebench.monitoring.history.store import open_history
from ridgebench.reports.monitoring.exports import FORMATS


def _pieces(source: str, format: str, history: Source, machine: str | None) -> Iterator[str]:
    """The text, one run at a time, since a whole history's table may not fit in memory."""
    if format == "csv" and is_history(Path(source)):
        source, history = "all", source
    if source != "all":
        if (run := load_run(source, history, machine)) is None:
            raise no_such_run(source, history)
        yield FORMATS[format](run)
    elif format != "csv":
        raise InputError(f"the format {format} holds one run; only csv takes all")
    else:
        with open_history(history) as store:
            runs = (store.with_entries(run) for run in runs_of(store, machine))
            for number, run in enumerate(run for run in runs if run.entries):
                table = FORMATS[format](run)
                yield table.partition("\n")[2] if number else table


@checked
def export(
    source: Source | None = None,
    *,
    format: str = "csv",
    history: Source = DEFAULT_HISTORY,
    machine: str | None = None,
    out: Source | None = None,
) -> str:
    """A results file or a run, in another tool's format.

    Args:
        source: A results file, or a run of the history. By default the latest run, or for `csv`
            all of them.
        format: `csv`, `google-benchmark`, `github-action-benchmark`, `bencher`, or `bencher-v0`
            for a project on version 0 of the Bencher Metric Format.
        history: Where runs are looked for.
        machine: Only this machine's runs.
        out: A file to write, or a folder that exists.

    Returns:
        The text; or with `out`, the path of the file.

    Raises:
        InputError: There is no such run or format, or `out` cannot be written.

    Example:
        ridgebench.export("latest", format="bencher", out="bencher.json")
    """
    if format not in FORMATS:
        raise InputError(unknown_name("format", format, list(FORMATS)))
    default = "all" if format == "csv" else "latest"
    pieces = _pieces(os.fspath(source or default), format, history, machine)
    if out is None:
        return "".join(pieces)
    path = Path(out)
    if path.is_dir():
        path /= "export.csv" if format == "csv" else f"{format}.json"
    if is_history(path) or (source and Path(source).resolve() == path.resolve()):
        raise InputError(f"{path}: --out would overwrite what is exported")
    if format == "csv" and path.suffix == ".json":
        others = ", ".join(name for name in FORMATS if name != "csv")
        raise InputError(f"{path}: the format is csv; for JSON, give --format and one of {others}")
    if path.is_file() or not path.exists():
        # /dev/stdout may be a link to a file in another folder.
        real = Path(os.path.realpath(path)) if path.is_file() else path
        prepare_folder(real.parent, real.name, kind="export")
    write_atomically(path, pieces)
    return str(path)
