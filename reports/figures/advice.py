"""Which figures the advice has the data for."""

from functools import partial

from ridgebench.reports.advice.tables import shown_and_hidden
from ridgebench.reports.figures import batches
from ridgebench.reports.figures.placement import placement
from ridgebench.reports.figures.style import Painters
from ridgebench.schema.advice import AdviceDocument, LayerAdvice, NetworkAdvice


def network_painters(network: NetworkAdvice, layers: list[LayerAdvice]) -> Painters:
    goal = network.goal
    found: Painters = {}
    shown, _ = shown_and_hidden(network)
    if entries := batches.drawable(shown, goal.objective):
        found["batches"] = partial(batches.trade_off, entries, goal)
    # A filter leaves layers out of the document, and the timeline needs them all.
    if network.plan and 1 < len(layers) == network.layers:
        found["placement"] = partial(placement, network.plan, layers)
    return found


def painters(document: AdviceDocument) -> Painters:
    found: Painters = {}
    for network in document.networks:
        layers = [layer for layer in document.layers if layer.workload == network.name]
        for name, painter in network_painters(network, layers).items():
            found[f"{name}-{network.name}"] = painter
    return found
