"""Tables as people and spreadsheets save them: the separator, and how numbers are written."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ridgebench._core import InputError
from ridgebench.base.limits import CELLS, LINE_LENGTH
from ridgebench.readers.text import plain, read_text

_SEPARATORS = ",;\t| "
_SAMPLE = 500  # So many rows are enough to detect the separator.
_AMBIGUOUS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str = ","

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def heading(cell: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def _split(text: str, separator: str) -> Iterator[Row]:
    if separator == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        if separator == " ":  # Padding around another separator must make no cells.
            cells = [cell for cell in cells if cell not in _SEPARATORS]
        if any(cells):
            yield Row(line, cells, separator)
        line = reader.line_num + 1


def rows_of(text: str, path: Path, score: Callable[[list[Row]], int]) -> list[Row]:
    """The rows that are not empty, split by the separator that gives the best `score`."""
    CELLS.check(max(map(text.count, _SEPARATORS.strip())), path)
    # A comment may hold a quote that is never closed.
    text = re.sub(r"(?m)^[ \t]*#[^\n]*", lambda m: "" if '"' in m[0] else m[0], text)
    start = text[: _SAMPLE * LINE_LENGTH.most]
    try:
        best = max(_SEPARATORS, key=lambda each: score(list(islice(_split(start, each), _SAMPLE))))
        return list(_split(text, best))
    except csv.Error as error:
        raise InputError(f"{path}: not a table, or a quote is never closed: {error}") from None


def read_rows(path: Path, score: Callable[[list[Row]], int]) -> list[Row]:
    return rows_of(plain(read_text(path)), path, score)


def decimal_mark(cells: Iterable[str], separator: str = ",") -> str | None:
    """A column's decimal mark, or None if it could equally be a thousands separator.

    If every mark is ambiguous, as in 1.500, a point is taken as decimal in two cases: the table is
    comma-separated; or every number has a point, and the table is not semicolon-separated as it is
    in the countries that write 1.500 for 1500.
    """
    marked: set[str] = set()
    bare = False
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if len(set(marks)) > 1 or (len(marks) == 1 and not _AMBIGUOUS.fullmatch(cell)):
            return str(marks[-1])
        if len(marks) > 1:
            return "," if marks[0] == "." else "."
        marked.update(marks)
        bare = bare or cell.isdecimal()
    doubtful = separator == ";" or (bare and separator != ",")
    return None if "," in marked or (marked and doubtful) else "."


def refuse_if_ambiguous(cell: str) -> None:
    """Call it for the cells of a column whose `decimal_mark` is None."""
    if _AMBIGUOUS.fullmatch(cell):
        raise InputError(
            f"the {'comma' if ',' in cell else 'point'} in '{cell}' may mark decimals or "
            "thousands; save the numbers without marks of thousands, and not with three decimals"
        )


def number(cell: str, mark: str) -> float | None:
    """The value, if the cell is a number with that decimal mark."""
    thousands = "[ '\u2019" + ("," if mark == "." else ".") + "]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    point = re.escape(mark)
    if not re.fullmatch(rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?", cell):
        return None
    return float(re.sub(thousands, "", cell).replace(mark, "."))


def is_number(cell: str) -> bool:
    return cell.isdecimal() or any(number(cell, mark) is not None for mark in ".,")
