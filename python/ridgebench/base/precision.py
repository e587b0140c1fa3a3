"""The least width, in bits, at which `recommend` and `claims` compare devices by default."""

PRECISION = 16
STENCIL_PRECISION = 32
"""In fewer bits, a long simulation drifts from the true one."""
