"""Matplotlib figures of a results document (`Results.to_dict()`), sized for a paper's page."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from matplotlib.figure import Figure

from ridgebench._core import InputError, unknown_name
from ridgebench.reports import causes
from ridgebench.reports.curves import studies_of
from ridgebench.reports.figures import breakdown, comparison, curves, overlay, roofline
from ridgebench.reports.figures.style import house_style
from ridgebench.reports.files import write_atomically
from ridgebench.reports.formatting import Json, cycles_by_cause

__all__ = ["FORMATS", "curve_painters", "draw", "draw_all", "names", "save"]
FORMATS = ("png", "svg", "pdf")
_DPI = 200
_SHOWN_DPI = 110


def curve_painters(document: Json) -> dict[str, Callable[[], Figure]]:
    return {
        f"curves-{device['name']}": partial(curves.characterisation, device)
        for device in document["devices"]
        if studies_of(device)
    }


def _painters(document: Json) -> dict[str, Callable[[], Figure]]:
    painters: dict[str, Callable[[], Figure]] = {}
    devices = roofline.drawable_devices(document)
    if devices:
        painters["rooflines"] = partial(overlay.rooflines, document)
    for device in devices:
        painters[f"roofline-{device['name']}"] = partial(roofline.single, document, device)
    if comparison.power_rankings(document):
        painters["perf-per-watt"] = partial(comparison.perf_per_watt, document)
    if any(record["status"] == "ok" for record in document["records"]):
        painters["matrix"] = partial(comparison.matrix, document)
    if any(causes.has(record, cycles_by_cause) for record in document["records"]):
        painters["cycles"] = partial(breakdown.cycles, document)
    if any(causes.has(record, causes.joules) for record in document["records"]):
        painters["energy"] = partial(breakdown.joules, document)
    return painters | curve_painters(document)


def names(document: Json) -> list[str]:
    """The figures that these results have the data for."""
    return list(_painters(document))


class _Standalone(Figure):
    """A figure in a user's hands. It keeps its style, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, Json]:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=_DPI)
        return png.getvalue(), {"width": round(_SHOWN_DPI * self.get_figwidth())}


def draw(document: Json, name: str) -> Figure:
    painters = _painters(document)
    if name not in painters:
        raise InputError(unknown_name("figure for these results", name, list(painters)))
    with house_style():
        figure = painters[name]()
    figure.__class__ = _Standalone
    return figure


def draw_all(document: Json) -> Iterator[tuple[str, Figure]]:
    for name, painter in _painters(document).items():
        with house_style():
            figure = painter()
        yield name, figure


def save(figure: Figure, target: Path | BinaryIO, file_format: str) -> None:
    """With fonts embedded and no date, so that equal results give equal files."""
    if file_format not in FORMATS:
        raise InputError(unknown_name("figure format", file_format, FORMATS))
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    drawn = io.BytesIO()
    with house_style():
        figure.savefig(drawn, format=file_format, dpi=_DPI, metadata=metadata)
    if isinstance(target, Path):
        write_atomically(target, drawn.getvalue())
    else:
        target.write(drawn.getvalue())
