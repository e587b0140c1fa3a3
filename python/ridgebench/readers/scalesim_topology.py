"""A SCALE-Sim topology: a header, and a convolution or a matrix product in each row."""

import re
from itertools import pairwise
from pathlib import Path

from ridgebench._core import Graph, InputError
from ridgebench.base.limits import LAYERS
from ridgebench.readers.layers import layer_text, repeat_count
from ridgebench.readers.table import Row, heading, is_number, number, refuse_if_ambiguous, rows_of
from ridgebench.readers.text import naming
from ridgebench.readers.topology_columns import (
    CONV,
    GEMM,
    Columns,
    by_name,
    by_position,
    sizes_named,
)

_RATIO = re.compile(r"\d+ *: *\d+")
_DEPTHWISE = re.compile("DP(?![A-Za-z])")
_TOTAL = re.compile("(grand |sub)?totals?:?", re.IGNORECASE)
_KINDS = re.compile(r"(conv(olution)?(2d)?|fc|gemm|matmul|linear|dense|fullyconnected)?")


def _size(cell: str) -> int | None:
    """Spreadsheets write 4096 as 4096.0 or 4,096, too."""
    if re.fullmatch("[0-9]{1,30}", cell):
        return int(cell)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):  # A fraction, or thousands?
        return None
    values = (number(cell, mark) for mark in ".,")
    return next((int(v) for v in values if v is not None and v.is_integer()), None)


def _numbers(row: Row) -> int:
    return sum(map(is_number, row.cells))


def _score(rows: list[Row]) -> int:
    """Under the right separator the header's names and the rows' sizes are cells of their own."""
    split = [row for row in rows if len(row.cells) > 2]
    named = max(map(sizes_named, split[:10]), default=0)
    return named + sum(min(_numbers(row), len(CONV) + 1) for row in split)


def _is_comment(cell: str) -> bool:
    return bool(re.match(r"#(?!\d)", cell))


def _is_title(row: Row) -> bool:
    """One cell, and no row of sizes with another separator; or words between spaces."""
    if sum(map(bool, row.cells)) > 1 and row.separator != " ":
        return False
    words = re.split(r"[,;|\s]+", " ".join(row.cells).strip())
    sizes = sum(map(is_number, words))
    return sizes < min(2, len(words)) or (
        sizes < len(GEMM) and not all(re.search(r"\d", word) for word in words[1:])
    )


def _header(rows: list[Row]) -> Row | None:
    """The row that names the most sizes; failing that, a row of words above the first sizes."""
    start = next((i for i, row in enumerate(rows) if _numbers(row) >= len(GEMM)), len(rows))
    above = [row for row in rows[:start] if not _numbers(row)]
    if sizes_named(best := max(above, key=sizes_named, default=Row(0, []))) >= 2:
        return best
    wide = (row for row in above[::-1] if sum(map(bool, row.cells)) >= len(GEMM))
    return next((row for row in wide if not _is_comment(row.cells[0]) and not _is_title(row)), None)


def _body(rows: list[Row], header: Row | None) -> tuple[list[Row], list[str]]:
    """The rows of layers, and a warning for each comment that SCALE-Sim would have run."""
    body, warnings = [], []
    for row in rows:
        above = header is not None and row.line < header.line
        if _is_comment(row.cells[0]):
            if _numbers(row) >= len(GEMM):
                warnings.append(f"line {row.line}, '{row.cells[0]}', is taken to be no layer")
        elif not (
            _is_title(row)
            or (above and not _numbers(row))
            or (header and row.cells == header.cells)
        ):
            body.append(row)
    return body, warnings


def _is_total(row: Row, above: list[Row], columns: Columns) -> bool:
    """A layer may be called Total too, so its sizes must be sums, or some be blank."""
    name = next(cell for cell in row.cells if cell)
    if not above or not _TOTAL.fullmatch(name):
        return False
    sizes = {at: _size(row.cell(at)) for key, at in columns.places.items() if key in CONV + GEMM}
    if None not in sizes.values() and any(
        size != sum(_size(each.cell(at)) or 0 for each in above) for at, size in sizes.items()
    ):
        raise InputError(f"'{name}' may be a layer or totals; rename it, or start the row with #")
    return True


def _check_cells(row: Row, columns: Columns) -> None:
    """A separator within a name or a number shifts the cells after it, and the last overflows."""
    last = len(columns.headings) - 1
    # Some of SCALE-Sim's own rows give the stride twice.
    twice = columns.places.get("Strides") == last and row.cell(last) == row.cell(last + 1)
    extra = row.cell(last + 1 + twice)
    if is_number(extra) or (
        extra[:1] not in ("", "#")
        and not _RATIO.fullmatch(extra)
        and any(is_number(row.cell(at)) for at in columns.unread())
    ):
        raise InputError(
            f"it has more cells than the header, {','.join(columns.headings)}; "
            "quote a name or a number that holds the separator, and name every column"
        )
    # A column that rows may leave out can take up the overflow.
    has_room = last > len(CONV if columns.is_conv else GEMM)
    for left, right in pairwise(row.cells[1:] if has_room else ()):
        if re.fullmatch(r"[1-9]\d{0,2} 0\d\d", f"{left} {right}"):
            raise InputError(f"'{left}{row.separator}{right}' is split in two; write {left}{right}")
    if row.separator == ";" and all(row.cell(columns.places.get(n)).endswith(",000") for n in GEMM):
        refuse_if_ambiguous(row.cell(columns.places["K"]))
    for at in columns.unread():
        title, cell = columns.headings[at], row.cell(at)
        is_kind = re.fullmatch("(layer|op)?(type|kind)|op|operator|operation", heading(title))
        if (cell and columns.changes_work(at)) or (is_kind and not _KINDS.fullmatch(heading(cell))):
            raise InputError(
                f"'{cell}' in the column '{title}' would change the layer, and cannot be read; "
                "remove the column, or write the layers as a list"
            )


