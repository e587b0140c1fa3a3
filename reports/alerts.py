"""A history's changes in words, for the terminal, for mail or chat, and for the site."""

import shlex
from collections.abc import Iterator

from rich.console import RenderableType

from ridgebench.reports import commits
from ridgebench.reports import formatting as fmt
from ridgebench.reports import markdown as md
from ridgebench.reports.formatting import Json
from ridgebench.reports.tables import Column, Table, field
from ridgebench.reports.terminal import Fitted, line

Lines = Iterator[RenderableType]
SHOWN_LAYERS = 6
_SHOWN_CAUSES = 8
_MOVES = {
    "slower": "{layers} {size} slower",
    "faster": "{layers} {size} faster",
    "more-energy": "{layers} at {size} more energy",
    "less-energy": "{layers} at {size} less energy",
    "machine-slower": "The machine slowed down: {layers} {size} slower",
    "machine-faster": "The machine sped up: {layers} {size} faster",
    "method-changed": "The timing method changed: {layers} at a new level",
    "failed": "{layers} failed",
    "device-gone": "A required device has gone",
    "crashed": "The run crashed",
}
_BASES = {
    "confirmed": "confirmed by measuring again",
    "exact": "exact, as a prediction has no noise",
    "detected": "detected in the series",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def signed(relative: float | None) -> str:
    if relative is None:
        return fmt.UNKNOWN
    return ("-" if relative < 0 else "+") + fmt.percent(abs(relative))


def when(date: str) -> str:
    return f"{date[:10]} {date[11:16]} UTC"


def headline(change: Json) -> str:
    relative = change["relative"] or 0
    ratio = max(1 + relative, 1e-300)  # A gain of 10^16 or more has been rounded to -100%.
    times, timed = max(ratio, 1 / ratio), change["kind"].endswith(("slower", "faster"))
    size = f"{times:.1f}x" if timed and times >= 1.5 else fmt.percent(abs(relative))
    return _MOVES[change["kind"]].format(layers=counted(len(change["layers"]), "layer"), size=size)


def basis(change: Json) -> str | None:
    """How the change is known, if it is one of time or energy."""
    if change["kind"] == "method-changed":
        return "later runs are compared with this level"
    return None if change["relative"] is None else _BASES[change["basis"]]


def setting(what: str, value: object) -> str:
    text = "unset" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    return commits.shown(text) if what.endswith("commit") else text[:120]


def causes(change: Json) -> list[tuple[str, str, str]]:
    return [
        (c["what"][:120], setting(c["what"], c["before"]), setting(c["what"], c["after"]))
        for c in change["causes"][:_SHOWN_CAUSES]
    ]


def ack_command(ids: list[str], history: str) -> str:
    return shlex.join(["ridgebench", "history", "ack", *ids, "--history", history])


def amount(layer: Json, key: str) -> str:
    return fmt.si(layer[key], "s" if layer["metric"] == "time" else "J")


def layer_name(layer: Json) -> str:
    return (
        str(layer["name"])
        if layer["name"] == layer["workload"]
        else f"{layer['workload']} / {layer['name']}"
    )


def _layers(change: Json) -> Table:
    columns = [Column("layer", layer_name), Column("dtype", lambda layer: layer["dtype"])]
    if change["kind"] == "failed":
        columns.append(field("reason", "reason"))
    else:
        columns += [
            Column("before", lambda layer: amount(layer, "before"), numeric=True),
            Column("after", lambda layer: amount(layer, "after"), numeric=True),
            Column("change", lambda layer: signed(layer["relative"]), numeric=True),
        ]
    count = len(change["layers"])
    title = f"The first {SHOWN_LAYERS} of {count:,}" if count > SHOWN_LAYERS else "Layers"
    return Table.of(title, columns, change["layers"][:SHOWN_LAYERS])


def _title(change: Json) -> str:
    return f"{headline(change)} ({change['device']} on {change['machine']})"


def _facts(change: Json) -> list[str]:
    facts = [f"since {when(change['date'])}; {change['state']}; id {change['id']}"]
    if known := basis(change):
        facts.append(known)
    elif not change["layers"]:
        facts.append(change["reason"])
    facts += [f"{what} went from {before} to {after}" for what, before, after in causes(change)]
    if change["layers"] and not change["causes"]:
        facts.append("nothing that is recorded changed with it")
    if change["acknowledgement"] and change["acknowledgement"]["note"]:
        facts.append(f"note: {change['acknowledgement']['note']}")
    return facts


def _outcome(document: Json) -> str:
    alerts = counted(len(document["alerts"]), "alert") if document["alerts"] else "No alerts"
    if not document["alerts"] and not document["run"]["timed"]:
        alerts = "Nothing could be run"
    return f"{alerts} on {document['run']['machine']}"


def _next_steps(document: Json) -> list[str]:
    steps = []
    if ids := [alert["id"] for alert in document["alerts"]]:
        steps.append(f"If that is expected: {ack_command(ids, document['history'])}")
    if earlier := document["still_open"]:
        steps.append(f"Still open from earlier nights: {counted(len(earlier), 'change')}.")
    return steps


def _run(run: Json) -> str:
    text = f"Run {run['id'][:8]} of {when(run['date'])}: {counted(run['results'], 'result')}"
    text += f", {run['failed']:,} failed" * bool(run["failed"]) + f", in {run['elapsed_s']:.0f} s."
    if suspects := sum(run["suspects"].values()):
        text += f" Of {counted(suspects, 'suspect')}, {run['suspects']['confirmed']:,} confirmed."
    return text


def listing(document: Json) -> Lines:
    for change in [*document.get("alerts", []), *document["changes"]]:
        title = line(_title(change))
        title.stylize("bold red" if change["state"] == "open" else "bold")
        yield title
        yield from (line(f"  {fact}") for fact in _facts(change))
        yield Fitted(_layers(change)) if change["layers"] else line("")


def night(document: Json) -> Lines:
    yield from listing(document)
    yield line(f"{_outcome(document)}. {_run(document['run'])}")
    yield from map(line, _next_steps(document))


def acknowledged(document: Json) -> Lines:
    yield from listing(document)
    yield line("The site will show this after the next night, or after `ridgebench dashboard`.")


def survey(document: Json) -> Lines:
    yield from listing(document)
    for machine in document["machines"]:
        if machine["silent"]:
            yield line(f"{machine['name']} has been silent since {when(machine['last_run'])}.")
    count = len(document["vanished"])
    vanished = f"; {counted(count, 'layer')} vanished" if count else ""
    yield line(f"{counted(len(document['changes']), 'change')}{vanished}.")


def markdown(document: Json) -> str:
    lines = [f"# {md.text(_outcome(document))}", "", md.text(_run(document["run"])), ""]
    for label, key in (("Alert", "alerts"), ("Also", "changes")):
        for change in document[key]:
            lines += [f"## {label}: {md.text(_title(change))}", ""]
            lines += [*(f"- {md.text(fact)}" for fact in _facts(change)), ""]
            if change["layers"]:
                more = len(change["layers"]) - SHOWN_LAYERS
                lines += [*md.table(_layers(change)), "", *[f"And {more:,} more.", ""] * (more > 0)]
    lines += [text for step in _next_steps(document) for text in (md.text(step), "")]
    lines += [f"- Warning: {md.text(warning)}" for warning in document["warnings"]]
    return "\n".join(lines).rstrip() + "\n"
