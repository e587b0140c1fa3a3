"""The advice in the terminal: the answer first, in at most 100 columns."""

import math
import shutil
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import RenderableType
from rich.constrain import Constrain
from rich.text import Text

from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice import changes, tables, words
from ridgebench.reports.terminal import Fitted
from ridgebench.schema.advice import (
    Advice,
    LayerAdvice,
    LayerOnDevice,
    NetworkAdvice,
    Objective,
    Profile,
    Recommendation,
)

_WIDTH = 100
_SHAPES = 5
_FEW_LAYERS = 10
"""A network with up to this many layers has all of them listed."""


def _width() -> int:
    return max(40, min(_WIDTH, shutil.get_terminal_size((_WIDTH, 24)).columns))


def _paragraph(text: str, style: str = "", first: str = "  ", indent: str = "  ") -> Text:
    lines = textwrap.wrap(
        fmt.printable(text),
        _width(),
        initial_indent=first,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return Text("\n".join(lines), style)


def _title(text: str) -> Text:
    return _paragraph(text, "bold", "")


def _section(title: str, *texts: str | None) -> Iterator[Text]:
    if any(texts):
        yield _title(title)
        yield from (_paragraph(text) for text in texts if text)
        yield Text()


def _tail(text: str, most: int) -> str:
    """Cuts the start off, since exported layers' names differ at the end."""
    text = " ".join(fmt.printable(text).split())
    return text if len(text) <= most else "…" + text[1 - most :]


def _annotated(titles: list[str], rows: list[tuple[list[str], str]]) -> Iterator[Text]:
    """A table with a remark under each row. Its first column is cut to fit."""
    columns = zip(titles, *(cells for cells, _ in rows), strict=True)
    widths = [max(map(cell_len, column)) for column in columns]
    widths[0] = min(widths[0], max(10, _width() - 2 * len(widths) - sum(widths[1:])))

    def aligned(row: list[str]) -> str:
        cells = zip([_tail(row[0], widths[0]), *row[1:]], widths, strict=True)
        return "  " + "  ".join(c + " " * (width - cell_len(c)) for c, width in cells).rstrip()

    yield Text(aligned(titles), "bold")
    for cells, remark in rows:
        yield Text(aligned(cells))
        yield _paragraph(remark, "dim", "    ", "    ")
    yield Text()


def _profile(profile: Profile, network: NetworkAdvice) -> Iterator[Text]:
    yield _title(words.profile_title(profile, network))
    yield _paragraph(words.shares(profile))
    rows = [
        ([tables.shape_name(x), fmt.si(x.time_s, "s"), fmt.percent(x.share)], x.why)
        for place, x in enumerate(profile.costliest[:_SHAPES])
        if place == 0 or x.share >= 0.01
    ]
    yield from _annotated(["costliest layers", "time", "share"], rows)


def _costliest(layers: list[LayerAdvice]) -> list[LayerAdvice]:
    """The first layer of each of the costliest shapes. Those that no device runs come first."""
    shapes: dict[str, list[LayerAdvice]] = {}
    for layer in layers:
        if not layer.fused_into:
            shapes.setdefault(layer.layer, []).append(layer)
    ranked = sorted(
        shapes.values(), key=lambda own: -sum((x.value or math.inf) * x.count for x in own)
    )
    return [own[0] for own in ranked[:_SHAPES]]


def _device(where: LayerAdvice | LayerOnDevice | None) -> str:
    if not where or not where.device:
        return fmt.UNKNOWN
    return f"{_tail(where.device, 15)} {where.dtype} {where.provenance}"


def _layers(
    network: NetworkAdvice, layers: list[LayerAdvice], objective: Objective, every: bool
) -> Iterator[Text]:
    title = words.layers_title(network)
    shown = layers
    if not every and len(layers) > _FEW_LAYERS:
        shown = _costliest(layers)
        title += f" (--all lists all {len(layers):,})"
    yield _title(title)
    if len(layers) > 1:
        yield _paragraph(words.wins(layers))
    split = network.plan and len(network.plan.parts) > 1
    rows = [
        (
            [
                tables.layer_name(x),
                _device(x),
                tables.value(x, objective),
                _device(x.runner_up),
                tables.runner_up_ratio(x),
            ],
            x.why + (f"; placed on {x.placed.device}" if split and x.placed else ""),
        )
        for x in shown
    ]
    yield from _annotated(
        [
            "layer",
            "best",
            tables.value_title(objective),
            "runner-up",
            tables.ratio_title(objective),
        ],
        rows,
    )


def _network(advice: Advice, every: bool) -> Iterator[RenderableType]:
    network = advice.network
    first, *rest = words.answer(advice)
    yield _paragraph(words.heading(network), first="")
    yield _title(first)
    if rest:
        yield _paragraph(" ".join(rest), first="", indent="")
    yield Text()

    shown, hidden = tables.shown_and_hidden(network, every=every)
    if shown:
        yield Fitted(tables.shortlist(network, shown))
        key = (words.legend(network, shown), words.next_question(network))
        yield from (_paragraph(text, "dim", "", "") for text in key if text)
        yield Text()
    yield from _section("What does not fit", *words.misfits(network))
    hints = words.hints(advice, shown)
    yield from _section("What would change the answer", *changes.sentences(network), *hints)
    yield from _section("If you quantise", words.quantised(advice))
    behind = [entry.device for entry in hidden if not entry.unranked]
    yield from _section("Further behind (--all lists them)", ", ".join(behind))
    yield from _section("Not ranked", *words.unranked(network))
    if network.profile and network.layers > 1:
        yield from _profile(network.profile, network)
    if words.tells_placement(network):
        yield from _section(words.placement_title(network), words.placement(advice))


def render(
    found: Recommendation, *, every_device: bool, every_layer: bool
) -> Iterator[RenderableType]:
    parts: list[RenderableType] = []
    for advice in found.workloads:
        parts += _network(advice, every_device)
        network, layers = advice.network, found.listed_layers(advice)
        # Without a rival for any layer, this table would only repeat the profile.
        wanted = every_layer or len(layers) <= _FEW_LAYERS or not network.profile
        # Nobody moves a language model's layers between devices for each token.
        contested = not network.output_len and any(row.runner_up for row in layers)
        if layers and (wanted or contested):
            parts += _layers(network, layers, network.goal.objective, every_layer)
    notes = [*{text: None for each in found.workloads for text in each.network.caveats}]
    if all(device.provenance != "measured" for device in found.devices):
        notes.append("Nothing ran on real hardware; --device all,cpu measures this machine too.")
    parts.append(_title("Notes"))
    parts += [_paragraph(note, "dim", "  - ", "    ") for note in [*notes, *words.KEY]]
    return (Constrain(part, _WIDTH) for part in parts)
