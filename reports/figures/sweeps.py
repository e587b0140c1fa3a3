"""A sweep's heat maps, its lines and its Pareto front."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ridgebench.reports import formatting as fmt
from ridgebench.reports.figures.style import INK, PALETTE, Painters, short
from ridgebench.reports.sweeps import ENERGY_MAP, LINES, PARETO, PEAK_MAP, TIME_MAP
from ridgebench.schema.sweeps import AxisValue, SweepDocument, SweepPoint


@dataclass(frozen=True)
class _Quantity:
    """What a heat map shows. Without a unit it is a share."""

    title: str
    unit: str
    of: Callable[[SweepPoint], float | None]


_MAPS = {
    TIME_MAP: _Quantity("time", "s", lambda point: point.time_s),
    PEAK_MAP: _Quantity("share of own peak", "", lambda point: point.peak_fraction),
    ENERGY_MAP: _Quantity("energy per op", "J", lambda point: point.joules_per_op),
}
_MOST_PANELS = 12


def _name_cells(axis: Axis, name: str, values: Sequence[AxisValue]) -> None:
    places = range(0, len(values), -(-len(values) // 12))
    labels = [short(str(values[place]), 18) for place in places]
    axis.set_ticks(places, labels)
    axis.set_label_text(short(name))


def _name_ticks(axis: Axis, unit: str) -> None:
    low, high = axis.get_view_interval()
    if high / low > 4:
        axis.set_major_locator(LogLocator(subs=(1.0,) if high / low > 100 else (1.0, 2.0, 5.0)))
    else:
        axis.set_ticks(np.geomspace(low, high, 7)[1:-1])
    axis.set_major_formatter(FuncFormatter(lambda value, _: fmt.si(value, unit)))
    axis.set_minor_formatter(NullFormatter())


def _slice(
    document: SweepDocument, quantity: _Quantity
) -> tuple[dict[str, AxisValue], list[SweepPoint]]:
    """Holds the axes that a map does not show at the values where most points have a result.

    Returns:
        Those values, and the points that have them.
    """
    held = [name for name in document.axes if name not in (*document.map, "device")]
    slices: dict[tuple[AxisValue, ...], list[SweepPoint]] = {}
    for point in document.points:
        if quantity.of(point) is not None:
            slices.setdefault(tuple(point.coordinates[name] for name in held), []).append(point)
    place = max(reversed(slices), key=lambda each: len(slices[each]))
    return dict(zip(held, place, strict=True)), slices[place]


def heat_map(document: SweepDocument, quantity: _Quantity) -> Figure:
    x, y = [*document.map, "device"][:2]
    axes, unit = document.axes, quantity.unit
    held, points = _slice(document, quantity)
    panels: dict[str, list[SweepPoint]] = {}
    for point in points:
        panels.setdefault("" if "device" in (x, y) else point.device, []).append(point)
    shown = list(panels.items())[:_MOST_PANELS]
    across = min(len(shown), 3)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(max(6.5, 3.2 * across + 1), 3.1 * down + 0.6))
    values = [value for point in points if (value := quantity.of(point)) is not None]
    norm = LogNorm(min(values), 1.001 * max(values)) if unit else Normalize(0, max(values) or 1)
    rows: list[AxisValue] = axes[y] if y != x else [""]
    column_of, row_of = ({v: i for i, v in enumerate(each)} for each in (axes[x], rows))
    for number, (device, own) in enumerate(shown):
        panel = figure.add_subplot(down, across, number + 1, facecolor="#e6e6e6")
        cells = np.full((len(rows), len(axes[x])), np.nan)
        for point in own:
            at = point.coordinates
            cells[row_of.get(at[y], 0), column_of[at[x]]] = quantity.of(point)
        colours = "viridis_r" if unit else "viridis"
        image = panel.imshow(
            cells, colours, norm, aspect="auto", origin="lower", interpolation="nearest"
        )
        _name_cells(panel.xaxis, x, axes[x])
        _name_cells(panel.yaxis, y if y != x else "", rows)
        panel.tick_params(axis="x", labelrotation=90 if len(axes[x]) > 4 else 0)
        sources = dict.fromkeys([*(str(p.dtype) for p in own), *(str(p.provenance) for p in own)])
        panel.set_title(f"{short(device, 24)} ({', '.join(sources)})".strip())
    bar = figure.colorbar(image, ax=figure.axes, aspect=30)
    if unit:
        _name_ticks(bar.ax.yaxis, unit)
    else:
        bar.formatter = FuncFormatter(lambda value, _: fmt.percent(value))
    basis = f" ({document.pareto.power_basis})" if unit == "J" else ""
    fixed = ", ".join(f"{name}={value}" for name, value in held.items())
    more = f"; {len(shown)} of {len(panels)} devices" if len(panels) > len(shown) else ""
    figure.suptitle(
        f"{quantity.title.capitalize()}{basis}{' at ' if fixed else ''}{short(fixed, 80)}{more}"
        "\nLighter is better; grey has no result",
        x=0.01,
        ha="left",
    )
    return figure


def pareto(document: SweepDocument) -> Figure:
    """Plots the energy of one execution if all points do the same work, and else that per op."""
    points = [point for point in document.points if point.joules_per_op is not None]
    work = {point.ops for point in points}
    scale = (work.pop() if len(work) == 1 else None) or 1

    def places(shown: list[SweepPoint]) -> tuple[list[float], list[float]]:
        return [p.time_s or 0 for p in shown], [scale * (p.joules_per_op or 0) for p in shown]

    figure = Figure(figsize=(7.2, 4.2))
    panel = figure.add_subplot(xscale="log", yscale="log")
    for number, device in enumerate(document.devices):
        if own := [point for point in points if point.device == device.name]:
            sources = ", ".join(dict.fromkeys(str(point.provenance) for point in own))
            panel.plot(
                *places(own),
                "os^"[number // len(PALETTE) % 3],
                markersize=4 if len(points) < 2000 else 1,
                markeredgewidth=0,
                alpha=0.7,
                rasterized=len(points) >= 2000,
                color=PALETTE[number % len(PALETTE)],
                label=f"{short(device.name, 24)} ({sources})",
            )
    front = [document.points[index] for index in document.pareto.front]
    panel.plot(
        *places(front),
        "o-",
        drawstyle="steps-post",
        color=INK,
        linewidth=0.8,
        fillstyle="none",
        label="Pareto front",
    )
    _name_ticks(panel.xaxis, "s")
    _name_ticks(panel.yaxis, "J")
    panel.grid()
    panel.set_xlabel("time of one execution")
    panel.set_ylabel("energy per op" if scale == 1 else "energy of one execution")
    panel.set_title(f"Time against energy ({document.pareto.power_basis})")
    figure.legend(loc="outside right upper")
    return figure


@dataclass
class _TimeLine:
    device: str
    points: list[tuple[float, float]]
    """A value on the x axis, and the time there."""


def _time_lines(document: SweepDocument) -> tuple[str, dict[str, _TimeLine]] | None:
    """The maps' first numeric axis, and the lines along it by label. None if there are too many."""
    axes = document.axes
    numeric = (x for x in document.map if all(not isinstance(v, str) for v in axes[x]))
    if (x := next(numeric, None)) is None:
        return None
    others = [name for name in axes if len(axes[name]) > 1 and name not in (x, "device")]
    curves: dict[str, _TimeLine] = {}
    for point in document.points:
        if point.time_s:
            at = point.coordinates
            words = [f"{point.device} ({point.provenance})"]
            words += [point.workload if n == "workload" else f"{n}={at[n]}" for n in others]
            curve = curves.setdefault(", ".join(words), _TimeLine(point.device, []))
            curve.points.append((float(at[x]), point.time_s))
            if len(curves) > len(PALETTE):
                return None
    return (x, curves) if curves else None


