"""A table as rows of text, for the terminal, pages and Markdown alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Never, TypeVar

from ridgebench.reports import formatting as fmt

Row = TypeVar("Row", contravariant=True)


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
        """Leaves out each optional column that has no value."""
        kept = [
            i
            for i, column in enumerate(self.columns)
            if column.essential or any(row[i] != fmt.UNKNOWN for row in self.rows)
        ]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(self.title, [self.columns[i] for i in kept], rows)
