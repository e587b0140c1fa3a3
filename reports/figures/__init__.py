"""Matplotlib figures of the commands' documents, sized for a paper's page."""

import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure

from ridgebench._core import InputError, unknown_name
from ridgebench.reports.figures import painters
from ridgebench.reports.figures.style import house_style
from ridgebench.reports.formatting import Json

__all__ = ["FORMATS", "draw", "draw_all", "files", "names", "rendered"]
FORMATS = ("png", "svg", "pdf")
_CREATOR = "Matplotlib, for ridgebench"  # By this, base.ownership knows the file as ours.
_DPI = 200
_SHOWN_DPI = 110


def names(document: Json) -> list[str]:
    """The figures that the document has the data for."""
    return list(painters.of(document))


class _Standalone(Figure):
    """A figure returned to a user. It keeps its style, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, Json]:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=_DPI)
        return png.getvalue(), {"width": round(_SHOWN_DPI * self.get_figwidth())}


def draw(document: Json, name: str | None) -> Figure:
    """Without a name, the first."""
    known = painters.of(document)
    if not known:
        raise InputError("these results have the data for no figure")
    if name is not None and name not in known:
        raise InputError(unknown_name("figure for these results", name, list(known)))
    with house_style():
        figure = known[name or next(iter(known))]()
    figure.__class__ = _Standalone
    return figure


def draw_all(known: Mapping[str, Callable[[], Figure]]) -> Iterator[tuple[str, Figure]]:
    for name, painter in known.items():
        with house_style():
            figure = painter()
        yield name, figure


def rendered(figure: Figure, file_format: str) -> bytes:
    """With fonts embedded and no date, so that equal results give equal files."""
    if file_format not in FORMATS:
        raise InputError(unknown_name("figure format", file_format, FORMATS))
    metadata = {
        "png": {"Software": _CREATOR},
        "svg": {"Creator": _CREATOR, "Date": None},
        "pdf": {"Creator": _CREATOR, "CreationDate": None},
    }[file_format]
    drawn = io.BytesIO()
    with house_style():
        figure.savefig(drawn, format=file_format, dpi=_DPI, metadata=metadata)
    return drawn.getvalue()


def rendered_files(
    known: Mapping[str, Callable[[], Figure]], file_format: str
) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each figure's file. Each is drawn only when it is reached."""
    for name, figure in draw_all(known):
        yield f"{name}.{file_format}", rendered(figure, file_format)


def files(document: Json, file_format: str) -> Iterator[tuple[str, bytes]]:
    return rendered_files(painters.of(document), file_format)
