"""What `describe`, `devices`, `ceilings` and `verify` print."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from ridgebench.reports import formatting as fmt
from ridgebench.reports import tables
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line

Lines = Iterator[RenderableType]


def _amount(title: str, key: str) -> Column:
    return Column(title, lambda row: fmt.si(row[key]), numeric=True)


def catalog(document: Json) -> Lines:
    columns = [
        field("name", "name"),
        field("suite", "suite"),
        field("batch", "batch", numeric=True),
        field("layers", "layers", numeric=True),
        _amount("ops", "ops"),
        _amount("weights", "weights"),
        field("description", "description"),
    ]
    yield Fitted(Table.of("The catalog", columns, document["catalog"]))


def layers(document: Json) -> Lines:
    columns = [
        field("name", "name"),
        field("layer", "layer"),
        field("count", "count", numeric=True, essential=False),
        field("MACs", "macs", numeric=True),
        field("ops", "ops", numeric=True, essential=False),
        field("weights", "weights", numeric=True, essential=False),
    ]
    for network in document["workloads"]:
        own = [layer for layer in document["layers"] if layer["workload"] == network["name"]]
        yield Fitted(Table.of(network["name"], columns, own))
        tables_ = network["embedding_weights"]
        yield line(
            f"{network['layers']:,} layers, {network['macs']:,} MACs, {network['ops']:,} ops, "
            f"{network['weights']:,} weights"
            + (f" and {tables_:,} in embedding tables" if tables_ else "")
            + ("\n" if network["complete"] else " (incomplete)\n")
        )


def devices(document: Json) -> Lines:
    columns = [
        field("name", "name"),
        field("source", "provenance"),
        Column("available", lambda device: "yes" if device["available"] else "no"),
        field("dtype", "native_dtype"),
        field("year", "year", essential=False),
        Column("description", lambda device: device["reason"] or device["description"]),
    ]
    yield Fitted(Table.of("Devices", columns, document["devices"]))


def _figure_table(device: Json) -> Table:
    table = tables.figures(device)
    if not any(figure["range"] for figure in device["figures"]):
        return table
    limits = Column("range", lambda f: "{:g} to {:g}".format(*f["range"]) if f["range"] else "")
    columns = [*tables.FIGURES[:2], limits, *tables.FIGURES[2:]]
    return Table.of(table.title, columns, device["figures"])


def _errors(device: Json) -> Lines:
    times = f"Its times are {device['provenance']}"
    if not device["errors"]:
        yield line(times + ("." if device["provenance"] == "measured" else ", and unvalidated."))
        return
    columns = [
        field("dtype", "dtype"),
        field("kind", "kind"),
        Column("mean error", lambda known: f"{known['error']:.1%}", numeric=True),
        field("rows", "rows", numeric=True),
        field("source", "source"),
    ]
    yield Fitted(Table.of("Errors on timings that were set aside", columns, device["errors"]))
    yield line(f"{times}. Other dtypes and layer kinds are unvalidated.")


def figures(document: Json) -> Lines:
    for device in document["devices"]:
        yield Fitted(_figure_table(device))
        yield from _errors(device)
        if device["reason"]:
            yield line(f"Unavailable: {device['reason']}")
        if device["roofs"]:
            yield line(f"Roofs: {tables.roofs_text(device['roofs'])}")
        for key, value in device["context"].items():
            yield line(f"{key}: {value}")


def ceilings(document: Json) -> Lines:
    alone = document["scaling"][0] if len(document.get("scaling", [])) > 1 else None
    single = alone["compute"] | alone["bandwidth"] | {"launch": alone["launch_s"]} if alone else {}

    def row(roof: str, value: float, unit: str, ridge: float | None = None) -> Json:
        probes = [r for r in document["readings"] if r["roof"] == roof]
        tried = ", ".join(f"{r['kernel']} {fmt.si(r['value'], unit)}" for r in probes)
        return {
            "roof": roof,
            "value": fmt.si(value, unit),
            "single": fmt.si(single.get(roof), unit),
            "ridge": fmt.number(ridge),
            "tried": tried,
        }

    dram = document["bandwidth"]["dram"]
    rows = [row(dtype, peak, "op/s", peak / dram) for dtype, peak in document["compute"].items()]
    rows += [row(level, rate, "B/s") for level, rate in document["bandwidth"].items()]
    rows.append(row("launch", document["launch_s"], "s"))
    columns = [
        field("roof", "roof"),
        Column("value", lambda each: each["value"], numeric=True),
        *([Column("1 thread", lambda each: each["single"], numeric=True)] if alone else []),
        Column("ridge, op/B", lambda each: each["ridge"], numeric=True),
        *([field("best of", "tried")] if document["readings"] else []),
    ]
    threads = f", {document['threads']} threads" if document["threads"] else ""
    yield Fitted(
        Table.of(f"{document['device']} ({document['provenance']}{threads})", columns, rows)
    )
    if links := document.get("links"):
        columns = [
            field("link", "name"),
            Column("bandwidth", lambda link: fmt.si(link["bytes_per_s"], "B/s"), numeric=True),
            Column("latency", lambda link: fmt.si(link["latency_s"], "s"), numeric=True),
        ]
        yield Fitted(Table.of("Links", columns, links))
    for curve in document.get("curves", []):
        if curve["study"] != "link" or curve["reason"]:
            yield Fitted(_curve_table(curve))


def _curve_table(curve: Json) -> Table:
    points = [
        {"x": f"{x:g}", "y": fmt.si(y, curve["unit"])}
        for x, y in zip(curve["x"], curve["y"], strict=True)
    ]
    title = f"{curve['study']}: {curve['reason'] or curve['series']}"
    return Table.of(title, [field(curve["x_label"], "x"), field("rate", "y")], points)


def verification(document: Json) -> Lines:
    groups: dict[tuple[str, str], list[Json]] = {}
    for check in document["checks"]:
        groups.setdefault((check["device"], check["dtype"]), []).append(check)
    checked = {device for (device, _), own in groups.items() if any(c["outputs"] for c in own)}
    rows = [
        {"device": device, "dtype": dtype, "outputs": sum(check["outputs"] for check in own)}
        | dict.fromkeys(("ok", "failed", "unsupported"), 0)
        | Counter(check["status"] for check in own)
        for (device, dtype), own in groups.items()
        if any(check["status"] != "unsupported" for check in own)
    ]
    counts = [field(key, key, numeric=True) for key in ("ok", "failed", "unsupported", "outputs")]
    yield Fitted(
        Table.of("Checks", [field("device", "device"), field("dtype", "dtype"), *counts], rows)
    )
    skipped: dict[str, str] = {}
    for check in document["checks"]:
        # That a device computes no values at all says more than that it lacks one dtype.
        if check["device"] not in checked and "no values" not in skipped.get(check["device"], ""):
            skipped[check["device"]] = check["reason"]
    for device, reason in skipped.items():
        yield line(f"{device} was not checked: {reason}")
    for check in document["checks"]:
        if check["status"] == "failed":
            yield line("FAILED {device} {dtype} {impl} {layer}: {reason}".format_map(check))
    yield line("{passed} passed, {failed} failed, {unsupported} unsupported".format_map(document))
