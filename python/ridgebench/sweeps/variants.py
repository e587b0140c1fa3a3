"""Opens a predicted device at each point of a sweep, with the errors that hold there."""

import math
from functools import cache

from msgspec.structs import replace

from ridgebench._core import Backend, InputError
from ridgebench.engine.calibrations import earned_errors, open_spec
from ridgebench.schema.device_spec import Calibration
from ridgebench.schema.sweeps import AxisValue
from ridgebench.sweeps.grid import SweepGrid, keys_for

_MOST_PROBED = 64


class DeviceVariants:
    """Probing a device costs more than a point does. So where the variants are many, only the ends
    of the axes are probed, and an error that lapses at one of them is dropped from all."""

    def __init__(self, grid: SweepGrid) -> None:
        self._grid = grid
        self._few = math.prod(len(grid.axes[axis]) for axis in grid.parameter_axes) <= _MOST_PROBED
        self._common_errors = cache(self._errors_at_every_end)

    def _errors_at_every_end(self, device: str) -> Calibration:
        grid, spec = self._grid, self._grid.specs[device]
        corners = [
            {
                key: end(map(float, grid.axes[axis]))
                for axis in grid.parameter_axes
                for key in keys_for(device, axis)
            }
            for end in (min, max)
        ]
        alone = [{key: value} for corner in corners for key, value in corner.items()]
        try:
            first, *others = (earned_errors(spec.changed(changes)) for changes in corners + alone)
        except InputError:
            return replace(spec.calibration or Calibration("", {}, []), errors=[], probes=[])
        kept = [error for error in first.errors if all(error in each.errors for each in others)]
        return replace(first, errors=kept, probes=[])

    def open(self, device: str, values: tuple[AxisValue, ...]) -> Backend:
        spec = self._grid.spec_with(device, values)
        if self._few:
            return open_spec(spec)
        return replace(spec, calibration=self._common_errors(device)).open()
