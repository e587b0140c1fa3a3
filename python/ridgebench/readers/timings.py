"""A table of measured times: `layer`, a time, and optionally `dtype`, `pass` and `cache`."""

import re
from dataclasses import dataclass
from pathlib import Path

from ridgebench._core import InputError, describe_layer
from ridgebench.readers.layer_list import has_layers
from ridgebench.readers.table import (
    Row,
    decimal_mark,
    heading,
    is_number,
    number,
    read_rows,
    refuse_if_ambiguous,
)

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9}
_SECONDS |= {unit + "ec": scale for unit, scale in _SECONDS.items()}
_SECONDS |= {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
TIME_UNIT = "|".join(_SECONDS)
_TIME = re.compile(f"(?:time|latency|duration)(?:in)?({TIME_UNIT})?")
_NAMED = ("layer", "dtype", "pass", "cache", "device", "provenance", "status", "impl")
_DTYPES = {"fp64": "f64", "fp32": "f32", "fp16": "f16", "bfloat16": "bf16", "i8": "int8"}
_DTYPES |= {"float64": "f64", "float32": "f32", "float16": "f16"}
_DTYPES |= {"double": "f64", "single": "f32", "float": "f32", "half": "f16", "s8": "int8"}
COLUMN_SYNONYMS = dict.fromkeys(("precision", "datatype", "numberformat", "prec", "dt"), "dtype")
COLUMN_SYNONYMS |= dict.fromkeys(("gpu", "chip", "hardware"), "device")
_KEY_OF = dict.fromkeys(("batchsize", "minibatch", "bs", "mb"), "batch")
_KEY_OF |= dict.fromkeys(("gpus", "numgpus", "devices", "tensorparallel", "tp"), "chips")
_KEY_OF |= {"padding": "pad", "strides": "stride", "timesteps": "steps"}
# Columns that would change a layer, each with its value in a layer that omits the key.
_DEFAULTS = dict.fromkeys(("batch", "chips", "stride", "dilation", "groups", "steps"), "1")
_DEFAULTS |= dict.fromkeys(("pad", "causal", "bias", "window", "sparsity"), "0")
_DEFAULTS |= {"directions": "1", "act": "none", "seqlen": "", "sequencelength": ""}


@dataclass(frozen=True)
class Timing:
    """One measured time. A column that the table lacks is an empty string."""

    place: str
    layer: str
    time_s: float
    dtype: str = ""
    pass_: str = ""
    cache: str = ""
    device: str = ""
    impl: str = ""


def dtype_named(cell: str) -> str:
    """Our name for what other programs call `FP16` or `half`."""
    return _DTYPES.get(cell.lower(), cell.lower())


def _header_at(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows):
        names = [heading(cell) for cell in row.cells]
        if "layer" in names and any(map(_TIME.fullmatch, names)):
            return index
    return None


def _columns(header: Row) -> tuple[dict[str, int], str | None]:
    """Where each known column is, and the unit of the times."""
    columns: dict[str, int] = {}
    unit = None
    for index, name in enumerate(map(heading, header.cells)):
        name = COLUMN_SYNONYMS.get(name, name)
        if time := _TIME.fullmatch(name):
            name, unit = "time", time[1]
        if (time or name in _NAMED) and columns.setdefault(name, index) != index:
            raise InputError(f"two columns give the {name}; keep one")
    return columns, unit


def _rejoined(row: Row, column: int) -> Row:
    """Joins the cells of an unquoted layer, which the CSV reader split at its commas."""
    end = column + 1
    while re.fullmatch(r"\w+ *= *\w+", row.cell(end)):
        end += 1
    layer = ",".join(row.cells[column:end])
    return row._replace(cells=[*row.cells[:column], layer, *row.cells[end:]])


def split_unit(cell: str) -> tuple[str, str | None]:
    unit = re.search(f"({TIME_UNIT})$", cell.casefold())
    return (cell[: unit.start()].rstrip(), unit[0]) if unit else (cell, None)


def seconds(cell: str, unit: str | None, mark: str | None) -> float:
    digits, own_unit = split_unit(cell)
    if mark is None:
        refuse_if_ambiguous(digits)
    value = number(digits, mark or ".")
    if value is None or not 1e-15 < value < 1e15:
        raise InputError(f"the time must be a positive number, not '{cell}'")
    if not (unit := own_unit or unit):
        raise InputError(f"the time '{cell}' has no unit; name its column time_us, for example")
    return value * _SECONDS[unit]


def _is_timing(row: Row, columns: dict[str, int], header: Row) -> bool:
    """False for a comment, a repeated header, and a row of results.csv that was not measured."""
    return (
        not row.cells[0].startswith("#")
        and row.cells != header.cells
        and row.cell(columns.get("status")).lower() not in ("unsupported", "failed")
        and row.cell(columns.get("provenance")).lower() not in ("emulated", "modelled")
    )


def _other_columns(row: Row, header: Row, columns: dict[str, int], layer: str) -> list[str]:
    """The headings of the numeric columns that are ignored. Refuses a cell that contradicts the
    layer, such as a batch of 8 beside a layer of batch 1."""
    keys = _DEFAULTS | {heading(k): v for k, v in re.findall(r"(\w+)=(\w+)", layer)}
    unread = []
    for at, title in enumerate(header.cells):
        if at in columns.values() or not (cell := row.cell(at)):
            continue
        key = _KEY_OF.get(heading(title), heading(title))
        given = {"true": "1", "false": "0"}.get(cell.lower(), cell.lower().removesuffix(".0"))
        if key not in keys:
            unread += [title] * is_number(cell)
        elif given != keys[key] and {given} != set(keys[key].split("x")):
            raise InputError(
                f"its column '{title}' has {cell}, which the layer {layer} does not say; "
                "give the whole layer that one chip ran in the column 'layer'"
            )
    return unread


def read_timings(path: Path) -> tuple[list[Timing], list[str]]:
    """Returns the timings and the warnings."""
    rows = read_rows(path, lambda rows: _header_at(rows) is not None)
    if (start := _header_at(rows)) is None:
        raise InputError(
            f"{path}: no header names a layer and a time, as in layer,dtype,time_us; "
            "or for `validate` a network and a time, as in network,runtime,batch,time_us"
        )
    row = header = rows[start]
    timings = []
    unread: dict[str, None] = {}
    try:
        for row in rows[:start]:
            if not row.cells[0].startswith("#") and has_layers(row.cells):
                raise InputError("a timing above the header")
        row = header
        columns, unit = _columns(header)
        body = [_rejoined(each, columns["layer"]) for each in rows[start + 1 :]]
        body = [each for each in body if _is_timing(each, columns, header)]
        times = (split_unit(each.cell(columns["time"]))[0] for each in body)
        mark = decimal_mark(times, header.separator)
        for row in body:
            if any(cell[:1] not in ("", "#") for cell in row.cells[len(header.cells) :]):
                raise InputError("it has more cells than the header")
            cells = {name: row.cell(columns.get(name)) for name in _NAMED}
            if not cells["layer"]:
                raise InputError("it has no layer")
            layer = describe_layer(cells["layer"])["layer"]
            unread |= dict.fromkeys(_other_columns(row, header, columns, layer))
            timings.append(
                Timing(
                    f"{path}:{row.line}",
                    cells["layer"],
                    seconds(row.cell(columns["time"]), unit, mark),
                    dtype_named(cells["dtype"]),
                    cells["pass"].lower(),
                    cells["cache"].lower(),
                    cells["device"],
                    cells["impl"],
                )
            )
    except InputError as error:
        raise InputError(f"{path}:{row.line}: {error}") from None
    # A results.csv has many such columns, and they are no cause for a warning.
    titles = [f"'{title}'" for title in unread if title and "provenance" not in columns]
    warning = f"{path}: these columns of numbers are ignored: {', '.join(titles)}"
    return timings, [warning] * bool(titles)
