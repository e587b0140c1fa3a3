"""A network's advice as sentences."""

from collections import Counter
from itertools import groupby

from ridgebench.reports import formatting as fmt
from ridgebench.reports.advice import phrases
from ridgebench.reports.advice.phrases import gain, listed, missed_limits
from ridgebench.schema.advice import (
    Advice,
    BestChoice,
    Goal,
    LayerAdvice,
    NetworkAdvice,
    Objective,
    PaddingHint,
    Profile,
    Rival,
    ShortlistEntry,
)
from ridgebench.schema.results import UNVALIDATED_MARGIN

KEY = (
    "A measured time is from real hardware. An emulated one (instruction by instruction) and a "
    "modelled one (by formulas) are predictions. All are sums of layers under a tuned runtime, "
    "without a framework's overhead, queues or preprocessing.",
    "A star (*) marks a number with parts that were never checked against the real chip; "
    f"those count as ±{UNVALIDATED_MARGIN:.0%}. A device ties with the best (1=) if their "
    "errors overlap, and so do those of every device ahead of it.",
    '"of peak" is the share of a device\'s top arithmetic rate that is used. Below the "ridge", in '
    "operations for each byte moved, memory limits a layer, and above it arithmetic does; the "
    '"roof" is the speed that this limit allows.',
)
_AIMS = {
    "latency": "lowest latency",
    "throughput": "highest throughput",
    "energy": "least energy",
    "cost": "lowest cost",
}
_FAILURES = {
    "misses-limits": "no device meets the limits",
    "none-ranked": "no device can be ranked",
    "none-runs": "no device runs every layer",
}


def heading(network: NetworkAdvice, goal: Goal) -> str:
    sizes = ", ".join(f"{name}={size}" for name, size in goal.dim.items())
    terms = [f"{network.name}{f' ({sizes})' if sizes else ''}: {_AIMS[goal.objective]}"]
    bits = goal.stencil_precision if network.only_stencils else goal.precision
    if network.own_formats:
        terms.append("in its own quantised types")
    elif goal.dtype or bits:
        terms.append(f"in {goal.dtype}" if goal.dtype else f"at {bits} bits or more")
    if network.stencils and bits != goal.stencil_precision:
        terms.append(f"({goal.stencil_precision} for stencils)")
    stored = {"weights": goal.weights, "the KV cache": goal.kv_dtype}
    if apart := [f"{what} in {name}" for what, name in stored.items() if name]:
        terms.append(f"with {listed(apart)}")
    given = ((goal.max_latency_s, "s"), (goal.max_power_w, "W"))
    limits = [fmt.si(limit, unit) for limit, unit in given if limit]
    return " ".join(terms) + (f", within {listed(limits)}" if limits else "")


def size(network: NetworkAdvice) -> str:
    layers = f"{network.layers:,} layer" + "s" * (network.layers != 1)
    work = f" and {fmt.si(network.macs)} multiply-adds" if network.macs else ""
    return f"{layers}{work} at batch {network.batch}."


def prices(goal: Goal) -> str:
    given = [f"{name} {price:g}" for name, price in goal.prices.items()]
    return f"Prices for an hour: {', '.join(given)}." if given else ""


def why_failed(advice: Advice) -> str:
    """For advice whose conclusion has not `succeeded`."""
    cause = "a layer failed" if advice.network.failures else _FAILURES[advice.conclusion.kind]
    return f"{advice.network.name}: {cause}"


def _against(rival: Rival, best: BestChoice, objective: Objective) -> str:
    who = {
        "best-single": f"{phrases.device(rival)}, the best single device,",
        "runner-up": f"{rival.device}, the runner-up,",
        "best-of-rest": f"{rival.device}, the best of the rest,",
        "measured": phrases.device(rival),
    }[rival.role]
    tie = ", which is inside the errors" * (best.split == "within-errors")
    return f"Against {who} it is {gain(rival.ratio, objective)}{tie}."


def answer(advice: Advice, goal: Goal) -> list[str]:
    """The first sentence says what to do."""
    network, conclusion = advice.network, advice.conclusion
    if not network.complete:
        return [
            "No device is ranked: some of this network's work could not be counted.",
            "The warnings say which, and what to do. The totals below are only lower bounds.",
        ]
    if not (best := network.best):
        return [f"{_FAILURES[conclusion.kind].capitalize()}."]
    run = best.performance
    if conclusion.kind == "misses-limits":
        nearest = "a split over " * bool(best.split) + phrases.devices(best)
        which = "that can be ranked " * conclusion.some_device_meets_limits
        miss = missed_limits(run, goal)
        return [
            f"No device {which}meets the limits.",
            f"The nearest miss is {nearest}, which at batch {run.batch} {miss}.",
        ]

    action = "Split it over" if best.split else "Run it on"
    result = phrases.performance(run, goal.objective, network)
    sentences = [f"{action} {phrases.devices(best)}: {result}."]
    if best.split and not conclusion.rivals:
        sentences.append("No single device runs it within the limits.")
    if conclusion.ties:
        sentences.append(
            f"It ties with {listed(conclusion.ties, 6)}: the differences are inside the errors."
        )
    sentences += [_against(rival, best, goal.objective) for rival in conclusion.rivals]
    if conclusion.near_latency_limit:
        sentences.append("It is so near the latency limit that the real chip may miss it.")
    if conclusion.provisional:
        sentences.append(
            "This is provisional: it rests on predictions not checked on the real chips."
        )
    return sentences


