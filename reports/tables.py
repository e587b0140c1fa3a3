"""The tables of a results document as rows of text, for the terminal and the page alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Never

from typing_extensions import TypeVar

from ridgebench.reports import causes
from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json

Row = TypeVar("Row", contravariant=True, default=Any)


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    value: Callable[[Row], object]
    numeric: bool = False
    essential: bool = True
    """A narrow terminal leaves out the columns that are not."""

    def text(self, row: Row) -> str:
        """None shows as unknown, and the numbers of a numeric column have thousands separators."""
        value = self.value(row)
        if value is None:
            return fmt.UNKNOWN
        return f"{value:,}" if self.numeric and isinstance(value, int | float) else str(value)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column[Never]]
    rows: list[list[str]]

    @staticmethod
    def of(title: str, columns: Sequence[Column[Row]], items: Iterable[Row]) -> "Table":
        return Table(title, columns, [[column.text(item) for column in columns] for item in items])

    def without_blanks(self) -> "Table":
        """Leaves out each inessential column of which nothing is known."""
        kept = [
            i
            for i, column in enumerate(self.columns)
            if column.essential or any(row[i] != fmt.UNKNOWN for row in self.rows)
        ]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(self.title, [self.columns[i] for i in kept], rows)


def field(title: str, key: str, *, numeric: bool = False, essential: bool = True) -> Column:
    def text(row: Json) -> object:
        if row[key] is None:
            return fmt.UNKNOWN
        return f"{row[key]:,}" if numeric else row[key]

    return Column(title, text, numeric, essential)


def _device(row: Json) -> str:
    return f"{row['device']} x{row['chips']}" if row["chips"] > 1 else str(row["device"])


def _workload(total: Json) -> str:
    return str(total["workload"]) + (" (training)" if total["pass"] == "training" else "")


def _layer(record: Json) -> str:
    """A layer that is a workload of its own has its text form for a name."""
    kind, colon, _ = record["workload"].partition(":")
    if colon and record["name"].startswith(record["workload"]):
        return str(kind + record["name"].removeprefix(record["workload"]))
    return str(record["kind"] if record["name"] == record["layer"] else record["name"])


def _all_reduce(row: Json) -> str:
    if row["all_reduce_s"] is None or row["time_s"] is None:
        return fmt.UNKNOWN
    return fmt.percent(row["all_reduce_s"] / row["time_s"])


_SIDE = [Column("device", _device), field("dtype", "dtype"), field("source", "provenance")]
_SPEED = [
    Column("time", fmt.duration, numeric=True),
    Column("all-reduce", _all_reduce, numeric=True, essential=False),
    Column("error", fmt.error_bar, numeric=True, essential=False),
    Column("rate", lambda row: fmt.si(row["ops_per_s"], "op/s"), numeric=True, essential=False),
]
_EFFICIENCY = [
    Column("perf/W", fmt.efficiency, numeric=True, essential=False),
    Column("by TDP", fmt.second_efficiency, numeric=True, essential=False),
]


def _detail(title: str, key: str, text: Callable[[float | None], str]) -> Column:
    return Column(title, lambda r: text(r["details"].get(key)), numeric=True, essential=False)


_WASTE = [
    _detail("padding", "padding_waste", fmt.percent),
    _detail("buffer/MAC", "buffer_accesses_per_mac", fmt.number),
    _detail("DRAM/MAC", "dram_accesses_per_mac", fmt.number),
]


def records(document: Json, *, with_text: bool = False) -> list[Table]:
    """One for each workload."""
    columns = [
        Column("layer", _layer),
        *([field("shape", "layer")] if with_text else []),
        *_SIDE,
        *_SPEED,
        Column("op/B", lambda r: fmt.number(fmt.intensity(r)), numeric=True),
        Column("of roof", fmt.roof_share, numeric=True),
        Column("bound", lambda r: r["bound"] or r["status"]),
        field("level", "roof_level", essential=False),
        Column("most cycles", fmt.main_cause, essential=False),
        *(_WASTE if with_text else []),
        *_EFFICIENCY,
        field("impl", "impl", essential=False),
    ]
    by_workload: dict[str, list[Json]] = {}
    for record in document["records"]:
        by_workload.setdefault(record["workload"], []).append(record)
    return [Table.of(name, columns, own).without_blanks() for name, own in by_workload.items()]


def totals(document: Json) -> Table:
    columns = [
        Column("workload", _workload),
        *_SIDE,
        Column("layers", fmt.layers_ran, numeric=True),
        *_SPEED,
        Column("of peak", lambda total: fmt.percent(total["peak_fraction"]), numeric=True),
        *_EFFICIENCY,
    ]
    return Table.of("Totals", columns, document["totals"]).without_blanks()


def break_evens(document: Json) -> Table:
    """A row for each family and network, and a column for each device that lacks watts."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for verdict in document["verdicts"]:
        for ranking in verdict["rankings"]:
            leader = f"{ranking['standings'][0]['device']} ({ranking['power_basis']})"
            for standing in ranking["standings"]:
                if (watts := standing["break_even_w"]) is not None:
                    row = rows.setdefault((f"{fmt.FAMILIES[verdict['family']]} layers", leader), {})
                    row[standing["device"]] = fmt.si(watts, "W")
    hosted = {
        (t["workload"], t["device"]): ", with host" for t in document["totals"] if t["host_layers"]
    }
    for total in document["totals"]:
        if even := total["break_even"]:
            name, device = total["workload"], total["device"]
            leader = (
                f"{even['leader']} ({even['power_basis']}{hosted.get((name, even['leader']), '')})"
            )
            row = rows.setdefault((name, leader), {})
            row[device] = fmt.si(even["watts"], "W") + hosted.get((name, device), "")
    devices = [
        d["name"] for d in document["devices"] if any(d["name"] in row for row in rows.values())
    ]
    return Table(
        "Watts at which a device without them would break even with the best perf/W",
        [
            Column("on", str),
            Column("best", str),
            *(Column(name, str, numeric=True) for name in devices),
        ],
        [[*key, *(row.get(name, fmt.UNKNOWN) for name in devices)] for key, row in rows.items()],
    )


