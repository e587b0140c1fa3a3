"""Figures as data, which `reports/figures/studies.py` draws."""

from collections.abc import Iterable, Mapping, Sequence

from ridgebench.base.arguments import Json

Values = Sequence[float | None]


def chart(caption: str, *panels: Json) -> Json:
    return {"caption": caption, "panels": list(panels)}


def line(
    label: str, x: Iterable[float], y: Iterable[float], style: str = "o-", hue: int = -1
) -> Json:
    """`style` is a Matplotlib format; lines of one `hue` share a colour."""
    return {"label": label, "x": list(x), "y": list(y), "style": style, "hue": hue}


def lines(
    title: str, x: str, y: str, series: Iterable[Json], log: str = "xy", level: float | None = None
) -> Json:
    return {
        "kind": "lines",
        "title": title,
        "x": x,
        "y": y,
        "series": list(series),
        "log": log,
        "level": level,
    }


def bars(
    title: str, y: str, labels: Iterable[str], series: Mapping[str, Values], *, kind: str = "bars"
) -> Json:
    """`kind` is "bars" side by side, "log-bars", or "stacks"."""
    values = {name: list(each) for name, each in series.items()}
    return {"kind": kind, "title": title, "y": y, "labels": list(labels), "series": values}


def heat(
    title: str,
    x: tuple[str, Iterable[object]],
    y: tuple[str, Iterable[object]],
    rows: Iterable[Values],
    unit: str,
    outcomes: Iterable[Sequence[str | None]] | None = None,
) -> Json:
    """Of shares ("share") or of ratios ("x"), whose colours `outcomes` may replace."""
    return {
        "kind": "heat",
        "title": title,
        "x": x[0],
        "y": y[0],
        "columns": list(x[1]),
        "rows": list(y[1]),
        "values": [list(row) for row in rows],
        "unit": unit,
        "outcomes": None if outcomes is None else [list(row) for row in outcomes],
    }
