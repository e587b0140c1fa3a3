"""Comparing two runs or two devices, layer by layer."""
