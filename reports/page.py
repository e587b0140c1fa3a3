"""The pages of a run and of `recommend`: each one file, with nothing to fetch."""

import base64
from collections.abc import Callable
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ridgebench.reports import figures
from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice import tables as advice_tables
from ridgebench.reports.advice import words
from ridgebench.reports.figures.painters import of_network
from ridgebench.reports.figures.results import painters
from ridgebench.reports.formatting import Json
from ridgebench.reports.results import phrases, remarks, tables
from ridgebench.schema.results import UNVALIDATED_MARGIN, ResultsDocument

_PIXELS_PER_INCH = 120
"""One scale for all, at which a figure's text is about the size of a table's."""


def embedded(figure: Figure) -> Json:
    """As an image, an SVG can run nothing and shares no ids with the next."""
    svg = figures.rendered(figure, "svg")
    return {
        "source": "data:image/svg+xml;base64," + base64.b64encode(svg).decode(),
        "width": round(_PIXELS_PER_INCH * figure.get_figwidth()),
    }


def load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(fmt=fmt, words=words, advice_tables=advice_tables)
    return environment.get_template(name)


def _sections(advice: Json, listed: Callable[..., bool] = lambda *_: True) -> list[Json]:
    """For each network: its advice, the layers to list, and the figures that it has."""
    sections = []
    for network in advice["networks"]:
        layers = [row for row in advice["layers"] if row["workload"] == network["name"]]
        drawn = {name: embedded(paint()) for name, paint in of_network(advice, network).items()}
        sections.append(
            {
                "network": network,
                "layers": [row for row in layers if listed(row["name"], row["layer"])],
                "trade_off": drawn.get("batches"),
                "placement": drawn.get("placement"),
            }
        )
    return sections


def render(document: ResultsDocument, advice: Json) -> str:
    """The report of a results document, with the advice that its records give."""
    return load_template("report.html").render(
        document=document,
        images={name: embedded(figure) for name, figure in figures.draw_all(painters(document))},
        advice=advice,
        sections=_sections(advice),
        margin=UNVALIDATED_MARGIN,
        tables=tables,
        phrases=phrases,
        remarks=remarks,
    )


def render_advice(advice: Json, listed: Callable[..., bool]) -> str:
    """The page of `recommend`. It lists the layers whose name or text form is `listed`."""
    return load_template("advice.html").render(advice=advice, sections=_sections(advice, listed))
