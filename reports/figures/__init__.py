"""Matplotlib figures of the commands' documents, sized for a paper's page."""

import io
from collections.abc import Callable, Iterator
from typing import Any

from matplotlib.figure import Figure

from ridgebench.reports.figures.style import Painters, house_style

FORMATS = ("png", "svg", "pdf")
_CREATOR = "Matplotlib, for ridgebench"  # By this, base.ownership knows the file as ours.
_DPI = 200
_SHOWN_DPI = 110


class _Standalone(Figure):
    """A figure returned to a user. It keeps its style, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=_DPI)
        return png.getvalue(), {"width": round(_SHOWN_DPI * self.get_figwidth())}


def standalone(painter: Callable[[], Figure]) -> Figure:
    """Draws a figure to hand to a user."""
    with house_style():
        figure = painter()
    figure.__class__ = _Standalone
    return figure


def draw_all(known: Painters) -> Iterator[tuple[str, Figure]]:
    for name, painter in known.items():
        with house_style():
            figure = painter()
        yield name, figure


def rendered(figure: Figure, file_format: str) -> bytes:
    """With fonts embedded and no date, so that equal results give equal files."""
    metadata = {
        "png": {"Software": _CREATOR},
        "svg": {"Creator": _CREATOR, "Date": None},
        "pdf": {"Creator": _CREATOR, "CreationDate": None},
    }[file_format]
    drawn = io.BytesIO()
    with house_style():
        figure.savefig(drawn, format=file_format, dpi=_DPI, metadata=metadata)
    return drawn.getvalue()


def rendered_files(known: Painters, file_format: str) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each figure's file. Each is drawn only when it is reached."""
    for name, figure in draw_all(known):
        yield f"{name}.{file_format}", rendered(figure, file_format)
