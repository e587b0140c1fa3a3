"""A network's advice as sentences."""

import math
from collections import Counter
from itertools import groupby

from ridgebench._core import UNVALIDATED_MARGIN
from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice.phrases import (
    figures,
    gain,
    listed,
    machine,
    miss,
    only_stencils,
    side,
)
from ridgebench.reports.formatting import Json

KEY = (
    "A measured time is from real hardware. An emulated one (instruction by instruction) and a "
    "modelled one (by formulas) are predictions. All are sums of layers under a tuned runtime, "
    "without a framework's overhead, queues or preprocessing.",
    "A star (*) marks a figure with parts that were never checked against the real chip; "
    f"those count as ±{UNVALIDATED_MARGIN:.0%}. A device ties with the best (1=) if their "
    "errors overlap, and so do those of every device ahead of it.",
    '"of peak" is the share of a device\'s top arithmetic rate that is used. Below the "ridge", in '
    "operations for each byte moved, memory limits a layer, and above it arithmetic does; the "
    '"roof" is the speed that this limit allows.',
)
_NOTABLE_SAVING = 0.005
_AIMS = {
    "latency": "lowest latency",
    "throughput": "highest throughput",
    "energy": "least energy",
    "cost": "lowest cost",
}


def heading(network: Json, goal: Json) -> str:
    sizes = ", ".join(f"{name}={size}" for name, size in goal["dim"].items())
    terms = [f"{network['name']}{f' ({sizes})' if sizes else ''}: {_AIMS[goal['objective']]}"]
    bits = goal["stencil_precision" if only_stencils(network) else "precision"]
    if goal["dtype"] or bits:
        terms.append(f"in {goal['dtype']}" if goal["dtype"] else f"at {bits} bits or more")
    if network["stencils"] and bits != goal["stencil_precision"]:
        terms.append(f"({goal['stencil_precision']} for stencils)")
    limits = [
        fmt.si(goal[k], u) for k, u in (("max_latency_s", "s"), ("max_power_w", "W")) if goal[k]
    ]
    return " ".join(terms) + (f", within {listed(limits)}" if limits else "")


def size(network: Json) -> str:
    layers = f"{network['layers']:,} layer" + "s" * (network["layers"] != 1)
    work = f" and {fmt.si(network['macs'])} multiply-adds" if network["macs"] else ""
    return f"{layers}{work} at batch {network['batch']}."


def prices(goal: Json) -> str:
    given = [f"{name} {price:g}" for name, price in goal["prices"].items()]
    return f"Prices for an hour: {', '.join(given)}." if given else ""


def _meets_limits(best: Json | None) -> bool:
    return bool(best and best["performance"]["meets_limits"])


def trouble(network: Json) -> str | None:
    """Why the command should fail, if it should."""
    shortlist = network["shortlist"]
    runs = [entry["performance"] for entry in shortlist["entries"] if entry["performance"]]
    if network["failures"]:
        return f"{network['name']}: a layer failed"
    if _meets_limits(network["best"]):
        return None
    if not network["complete"] and any(run["meets_limits"] for run in runs):
        return None
    if network["best"]:
        return f"{network['name']}: no device meets the limits"
    return f"{network['name']}: no device " + ("can be ranked" if runs else "runs every layer")


def _against_single_devices(network: Json, objective: str) -> list[str]:
    """For a split."""
    if not network["shortlist"]["winners"]:
        return ["No single device runs it within the limits."]
    first, best = network["shortlist"]["entries"][0], network["best"]
    ratio = first["performance"]["value"] / best["performance"]["value"]
    tie = ", which is inside the errors" * (best["split"] == "within-errors")
    return [f"Against {side(first)}, the best single device, it is {gain(ratio, objective)}{tie}."]


