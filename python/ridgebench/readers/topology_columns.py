"""Which column of a topology gives which size."""

import re
from dataclasses import dataclass

from ridgebench._core import InputError
from ridgebench.readers.table import Row, heading

_INPUT, _FILTER = "(ifmap|input|in|image)", "(filter|kernel)"
_HEIGHT, _WIDTH = "(h|height|rows)", "(w|width|cols|columns)"
# Each size, and the headings that name it. One without an axis stands for both.
_HEADINGS = {
    "IFMAP Height": f"({_INPUT}|i)?{_HEIGHT}|hin",
    "IFMAP Width": f"({_INPUT}|i)?{_WIDTH}|win",
    "IFMAP": f"{_INPUT}size",
    "Filter Height": f"({_FILTER}|f|k){_HEIGHT}",
    "Filter Width": f"({_FILTER}|f|k){_WIDTH}",
    "Filter": f"{_FILTER}size|kernel",
    "Channels": f"(num|numberof)?{_INPUT}?channels?|channelsin|c|cin|ic",
    "Num Filter": "(num|numberof)?(filters?|kernels|(out(put)?|ofmap)channels?)|c(hannels)?out|oc",
    "Strides Height": "strides?(h|height|y)|sh",
    "Strides Width": "strides?(w|width|x)|sw",
    "Strides": "strides?",
    "Padding Height": "pad(ding|s)?(h|height|y)|ph",
    "Padding Width": "pad(ding|s)?(w|width|x)|pw",
    "Padding": "pad(ding|s)?",
    "Dilation Height": "dilations?(h|height|y)",
    "Dilation Width": "dilations?(w|width|x)",
    "Dilation": "dilations?(rate)?",
    "Groups": "(num|numberof)?groups?|g",
    "M": "m",
    "N": "n",
    "K": "k",
    "Batch": "(mini)?batch(size|count|es)?|mb|bs|b",
    "Count": "(layer|repeat)?counts?|(num)?(repeats?|repetitions?|occurrences|instances|layers)",
    "Name": "layer|layername|name",
}
_KNOWN = re.compile("|".join(f"(?P<_{i}>{each})" for i, each in enumerate(_HEADINGS.values())))
# SCALE-Sim's own order.
CONV = (
    *("IFMAP Height", "IFMAP Width", "Filter Height", "Filter Width"),
    *("Channels", "Num Filter", "Strides"),
)
GEMM = ("M", "N", "K")
_OF_BOTH = ("Name", "Batch", "Count")
_CHANGES_WORK = re.compile("batch|stride|^pad|padding|dilat|group|repeat|depth|transpos")


def size_named(cell: str) -> str | None:
    found = _KNOWN.fullmatch(heading(cell))
    return list(_HEADINGS)[int(str(found.lastgroup)[1:])] if found else None


def with_whole_headings(row: Row) -> Row:
    """Spaces between cells also split a heading of several words."""
    if row.separator != " ":
        return row
    cells, words = [], row.cells
    while words:
        count = next((n for n in (4, 3, 2) if size_named("".join(words[:n]))), 1)
        cells.append(" ".join(words[:count]))
        words = words[count:]
    return row._replace(cells=cells)


def sizes_named(row: Row) -> int:
    return len({size_named(cell) for cell in with_whole_headings(row).cells} - {None, "Name"})


@dataclass(frozen=True)
class Columns:
    is_conv: bool
    places: dict[str, int]
    headings: list[str]
    """Up to the last that is not blank."""

    def unread(self) -> list[int]:
        return [i for i in range(len(self.headings)) if i not in self.places.values()]

    def changes_work(self, place: int) -> bool:
        return bool(_CHANGES_WORK.search(heading(self.headings[place])))


def by_position(is_conv: bool) -> Columns:
    names = ["Name", *(CONV if is_conv else GEMM)]
    return Columns(is_conv, {name: i for i, name in enumerate(names)}, names)


def _missing(names: list[str | None], form: tuple[str, ...]) -> list[str]:
    return [
        size
        for size in form
        if not {size, size.removesuffix(" Height").removesuffix(" Width"), f"{size} Height"}
        & set(names)
    ]


def by_name(header: Row) -> Columns:
    cells = with_whole_headings(header).cells
    cells = cells[: max(i for i, cell in enumerate(cells) if cell) + 1]
    names = [size_named(cell) for cell in cells]
    if names[1:8] == ["IFMAP Width", *CONV[1:]]:  # A slip in some of SCALE-Sim's own files.
        names[1] = "IFMAP Height"
    is_conv = len(_missing(names, CONV)) < len(CONV) - 1 and (
        not _missing(names, CONV) or bool(_missing(names, GEMM))
    )
    if missing := _missing(names, CONV if is_conv else GEMM):
        raise InputError(
            f"the header '{','.join(cells)[:200]}' has no column {', '.join(missing)}; "
            f"name the columns Layer,{','.join(CONV)} or Layer,{','.join(GEMM)}"
        )
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if not name or not (name in _OF_BOTH or (name in GEMM) != is_conv):
            continue
        if name in places and name != "Name":  # Beside `Name`, `Layer` numbers the rows.
            raise InputError(f"'{cells[places[name]]}' and '{cells[place]}' both give {name}")
        places[name] = place
    if 0 not in places.values() and not _CHANGES_WORK.search(heading(cells[0])):
        places.setdefault("Name", 0)
    return Columns(is_conv, places, cells)
