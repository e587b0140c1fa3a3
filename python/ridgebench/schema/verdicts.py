"""How devices rank on each family of layers. The types mirror roofline/fields.hpp."""

from typing import Literal

from msgspec import Struct

from ridgebench.schema.records import PowerBasis, Provenance

Family = Literal["cnn", "fc", "rnn", "stencil"]
Metric = Literal["speed", "peak_fraction", "perf_per_watt"]
Outcome = Literal["holds", "fails", "tie", "untested"]


class Standing(Struct):
    """One device in a ranking. It has a `value`, or else `unranked` says why not."""

    device: str
    dtype: str
    chips: int
    provenance: Provenance
    value: float | None
    margin: float | None
    validated: bool
    unranked: str | None
    by_basis: dict[PowerBasis, float]
    break_even_w: float | None


class Ranking(Struct):
    metric: Metric
    standings: list[Standing]
    winners: list[str]
    provisional: bool
    power_basis: PowerBasis | None
    outcome: Outcome | None


class Verdict(Struct):
    family: Family
    layers: int
    claim: str | None
    rankings: list[Ranking]
    caveats: list[str]
