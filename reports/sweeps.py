"""What `sweep` prints, and the names of its figures."""

from collections import Counter
from collections.abc import Iterator

from ridgebench.reports import formatting as fmt
from ridgebench.reports.results.phrases import efficiency
from ridgebench.reports.results.tables import REPLIES
from ridgebench.reports.tables import Column, Table
from ridgebench.reports.terminal import Fitted, Lines, line
from ridgebench.schema.sweeps import SweepDocument, SweepPoint

PARETO, LINES = "sweep-pareto", "sweep-lines"
TIME_MAP, PEAK_MAP, ENERGY_MAP = "sweep-map-time", "sweep-map-peak", "sweep-map-energy"
FIGURE_NAMES = (PARETO, LINES, TIME_MAP, PEAK_MAP, ENERGY_MAP)
"""They are here so that their files can be checked without importing Matplotlib."""
_MOST_ROWS = 40


def _coordinate(axis: str) -> Column[SweepPoint]:
    return Column(axis, lambda point: point.coordinates[axis])


def summary(document: SweepDocument) -> Lines:
    points, pareto = document.points, document.pareto
    hidden = ["device", "dtype"] + ["workload"] * (len(document.axes.get("workload", [])) == 1)
    columns: list[Column[SweepPoint]] = [
        Column("device", lambda p: p.device),
        Column("dtype", lambda p: p.dtype),
        *(_coordinate(axis) for axis in document.axes if axis not in hidden),
        Column("source", lambda p: p.provenance),
        Column("time", lambda p: fmt.si(p.time_s, "s") if p.time_s else p.status, True),
        *(REPLIES if any(point.tokens_per_s for point in points) else []),
        Column("rate", lambda p: fmt.si(p.ops_per_s, "op/s"), numeric=True, essential=False),
        Column("of peak", lambda p: fmt.percent(p.peak_fraction), numeric=True),
        Column("energy", lambda p: fmt.si(p.energy_j, "J"), numeric=True),
        Column(
            "perf/W",
            lambda p: efficiency(p.ops_per_joule, p.power_basis),
            numeric=True,
            essential=False,
        ),
        Column("bound", lambda p: p.bound, essential=False),
    ]
    if len(points) <= _MOST_ROWS:
        front: Column[SweepPoint] = Column(
            "Pareto front", lambda point: "yes" if point.pareto else ""
        )
        yield Fitted(Table.of("Points", [*columns, front], points))
    elif pareto.front:
        shown = pareto.front[:: -(-len(pareto.front) // _MOST_ROWS)]
        title = (
            f"The Pareto front of time against energy per op ({pareto.power_basis}): "
            f"{len(shown)} of its {len(pareto.front):,} points"
        )
        yield Fitted(Table.of(title, columns, (points[index] for index in shown)))
    counts = Counter(point.status for point in points)
    text = f"{len(points):,} points: " + ", ".join(f"{n:,} {word}" for word, n in counts.items())
    resumed = document.context.resumed
    yield line(text + (f"; {resumed:,} resumed from an earlier run" if resumed else ""))


def _left_out(count: int, why: str) -> Iterator[str]:
    if count:
        points, their = ("1 point is", "its") if count == 1 else (f"{count:,} points are", "their")
        yield f"{points} left out of the Pareto front: {their} {why}"


def warnings(document: SweepDocument) -> Iterator[str]:
    yield from document.context.warnings
    points = document.points
    reasons = Counter((p.device, p.status, p.reason) for p in points if p.reason)
    for (device, status, reason), count in reasons.most_common(5):
        yield f"{device}, {count:,} {status}: {reason}"
    if len(reasons) > 5:
        yield f"{len(reasons) - 5:,} more reasons are in the rows of --json and --out"
    ran = [p for p in points if p.status == "ok"]
    yield from _left_out(sum(p.fits is False for p in ran), "device has too little memory")
    unranked = [p for p in ran if p.fits is not False and p.joules_per_op is None]
    narrow = sum(bool(p.too_narrow) for p in unranked)
    unknown = sum(not p.too_narrow and p.power_basis is None for p in unranked)
    yield from _left_out(narrow, "dtype, int8, is too coarse for the work; --precision 8 allows it")
    yield from _left_out(unknown, "power is unknown; give it with --tdp DEVICE=W")
    yield from _left_out(
        len(unranked) - narrow - unknown,
        f"perf/W is unknown by {document.pareto.power_basis} watts; "
        "--tdp DEVICE=W gives a common basis",
    )
