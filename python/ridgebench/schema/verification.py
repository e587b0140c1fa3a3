"""What `verify` returns."""

from msgspec import Struct

from ridgebench.schema.records import Status


class Check(Struct):
    """One implementation of one layer, compared with the float64 reference."""

    device: str
    layer: str
    dtype: str
    impl: str
    status: Status
    reason: str | None
    outputs: int
    """How many values were compared."""


class Verification(Struct):
    passed: int
    failed: int
    unsupported: int
    checks: list[Check]
