"""What `compare` prints."""

import math
from collections.abc import Iterator

from ridgebench.reports import formatting as fmt
from ridgebench.reports import markdown as md
from ridgebench.reports.alerts import Lines, layer_name, signed
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line

_MOST_ROWS = 100  # A pull request's comment holds 65,536 characters.
_MOST_CAVEATS = 12


def _time(side: Json) -> str:
    time = fmt.si(side["time_s"], "s") if side["time_s"] else str(side["status"])
    return time + " (busy)" * bool(side["busy"])


def _ratio(ratio: float | None) -> str:
    if ratio is None:
        return fmt.UNKNOWN
    if ratio <= 0.5:
        return f"1/{fmt.number(1 / ratio)}"
    return signed(ratio - 1) if ratio < 2 else f"{fmt.number(ratio)}x"


def _margin(row: Json) -> str:
    if row["margin"] is None:
        return fmt.UNKNOWN
    return f"±{fmt.percent(row['margin'])}" if row["margin"] else "exact"


def _both(key: str) -> Column:
    def text(row: Json) -> str:
        return " / ".join(dict.fromkeys(row[side][key] or fmt.UNKNOWN for side in "ab"))

    return Column(
        "source" if key == "provenance" else key, text, essential=key in ("machine", "device")
    )


def _table(title: str, document: Json, rows: list[Json]) -> Table:
    columns = [
        *([_both("machine")] if len(document["machines"]) > 1 else []),
        Column("layer", layer_name),
        *map(_both, ("device", "dtype", "provenance")),
        Column("A", lambda row: _time(row["a"]), numeric=True),
        Column("B", lambda row: _time(row["b"]), numeric=True),
        Column("B's time", lambda row: _ratio(row["ratio"]), numeric=True),
        Column("margin", _margin, numeric=True, essential=False),
        field("B is", "verdict"),
    ]
    return Table.of(title, columns, rows)


def _where(compared: Json) -> str:
    return " and ".join(dict.fromkeys(compared[side]["machine"] for side in "ba"))


def _title(document: Json) -> str:
    machines = ", ".join(map(_where, document["machines"]))
    return f"{document['b']['name']} (B) against {document['a']['name']} (A), on {machines}"


def _summaries(document: Json) -> Iterator[str]:
    for each in document["machines"]:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in each["verdicts"].items())
        mean = f" B's time, as a geometric mean: {_ratio(each['ratio'])}." * bool(each["ratio"])
        yield f"{_where(each)}: " * (len(document["machines"]) > 1) + f"{counts}.{mean}"


def listing(document: Json) -> Lines:
    yield Fitted(_table(_title(document), document, document["rows"]))
    yield from map(line, _summaries(document))
    yield from (line(f"  {caveat}") for caveat in document["caveats"][:_MOST_CAVEATS])


def markdown(document: Json) -> str:
    """The real differences, largest first, and then the rows that a busy machine spoiled."""
    rows = [row for row in document["rows"] if row["verdict"] not in ("same", "not run")]
    rows.sort(key=lambda row: -abs(math.log(row["ratio"])) if row["ratio"] else -math.inf)
    rows.sort(key=lambda row: row["verdict"] == "spoiled")
    lines = [f"### {md.text(_title(document))}", ""]
    lines += [text for summary in _summaries(document) for text in (md.text(summary), "")]
    table = _table("", document, rows[:_MOST_ROWS])
    lines += md.table(table) if rows else ["No difference is significant."]
    if len(rows) > _MOST_ROWS:
        lines += ["", f"And {len(rows) - _MOST_ROWS:,} smaller ones."]
    lines += ["", *(f"- {md.text(caveat)}" for caveat in document["caveats"][:_MOST_CAVEATS])]
    return "\n".join(lines).rstrip() + "\n"
