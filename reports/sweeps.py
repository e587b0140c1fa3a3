"""What `sweep` prints."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line

_MOST_ROWS = 40


def summary(document: Json) -> Iterator[RenderableType]:
    points, pareto = document["points"], document["pareto"]
    named = [
        name for name, values in document["axes"].items() if len(values) > 1 or name != "workload"
    ]
    columns = [
        *(field(name, name) for name in dict.fromkeys(["device", "dtype", *named])),
        field("source", "provenance"),
        Column("time", lambda p: fmt.si(p["time_s"], "s") if p["time_s"] else p["status"], True),
        Column("rate", lambda p: fmt.si(p["ops_per_s"], "op/s"), numeric=True, essential=False),
        Column("of peak", lambda p: fmt.percent(p["peak_fraction"]), numeric=True),
        Column("energy", lambda p: fmt.si(p["energy_j"], "J"), numeric=True),
        Column("perf/W", fmt.efficiency, numeric=True, essential=False),
        field("bound", "bound", essential=False),
    ]
    if len(points) <= _MOST_ROWS:
        front = Column("Pareto front", lambda point: "yes" if point["pareto"] else "")
        yield Fitted(Table.of("Points", [*columns, front], points))
    elif pareto["front"]:
        shown = pareto["front"][:: -(-len(pareto["front"]) // _MOST_ROWS)]
        title = (
            f"The Pareto front of time against energy per op ({pareto['power_basis']}): "
            f"{len(shown)} of its {len(pareto['front']):,} points"
        )
        yield Fitted(Table.of(title, columns, (points[index] for index in shown)))
    counts = Counter(point["status"] for point in points)
    text = f"{len(points):,} points: " + ", ".join(f"{n:,} {word}" for word, n in counts.items())
    resumed = document["context"]["resumed"]
    yield line(text + (f"; {resumed:,} resumed from an earlier run" if resumed else ""))


def troubles(document: Json) -> Iterator[str]:
    """For standard error."""
    yield from document["context"]["warnings"]
    points = document["points"]
    reasons = Counter((p["device"], p["status"], p["reason"]) for p in points if p["reason"])
    for (device, status, reason), count in reasons.most_common(5):
        yield f"{device}, {count:,} {status}: {reason}"
    if len(reasons) > 5:
        yield f"{len(reasons) - 5:,} more reasons are in the rows of --json and --out"
    if narrow := sum(bool(p["too_narrow"]) for p in points):
        yield f"{narrow:,} points simulate or train in int8; only --precision 8 ranks them"
    if unranked := sum(p["status"] == "ok" for p in points) - narrow - document["pareto"]["ranked"]:
        yield f"{unranked:,} points lack the front's basis of watts; --tdp DEVICE=W gives one"
