"""Where a network's time goes on one device."""

from collections import Counter
from dataclasses import dataclass, field

from ridgebench._arguments import Json
from ridgebench._core import Column

_SHAPES = 12


@dataclass
class Shape:
    """The layers that have one text form."""

    layer: str
    first: int
    names: list[str] = field(default_factory=list)
    time_s: float = 0.0


def shapes_of(column: Column, layers: list[Json]) -> list[Shape]:
    """Those that ran, the costliest first."""
    shapes: dict[str, Shape] = {}
    for index, (layer, time) in enumerate(zip(layers, column.times(), strict=True)):
        if time is not None:
            shape = shapes.setdefault(layer["layer"], Shape(layer["layer"], index))
            shape.names.append(layer["name"])
            shape.time_s += time * layer["count"]
    return sorted(shapes.values(), key=lambda shape: -shape.time_s)


def profile_of(entry: Json, column: Column, layers: list[Json]) -> Json:
    """For an entry of a shortlist. `column` and `layers` are at its batch."""
    run = entry["performance"]
    shapes = shapes_of(column, layers)
    kinds = Counter({"transfers": run["transfer_s"]})
    for shape in shapes:
        kinds.update({layers[shape.first]["kind"]: shape.time_s})
    return {
        "device": entry["device"],
        "batch": run["batch"],
        "shares": {kind: time / run["time_s"] for kind, time in kinds.most_common() if time},
        "costliest": [
            {
                "layer": shape.layer,
                "names": shape.names,
                "time_s": shape.time_s,
                "share": shape.time_s / run["time_s"],
                "why": column.why(shape.first),
            }
            for shape in shapes[:_SHAPES]
        ],
    }
