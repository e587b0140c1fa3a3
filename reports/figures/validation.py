"""A device model's times against measured ones."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter, NullLocator

from ridgebench.reports import formatting as fmt
from ridgebench.reports.figures.style import INK, PALETTE, SOFT, Painters, house_style, short
from ridgebench.schema.accuracy import Validation


def _mark(label: str, colour: str, *, filled: bool) -> Line2D:
    face = colour if filled else "none"
    return Line2D([], [], ls="", marker="o", ms=4, mec=colour, mfc=face, mew=0.6, label=label)


@house_style()
def predicted_against_measured(validation: Validation) -> Figure:
    figure = Figure(figsize=(8, 3.5))
    times, ratios = figure.subplots(1, 2)
    handles = []
    for number, group in enumerate(validation.groups):
        colour = PALETTE[number % len(PALETTE)]
        key = (group.dtype, group.kind)
        own = [row for row in validation.rows if (row.dtype, row.kind) == key]
        for held_out in (False, True):
            rows = [row for row in own if row.held_out == held_out]
            x = [row.measured_s for row in rows]
            for axes, y in (
                (times, [row.predicted_s for row in rows]),
                (ratios, [1 + row.error for row in rows]),
            ):
                face = colour if held_out else "none"
                axes.plot(x, y, "o", ms=2.8, mec=colour, mfc=face, mew=0.4, alpha=0.75)
        errors = (fmt.percent(part.error) for part in (group.fitted, group.held_out))
        handles.append(_mark(f"{' '.join(key)}: {', '.join(errors)}", colour, filled=True))
    handles += [_mark("fitted rows", SOFT, filled=False), _mark("held out", SOFT, filled=True)]

    seconds = [time for row in validation.rows for time in (row.measured_s, row.predicted_s)]
    ends = (min(seconds) / 2, max(seconds) * 2)
    reach = 1.1 * max(1.5, *(max(1 + r.error, 1 / (1 + r.error)) for r in validation.rows))
    times.plot(ends, ends, color=INK, linewidth=0.6, zorder=1)
    ratios.axhline(1, color=INK, linewidth=0.6, zorder=1)
    times.set(xscale="log", yscale="log", xlim=ends, ylim=ends, ylabel="predicted")
    ratios.set(xscale="log", yscale="log", xlim=ends, ylim=(1 / reach, reach))
    ratios.set_ylabel("predicted / measured")
    for axis in (times.xaxis, times.yaxis, ratios.xaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ends[1] < 30 * ends[0] else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: fmt.si(value, "s")))
        axis.set_minor_formatter(NullFormatter())
    near = FixedLocator([0.5, 2 / 3, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2])
    ratios.yaxis.set_major_locator(near if reach < 3 else LogLocator(base=2, numticks=9))
    ratios.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    ratios.yaxis.set_minor_locator(NullLocator())
    for axes in (times, ratios):
        axes.set_xlabel("measured")
        axes.grid(visible=True)
    title = "mean error: fitted, held out"
    figure.legend(handles=handles, loc="outside right center", title=title, alignment="left")
    table = short(validation.timings.rpartition("/")[2])
    overhead = ", with measurement overhead" if validation.overheads else ""
    figure.suptitle(f"{short(validation.device)} against {table}{overhead}", x=0.01, ha="left")
    return figure


def painters(validation: Validation) -> Painters:
    return (
        {"validation": partial(predicted_against_measured, validation)} if validation.rows else {}
    )