def quantised(advice: Advice, goal: Goal) -> str | None:
    shortlist = advice.network.quantised
    if not shortlist or not (best := shortlist.best):
        return None
    who = "A split over " * bool(best.split) + phrases.devices(best)
    if not (int8 := advice.conclusion.int8):
        return f"{who} still {missed_limits(best.performance, goal)}."
    text = f"{who}: {phrases.performance(best.performance, goal.objective, advice.network)}"
    if int8.ratio:
        text += f", {gain(int8.ratio, goal.objective)}" if int8.better else ", which is no better"
    if not int8.same_basis:
        text += f", by {shortlist.power_basis} watts"
    if int8.ties:
        text += f"; a tie with {listed(int8.ties, 3)}"
    return f"{text}{' (provisional)' * int8.provisional}. Check your accuracy in int8."


def profile_title(profile: Profile) -> str:
    return f"Where the time goes on {profile.device}, at batch {profile.batch}"


def shares(profile: Profile) -> str:
    return f"By kind of work: {fmt.largest(profile.shares, 6)}."


def placement_title(network: NetworkAdvice) -> str:
    return f"Placement over several devices, at batch {network.batch}"


def placement(advice: Advice, goal: Goal) -> str | None:
    if not (plan := advice.network.plan):
        return None
    run = plan.performance
    time = fmt.si(run.time_s, "s")
    if run.transfer_s:
        time += f", {fmt.si(run.transfer_s, 's')} of it in transfers"
    parts = listed([f"{part.layers} on {phrases.device(part)}" for part in plan.parts], 5)
    layout = f"Of its layers, put {parts}: {time}."
    single, saving = plan.best_single, fmt.percent(plan.saving)
    opening = "Splitting does not pay" if plan.machines else "No split is possible here"
    text = {
        "does-not-pay": f"{opening}: at this batch, {plan.parts[0].device} alone is best ({time}).",
        "within-errors": f"Keep it on {single}: the best split saves {saving}, which is inside the "
        f"errors. That split has {parts}, and takes {time}.",
        "pays": f"Splitting pays: it saves {saving} against {single} alone. {layout}",
        "needed": f"It must be split. {layout}",
    }[plan.split]
    if plan.advised and plan.split == "within-errors":
        text = f"A split saves {saving} against {single} alone, inside the errors. {layout}"
    if not run.meets_limits:
        text += f" It {missed_limits(run, goal)}."
    if not plan.optimal:
        text += " This is the best found, and not proven optimal."
    best = advice.network.best
    if best and best.performance.meets_limits and (batch := best.performance.batch) != run.batch:
        text += f" Add --batch {batch} for the placement and the layers at the recommended batch."
    return text


def flips(network: NetworkAdvice) -> str | None:
    if not any(lead.winners for lead in network.leads):
        return None
    tied = {flip.batch: flip.from_ for flip in network.flips if flip.tie}
    spans = []
    for leader, group in groupby(network.leads, lambda lead: lead.winners[:1]):
        first, *rest = (lead.batch for lead in group)
        span = f"{first} to {rest[-1]}" if rest else str(first)
        who = leader[0] if leader else "none within the limits"
        spans.append(f"{who} at {span}" + (f" (ties {tied[first]})" if first in tied else ""))
    subject = "best single device" if network.best and network.best.split else "leader"
    if len(spans) == 1:
        return f"The {subject} is the same at every batch: {spans[0]}."
    return f"The {subject} changes with the batch: {'; '.join(spans)}."


def _hint(hint: PaddingHint, network: NetworkAdvice) -> str:
    where = "" if hint.names == [hint.layer] else f" in {fmt.few(hint.names)}"
    text = (
        f"{hint.key}={hint.size}{where} is just over a multiple of the "
        f"{hint.width}-wide {hint.unit} of {hint.device}: "
    )
    if hint.saving is None:
        return text + f"it is padded to {hint.padded}, and {hint.trimmed} would not be."
    text += f"at {hint.trimmed} the layer takes {fmt.percent(hint.saving)} less time"
    whole = f", and the network {fmt.percent(hint.network_saving)}" if network.layers > 1 else ""
    return f"{text}{whole}."


def hints(advice: Advice, shown: list[ShortlistEntry], most: int = 4) -> list[str]:
    """Only for the devices that are `shown` in the table."""
    devices = {entry.device for entry in shown}
    own = [hint for hint in advice.conclusion.hints if hint.device in devices]
    return [_hint(hint, advice.network) for hint in own[:most]]


def layers_title(network: NetworkAdvice) -> str:
    return f"The best device for each layer, at batch {network.batch}"


def wins(layers: list[LayerAdvice]) -> str:
    counts = Counter(layer.device or "no device" for layer in layers)
    parts = listed([f"{device} ({count:,})" for device, count in counts.most_common()], 6)
    ties = sum(layer.tie for layer in layers)
    return f"Layers won, before transfers: {parts}. Ties: {ties:,} of {len(layers):,}."


def unranked(network: NetworkAdvice) -> list[str]:
    groups: dict[str, list[str]] = {}
    for entry in network.shortlist.entries:
        if entry.unranked and (network.complete or not entry.performance):
            even = entry.break_even_w
            note = f" (breaks even at {fmt.si(even, 'W')})" if even else ""
            groups.setdefault(entry.unranked, []).append(entry.device + note)
    return [
        (why if len(names) == 1 and why.startswith(names[0]) else f"{listed(names, 6)}: {why}")
        + "."
        for why, names in groups.items()
    ]
