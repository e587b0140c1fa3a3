"""Grids over layers, devices and their parameters: `sweep`."""