def _against_the_rest(shortlist: Json, objective: str) -> list[str]:
    """For the first of its entries."""
    ranked = [entry for entry in shortlist["entries"] if not entry["unranked"]]
    ties, beaten = shortlist["winners"][1:], ranked[len(shortlist["winners"]) :]

    def lead(entry: Json) -> str:
        return gain(entry["performance"]["value"] / ranked[0]["performance"]["value"], objective)

    sentences = []
    if ties:
        sentences.append(f"It ties with {listed(ties, 6)}: the differences are inside the errors.")
    if beaten:
        role = "best of the rest" if ties else "runner-up"
        sentences.append(f"Against {beaten[0]['device']}, the {role}, it is {lead(beaten[0])}.")
    real = (entry for entry in beaten[1:] if entry["provenance"] == "measured")
    return sentences + [f"Against {side(entry)} it is {lead(entry)}." for entry in real]


def answer(network: Json, goal: Json) -> list[str]:
    """The first sentence says what to do."""
    shortlist, best, objective = network["shortlist"], network["best"], goal["objective"]
    runs = [entry["performance"] for entry in shortlist["entries"] if entry["performance"]]
    if not network["complete"]:
        return [
            "No device is ranked: some of this network's work could not be counted.",
            "The warnings say which, and what to do. The totals below are only lower bounds.",
        ]
    if not best:
        return ["No device can be ranked." if runs else "No device runs every layer."]
    run = best["performance"]
    if not run["meets_limits"]:
        others = any(each["meets_limits"] for each in runs)
        nearest = "a split over " * bool(best["split"]) + machine(best)
        return [
            f"No device {'that can be ranked ' * others}meets the limits.",
            f"The nearest miss is {nearest}, which at batch {run['batch']} {miss(run, goal)}.",
        ]

    action = "Split it over" if best["split"] else "Run it on"
    sentences = [f"{action} {machine(best)}: {figures(run, objective, network)}."]
    if best["split"]:
        sentences += _against_single_devices(network, objective)
    else:
        sentences += _against_the_rest(shortlist, objective)
    if run["time_s"] * (1 + run["time_margin"]) > (goal["max_latency_s"] or math.inf):
        sentences.append("It is so near the latency limit that the real chip may miss it.")
    if shortlist["provisional"] or not run["validated"]:
        sentences.append(
            "This is provisional: it rests on predictions not checked on the real chips."
        )
    return sentences


def quantised(network: Json, goal: Json) -> str | None:
    shortlist = network["quantised"]
    if not shortlist or not (best := shortlist["best"]):
        return None
    run = best["performance"]
    who = "A split over " * bool(best["split"]) + machine(best)
    if not run["meets_limits"]:
        return f"{who} still {miss(run, goal)}."
    text = f"{who}: {figures(run, goal['objective'], network)}"
    same_watts = goal["objective"] != "energy" or shortlist["power_basis"] == network["power_basis"]
    if _meets_limits(network["best"]) and same_watts:
        ratio = network["best"]["performance"]["value"] / run["value"]
        text += f", {gain(ratio, goal['objective'])}" if ratio >= 1.005 else ", which is no better"
    elif not same_watts:
        text += f", by {shortlist['power_basis']} watts"
    if not best["split"] and (ties := shortlist["winners"][1:]):
        text += f"; a tie with {listed(ties, 3)}"
    provisional = " (provisional)" if shortlist["provisional"] or not run["validated"] else ""
    return f"{text}{provisional}. Check your accuracy in int8."


def profile_title(profile: Json) -> str:
    return f"Where the time goes on {profile['device']}, at batch {profile['batch']}"


def shares(profile: Json) -> str:
    return f"By kind of work: {fmt.largest(profile['shares'], 6)}."


def placement_title(network: Json) -> str:
    return f"Placement over several devices, at batch {network['batch']}"


