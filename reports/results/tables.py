"""The tables of a run's results, for the terminal, the page and notebooks alike."""

from collections.abc import Callable

from ridgebench.reports import formatting as fmt
from ridgebench.reports.results import causes, phrases
from ridgebench.reports.tables import Column, Table
from ridgebench.schema.devices import Device, Parameter
from ridgebench.schema.records import Record, Total
from ridgebench.schema.results import ResultsDocument
from ridgebench.schema.sweeps import SweepPoint
from ridgebench.schema.verdicts import Ranking, Verdict

_Format = Callable[[float | None], str]


def _optional(title: str, text: Callable[[Record | Total], str]) -> Column[Record | Total]:
    return Column(title, text, numeric=True, essential=False)


_WHERE: list[Column[Record | Total]] = [
    Column("device", phrases.chips),
    Column("dtype", lambda row: row.formats),
    Column("source", lambda row: row.provenance),
]
_SPEED: list[Column[Record | Total]] = [
    Column("time", phrases.duration, numeric=True),
    _optional("all-reduce", lambda row: phrases.time_share(row.all_reduce_s, row)),
    _optional("error", phrases.error_bar),
    _optional("rate", lambda row: fmt.si(row.ops_per_s, "op/s")),
]
REPLIES: list[Column[Total | SweepPoint]] = [
    Column("TTFT", lambda row: fmt.si(row.ttft_s, "s"), numeric=True),
    Column("TPOT", lambda row: fmt.si(row.tpot_s, "s"), numeric=True),
    Column("tokens/s", lambda row: fmt.number(row.tokens_per_s), numeric=True),
]
_EFFICIENCY = [
    _optional("perf/W", lambda row: phrases.efficiency(row.ops_per_joule, row.power_basis)),
    _optional("by TDP", phrases.tdp_efficiency),
]
# For each column: its title, its key in `details`, its format, and a record's weight in a mean.
_WASTE: list[tuple[str, str, _Format, Callable[[Record], float]]] = [
    ("padding", "padding_waste", fmt.percent, lambda r: r.details.get("issued_macs", r.macs)),
    ("buffer/MAC", "buffer_accesses_per_mac", fmt.number, lambda r: r.macs),
    ("DRAM/MAC", "dram_accesses_per_mac", fmt.number, lambda r: r.macs),
]


def _layer_name(record: Record) -> str:
    """A layer that is a workload of its own is named by its text form; its kind is shorter."""
    kind, colon, _ = record.workload.partition(":")
    if colon and record.name.startswith(record.workload):
        return kind + record.name.removeprefix(record.workload)
    return record.kind if record.name == record.layer else record.name


def records(document: ResultsDocument, *, wide: bool = False) -> list[Table]:
    """One table for each workload. `wide` adds the layers' shapes and the emulators' waste."""

    def detail(title: str, key: str, text: _Format) -> Column[Record]:
        return Column(title, lambda r: text(r.details.get(key)), numeric=True, essential=False)

    shape: Column[Record] = Column("shape", lambda record: record.layer)
    columns: list[Column[Record]] = [
        Column("layer", _layer_name),
        *([shape] if wide else []),
        *_WHERE,
        *_SPEED,
        Column("op/B", lambda record: fmt.number(record.roofline_intensity), numeric=True),
        Column("of roof", phrases.roof_share, numeric=True),
        Column("bound", phrases.bound),
        Column("level", lambda record: record.roof_level, essential=False),
        Column("most cycles", causes.main_cause, essential=False),
        *(detail(title, key, text) for title, key, text, _ in _WASTE if wide),
        *_EFFICIENCY,
        Column("impl", phrases.implementation, essential=False),
    ]
    by_workload: dict[str, list[Record]] = {}
    for record in document.records:
        by_workload.setdefault(record.workload, []).append(record)
    return [Table.of(name, columns, own).without_blanks() for name, own in by_workload.items()]


def totals(document: ResultsDocument) -> Table:
    other_runtime = any(total.runtime != "library" for total in document.totals)
    columns: list[Column[Total]] = [
        Column("workload", lambda t: t.workload + (" (training)" if t.pass_ == "training" else "")),
        *_WHERE,
        Column("runtime", lambda total: total.runtime, essential=other_runtime),
        Column("layers", phrases.layers_ran, numeric=True),
        Column("memory", phrases.memory, numeric=True),
        *_SPEED,
        _optional("host wait", lambda row: phrases.time_share(row.dispatch_s, row)),
        Column("of peak", lambda total: fmt.percent(total.peak_fraction), numeric=True),
        *_EFFICIENCY,
    ]
    return Table.of("Totals", columns, document.totals).without_blanks()


