"""Where a network's time goes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass

from ridgebench._core import Estimates
from ridgebench.base.arguments import Json

_SHAPES = 12


@dataclass(frozen=True)
class Shape:
    """The layers that have one text form."""

    layer: str
    names: list[str]
    time_s: float
    why: str


def seconds_by(key: str, times: list[float | None], layers: list[Json]) -> Counter[str]:
    """Sums the layers that ran."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for layer, time in zip(layers, times, strict=True):
        if time is not None:
            seconds[layer[key]] += time * layer["count"]
    return Counter(seconds)


def costliest(seconds: Counter[str], why: Callable[[int], str], layers: list[Json]) -> list[Shape]:
    """`seconds` are by text form, and `why` explains the layer at an index."""
    places: dict[str, list[int]] = {text: [] for text, _ in seconds.most_common(_SHAPES)}
    for index, layer in enumerate(layers):
        if layer["layer"] in places:
            places[layer["layer"]].append(index)
    return [
        Shape(text, [layers[i]["name"] for i in own], seconds[text], why(own[0]))
        for text, own in places.items()
    ]


def profile_of(device: str, run: Json, columns: list[Estimates], layers: list[Json]) -> Json:
    """`columns` has that of each layer's device. They and `layers` are at the batch of `run`."""
    known = {column: column.times() for column in set(columns)}
    times = [known[column][index] for index, column in enumerate(columns)]
    kinds = seconds_by("kind", times, layers) + Counter({"transfers": run["transfer_s"]})
    shapes = costliest(seconds_by("layer", times, layers), lambda i: columns[i].why(i), layers)
    return {
        "device": device,
        "batch": run["batch"],
        "shares": {kind: time / run["time_s"] for kind, time in kinds.most_common()},
        "costliest": [asdict(shape) | {"share": shape.time_s / run["time_s"]} for shape in shapes],
    }
