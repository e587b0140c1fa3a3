"""A device's roofs, and the measurements behind them."""

from msgspec import UNSET, Struct, UnsetType

from ridgebench.schema.codec import Extensible
from ridgebench.schema.records import Provenance


class Roofs(Extensible, kw_only=True):
    compute: dict[str, float]
    """Ops/s by dtype."""
    bandwidth: dict[str, float]
    """Bytes/s by memory level, the fastest first."""
    capacity: dict[str, float] = {}
    """Bytes by memory level."""
    launch_s: float = 0.0


class ThreadRoofs(Roofs):
    """The CPU's roofs at one thread count."""

    threads: int


class Reading(Struct):
    """What one micro-benchmark reached. A roof is the best of its readings."""

    roof: str
    kernel: str
    value: float


class Link(Struct):
    """A path by which data reaches a GPU."""

    name: str
    bytes_per_s: float
    latency_s: float


class Curve(Struct):
    """One series of a GPU micro-benchmark. `reason` says why it ends early, if it does."""

    study: str
    series: str
    x_label: str
    unit: str
    x: list[float]
    y: list[float]
    reason: str | None = None


class Ceilings(Roofs):
    """What `ceilings` returns. The CPU has `scaling`, and a GPU `links` and `curves`."""

    device: str
    provenance: Provenance
    threads: int | None
    readings: list[Reading]
    warnings: list[str]
    links: list[Link] | UnsetType = UNSET
    curves: list[Curve] | UnsetType = UNSET
    scaling: list[ThreadRoofs] | UnsetType = UNSET


def curves_by_study(curves: list[Curve] | UnsetType) -> dict[str, list[Curve]]:
    """Only those with points, all of them positive, as a log axis needs."""
    studies: dict[str, list[Curve]] = {}
    for curve in curves or []:
        if len(curve.x) == len(curve.y) > 0 and min(curve.x + curve.y) > 0:
            studies.setdefault(curve.study, []).append(curve)
    return studies
