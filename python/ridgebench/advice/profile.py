"""Where a network's time goes on one device."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass

from ridgebench._arguments import Json
from ridgebench._core import Column

_SHAPES = 12


@dataclass(frozen=True)
class Shape:
    """The layers that have one text form."""

    layer: str
    names: list[str]
    time_s: float
    why: str


def seconds_by(key: str, column: Column, layers: list[Json]) -> Counter[str]:
    """Of the layers that ran."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for layer, time in zip(layers, column.times(), strict=True):
        if time is not None:
            seconds[layer[key]] += time * layer["count"]
    return Counter(seconds)


def costliest(seconds: Counter[str], column: Column, layers: list[Json]) -> list[Shape]:
    """`seconds` are by text form."""
    places: dict[str, list[int]] = {text: [] for text, _ in seconds.most_common(_SHAPES)}
    for index, layer in enumerate(layers):
        if layer["layer"] in places:
            places[layer["layer"]].append(index)
    return [
        Shape(text, [layers[i]["name"] for i in own], seconds[text], column.why(own[0]))
        for text, own in places.items()
    ]


def profile_of(entry: Json, column: Column, layers: list[Json]) -> Json:
    """For an entry of a shortlist. `column` and `layers` are at its batch."""
    run = entry["performance"]
    kinds = seconds_by("kind", column, layers) + Counter({"transfers": run["transfer_s"]})
    shapes = costliest(seconds_by("layer", column, layers), column, layers)
    return {
        "device": entry["device"],
        "batch": run["batch"],
        "shares": {kind: time / run["time_s"] for kind, time in kinds.most_common()},
        "costliest": [asdict(shape) | {"share": shape.time_s / run["time_s"]} for shape in shapes],
    }
