"""Results in the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from ridgebench.reports import formatting as fmt
from ridgebench.reports import tables
from ridgebench.reports.formatting import Json


def line(text: str) -> Text:
    return Text(fmt.printable(text))


class Fitted:
    """A table that drops its inessential columns, last first, until it fits the terminal."""

    def __init__(self, table: tables.Table) -> None:
        self.table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns, rows = self.table.columns, self.table.rows
        widths = [
            max(map(len, [c.title, *(row[i] for row in rows)])) + 2 for i, c in enumerate(columns)
        ]
        shown = list(range(len(columns)))
        for i in reversed(range(len(columns))):
            if not columns[i].essential and sum(widths[j] for j in shown) > options.max_width:
                shown.remove(i)
        rich = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for i in shown:
            rich.add_column(
                columns[i].title, justify="right" if columns[i].numeric else "left", overflow="fold"
            )
        for row in rows:
            rich.add_row(*(line(row[i]) for i in shown))
        yield Text(fmt.printable(self.table.title), style="bold")
        yield rich
        yield Text()


def summary(document: Json) -> Iterator[RenderableType]:
    yield Fitted(tables.totals(document))
    verdicts = tables.verdicts(document)
    if verdicts.rows:
        yield Fitted(verdicts)
        caveats: dict[str, list[str]] = {}
        for verdict in document["verdicts"]:
            unranked = [
                f"{standing['device']} is unranked: {standing['unranked']}."
                for ranking in verdict["rankings"]
                for standing in ranking["standings"]
                if standing["unranked"]
            ]
            for text in dict.fromkeys(verdict["caveats"] + unranked):
                caveats.setdefault(text, []).append(fmt.FAMILIES[verdict["family"]])
        for text, families in caveats.items():
            yield line(f"{', '.join(families)}: {text}")
    for device, text, names in fmt.remarks([r for r in document["records"] if r["status"] == "ok"]):
        yield line(f"{device}, {fmt.few(names)}: {text}")


def full(document: Json) -> Iterator[RenderableType]:
    yield from map(Fitted, tables.records(document))
    yield from summary(document)


def troubles(records: list[Json]) -> Iterator[str]:
    """What did not run or should not be trusted, for standard error."""
    for device, text, names in fmt.remarks([r for r in records if r["status"] != "ok"]):
        yield f"{device}, {fmt.few(names)}: {text}"
    if above := [f"{r['name']} on {r['device']}" for r in records if r["above_roof"]]:
        yield (
            f"above the roof: {fmt.few(above)}. A kernel may skip taps on padding, a cache may "
            "hold part of the operands, or the roofs were measured on a busy machine; "
            "`ridgebench ceilings` measures them again"
        )
