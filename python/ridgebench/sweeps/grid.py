"""What a sweep covers, as plain data that can go to another machine."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.engine.context import machine_name
from ridgebench.schema.device_spec import Recipe
from ridgebench.sweeps.axes import Value

LAYER_BATCH = "layer_batch"
"""The axis of a layer's own `batch` key, as `batch` is that of the option."""


@dataclass(frozen=True)
class Grid:
    axes: dict[str, list[Value]]
    """Slowest first, starting with `device`."""
    figures: list[str]
    """The axes that are device figures."""
    template: tuple[str, dict[str, list[Value]]] | None
    """A layer's kind and keys; without it, `workload` is an axis."""
    recipes: dict[str, Recipe]
    measured: list[str]
    files: dict[str, tuple[str, str]]
    """The absolute path and the digest of each workload that is a file."""
    options: Json
    version: str = _core.__version__

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def point(self, index: int) -> Json:
        places = []
        for values in reversed(self.axes.values()):
            index, place = divmod(index, len(values))
            places.append(values[place])
        return dict(zip(self.axes, reversed(places), strict=True))

    def indices_of(self, device: str) -> range:
        each = len(self) // len(self.recipes)
        first = each * self.axes["device"].index(device)
        return range(first, first + each)

    def workload_at(self, point: Json) -> str:
        if self.template is None:
            return str(point["workload"])
        kind, keys = self.template
        parts = (
            f"{key}={point[axis_of(name)] if len(values) > 1 else values[0]}"
            for name, values in keys.items()
            for key in name.split("=")
        )
        return f"{kind}:{','.join(parts)}"

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a result depends on, down to this build of the emulators."""
        machine = machine_name() if self.measured else None
        text = json.dumps([asdict(self), machine, digest_of(Path(_core.__file__))])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def axis_of(key: str) -> str:
    return LAYER_BATCH if key == "batch" else key


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def keys_for(device: str, axis: str) -> list[str]:
    """The figures of that device which an axis moves. `DEVICE.KEY` moves only that device's."""
    parts = (key.rpartition(".") for key in axis.split("="))
    return [key for owner, _, key in parts if owner in ("", device)]


def varied(recipe: Recipe, figures: Mapping[str, Value]) -> Recipe:
    return recipe.changed(
        {
            key: float(value)
            for axis, value in figures.items()
            for key in keys_for(recipe.name, axis)
        }
    )
