"""Grids over layers, devices and their figures: `sweep`."""

from ridgebench.sweeps.sweeping import sweep

__all__ = ["sweep"]
