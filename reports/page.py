"""The pages of a run and of `recommend`: each one file, with nothing to fetch."""

import base64
from dataclasses import dataclass
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ridgebench.reports import figures
from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice import tables as advice_tables
from ridgebench.reports.advice import words
from ridgebench.reports.figures.advice import network_painters
from ridgebench.reports.figures.results import painters
from ridgebench.reports.results import phrases, remarks, tables
from ridgebench.schema.advice import Advice, LayerAdvice, Recommendation
from ridgebench.schema.context import Context
from ridgebench.schema.results import UNVALIDATED_MARGIN, ResultsDocument

_PIXELS_PER_INCH = 120
"""One scale for all, at which a figure's text is about the size of a table's."""


@dataclass(frozen=True)
class Image:
    source: str
    """A data URL."""
    width: int


def embedded(figure: Figure) -> Image:
    """As an image, an SVG can run nothing and shares no ids with the next."""
    svg = base64.b64encode(figures.rendered(figure, "svg")).decode()
    return Image(
        f"data:image/svg+xml;base64,{svg}", round(_PIXELS_PER_INCH * figure.get_figwidth())
    )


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


@dataclass(frozen=True)
class _AdviceCard:
    """One network's part of a page."""

    advice: Advice
    layers: list[LayerAdvice]
    """Those that the filter lets through."""
    images: dict[str, Image]


def _cards(found: Recommendation) -> list[_AdviceCard]:
    cards = []
    for advice in found.workloads:
        known = network_painters(advice.network, advice.layers, found.goal)
        images = {name: embedded(paint()) for name, paint in known.items()}
        cards.append(_AdviceCard(advice, found.listed_layers(advice), images))
    return cards


def render(document: ResultsDocument, advice: Recommendation) -> str:
    """The report of a results document, with the advice that its records give."""
    return load_template("report.html").render(
        document=document,
        images={name: embedded(figure) for name, figure in figures.draw_all(painters(document))},
        advice=advice,
        cards=_cards(advice),
        margin=UNVALIDATED_MARGIN,
        tables=tables,
        phrases=phrases,
        remarks=remarks,
    )


def render_advice(advice: Recommendation, context: Context) -> str:
    """The page of `recommend`."""
    return load_template("advice.html").render(advice=advice, cards=_cards(advice), context=context)
