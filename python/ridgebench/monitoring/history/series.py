"""One series through time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ridgebench.schema.series import Metric, Point, Series, Work


@dataclass(frozen=True)
class Curve:
    """The points of a series that have a value for one metric."""

    run_indices: list[int]
    values: NDArray[np.float64]
    speeds: NDArray[np.float64]
    """`Point.speed`, or 1 where that is unknown."""


@dataclass
class SeriesHistory:
    series: Series
    work: Work
    run_indices: list[int]
    """For each point, the index of its run among the machine's runs, oldest first."""
    points: list[Point]

    @property
    def power_basis(self) -> str | None:
        """The latest that any point has."""
        return next((p.power_basis for p in reversed(self.points) if p.power_basis), None)

    def joules(self) -> list[float | None]:
        """Energies on different bases are not comparable, so only the latest basis counts."""
        basis = self.power_basis
        return [point.energy_j if point.power_basis == basis else None for point in self.points]

    @cached_property
    def curves(self) -> dict[Metric, Curve]:
        """Energy estimated from the TDP is proportional to time, so it gets no curve."""
        curves: dict[Metric, Curve] = {"time": self._curve([p.time_s for p in self.points])}
        if self.power_basis not in (None, "tdp"):
            curves["energy"] = self._curve(self.joules())
        return {metric: curve for metric, curve in curves.items() if curve.run_indices}

    def _curve(self, values: list[float | None]) -> Curve:
        kept = [i for i, value in enumerate(values) if value]
        return Curve(
            [self.run_indices[i] for i in kept],
            np.array([values[i] for i in kept], float),
            np.array([self.points[i].speed or 1 for i in kept], float),
        )
