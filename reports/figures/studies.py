"""The charts of `reproduce` and `claims`, which their documents hold as data."""

import math
import textwrap
from functools import partial

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ridgebench.reports import formatting as fmt
from ridgebench.reports.figures.style import INK, PALETTE, SOFT, Painters, house_style, short
from ridgebench.reports.studies.evidence import footnote
from ridgebench.schema.charts import (
    BarPanel,
    Chart,
    HeatMapPanel,
    LinePanel,
    LogBarPanel,
    StackedBarPanel,
)
from ridgebench.schema.claims import ClaimsStudy
from ridgebench.schema.papers import (
    PapersStudy,
)

_OUTCOMES = {"holds": "#8fd0b5", "tie": "#eeeeee", "fails": "#f0b088"}
_SIDES = {"published": SOFT, "baseline": PALETTE[5], "ours": PALETTE[0]}
_WIDTH = 9.4


def _ticks(axis: Axis, *, log: bool) -> None:
    def text(value: float, _position: int) -> str:
        return f"{value:g}" if 0.01 <= abs(value) < 1e5 or not value else fmt.si(value)

    if log:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 60 * low else (1,), numticks=12))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(text))


def _lines(axes: Axes, panel: LinePanel) -> None:
    for number, each in enumerate(panel.series):
        colour = PALETTE[(number if each.hue < 0 else each.hue) % len(PALETTE)]
        label = short(each.label, 44)
        axes.plot(each.x, each.y, each.style, color=colour, ms=4, lw=1, label=label)
    if panel.level is not None:
        axes.axhline(panel.level, color=SOFT, lw=0.7, ls="--")
    axes.set(xlabel=panel.x, ylabel=panel.y)
    if "x" in panel.log:
        axes.set_xscale("log")
    if "y" in panel.log:
        axes.set_yscale("log", nonpositive="mask")
    _ticks(axes.xaxis, log="x" in panel.log)
    _ticks(axes.yaxis, log="y" in panel.log)
    grids = {tuple(each.x) for each in panel.series}
    if len(grids) == 1 and len(places := grids.pop()) <= 7:
        axes.set_xticks(places)
    if panel.y.endswith("error"):
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}"))
    axes.grid(visible=True)


def _bars(axes: Axes, panel: BarPanel) -> None:
    places = range(len(panel.labels))
    stacked, count = isinstance(panel, StackedBarPanel), len(panel.series)
    width = 0.8 if stacked else 0.8 / count
    tops = [0.0 for _ in places]
    for number, (name, values) in enumerate(panel.series.items()):
        heights = [math.nan if value is None else value for value in values]
        shift = 0 if stacked else (number - (count - 1) / 2) * width
        colour = _SIDES.get(name, PALETTE[number])
        x = [place + shift for place in places]
        axes.bar(x, heights, width, tops, color=colour, label=short(name))
        if stacked:
            tops = [top + height for top, height in zip(tops, heights, strict=True)]
    labels = [short(label, 20) for label in panel.labels]
    slanted = sum(map(len, labels)) > 28
    axes.set_xticks(places, labels, rotation=40 * slanted, ha="right" if slanted else "center")
    if log := isinstance(panel, LogBarPanel):
        axes.set_yscale("log")
        axes.set_ylim(bottom=axes.get_ylim()[0] / 1.5)
    _ticks(axes.yaxis, log=log)
    axes.set_ylabel(panel.y)
    axes.grid(visible=True, axis="y")


def _shade(value: float | None, unit: str, outcome: str | None) -> tuple[float, ...]:
    """A cell's colour, light enough for dark text. Ratios run from orange (1/16) to purple (16)."""
    if value is None:
        return to_rgba("white")
    if outcome:
        return to_rgba(_OUTCOMES[outcome])
    if unit == "share":
        return colormaps["Blues"](0.6 * min(value, 1))
    return colormaps["PuOr"](0.5 + max(-4, min(4, math.log2(value))) / 14)


def _heat(axes: Axes, panel: HeatMapPanel) -> None:
    outcomes = panel.outcomes or [[None] * len(row) for row in panel.values]
    shades = []
    for y, (row, own) in enumerate(zip(panel.values, outcomes, strict=True)):
        shades.append([_shade(v, panel.unit, o) for v, o in zip(row, own, strict=True)])
        for x, value in enumerate(row):
            text = fmt.UNKNOWN if value is None else f"{float(f'{value:.2g}'):g}"
            text = fmt.percent(value) if panel.unit == "share" else text
            axes.text(x, y, text, ha="center", va="center", color=INK, size=7)
    axes.imshow(shades, origin="lower", aspect="auto", interpolation="none")
    axes.set_xticks(range(len(panel.columns)), map(str, panel.columns), size=7)
    axes.set_yticks(range(len(panel.rows)), map(str, panel.rows), size=7)
    axes.set(xlabel=panel.x, ylabel=panel.y)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@house_style()
def draw(chart: Chart, note: str = "") -> Figure:
    """`note` is written below the panels."""
    panels = chart.panels
    columns = len(panels) if len(panels) <= 4 else 3
    rows = math.ceil(len(panels) / columns)
    maps = all(isinstance(panel, HeatMapPanel) for panel in panels)
    size = (
        min(_WIDTH, (3.1 * columns + 0.8) if maps else 3.4 * columns + 3),
        (2.9 - 0.8 * maps) * rows,
    )
    figure = Figure(figsize=size)
    if note:
        lines = textwrap.wrap(fmt.printable(note), int(17 * size[0]), max_lines=8)
        figure.set_figheight(size[1] + 0.13 * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=7, color=SOFT)
    legends = []
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number)
        match panel:
            case LinePanel():
                _lines(axes, panel)
            case HeatMapPanel():
                _heat(axes, panel)
            case BarPanel():
                _bars(axes, panel)
        axes.set_title(short(panel.title, 44))
        if len((legend := axes.get_legend_handles_labels())[1]) > 1:
            legends.append((axes, legend))
    if any(isinstance(panel, HeatMapPanel) and panel.outcomes for panel in panels):
        patches = [Patch(color=colour, label=name) for name, colour in _OUTCOMES.items()]
        figure.legend(handles=patches, loc="outside right center")
    elif len({tuple(labels) for _, (_, labels) in legends}) == 1:
        figure.legend(*legends[0][1], loc="outside right center")
    else:
        for axes, _ in legends:
            axes.legend()
    return figure


def chart_name(stem: str, part: str, number: int) -> str:
    """`part` is the id of a section or a claim, whose charts are numbered from 1."""
    return f"{stem}-{part}" + (f"-{number}" if number > 1 else "")


def painters(study: ClaimsStudy | PapersStudy, *, footnoted: bool = True) -> Painters:
    """`footnoted` writes the assumptions and sources below each figure, for use on its own."""
    if isinstance(study, ClaimsStudy):
        parts = [("claims", claim.id, claim.charts) for claim in study.claims]
    else:
        parts = [(paper.name, s.id, s.charts) for paper in study.papers for s in paper.sections]
    note = footnote(study) if footnoted else ""
    return {
        chart_name(stem, part, number): partial(draw, chart, note)
        for stem, part, charts in parts
        for number, chart in enumerate(charts, start=1)
    }
