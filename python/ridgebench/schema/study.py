"""What the documents of `claims` and `reproduce` have in common."""

from msgspec import Struct

from ridgebench.schema.context import Context
from ridgebench.schema.devices import Device

MEASURING = ": measuring "
"""Appears in the progress text of each step that times real hardware."""


class Assumption(Struct, frozen=True):
    """One thing that the user changed: a parameter, a batch, watts or a whole chip."""

    key: str
    value: int | float | str
    baseline: float | str | None = None


class Study(Struct, frozen=True, kw_only=True):
    format: int = 1
    context: Context
    assumptions: list[Assumption]
    devices: list[Device]
    warnings: list[str]
