"""Sizes that a device pads, and what trimming them would save."""

from ridgebench import _core
from ridgebench._arguments import Json
from ridgebench._core import Column
from ridgebench.advice.profile import shapes_of
from ridgebench.advice.sources import Source

_SHAPES = 12
"""Only a device's costliest are looked at."""
_NOTABLE_PADDING = 0.2


def hints_for(source: Source, column: Column, layers: list[Json], dtype: str) -> list[Json]:
    """The largest saving first. Stored and measured times can tell no saving, only the padding."""
    shapes = shapes_of(column, layers)
    total_s = sum(shape.time_s for shape in shapes)
    hints = []
    for shape in shapes[:_SHAPES]:
        for hint in _core.overhangs(shape.layer, source.device):
            times = source.predict([shape.layer, hint["trimmed_layer"]], dtype)
            saving = None if times is None else 1 - times[1] / times[0]
            if saving is None:
                notable = 1 - hint["size"] / hint["padded"] >= _NOTABLE_PADDING
            else:  # Less work takes less time anyway.
                notable = saving >= 0.02 + 1.5 * (1 - hint["trimmed"] / hint["size"])
            if notable:
                share = None if saving is None else saving * shape.time_s / total_s
                hints.append(
                    {"device": source.name, "names": shape.names, "layer": shape.layer}
                    | hint
                    | {"saving": saving, "network_saving": share}
                )
    return sorted(hints, key=lambda hint: -(hint["network_saving"] or 0))
