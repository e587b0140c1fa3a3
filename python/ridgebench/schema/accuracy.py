"""What `validate` and `calibrate` return. An error is predicted / measured - 1."""

from typing import Literal

from msgspec import Struct, field

from ridgebench.schema.context import Context

FitState = Literal[
    "fitted",
    "at least",
    "at most",
    "unconstrained",
    "confounded",
    "at lower bound",
    "at upper bound",
]


class TimedLayer(Struct, kw_only=True):
    """One row of a table of timings."""

    place: str
    """Its file and line."""
    layer: str
    kind: str
    dtype: str
    cache: str
    held_out: bool = field(name="set_aside")
    measured_s: float


class ComparedLayer(TimedLayer, kw_only=True):
    device_s: float
    predicted_s: float
    """The device's time plus the measurement overhead."""
    error: float
    roofline_s: float | None = None
    """What a roofline that is fitted to the table gives, with its own measurement overhead."""


class RefusedLayer(TimedLayer, kw_only=True):
    reason: str


class MeanError(Struct):
    rows: int
    error: float | None
    """MAPE, as a fraction."""
    bias: float | None


class RooflineErrors(Struct, kw_only=True):
    """Those of a roofline with four parameters, fitted to each dtype and kind of the same rows."""

    fitted: MeanError
    held_out: MeanError = field(name="set_aside")
    error: float | None


class GroupErrors(Struct, kw_only=True):
    dtype: str
    kind: str
    fitted: MeanError
    held_out: MeanError = field(name="set_aside")
    error: float | None
    roofline: RooflineErrors | None = None


class Overhead(Struct):
    """What the timings of one dtype and kind include beyond the device's time."""

    dtype: str
    kind: str
    terms: list[str]
    """Those that were fitted. The others are 0."""
    constant_s: float
    per_input_s: float
    per_output_s: float
    per_kv_s: float
    """For each element of the keys and values that attention adds to its cache."""


class Validation(Struct, kw_only=True):
    format: int = 1
    context: Context
    warnings: list[str]
    device: str
    timings: str
    cache: list[str]
    fitted: MeanError
    held_out: MeanError = field(name="set_aside")
    error: float | None
    roofline: RooflineErrors | None
    groups: list[GroupErrors]
    overheads: list[Overhead] | None = field(name="harness")
    worst: list[ComparedLayer]
    unsupported: list[RefusedLayer]
    rows: list[ComparedLayer]


class FittedParameter(Struct):
    key: str
    before: float
    value: float
    range: list[float]
    state: FitState


class ErrorsBefore(Struct, kw_only=True):
    fitted: MeanError
    held_out: MeanError = field(name="set_aside")
    error: float | None
    groups: list[GroupErrors]


class CalibrationReport(Validation, kw_only=True):
    """The validation of the fitted device, and how it was fitted."""

    base: str
    parameters: list[FittedParameter] = field(name="figures")
    before: ErrorsBefore
    evaluations: int
    toml: str = ""
    """The text of the fitted device's file."""