class _Sizes:
    """One row's cells by what they give."""

    def __init__(self, row: Row, columns: Columns) -> None:
        self._cells = {name: row.cell(place) for name, place in columns.places.items()}

    def cell(self, *names: str) -> str:
        return next((self._cells[name] for name in names if self._cells.get(name)), "")

    def get(self, *names: str, default: int | None = None, least: int = 1) -> int:
        """The first of `names` that the row fills."""
        if not (cell := self.cell(*names)) and default is not None:
            return default
        if (size := _size(cell)) is None or size < least:
            refuse_if_ambiguous(cell)
            name = next((name for name in names if name in self._cells), names[0])
            found = f"not '{cell}'" if cell else "but is missing"
            raise InputError(f"{name} must be a {'positive ' * least}whole number, {found}")
        return size


def _axis(sizes: _Sizes, axis: str) -> dict[str, int]:
    def names(size: str) -> tuple[str, str, str]:
        return f"{size} {axis}", size, f"{size} Height"

    size, kernel = (sizes.get(*names(each)[:2]) for each in ("IFMAP", "Filter"))
    stride, dilation = sizes.get(*names("Strides")), sizes.get(*names("Dilation"), default=1)
    excess = (kernel - 1) * dilation + 1 - size
    padding = sizes.cell(*names("Padding")).lower()
    if not padding:  # SCALE-Sim rounds the output size up, so the last window may hang over.
        pad, pad_end = 0, excess % stride
    elif padding == "same":
        total = max((size - 1) // stride * stride + excess, 0)
        pad, pad_end = total // 2, total - total // 2
    else:
        pad = pad_end = 0 if padding == "valid" else sizes.get(*names("Padding"), least=0)
    if excess > pad + pad_end:
        raise InputError(f"the filter is larger than the IFMAP, by {excess}")
    window = {"size": size, "kernel": kernel, "stride": stride, "dilation": dilation}
    return window | {"pad": pad, "pad_end": pad_end}


def _layer(name: str, sizes: _Sizes, is_conv: bool) -> str:
    batch = sizes.get("Batch", default=1)
    if not is_conv:
        return layer_text("gemm", **{key.lower(): sizes.get(key) for key in GEMM}, batch=batch)
    height, width = _axis(sizes, "Height"), _axis(sizes, "Width")
    channels, filters = sizes.get("Channels"), sizes.get("Num Filter")
    groups = sizes.get("Groups", default=1)
    if _DEPTHWISE.search(name) and not sizes.cell("Groups"):
        groups, filters = channels, filters * channels
    keys = {"in": channels, "out": filters, **{key: (height[key], width[key]) for key in height}}
    return layer_text("conv", batch=batch, groups=groups, **keys)


def _unread(body: list[Row], columns: Columns) -> list[str]:
    """Warnings of the columns that hold something, and are not read."""
    warnings, titles = [], []
    for at in range(max(len(row.cells) for row in body)):
        if at in columns.places.values():
            continue
        title = "".join(columns.headings[at : at + 1])
        cells = {row.cell(at) for row in body}
        if heading(title).startswith("sparsity") or any(map(_RATIO.fullmatch, cells)):
            warnings.append("its sparsity column is ignored: every layer is counted as dense")
        elif heading(title) in ("dtype", "datatype", "precision"):
            warnings.append(f"its column '{title}' is ignored: --dtype sets the arithmetic")
        elif (title or at) and any(map(is_number, cells)):  # A blank first one numbers the rows.
            titles.append(f"'{title}'" if title else f"column {at + 1}")
    return warnings + [f"these columns of numbers are ignored: {', '.join(titles)}"] * bool(titles)


def is_topology(lines: list[str]) -> bool:
    return any(re.search(r'[^\s,;|]([,;|\s"]+[0-9]+\b){3}', line) for line in lines)


def read_scalesim_topology(path: Path, text: str) -> Graph:
    rows = rows_of(text, path, _score)
    LAYERS.check(len(rows) - 1, path)
    if (
        rows
        and not sizes_named(rows[0])
        and any(c.lower().startswith("time") for c in rows[0].cells)
    ):
        raise InputError(f"{path}: a table of times, not a topology; `validate` reads it")
    header = _header(rows)
    body, warnings = _body(rows, header)
    if not body:
        raise InputError(f"{path}: it lists no layers")
    if header is None:
        columns = by_position(max(map(_numbers, body)) >= len(CONV) - 1)
    elif body[0].line < header.line:
        raise InputError(f"{path}:{body[0].line}: numbers above the header; start the row with #")
    else:
        with naming(f"{path}:{header.line}"):
            columns = by_name(header)

    read: list[Row] = []
    graph, output = Graph(path.stem), None
    for row in body:
        with naming(f"{path}:{row.line}"):
            if _is_total(row, read, columns):
                warnings.append(f"line {row.line}, a row of totals, is taken to be no layer")
                continue
            _check_cells(row, columns)
            sizes = _Sizes(row, columns)
            name = sizes.cell("Name") or f"line{row.line}"
            layer = _layer(name, sizes, columns.is_conv)
            count = repeat_count(sizes.get("Count", default=1))
            output = graph.add_layer(name, layer, count, output)
        read.append(row)
    if not read:
        raise InputError(f"{path}: it lists no layers")
    graph.warnings = warnings + _unread(read, columns)
    return graph
