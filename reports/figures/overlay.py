"""The rooflines of all devices, overlaid."""

import math
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ridgebench.reports import formatting as fmt
from ridgebench.reports.figures import roofline, style
from ridgebench.reports.formatting import Json

_PER_PANEL = 9
_LABEL_HEIGHT = 0.092
"""Of a roof's two lines of text, as a share of the axes."""


@dataclass(frozen=True)
class _Roofline:
    """A device's DRAM roof in its main dtype, and its matrix layers and stencils, or else all."""

    device: Json
    points: list[Json]
    dtype: str
    peak: float
    rate: float

    @property
    def name(self) -> str:
        return f"{style.short(self.device['name'], 24)}, {self.device['provenance']}"


def _roofline_of(document: Json, device: Json) -> _Roofline:
    every = roofline.points_of(document, device)
    points = [point for point in every if fmt.group_of(point) != fmt.OTHER] or every
    dtype, roofs = roofline.dtypes_of(points)[0], device["roofs"]
    return _Roofline(device, points, dtype, roofs["compute"][dtype], roofs["bandwidth"]["dram"])


def _draw(
    axes: Axes, own: list[_Roofline], every: list[_Roofline], size: float
) -> dict[str, Line2D]:
    """`own` to the scale of `every`. It returns the keys that its points need."""
    points = [point for each in every for point in each.points]
    roofline.frame(axes, points, [(each.peak, each.rate) for each in every])
    groups = {fmt.group_of(point) for point in points}
    keys = {
        g: roofline.key(marker, style.SOFT) for g, marker in style.MARKERS.items() if g in groups
    }
    for each, colour in zip(own, style.PALETTE, strict=False):
        name, provenance = each.device["name"], each.device["provenance"]
        dashes = "-" if provenance == "measured" else "--"
        roof = roofline.draw_roof(axes, each.peak, each.rate, colour, 1.3, dashes)
        roof.set_label(style.legend_label(name, provenance, each.dtype))
        # Only operands in a faster memory take a point past the DRAM slope, but not its roof.
        sides: dict[bool, list[Json]] = {}
        for point in each.points:
            above_slope = point["ops_per_s"] > fmt.intensity(point) * each.rate
            hollow = above_slope and not point["above_roof"]
            sides.setdefault(hollow, []).append(point)
        for hollow, some in sides.items():
            for group in style.MARKERS:
                roofline.scatter(axes, some, group, colour, hollow, size)
        if True in sides:
            keys["data on chip, so faster than DRAM allows"] = roofline.key("o", style.SOFT, True)
    return keys | roofline.flag_above(axes, [point for each in own for point in each.points])


def _name_roofs(axes: Axes, every: list[_Roofline]) -> None:
    """In the margin, level with each roof, or below the label above where they would collide."""
    bottom, top = axes.get_ylim()
    coloured = sorted(zip(every, style.PALETTE, strict=False), key=lambda pair: -pair[0].peak)
    free = 1 - _LABEL_HEIGHT / 2
    for number, (each, colour) in enumerate(coloured):
        level = math.log(each.peak / bottom) / math.log(top / bottom)
        height = max(min(level, free), (len(every) - number - 0.5) * _LABEL_HEIGHT)
        free = height - _LABEL_HEIGHT
        where: Json = {"transform": axes.transAxes, "clip_on": False}
        axes.plot(
            [1, 1.025],
            [level, height],
            color=colour,
            linewidth=0.6,
            scalex=False,
            scaley=False,
            **where,
        )
        limits = f"{fmt.si(each.peak, 'op/s')} in {each.dtype}, {fmt.si(each.rate, 'B/s')}"
        axes.text(1.032, height, each.name, va="bottom", weight="bold", color=colour, **where)
        axes.text(1.032, height - 0.005, limits, va="top", size=7, color=style.SOFT, **where)


def _name_limits(axes: Axes, every: list[_Roofline]) -> None:
    """Says what the slopes and the flat parts mean, above the highest of each."""
    (left, right), peak = axes.get_xlim(), max(each.peak for each in every)
    rate = max(each.rate for each in every)
    look: Json = {"color": style.SOFT, "size": 7.5, "style": "italic", "va": "bottom"}
    axes.text(right / 1.1, peak * 1.12, "limited by arithmetic", ha="right", **look)
    middle = math.sqrt(max(left, axes.get_ylim()[0] / rate) * peak / rate)
    axes.text(
        middle,
        middle * rate * 1.2,
        "limited by memory",
        ha="center",
        rotation=roofline.slope_angle(axes),
        rotation_mode="anchor",
        **look,
    )


def _together(every: list[_Roofline]) -> Figure:
    width = 6.1 + 0.075 * max(22, *(len(each.name) for each in every))
    figure = Figure(figsize=(width, 4.6), constrained_layout=False)
    axes = figure.add_axes((0.62 / width, 0.22, 5.3 / width, 0.76))
    keys = _draw(axes, every, every, 18)
    _name_roofs(axes, every)
    _name_limits(axes, every)
    figure.legend(
        keys.values(),
        keys,
        title="Each point is a layer, in its device's colour",
        title_fontsize=7.5,
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0.06, -0.005),
        ncols=4,
        handletextpad=0.1,
    )
    return figure


def _in_panels(every: list[_Roofline]) -> Figure:
    """A panel for each kind of chip, so that no two devices in one share a colour."""
    panels = []
    for chip, title in style.CHIPS.items():
        own = [each for each in every if each.device["chip"] == chip]
        panels += [(title, own[i : i + _PER_PANEL]) for i in range(0, len(own), _PER_PANEL)]
    columns = min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(9, 0.3 + 4.3 * rows))
    keys: dict[str, Line2D] = {}
    for number, (title, own) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(title)
        keys |= _draw(axes, own, every, 9)
        axes.legend(
            loc="upper left",
            bbox_to_anchor=(-0.12, -0.14),
            ncols=2,
            fontsize=7,
            columnspacing=1,
            handlelength=1.6,
            handletextpad=0.2,
        )
    figure.legend(
        keys.values(), keys, loc="outside upper center", ncols=8, handletextpad=0.1, columnspacing=1
    )
    return figure


def rooflines(document: Json) -> Figure:
    every = [_roofline_of(document, device) for device in roofline.drawable_devices(document)]
    return _together(every) if len(every) <= style.MANY else _in_panels(every)