def why(document: Json) -> list[Table]:
    """For each group of layers, what each emulated device does with its cycles."""

    def averaged(
        title: str, key: str, text: Callable[[float | None], str], weight: Callable[[Json], float]
    ) -> Column:
        return Column(
            title,
            lambda row: text(causes.mean(row["records"], key, weight)),
            numeric=True,
            essential=False,
        )

    columns = [
        field("device", "device"),
        Column(
            "most cycles",
            lambda row: fmt.largest(causes.shares(row["records"], fmt.cycles_by_cause), 3),
        ),
        Column("busiest units", lambda row: fmt.largest(causes.utilisation(row["records"]), 4)),
        averaged(
            "padding",
            "padding_waste",
            fmt.percent,
            lambda r: r["details"].get("issued_macs", r["macs"]),
        ),
        averaged("buffer/MAC", "buffer_accesses_per_mac", fmt.number, lambda r: r["macs"]),
        averaged("DRAM/MAC", "dram_accesses_per_mac", fmt.number, lambda r: r["macs"]),
    ]
    return [
        Table.of(
            group, columns, ({"device": name, "records": records} for name, records in own.items())
        ).without_blanks()
        for group, own in causes.grouped(document, fmt.cycles_by_cause).items()
    ]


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


def summary(document: Json) -> list[Table]:
    others = (verdicts(document), break_evens(document))
    return [totals(document), *(table for table in others if table.rows)]


FIGURES: list[Column] = [
    field("figure", "key"),
    Column("value", lambda figure: f"{figure['value']:g}", numeric=True),
    field("basis", "basis"),
    field("source", "source"),
]


def figures(device: Json) -> Table:
    return Table.of(f"{device['name']}: {device['description']}", FIGURES, device["figures"])


def roofs_text(roofs: Json | None) -> str:
    if roofs is None:
        return fmt.UNKNOWN
    peaks = [f"{dtype} {fmt.si(peak, 'op/s')}" for dtype, peak in roofs["compute"].items()]
    levels = [f"{level} {fmt.si(rate, 'B/s')}" for level, rate in roofs["bandwidth"].items()]
    return ", ".join(peaks + levels)
