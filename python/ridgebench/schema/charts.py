"""Charts as data, so that a stored study can be drawn again without running it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ridgebench.schema.evidence import EvidenceOutcome


class Line(Struct, frozen=True):
    label: str
    x: list[float]
    y: list[float]
    style: str = "o-"
    """A Matplotlib format string."""
    hue: int = -1
    """An index into the palette; -1 takes the line's position in its panel."""


class LinePanel(Struct, frozen=True, tag_field="kind", tag="lines"):
    title: str
    x: str
    y: str
    series: list[Line]
    log: Literal["", "x", "y", "xy"] = "xy"
    """The axes that are logarithmic."""
    level: float | None = None
    """The height of a dashed reference line."""


class BarPanel(Struct, frozen=True, tag_field="kind", tag="bars"):
    """A group of bars for each label, with one bar from each series."""

    title: str
    y: str
    labels: list[str]
    series: Mapping[str, Sequence[float | None]]


class LogBarPanel(BarPanel, frozen=True, tag="log-bars"):
    pass


class StackedBarPanel(BarPanel, frozen=True, tag="stacks"):
    pass


class HeatMapPanel(Struct, frozen=True, tag_field="kind", tag="heat"):
    title: str
    x: str
    y: str
    columns: list[int]
    rows: list[int]
    values: list[list[float | None]]
    unit: Literal["share", "x"]
    outcomes: list[list[EvidenceOutcome | None]] | None = None
    """If given, cells are coloured by their outcome instead of their value."""


Panel = LinePanel | BarPanel | LogBarPanel | StackedBarPanel | HeatMapPanel


class Chart(Struct, frozen=True):
    caption: str
    panels: list[Panel]
