"""Standard output for results, standard error for progress and warnings."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

import typer

from ridgebench.base.arguments import Json, Progress
from ridgebench.reports.formatting import printable

if TYPE_CHECKING:  # Rich takes as long to import as all else that --help needs.
    from rich.console import RenderableType


def complain(message: str) -> None:
    with suppress(OSError):  # If nobody is listening, the work goes on.
        print(printable(message), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        complain(f"warning: {warning}")


def fail(message: str) -> NoReturn:
    """The input was sound, but the work did not succeed."""
    complain(f"error: {message}")
    raise typer.Exit(1)


def show(parts: Iterable["RenderableType"]) -> None:
    from rich.console import Console

    # A file or a pipe has no width, so nothing is squeezed to fit it.
    console = Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 400
    )
    for part in parts:
        console.print(part)


def present(
    document: Json, as_json: bool, view: Callable[[Json], Iterable["RenderableType"]]
) -> None:
    if as_json:
        print(json.dumps(document, indent=1, allow_nan=False))
    else:
        show(view(document))


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal, and otherwise a line now and then. It draws only between layers: a
    thread that kept it moving would disturb the timings."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int, what: str) -> None:
            nonlocal last
            if time.monotonic() - last > 5:
                last = time.monotonic()
                complain(f"[{done}/{total}] {what}")

        yield log
        return

    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    label = bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    columns = (bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), label)
    with bars.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True
    ) as bar:
        task = bar.add_task("")
        yield lambda done, total, what: bar.update(
            task, completed=done, total=total, description=printable(what), refresh=True
        )
