"""The figures of any function's document, for scripts and notebooks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ridgebench._core import InputError
from ridgebench.api.drawing import draw, painters_of
from ridgebench.api.results import Results
from ridgebench.base.arguments import Source
from ridgebench.base.checked import checked
from ridgebench.readers.documents import read_json
from ridgebench.reports.figures import results
from ridgebench.reports.figures.style import Painters

Document = Results | Mapping[str, Any] | Source


@contextmanager
def _painters(document: Document) -> Iterator[Painters]:
    """A document whose types are right may still hold values that cannot be drawn, which shows
    only inside this block."""
    place: object = "the document"
    if isinstance(document, Results):
        yield results.painters(document._typed())
        return
    if isinstance(document, Mapping):
        found = dict(document)
    else:
        found = read_json(place := Path(document))
    if not isinstance(found, dict):
        raise InputError(f"{place}: not a JSON object")
    try:
        yield painters_of(found, place)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        fault = f"'{error.args[0]}' is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{place} is not as ridgebench wrote it: {fault}") from error


@checked
def figure_names(document: Document) -> list[str]:
    """The figures that a document has the data for. There may be none.

    Args:
        document: As for `figure`.

    Raises:
        InputError: The document is damaged, or comes from a function that has no figures.

    Example:
        figure_names(sweep("mlp", batch="1..64:x2"))
    """
    with _painters(document) as known:
        return list(known)


@checked
def figure(document: Document, name: str | None = None) -> Figure:
    """A new Matplotlib figure, to save with `savefig` or to show as a notebook cell's value.

    It does not use pyplot, so it opens no window and needs no closing.

    Args:
        document: `Results`, or what `recommend`, `reproduce`, `claims`, `sweep`, `validate`,
            `calibrate` or `ceilings` returns. The path of its JSON file will do too, and so will
            the dict that is read from that.
        name: One of `figure_names(document)`. By default, the first.

    Raises:
        InputError: The document has no such figure, or is damaged.

    Example:
        figure(recommend("resnet50"), "placement-resnet50").savefig("placement.pdf")
    """
    with _painters(document) as known:
        return draw(known, name)
