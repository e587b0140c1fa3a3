"""The document of `sweep`."""

import math

from msgspec import Struct, field

from ridgebench.base.arguments import Json
from ridgebench.schema.codec import decode, to_dict
from ridgebench.schema.context import Context
from ridgebench.schema.devices import Device
from ridgebench.schema.records import Bound, PowerBasis, PowerScope, Provenance

AxisValue = int | float | str


class SweepOptions(Struct, frozen=True, kw_only=True):
    """The options of `run` that all points share."""

    pass_: str = field(default="forward", name="pass")
    precision: int | None = None
    cache: str = "cold"
    dim: dict[str, int] = {}
    cell: str | None = None
    threads: int | None = None
    tdp: dict[str, float] = {}
    seconds: float = 0.1


class SweepPoint(Struct, kw_only=True):
    """One point of the grid, with the main fields of its total. Only an `ok` one has a time."""

    index: int
    workload: str
    coordinates: dict[str, AxisValue] = {}
    """Its value on each axis. In the JSON these are fields of the point itself."""
    pass_: str = field(name="pass")
    chips: int
    """As the option: each of them is `tensor_parallel` chips."""
    tensor_parallel: int = 1
    runtime: str | None = None
    status: str
    """A record's status, or "invalid" if there is no such layer, chip or pod."""
    reason: str | None = None
    dtype: str | None = None
    provenance: Provenance | None = None
    macs: int | None = None
    ops: int | None = None
    bytes: int | None = None
    memory_bytes: float | None = None
    fits: bool | None = None
    time_s: float | None = None
    ttft_s: float | None = None
    tpot_s: float | None = None
    tokens_per_s: float | None = None
    uncertainty: float | None = None
    host_time_s: float | None = None
    all_reduce_s: float | None = None
    ops_per_s: float | None = None
    peak_fraction: float | None = None
    roof_fraction: float | None = None
    bound: Bound | None = None
    """That of the layer that takes longest."""
    energy_j: float | None = None
    ops_per_joule: float | None = None
    power_basis: PowerBasis | None = None
    power_scope: PowerScope | None = None
    tdp_ops_per_joule: float | None = None
    too_narrow: bool | None = None
    joules_per_op: float | None = None
    """On the Pareto front's power basis."""
    pareto: bool = False

    @property
    def device(self) -> str:
        return str(self.coordinates["device"])


class ParetoFront(Struct, frozen=True):
    power_basis: PowerBasis | None
    ranked: int
    """How many points have an energy on that basis."""
    front: list[int]
    """Indices of points, the fastest first."""


class SweepContext(Context, kw_only=True):
    warnings: list[str] = []
    resumed: int = 0
    """How many points came from the journal of an earlier run."""


class SweepDocument(Struct, frozen=True, kw_only=True):
    format: int = 1
    context: SweepContext
    options: SweepOptions
    devices: list[Device]
    axes: dict[str, list[AxisValue]]
    map: list[str]
    """The axes of the heat maps: across, and then up."""
    pareto: ParetoFront
    points: list[SweepPoint]

    @property
    def is_whole(self) -> bool:
        """False if the sweep was interrupted."""
        return len(self.points) == math.prod(map(len, self.axes.values()))

    def to_dict(self) -> Json:
        plain = to_dict(self)
        points = plain["points"]
        for number, point in enumerate(points):  # In place, as there may be 500,000.
            start = {key: point[key] for key in ("index", "workload")}
            points[number] = start | point.pop("coordinates") | point
        return plain

    @staticmethod
    def from_dict(plain: Json) -> "SweepDocument":
        document = decode(plain, SweepDocument)
        for point, stored in zip(document.points, plain["points"], strict=True):
            point.coordinates = {axis: stored[axis] for axis in document.axes}
        return document
