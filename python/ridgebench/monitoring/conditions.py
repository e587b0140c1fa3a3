"""What a machine's runs were made under: its speed, the software, and the method."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ridgebench._core import CALM_SHARE
from ridgebench.base.arguments import Json
from ridgebench.monitoring.runs import Run, Series
from ridgebench.monitoring.steps import Values, median
from ridgebench.monitoring.track import Curve


def two_roofs(roofs: Json | None) -> tuple[float, float]:
    """The f32 peak and DRAM's bandwidth, which no library under test has a part in."""
    if roofs is None:
        return math.nan, math.nan
    return roofs["compute"].get("f32", math.nan), roofs["bandwidth"].get("dram", math.nan)


def differences(first: Run, second: Run, device: str) -> list[Json]:
    old, new = (run.context["facts"] | run.device(device)["facts"] for run in (first, second))
    return [
        {"what": key, "before": old.get(key), "after": new.get(key)}
        for key in old | new
        if old.get(key) != new.get(key)
    ]


class Conditions:
    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        self.places = {run.id: place for place, run in enumerate(runs)}
        self._roofs: dict[str, Values] = {}
        self._one_method = not any("seconds" in run.context for run in runs)

    def new_methods(self, series: Series, curve: Curve) -> list[int]:
        """The points that were timed otherwise than the one before."""
        if self._one_method:
            return []
        seconds = [self.runs[place].seconds(series) for place in curve.places]
        return [at for at in range(1, len(seconds)) if seconds[at] != seconds[at - 1]]

    def speeds(self, device: str, curve: Curve) -> Values:
        """For each point, those two roofs as they were during its timing; NaN if unknown."""
        if device not in self._roofs:
            roofs = [two_roofs(run.device(device)["roofs"]) for run in self.runs]
            self._roofs[device] = np.array(roofs)
        return self._roofs[device][curve.places] * curve.speeds[:, None]

    def calm_points(self, device: str, curve: Curve) -> NDArray[np.intp]:
        """The indices of a curve's points, without those of a busy spell that has ended: the
        machine was clearly faster later, and also earlier unless its gauge showed it to be busy.
        A lasting change of its speed is no such spell."""
        speeds = np.column_stack([self.speeds(device, curve), curve.speeds])
        earlier = np.where(curve.speeds[:, None] < CALM_SHARE, np.inf, np.fmax.accumulate(speeds))
        best = np.fmin(earlier, np.fmax.accumulate(speeds[::-1])[::-1])
        busy = speeds < CALM_SHARE * best
        if busy.any():  # A few lucky nights do not make all the others busy.
            busy &= speeds < CALM_SHARE * usual(speeds, lambda known: np.quantile(known, 0.75))
        return np.flatnonzero(~busy.any(axis=1))

    def differences(self, device: str, first: int, last: int) -> list[Json]:
        """What differs between the runs at two places."""
        return differences(
            self.runs[max(first, 0)], self.runs[min(last, len(self.runs) - 1)], device
        )


def usual(speeds: Values, middle: Callable[[Values], float] = median) -> Values:
    known = [column[~np.isnan(column)] for column in speeds.T]
    return np.array([middle(column) if len(column) else math.nan for column in known])


def slowness(usually: Values, now: Values) -> tuple[float, float]:
    """The least and the most by which the machine alone may have stretched a time."""
    ratios = [ratio for ratio in map(float, usually / now) if not math.isnan(ratio)]
    return min([1.0, *ratios]), max([1.0, *ratios])
