"""What `validate` and `calibrate` print."""

from collections.abc import Iterator

from rich.console import RenderableType

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line

_FEW_ROWS = 10
_STATES = {
    "unconstrained": "values on either side fit as well",
    "at least": "a larger value fits as well",
    "at most": "a smaller value fits as well",
    "confounded": "other figures can stand in for it",
    "at lower bound": "the model may lack a mechanism",
    "at upper bound": "the model may lack a mechanism",
}


def _share(value: float | None, sign: str = "") -> str:
    return fmt.UNKNOWN if value is None else f"{value:{sign}.1%}"


def _part(title: str, key: str) -> list[Column]:
    return [
        Column(title, lambda group: group[key]["rows"], numeric=True),
        Column("error", lambda group: _share(group[key]["error"]), numeric=True),
        Column("bias", lambda group: _share(group[key]["bias"], "+"), numeric=True),
    ]


def _seconds(title: str, key: str) -> Column:
    return Column(title, lambda row: fmt.si(row[key], "s"), numeric=True)


def validation(document: Json) -> Iterator[RenderableType]:
    if not document["rows"]:
        return
    groups = document["groups"]
    columns = [field("dtype", "dtype"), field("kind", "kind")]
    yield Fitted(
        Table.of(
            f"{document['device']} against {document['timings']}, "
            f"cache {' and '.join(document['cache'])}: mean absolute error",
            [*columns, *_part("fitted rows", "fitted"), *_part("set aside", "set_aside")],
            [*groups, *([document | {"dtype": "all", "kind": ""}] if len(groups) > 1 else [])],
        )
    )
    yield line("One row in four is set aside. Only `calibrate` and a harness fit to the others.\n")
    if document["harness"]:
        terms = [
            _seconds("constant", "constant_s"),
            _seconds("each input", "per_input_s"),
            _seconds("each output", "per_output_s"),
        ]
        yield Fitted(Table.of("The harness adds", [columns[0], *terms], document["harness"]))
    columns = [
        field("layer", "layer"),
        field("dtype", "dtype"),
        _seconds("measured", "measured_s"),
        _seconds("predicted", "predicted_s"),
        Column("error", lambda row: _share(row["error"], "+"), numeric=True),
        Column("row", lambda row: "set aside" if row["set_aside"] else "fitted", essential=False),
    ]
    yield Fitted(Table.of("The worst rows", columns, document["worst"]))


def calibration(document: Json) -> Iterator[RenderableType]:
    yield from validation(document)
    columns = [
        field("figure", "key"),
        Column("before", lambda figure: f"{figure['before']:g}", numeric=True),
        Column("after", lambda figure: f"{figure['value']:g}", numeric=True),
        Column("range", lambda figure: "{:g} to {:g}".format(*figure["range"])),
        field("state", "state"),
        Column("", lambda figure: _STATES.get(figure["state"], ""), essential=False),
    ]
    title = f"Figures, after {document['evaluations']} evaluations"
    yield Fitted(Table.of(title, columns, document["figures"]))
    for name, key in (("Fitted rows", "fitted"), ("Set aside", "set_aside")):
        before, after = document["before"][key]["error"], document[key]["error"]
        yield line(f"{name}: {_share(before)} before, {_share(after)} after")


def troubles(document: Json) -> Iterator[str]:
    """For standard error: the device file's warnings, and the rows that are in no mean."""
    yield from document["warnings"]
    reasons: dict[str, list[Json]] = {}
    for row in document["unsupported"]:
        reasons.setdefault(row["reason"], []).append(row)
    for reason, rows in reasons.items():
        for row in rows[:3]:
            yield "{place}: {dtype} {layer} is left out: {reason}".format_map(row)
        if len(rows) > 3:
            yield f"{len(rows) - 3} more are left out, which --json lists: {reason}"


def doubts(calibration: Json) -> Iterator[str]:
    aside, before = calibration["set_aside"], calibration["before"]["set_aside"]
    if not aside["rows"]:
        yield "no row is set aside, so the device stays unvalidated"
    elif aside["error"] > 1.1 * before["error"] + 1e-3:
        yield "the rows set aside got worse; use more timings, or fit fewer figures"
    elif aside["rows"] < _FEW_ROWS:
        yield f"the device's error rests on only {aside['rows']} of the rows, so it is rough"