def replies(document: ResultsDocument) -> Table:
    """The totals of language models, as a server's users see them."""
    asked = {each.name: each.generation for each in document.workloads if each.generation}
    columns: list[Column[Total]] = [
        Column("workload", lambda total: total.workload),
        Column("device", phrases.chips),
        Column("runtime", lambda total: total.runtime),
        Column("prompts", lambda total: asked[total.workload].prompts, numeric=True),
        *REPLIES,
    ]
    title = "Replies: time to the first token (TTFT), and for each further one (TPOT)"
    return Table.of(title, columns, [total for total in document.totals if total.tokens_per_s])


def break_evens(document: ResultsDocument) -> Table:
    """A row for each family and network, and a column for each device whose power is unknown."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for verdict in document.verdicts:
        family = f"{phrases.FAMILIES[verdict.family]} layers"
        for ranking in verdict.rankings:
            leader = f"{ranking.standings[0].device} ({ranking.power_basis})"
            for standing in ranking.standings:
                if (watts := standing.break_even_w) is not None:
                    rows.setdefault((family, leader), {})[standing.device] = fmt.si(watts, "W")
    hosted = {(t.workload, t.device): ", with host" for t in document.totals if t.host_layers}
    for total in document.totals:
        if even := total.break_even:
            name, device = total.workload, total.device
            leader = f"{even.leader} ({even.power_basis}{hosted.get((name, even.leader), '')})"
            row = rows.setdefault((name, leader), {})
            row[device] = fmt.si(even.watts, "W") + hosted.get((name, device), "")
    devices = [d.name for d in document.devices if any(d.name in row for row in rows.values())]
    return Table(
        "Watts at which a device without them would break even with the best perf/W",
        [
            Column("on", str),
            Column("best", str),
            *(Column(name, str, numeric=True) for name in devices),
        ],
        [[*key, *(row.get(name, fmt.UNKNOWN) for name in devices)] for key, row in rows.items()],
    )


def cycle_causes(document: ResultsDocument) -> list[Table]:
    """For each group of layers, what each emulated device does with its cycles."""

    def mean(
        title: str, key: str, text: _Format, weight: Callable[[Record], float]
    ) -> Column[list[Record]]:
        return Column(
            title, lambda own: text(causes.mean(own, key, weight)), numeric=True, essential=False
        )

    columns: list[Column[list[Record]]] = [
        Column("device", lambda own: own[0].device),
        Column("most cycles", lambda own: fmt.largest(causes.shares(own, causes.cycles), 3)),
        Column("busiest units", lambda own: fmt.largest(causes.utilisation(own), 4)),
        *(mean(*each) for each in _WASTE),
    ]
    return [
        Table.of(group, columns, by_device.values()).without_blanks()
        for group, by_device in causes.grouped(document, causes.cycles).items()
    ]


def verdicts(document: ResultsDocument) -> Table:
    columns: list[Column[tuple[Verdict, Ranking]]] = [
        Column("layers", lambda row: phrases.FAMILIES[row[0].family]),
        Column("by", lambda row: phrases.metric_name(row[1])),
        Column("best", lambda row: phrases.winners(row[1])),
        Column("claim", lambda row: row[0].claim or ""),
        Column("verdict", lambda row: phrases.outcome(row[1])),
    ]
    rows = [(v, ranking) for v in document.verdicts for ranking in v.rankings if ranking.winners]
    return Table.of("Which device suits which layers", columns, rows)


def summary(document: ResultsDocument) -> list[Table]:
    others = (replies(document), verdicts(document), break_evens(document))
    return [totals(document), *(table for table in others if table.rows)]


def parameters(device: Device, *, ranges: bool = False) -> Table:
    """`ranges` adds those within which calibration may fit, if the device has any."""
    columns: list[Column[Parameter]] = [
        Column("parameter", lambda each: each.key),
        Column("value", lambda each: f"{each.value:g}", numeric=True),
        Column("basis", lambda each: each.basis),
        Column("source", lambda each: each.source),
    ]
    if ranges and any(each.range for each in device.parameters):
        columns.insert(2, Column("range", lambda p: " to ".join(f"{end:g}" for end in p.range)))
    return Table.of(f"{device.name}: {device.description}", columns, device.parameters)
