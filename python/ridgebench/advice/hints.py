"""Sizes that a device pads, and what trimming them would save."""

from ridgebench import _core
from ridgebench._core import Estimates
from ridgebench.advice.profile import costliest, seconds_by
from ridgebench.advice.sources import Source
from ridgebench.base.arguments import Json

_NOTABLE_PADDING = 0.2


def hints_for(source: Source, column: Estimates, layers: list[Json], dtype: str) -> list[Json]:
    """The largest saving first. Stored and measured times can tell no saving, only the padding."""
    seconds = seconds_by("layer", column.times(), layers)
    hints = []
    for shape in costliest(seconds, column.why, layers):
        for hint in _core.overhangs(shape.layer, source.device):
            times = source.predict([shape.layer, hint["trimmed_layer"]], dtype)
            saving = None if times is None else 1 - times[1] / times[0]
            if saving is None:
                notable = 1 - hint["size"] / hint["padded"] >= _NOTABLE_PADDING
            else:  # Less work takes less time anyway.
                notable = saving >= 0.02 + 1.5 * (1 - hint["trimmed"] / hint["size"])
            if notable:
                share = None if saving is None else saving * shape.time_s / seconds.total()
                hints.append(
                    {"device": source.name, "names": shape.names, "layer": shape.layer}
                    | hint
                    | {"saving": saving, "network_saving": share}
                )
    return sorted(hints, key=lambda hint: -(hint["network_saving"] or 0))
