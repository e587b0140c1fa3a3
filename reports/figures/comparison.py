"""Devices side by side: perf/W by family, and every kind of layer on every device."""

import math

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ridgebench.reports import formatting as fmt
from ridgebench.reports.figures import style
from ridgebench.reports.formatting import Json


def power_rankings(document: Json) -> dict[str, Json]:
    """By family, the perf/W rankings that have a value."""
    return {
        verdict["family"]: ranking
        for verdict in document["verdicts"]
        for ranking in verdict["rankings"]
        if ranking["metric"] == "perf_per_watt" and any(s["value"] for s in ranking["standings"])
    }


def perf_per_watt(document: Json) -> Figure:
    """Dots, not bars: on a logarithmic axis a bar's length means nothing."""
    rankings = power_rankings(document)
    devices = [device for device in document["devices"] if device["available"]]
    columns = min(2, len(rankings))
    rows = math.ceil(len(rankings) / columns)
    figure = Figure(figsize=(1.8 + 2.9 * columns, 0.3 + rows * (0.65 + 0.22 * len(devices))))
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    values = [
        s["value"] for ranking in rankings.values() for s in ranking["standings"] if s["value"]
    ]
    for axes in grid.flat[len(rankings) :]:
        axes.set_visible(False)
    for axes, (family, ranking) in zip(grid.flat, rankings.items(), strict=False):
        axes.set(
            xscale="log", xlim=(min(values) / 3, max(values) * 25), ylim=(len(devices) - 0.4, -0.6)
        )
        style.log_ticks(axes.xaxis, prefixes=True)
        axes.tick_params(labelbottom=True)
        axes.tick_params(axis="y", length=0)
        axes.grid(visible=True, axis="x")
        axes.set_title(f"{fmt.FAMILIES[family]} layers (watts: {ranking['power_basis']})")
        axes.set_yticks(
            range(len(devices)),
            [f"{style.short(d['name'], 24)} ({d['provenance']})" for d in devices],
        )
        standings = {standing["device"]: standing for standing in ranking["standings"]}
        for row, device in enumerate(devices):
            standing = standings.get(device["name"], {"value": None, "unranked": "not run"})
            if not (value := standing["value"]):
                why = (standing["unranked"] or "no ops").partition(";")[0]
                axes.text(
                    min(values) / 2.5,
                    row,
                    f"unranked: {why}",
                    va="center",
                    fontsize=7,
                    color=style.SOFT,
                )
                continue
            low, high = value / (1 + standing["margin"]), value * (1 + standing["margin"])
            error = [[value - low], [high - value]]
            colour = style.colour_of(document, device["name"])
            axes.errorbar(value, row, xerr=error, fmt="o", color=colour, markersize=4.5, capsize=2)
            label = f"{fmt.si(value)}, {standing['dtype']}"
            axes.text(high * 1.2, row, label, va="center", fontsize=7)
    figure.supxlabel("Ops per joule", fontsize=8)
    return figure


def _cell(records: list[Json]) -> tuple[float | None, str]:
    """The time-weighted share of the roof, and the cell's text. A layer's fastest record counts."""
    fastest: dict[tuple[str, int], Json] = {}
    for record in sorted(records, key=lambda each: each["time_s"] or math.inf):
        fastest.setdefault((record["workload"], record["index"]), record)
    ran = [record for record in fastest.values() if record["status"] == "ok"]
    if not ran:
        return None, "did not run"
    time = sum(record["time_s"] * record["count"] for record in ran)
    work, unit = ("ops", "op/s") if any(record["ops"] for record in ran) else ("bytes", "B/s")
    rate = fmt.si(sum(record[work] * record["count"] for record in ran) / time, unit)
    share = None
    if all(record["roof_fraction"] is not None for record in ran):
        share = sum(r["roof_fraction"] * r["time_s"] * r["count"] for r in ran) / time
    partial = f" ({len(ran)} of {len(fastest)})" if len(ran) < len(fastest) else ""
    return share, f"{fmt.percent(share)}{partial}\n{rate}"


def matrix(document: Json) -> Figure:
    cells: dict[tuple[str, str], list[Json]] = {}
    for record in document["records"]:
        cells.setdefault((record["kind"], record["device"]), []).append(record)
    order = [kind for kinds in style.KINDS.values() for kind in kinds]
    kinds = sorted(
        {kind for kind, _ in cells}, key=lambda k: (order.index(k) if k in order else len(order), k)
    )
    devices = [d for d in document["devices"] if any(name == d["name"] for _, name in cells)]

    figure = Figure(figsize=(max(4.0, 2.0 + 1.3 * len(devices)), 1.1 + 0.34 * max(3, len(kinds))))
    axes = figure.add_subplot()
    colours = colormaps["Blues"]
    image = axes.imshow([[math.nan]], cmap=colours, vmin=0, vmax=100, aspect="auto")
    for row, kind in enumerate(kinds):
        for column, device in enumerate(devices):
            share, text = _cell(cells.get((kind, device["name"]), []))
            fill = "#eeeeee" if share is None else colours(min(float(share), 1.0))
            axes.add_patch(
                Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=fill, edgecolor="white")
            )
            ink = "white" if (share or 0) > 0.6 else style.INK
            axes.text(column, row, text, ha="center", va="center", fontsize=7, color=ink)
    labels = []
    for device in devices:
        dtypes = {r["dtype"] for r in document["records"] if r["device"] == device["name"]}
        lines = [style.short(device["name"], 20), device["provenance"], ", ".join(sorted(dtypes))]
        labels.append("\n".join(lines))
    axes.set_xticks(range(len(devices)), labels)
    axes.set_yticks(range(len(kinds)), [style.short(kind, 16) for kind in kinds])
    axes.set(xlim=(-0.5, len(devices) - 0.5), ylim=(len(kinds) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label="Share of the roof (%)", fraction=0.04, aspect=30)
    return figure
