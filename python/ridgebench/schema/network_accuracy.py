"""What `validate` returns for a table of whole networks. An error is predicted / measured - 1."""

from typing import Literal

from msgspec import Struct, field

from ridgebench.schema.accuracy import MeanError, RooflineErrors
from ridgebench.schema.context import Context

Quantity = Literal["time_s", "tpot_s", "power_w"]
"""A total's field; or its energy over its time, for one chip."""


class MeasuredNetwork(Struct, kw_only=True):
    """One measurement of a table."""

    place: str
    """Its file and line."""
    network: str
    kind: str
    runtime: str
    dtype: str | None
    """None leaves the choice to the network's file and the device, as `run` does."""
    batch: int | None
    input_len: int | None
    output_len: int | None
    tensor_parallel: int
    quantity: Quantity
    held_out: bool = field(default=False, name="set_aside")
    measured: float


class ComparedNetwork(MeasuredNetwork, kw_only=True):
    predicted: float
    error: float
    margin: float | None
    """The total's. Watts have none."""
    roofline: float | None = None
    """The sum of the layers' times on a roofline that is fitted to the table."""


class RefusedNetwork(MeasuredNetwork, kw_only=True):
    reason: str


class NetworkErrors(Struct, kw_only=True):
    fitted: MeanError
    held_out: MeanError = field(name="set_aside")
    error: float | None
    roofline: RooflineErrors | None
    within_twice_margin: float | None
    """The share of the rows with a margin whose error is at most twice that."""
    median_margin: float | None


class NetworkGroupErrors(NetworkErrors, kw_only=True):
    runtime: str
    kind: str
    quantity: Quantity


class NetworkValidation(NetworkErrors, kw_only=True):
    format: int = 1
    table: Literal["networks"] = "networks"
    context: Context
    warnings: list[str]
    device: str
    timings: str
    groups: list[NetworkGroupErrors]
    worst: list[ComparedNetwork]
    unsupported: list[RefusedNetwork]
    rows: list[ComparedNetwork]
