"""The advice's tables as rows of text."""

from collections.abc import Callable

from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice import phrases
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field

_DEVICES = 8


def split_entries(network: Json) -> tuple[list[Json], list[Json]]:
    """The entries that run the whole network: those to show, and the rest."""
    whole = [entry for entry in network["shortlist"]["entries"] if entry["performance"]]
    valued = [entry for entry in whole if entry["performance"]["value"] is not None]
    names = {entry["device"] for entry in (valued or whole)[:_DEVICES]}
    # A real device is the user's own, and so is what they would gain against.
    names |= {entry["device"] for entry in whole if entry["provenance"] == "measured"}
    shown = [entry for entry in whole if entry["device"] in names]
    return shown, [entry for entry in whole if entry["device"] not in names]


def _figure(title: str, text: Callable[[Json], str], *, essential: bool = True) -> Column:
    return Column(title, lambda entry: text(entry["performance"]), True, essential)


def _headroom(entry: Json) -> str:
    """What is left of the tightest limit."""
    shares = {k: v for k, v in entry["performance"]["headroom"].items() if v is not None}
    if not shares:
        return fmt.UNKNOWN
    key = min(shares, key=shares.__getitem__)
    if shares[key] < 0:
        return f"{key}: {fmt.number(1 - shares[key])}x limit"
    left = f"{shares[key]:.0%}"
    return f"{key}: {'>99%' if left == '100%' else left} spare"


def _error(run: Json) -> str:
    return f"±{fmt.percent(run['margin'])}" + ("" if run["validated"] else "*")


def shortlist(network: Json, goal: Json, entries: list[Json]) -> Table:
    """`entries` all have a performance. The deciding figure comes first, for a narrow screen."""
    winners = network["shortlist"]["winners"]
    places = {e["device"]: str(i + 1) for i, e in enumerate(network["shortlist"]["entries"])}
    places |= dict.fromkeys(winners, "1=" if len(winners) > 1 else "1")
    batch = _figure("batch", lambda run: str(run["batch"]))
    latency = _figure("latency", lambda run: fmt.si(run["time_s"], "s"))
    rate = _figure("samples/s", lambda run: phrases.rate(run["throughput"]))
    error = _figure("error", _error)
    best = [
        Column("top samples/s", lambda entry: phrases.rate(entry["best_throughput"]), True, False),
        field("at batch", "best_batch", numeric=True, essential=False),
    ]
    figures = {
        "latency": [latency, error, *(best if len(network["batches"]) > 1 else [rate])],
        "throughput": [rate, error, batch, latency],
        "energy": [_figure("per sample", phrases.per_sample), error, batch, rate],
        "cost": [_figure("cost of 1M", phrases.per_million), error, batch, rate],
    }[goal["objective"]]
    columns = [
        Column("", lambda entry: "-" if entry["unranked"] else places[entry["device"]]),
        field("device", "device"),
        *figures,
        field("dtype", "dtype"),
        field("source", "provenance"),
        _figure("of peak", lambda run: fmt.percent(run["peak_fraction"])),
        Column("headroom", _headroom, False, False),
    ]
    transfers = ", with transfers from and to the host" * (not phrases.only_stencils(network))
    title = f"The whole network on one device{transfers}"
    return Table.of(title, columns, entries).without_blanks()


def value(row: Json, objective: str) -> str:
    if objective == "cost":
        return fmt.number(None if row["value"] is None else 1e6 * row["value"])
    return fmt.si(row["value"], "J" if objective == "energy" else "s")


def value_title(objective: str) -> str:
    return {"energy": "energy", "cost": "cost of 1M"}.get(objective, "time")


def advantage(layer: Json) -> str:
    """How much more the runner-up needs."""
    if (more := layer["advantage"]) is None:
        return fmt.UNKNOWN
    text = f"{fmt.number(1 + more)}x" if more >= 1 else f"+{more:.0%}"
    return ("tie, " if layer["tie"] else "") + text + ("*" if layer["provisional"] else "")


def name(layer: Json) -> str:
    own = layer["kind"] if layer["name"] == layer["layer"] else layer["name"]
    return str(own) + (f" x{layer['count']}" if layer["count"] > 1 else "")


def alike(shape: Json) -> str:
    """The layers of one of a profile's shapes."""
    first, *others = shape["names"]
    return str(first) + (f" and {len(others)} like it" if others else "")
