"""The tables of a results document as rows of text, for the terminal and the page alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json


@dataclass(frozen=True)
class Column:
    title: str
    text: Callable[[Json], object]
    numeric: bool = False
    essential: bool = True
    """A narrow terminal leaves out the others."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[str]]

    @classmethod
    def of(cls, title: str, columns: list[Column], items: Iterable[Json]) -> "Table":
        return cls(title, columns, [[str(c.text(item)) for c in columns] for item in items])


def field(title: str, key: str, *, numeric: bool = False, essential: bool = True) -> Column:
    def text(row: Json) -> object:
        if row[key] is None:
            return fmt.UNKNOWN
        return f"{row[key]:,}" if numeric else row[key]

    return Column(title, text, numeric, essential)


_SIDE = [field("device", "device"), field("dtype", "dtype"), field("source", "provenance")]
_SPEED = [
    Column("time", lambda row: fmt.si(row["time_s"], "s"), numeric=True),
    Column("error", fmt.error_bar, numeric=True, essential=False),
    Column("rate", lambda row: fmt.si(row["ops_per_s"], "op/s"), numeric=True, essential=False),
]
_EFFICIENCY = Column("perf/W", fmt.efficiency, numeric=True, essential=False)


def records(document: Json, *, with_text: bool = False) -> list[Table]:
    """One for each workload."""
    columns = [
        Column("layer", lambda r: r["kind"] if r["name"] == r["layer"] else r["name"]),
        *([field("shape", "layer")] if with_text else []),
        *_SIDE,
        *_SPEED,
        Column("op/B", lambda r: fmt.number(r["intensity"]), numeric=True),
        Column("of roof", fmt.roof_share, numeric=True),
        Column("bound", lambda r: r["bound"] or r["status"]),
        field("level", "roof_level", essential=False),
        Column("most cycles", fmt.main_cause, essential=False),
        _EFFICIENCY,
        field("impl", "impl", essential=False),
    ]
    by_workload: dict[str, list[Json]] = {}
    for record in document["records"]:
        by_workload.setdefault(record["workload"], []).append(record)
    return [Table.of(name, columns, own) for name, own in by_workload.items()]


def totals(document: Json) -> Table:
    def ran(total: Json) -> str:
        return f"{total['layers_ran']}/{total['layers']}" + (
            "" if total["complete"] else " partial"
        )

    columns = [
        field("workload", "workload"),
        *_SIDE,
        Column("layers", ran, numeric=True),
        *_SPEED,
        Column("of peak", lambda total: fmt.percent(total["peak_fraction"]), numeric=True),
        _EFFICIENCY,
    ]
    return Table.of("Totals", columns, document["totals"])


def verdicts(document: Json) -> Table:
    columns = [
        Column("layers", lambda row: fmt.FAMILIES[row["family"]]),
        Column("by", fmt.metric_name),
        Column("best", fmt.winners),
        Column("claim", lambda row: row["claim"] or ""),
        Column("verdict", fmt.outcome),
    ]
    rows = [
        verdict | ranking
        for verdict in document["verdicts"]
        for ranking in verdict["rankings"]
        if ranking["winners"]
    ]
    return Table.of("Which device suits which layers", columns, rows)


def figures(device: Json) -> Table:
    columns = [
        field("figure", "key"),
        Column("value", lambda figure: f"{figure['value']:g}", numeric=True),
        field("basis", "basis"),
        field("source", "source"),
    ]
    return Table.of(f"{device['name']}: {device['description']}", columns, device["figures"])


def roofs_text(roofs: Json | None) -> str:
    if roofs is None:
        return fmt.UNKNOWN
    peaks = [f"{dtype} {fmt.si(peak, 'op/s')}" for dtype, peak in roofs["compute"].items()]
    levels = [f"{level} {fmt.si(rate, 'B/s')}" for level, rate in roofs["bandwidth"].items()]
    return ", ".join(peaks + levels)
