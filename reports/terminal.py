"""Lines and tables for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.table import Table as RichTable
from rich.text import Text

from ridgebench.reports import formatting as fmt
from ridgebench.reports.tables import Table

Lines = Iterator[RenderableType]


def line(text: str) -> Text:
    return Text(fmt.printable(text))


def _padded(text: str, width: int, right: bool) -> str:
    spaces = " " * (width - cell_len(text))
    return spaces + text if right else text + spaces


class Fitted:
    """A table that drops its optional columns, last first, until it fits the terminal."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = self.table.columns
        titles = [column.title for column in columns]
        rows = [list(map(fmt.printable, row)) for row in [titles, *self.table.rows]]
        widths = [max(map(cell_len, cells)) + 2 for cells in zip(*rows, strict=True)]
        shown = list(range(len(columns)))
        for i in reversed(range(len(columns))):
            if not columns[i].essential and sum(widths[j] for j in shown) > options.max_width:
                shown.remove(i)
        yield Text(fmt.printable(self.table.title), style="bold")
        width = sum(widths[i] for i in shown) - 2
        if width <= options.max_width:
            # Laid out by hand: Rich takes a second for a few thousand cells, and sweeps have more.
            lines = [
                "  ".join(_padded(row[i], widths[i] - 2, columns[i].numeric) for i in shown)
                for row in rows
            ]
            yield Segment(lines[0], Style(bold=True))
            rule = ("-" if options.ascii_only else "─") * width
            yield from (Segment("\n" + each.rstrip()) for each in [rule, *lines[1:]])
            yield Segment.line()
        else:
            rich = RichTable(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
            )
            for i in shown:
                rich.add_column(
                    Text(rows[0][i]),
                    justify="right" if columns[i].numeric else "left",
                    overflow="fold",
                )
            for row in rows[1:]:
                rich.add_row(*(Text(row[i]) for i in shown))
            yield rich
        yield Text()
