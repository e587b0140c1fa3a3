"""The generated tables of docs/accuracy.md that are about whole networks."""

from collections.abc import Mapping, Sequence

from refitting.networks.listing import NetworkListing, is_of_chip
from refitting.networks.margins import ChipRows
from refitting.networks.models import Models
from refitting.pages import error_cells, markdown_table, percent
from ridgebench.accuracy.network_validation import network_errors


def group_table(listing: NetworkListing, results: Mapping[str, Sequence[ChipRows]]) -> str:
    rows = []
    for name, parts in results.items():
        group = listing.groups[name]
        own = network_errors([row for part in parts for row in part.rows])
        left_out = network_errors([row for part in parts for row in part.left_out]).error
        cells = error_cells(own.fitted, own.held_out, own.roofline, group.target)
        rows.append([group.title, ", ".join(group.chips), *cells, percent(left_out)])
    titles = ("group", "chips", "rows held out", "fitted", "held out", "roofline", "target")
    return markdown_table([*titles, "chip left out"], rows, 2)


def _margin_table(models: Models) -> str:
    """Chips with the same margin are named together."""
    rows: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    floors = {}
    for runtime in models.runtimes.names:
        for section, errors in sorted(models.runtimes.errors(runtime).items()):
            for kind, error in errors.items():
                if section in models.chips.specs:
                    key = (runtime, models.lineage(section)[0], kind)
                    rows.setdefault(key, {}).setdefault(percent(error), []).append(section)
                else:
                    floors[runtime, section, kind] = percent(error)
    cells = [
        (*key, "; ".join(f"{', '.join(chips)} {e}" for e, chips in own.items()), floors[key])
        for key, own in sorted(rows.items())
    ]
    return markdown_table(("runtime", "family", "kind", "margin", "others, at least"), cells, 4)


def _parameter_table(models: Models, listing: NetworkListing) -> str:
    rows = []
    for fit in listing.fit:
        for parameter in fit.parsed:
            first = parameter.addresses[0]
            value = (
                models.chips.specs[first[0]].changes.get(first[1])
                if is_of_chip(first)
                else models.runtimes.value(first)
            )
            groups = "; ".join(listing.groups[name].title for name in fit.groups)
            rows.append((f"`{parameter.name}`", groups, "" if value is None else f"{value:g}"))
    return markdown_table(("parameter", "fitted to", "value"), rows, 2)


def tables_without_timings(models: Models, listing: NetworkListing) -> dict[str, str]:
    """Those that the runtime files, the chip files and the list alone give."""
    sources = [(group.title, group.source) for group in listing.groups.values()]
    return {
        "margins": _margin_table(models),
        "network parameters": _parameter_table(models, listing),
        "network sources": markdown_table(("group", "timed with"), sources, 2),
    }