def placement(network: Json, goal: Json) -> str | None:
    if not (plan := network["plan"]):
        return None
    run = plan["performance"]
    cost = fmt.si(run["time_s"], "s")
    if run["transfer_s"]:
        cost += f", {fmt.si(run['transfer_s'], 's')} of it in transfers"
    parts = listed([f"{part['layers']} on {side(part)}" for part in plan["parts"]], 5)
    layout = f"Of its layers, put {parts}: {cost}."
    single, saving = plan["best_single"], fmt.percent(plan["saving"])
    opening = "Splitting does not pay" if plan["machines"] else "No split is possible here"
    texts = {
        "does-not-pay": f"{opening}: at this batch, {plan['parts'][0]['device']} alone is best "
        f"({cost}).",
        "within-errors": f"Keep it on {single}: the best split saves {saving}, which is inside the "
        f"errors. That split has {parts}, and takes {cost}.",
        "pays": f"Splitting pays: it saves {saving} against {single} alone. {layout}",
        "needed": f"It must be split. {layout}",
    }
    text = texts[plan["split"]]
    if plan["advised"] and plan["split"] == "within-errors":
        text = f"A split saves {saving} against {single} alone, inside the errors. {layout}"
    if not run["meets_limits"]:
        text += f" It {miss(run, goal)}."
    if not plan["optimal"]:
        text += " This is the best found, and not proven optimal."
    best = network["best"]
    if _meets_limits(best) and (batch := best["performance"]["batch"]) != run["batch"]:
        text += f" Add --batch {batch} for the placement and the layers at the recommended batch."
    return text


def flips(network: Json) -> str | None:
    leads = network["leads"]
    if not any(lead["winners"] for lead in leads):
        return None
    tied = {flip["batch"]: flip["from"] for flip in network["flips"] if flip["tie"]}
    spans = []
    for leader, group in groupby(leads, lambda lead: lead["winners"][:1]):
        first, *rest = (lead["batch"] for lead in group)
        span = f"{first} to {rest[-1]}" if rest else str(first)
        who = leader[0] if leader else "none within the limits"
        spans.append(f"{who} at {span}" + (f" (ties {tied[first]})" if first in tied else ""))
    subject = "best single device" if network["best"] and network["best"]["split"] else "leader"
    if len(spans) == 1:
        return f"The {subject} is the same at every batch: {spans[0]}."
    return f"The {subject} changes with the batch: {'; '.join(spans)}."


def hints(network: Json, entries: list[Json], most: int = 4) -> list[str]:
    """For the first of these entries, and then the largest savings on the other ranked ones."""
    devices = [e["device"] for e in entries if not e["unranked"] or e is entries[0]]
    own = [
        hint
        for hint in network["hints"]
        if hint["device"] in devices and (hint["network_saving"] or 1) >= _NOTABLE_SAVING
    ]
    own.sort(key=lambda hint: (hint["device"] != devices[0], -(hint["network_saving"] or 0)))
    texts = []
    for hint in own[:most]:
        where = "" if hint["names"] == [hint["layer"]] else f" in {fmt.few(hint['names'])}"
        text = (
            f"{hint['key']}={hint['size']}{where} is just over a multiple of the "
            f"{hint['width']}-wide {hint['unit']} of {hint['device']}: "
        )
        if hint["saving"] is None:
            text += f"it is padded to {hint['padded']}, and {hint['trimmed']} would not be."
        else:
            text += f"at {hint['trimmed']} the layer takes {fmt.percent(hint['saving'])} less time"
            whole = f", and the network {fmt.percent(hint['network_saving'])}"
            text += (whole if network["layers"] > 1 else "") + "."
        texts.append(text)
    return texts


def layers_title(network: Json) -> str:
    return f"The best device for each layer, at batch {network['batch']}"


def wins(layers: list[Json]) -> str:
    counts = Counter(layer["device"] or "no device" for layer in layers)
    parts = listed([f"{device} ({count:,})" for device, count in counts.most_common()], 6)
    ties = sum(layer["tie"] for layer in layers)
    return f"Layers won, before transfers: {parts}. Ties: {ties:,} of {len(layers):,}."


def unranked(network: Json) -> list[str]:
    groups: dict[str, list[str]] = {}
    for entry in network["shortlist"]["entries"]:
        if entry["unranked"] and (network["complete"] or not entry["performance"]):
            even = entry["break_even_w"]
            note = f" (breaks even at {fmt.si(even, 'W')})" if even else ""
            groups.setdefault(entry["unranked"], []).append(entry["device"] + note)
    return [
        (why if len(names) == 1 and why.startswith(names[0]) else f"{listed(names, 6)}: {why}")
        + "."
        for why, names in groups.items()
    ]
