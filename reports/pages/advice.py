"""The page of `recommend`, and its cards, which a run's report shows too."""

from dataclasses import dataclass

from ridgebench.reports.figures.advice import network_painters
from ridgebench.reports.pages.templating import Image, embedded, load_template
from ridgebench.schema.advice import Advice, LayerAdvice, Recommendation
from ridgebench.schema.context import Context


@dataclass(frozen=True)
class Card:
    """One network's part of a page."""

    advice: Advice
    layers: list[LayerAdvice]
    """Those that the filter lets through."""
    images: dict[str, Image]


def cards_of(found: Recommendation) -> list[Card]:
    cards = []
    for advice in found.workloads:
        known = network_painters(advice.network, advice.layers)
        images = {name: embedded(paint()) for name, paint in known.items()}
        cards.append(Card(advice, found.listed_layers(advice), images))
    return cards


def render(advice: Recommendation, context: Context) -> str:
    template = load_template("advice.html")
    return template.render(advice=advice, cards=cards_of(advice), context=context)