def lines(x: str, curves: dict[str, _TimeLine]) -> Figure:
    figure = Figure(figsize=(7.2, 3.8))
    places = sorted({place for own in curves.values() for place, _ in own.points})
    spread = places[0] > 0 and places[-1] >= 8 * places[0]
    panel = figure.add_subplot(xscale="log" if spread else "linear", yscale="log")
    devices = list(dict.fromkeys(own.device for own in curves.values()))
    handles = []
    for colour, own in zip(PALETTE, curves.values(), strict=False):
        points = sorted(own.points)
        style = ("-", "--", ":", "-.")[devices.index(own.device) % 4]
        marker = "o" if len(places) <= 40 else ""
        handles += panel.plot(*zip(*points, strict=True), marker + style, color=colour, ms=3, lw=1)
    if len(places) <= 8:
        panel.set_xticks(places, [f"{place:g}" for place in places])
        panel.set_xticks([], minor=True)
    _name_ticks(panel.yaxis, "s")
    panel.grid()
    panel.set(xlabel=short(x, 60), ylabel="time of one execution")
    figure.legend(handles, [short(label, 56) for label in curves], loc="outside right upper")
    return figure


def painters(document: SweepDocument) -> Painters:
    found: Painters = {}
    if document.pareto.front:
        found[PARETO] = partial(pareto, document)
    if curves := _time_lines(document):
        found[LINES] = partial(lines, *curves)
    for name, quantity in _MAPS.items():
        if document.map and any(quantity.of(point) is not None for point in document.points):
            found[name] = partial(heat_map, document, quantity)
    return found
