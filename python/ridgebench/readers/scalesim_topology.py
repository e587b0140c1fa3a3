"""A SCALE-Sim topology: a header, and a convolution or a matrix product in each row."""

import re
from pathlib import Path

from ridgebench._core import InputError, Operation, Workload, fuse
from ridgebench._limits import LAYERS
from ridgebench.readers.table import Row, heading, number, refuse_if_ambiguous, rows_of
from ridgebench.readers.text import naming

# Each column, and the headings that name it.
_CONV = {
    "IFMAP Height": "(ifmap|input)?h(eight)?",
    "IFMAP Width": "(ifmap|input)?w(idth)?",
    "Filter Height": "(filter|kernel|f)h(eight)?",
    "Filter Width": "(filter|kernel|f)w(idth)?",
    "Channels": "(num|in|input)?channels?",
    "Num Filter": "(num|numberof)?filters?",
    "Strides": "strides?",
}
_GEMM = {"M": "m", "N": "n", "K": "k"}
_NAME = "layer|layername|name"
_RATIO = re.compile(r"\d+ *: *\d+")


def _size(cell: str) -> int | None:
    """Spreadsheets write 4096 as 4096.0 or 4,096, too."""
    if re.fullmatch("[0-9]{1,30}", cell):
        return int(cell)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):  # A fraction, or thousands?
        return None
    values = (number(cell, mark) for mark in ".,")
    return next((int(v) for v in values if v is not None and v.is_integer()), None)


def _sizes(row: Row) -> int:
    return sum(_size(cell) is not None for cell in row.cells)


def _places(header: Row, pattern: str) -> list[int]:
    return [i for i, cell in enumerate(header.cells) if re.fullmatch(pattern, heading(cell))]


def _named(header: Row, form: dict[str, str]) -> int:
    names = "\n".join(map(heading, header.cells))
    return sum(bool(re.search(f"(?m)^(?:{pattern})$", names)) for pattern in form.values())


def _score(rows: list[Row]) -> int:
    """Under the right separator the header's names and the rows' sizes are cells of their own."""
    split = [row for row in rows if len(row.cells) > 2]
    named = max((_named(row, _CONV | _GEMM) for row in split[:10]), default=0)
    return named + sum(min(_sizes(row), len(_CONV) + 1) for row in split)


def _header(rows: list[Row]) -> Row | None:
    """The row that names the most columns; failing that, the last above the first sizes."""
    above = rows[: next((i for i, row in enumerate(rows) if _sizes(row) >= 3), len(rows))]
    best = max(above, key=lambda row: _named(row, _CONV | _GEMM), default=None)
    if best is not None and _named(best, _CONV | _GEMM) >= 2:
        return best
    return next((row for row in reversed(above) if sum(map(bool, row.cells)) > 3), None)


def _form(header: Row | None, body: list[Row]) -> dict[str, str]:
    if header and _named(header, _CONV) > len(_GEMM):
        return _CONV
    if header and _named(header, _GEMM) == len(_GEMM):
        return _GEMM
    wide = header and sum(map(bool, header.cells)) > len(_CONV)
    return _CONV if wide or max(map(_sizes, body)) > len(_GEMM) + 1 else _GEMM


def _columns(header: Row | None, form: dict[str, str]) -> tuple[int | None, list[int]]:
    """Of the name and of the sizes: by the header if it names each once, else by position."""
    places = [_places(header, pattern) if header else [] for pattern in form.values()]
    if header is None or any(len(each) != 1 for each in places):
        names = _places(header, _NAME) if header else []
        first = names[0] if header and names and not any(header.cells[: names[0]]) else 0
        return first, list(range(first + 1, first + 1 + len(form)))
    sizes = [each[0] for each in places]
    return next(iter(_places(header, _NAME)), None if 0 in sizes else 0), sizes


def _convolution(name: str, sizes: list[int]) -> str:
    height, width, filter_height, filter_width, channels, filters, stride = sizes
    if (excess := max(filter_height - height, filter_width - width)) >= stride:
        raise InputError(f"the filter is larger than the IFMAP, by {excess}")
    # The output size rounds up, so the last window may hang over the end.
    over = f"{(filter_height - height) % stride}x{(filter_width - width) % stride}"
    groups = channels if "DP" in name else 1
    return (
        f"conv:in={channels},out={filters * groups},size={height}x{width},groups={groups},"
        f"kernel={filter_height}x{filter_width},stride={stride},pad_end={over}"
    )


def _layer(name: str, cells: list[str], form: dict[str, str], separator: str) -> str:
    if separator == ";" and all(cell.endswith(",000") for cell in cells):
        refuse_if_ambiguous(cells[-1])
    sizes = []
    for column, cell in zip(form, cells, strict=True):
        if (size := _size(cell)) is None or size < 1:
            refuse_if_ambiguous(cell)
            found = f"not '{cell}'" if cell else "but is missing"
            raise InputError(f"{column} must be a positive whole number, {found}")
        sizes.append(size)
    return _convolution(name, sizes) if form is _CONV else "gemm:m={},n={},k={}".format(*sizes)


def _is_title(row: Row) -> bool:
    """One cell, and not a row of sizes with another separator."""
    return sum(map(bool, row.cells)) == 1 and not re.search(r"\W\d+(\W+\d+){2}", "".join(row.cells))


def _body(rows: list[Row], header: Row | None) -> tuple[list[Row], list[str]]:
    """The rows of layers, and a warning for each other row that SCALE-Sim would have run."""
    body, warnings = [], []
    for row in rows:
        if _is_title(row) or (header and (row.line < header.line or row.cells == header.cells)):
            continue
        if not re.match(r"#(?!\d)|(grand )?totals?:?$", row.cells[0], re.IGNORECASE):
            body.append(row)
        elif _sizes(row) >= len(_GEMM):
            warnings.append(f"line {row.line}, '{row.cells[0]}', is taken to be no layer")
    return body, warnings


def is_topology(lines: list[str]) -> bool:
    return any(re.search(r'[^\s,;|]([,;|\s"]+[0-9]+\b){3}', line) for line in lines)


def read_scalesim_topology(path: Path, text: str) -> Workload:
    rows = rows_of(text, path, _score)
    LAYERS.check(len(rows) - 1, path)
    if rows and _places(rows[0], "time.*") and not _named(rows[0], _CONV | _GEMM):
        raise InputError(f"{path}: a table of times, not a topology; `validate` reads it")
    header = _header(rows)
    body, warnings = _body(rows, header)
    if not body:
        raise InputError(f"{path}: it lists no layers")
    form = _form(header, body)
    name_column, size_columns = _columns(header, form)
    operations = []
    for index, row in enumerate(body):
        name = row.cell(name_column) or f"line{row.line}"
        with naming(f"{path}:{row.line}"):
            layer = _layer(name, [row.cell(column) for column in size_columns], form, row.separator)
            operations.append(Operation(name, layer, [str(index)], [str(index + 1)]))
    if (header and _places(header, "sparsity.*")) or any(
        _RATIO.fullmatch(cell) for row in body for cell in row.cells[1:]
    ):
        warnings.append("its sparsity column is ignored: every layer is counted as dense")
    workload = fuse(path.stem, operations, [])
    workload.warnings = warnings
    return workload
