"""The least width, in bits, at which `recommend` and `claims` compare devices by default."""

PRECISION = 16
STENCIL_PRECISION = 32
"""With fewer bits, rounding errors build up over a long simulation."""
