"""A table of values for `changes`, with the columns `index,value`."""

import math
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.readers.table import (
    Row,
    decimal_mark,
    heading,
    is_number,
    number,
    read_rows,
    refuse_if_ambiguous,
)
from ridgebench.readers.text import naming

_GAPS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")


def _body(rows: list[Row]) -> list[Row]:
    """The rows from the header on, if there is one, without comments."""
    start = next((i for i, row in enumerate(rows[:20]) if "value" in map(heading, row.cells)), 0)
    return [row for row in rows[start:] if not row.cells[0].startswith("#")]


def _score(rows: list[Row]) -> int:
    """Rates a candidate separator: best if it finds the header, and next if it gives two cells
    (but not by splitting `1;2,5` at its comma)."""
    first = [cell for row in _body(rows)[:1] for cell in row.cells]
    if "value" in map(heading, first):
        return 2 + len(first)
    return int(len(first) == 2 and ";" not in first[0])


def _value_mark(cells: list[str], separator: str) -> tuple[str | None, list[str]]:
    """The decimal mark, and a warning if it is a guess. If every value has the same ambiguous
    mark, a wrong guess only scales them all, so it is safe to guess."""
    if mark := decimal_mark(cells, separator):
        return mark, []
    for mark in ".,":
        if all(mark in cell for cell in cells):
            return mark, [f"the '{mark}' in '{cells[0]}' is taken to mark decimals"]
    return None, []


def _index_mark(cells: list[str]) -> str:
    """The decimal mark that makes the most indices whole: in 1.001 the point marks thousands."""

    def whole(mark: str) -> int:
        return sum((value := number(cell, mark)) is not None and value % 1 == 0 for cell in cells)

    return max(".,", key=whole) if any("." in cell or "," in cell for cell in cells) else "."


def _value(cell: str, mark: str | None) -> float:
    if mark is None:
        refuse_if_ambiguous(cell)
    if (value := number(cell, mark or ".")) is None or not math.isfinite(value):
        raise InputError(f"the value '{cell}' is no finite number")
    return value


def _index(cell: str, mark: str) -> int:
    if (value := number(cell, mark)) is None or value % 1 != 0:
        raise InputError(f"the index '{cell}' is no whole number; number the rows, oldest first")
    return int(value)


def read_series_table(path: Path) -> tuple[dict[int, float], list[str]]:
    """The values by their indices, and warnings."""
    every = read_rows(path, _score)
    rows = _body(every)
    if not rows:
        raise InputError(f"{path}: it is empty; a series has the columns index,value")
    for row in every[: every.index(rows[0])]:
        if all(map(is_number, filter(None, row.cells))):
            raise InputError(f"{path}:{row.line}: numbers above the header")
    header = rows[0].cells
    titles = list(map(heading, header))
    if twice := [name for name in ("index", "value") if titles.count(name) > 1]:
        raise InputError(f"{path}:{rows[0].line}: two columns give the {twice[0]}; keep one")
    if "value" in titles:
        index, value = titles.index("index") if "index" in titles else None, titles.index("value")
        rows = rows[1:]
    elif len(titles) <= 2 and is_number(header[-1]):
        index, value = (0, 1) if len(titles) == 2 else (None, 0)
    else:
        raise InputError(f"{path}:{rows[0].line}: no column is named 'value'")
    if long := next((row for row in rows if any(row.cells[len(titles) :])), None):
        raise InputError(
            f"{path}:{long.line}: it has more cells than the first row's {len(titles)}"
        )
    filled = {at: row for at, row in enumerate(rows) if row.cell(value).lower() not in _GAPS}
    if not filled:
        raise InputError(f"{path}: it has no value")

    mark, warnings = _value_mark([row.cell(value) for row in filled.values()], rows[0].separator)
    index_mark = _index_mark([row.cell(index) for row in filled.values()])
    points: dict[int, float] = {}
    for at, row in filled.items():
        with naming(f"{path}:{row.line}"):
            key = at if index is None else _index(row.cell(index), index_mark)
            if key in points:
                raise InputError(f"the index {row.cell(index)} comes twice")
            points[key] = _value(row.cell(value), mark)
    if unread := [
        f"'{title}'"
        for at, title in enumerate(header)
        if title and at not in (index, value) and any(is_number(row.cell(at)) for row in rows)
    ]:
        warnings.append(f"these columns of numbers are ignored: {', '.join(unread)}")
    if gaps := len(rows) - len(filled):
        warnings.append(f"rows without a value are left out: {gaps}")
    return points, [f"{path}: {warning}" for warning in warnings]
