"""The pieces of the advice's sentences and table cells."""

from ridgebench.reports import formatting as fmt
from ridgebench.schema.advice import (
    BestChoice,
    Goal,
    NamedDevice,
    NetworkAdvice,
    Objective,
    Performance,
)


def listed(names: list[str], most: int = 4, last: str = "and") -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} {last} {len(names) - most + 1} more"
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def device(named: NamedDevice) -> str:
    return f"{named.device} ({named.dtype}, {named.provenance})"


def machine(name: str, chips: int, network: NetworkAdvice) -> str:
    """A language model's always has its number of chips."""
    return f"{chips} x {name}" if chips > 1 or network.output_len else name


def devices(best: BestChoice, network: NetworkAdvice) -> str:
    if best.split:
        return listed([device(part) for part in best.parts], 3)
    return machine(device(best.parts[0]), best.performance.tensor_parallel, network)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def rate(throughput: float | None) -> str:
    """To three digits, since no prediction is more exact than that."""
    return fmt.number(None if throughput is None else float(f"{throughput:.3g}"))


def money(amount: float | None) -> str:
    return f"{amount:.2f}" if amount and 0.1 <= amount < 100 else fmt.number(amount)


def cost_per_million(run: Performance, goal: Goal) -> str:
    if goal.rate and run.cost_per_hour:
        return money(1e6 * run.cost_per_hour / 3600 / goal.rate)
    return money(None if run.cost is None else 1e6 * run.cost / run.batch)


def energy_per_sample(run: Performance) -> str:
    return fmt.si(None if run.energy_j is None else run.energy_j / run.batch, "J")


def _replies(run: Performance, objective: Objective) -> str:
    speed = f"{rate(run.tokens_per_s)} tokens/s ({rate(run.throughput)} requests/s)"
    users = f"{speed} for {counted(run.batch, 'user')} at once"
    if run.replicas and run.replicas > 1:
        users = f"each gives {users}"
    return {
        "latency": f"a reply takes {fmt.si(run.time_s, 's')}, at {users}",
        "throughput": users,
        "energy": f"{energy_per_sample(run)} a reply, at {users}",
        "cost": f"a million tokens cost {money(run.cost_per_million_tokens)}",
    }[objective]


def performance(run: Performance, network: NetworkAdvice) -> str:
    """It starts with what the objective ranks by."""
    objective = network.goal.objective
    if network.output_len:
        return _replies(run, objective)
    work = (
        "with its fields on the device" if network.only_stencils else f"for a batch of {run.batch}"
    )
    latency = f"{fmt.si(run.time_s, 's')} {work}"
    speed = f"{rate(run.throughput)} samples/s{' each' * ((run.replicas or 1) > 1)}, {latency}"
    return {
        "latency": latency,
        "throughput": speed,
        "energy": f"{energy_per_sample(run)} a sample, at {speed}",
        "cost": f"a million samples cost {cost_per_million(run, network.goal)}, at {speed}",
    }[objective]


def gain(ratio: float, network: NetworkAdvice) -> str:
    """What follows "it". `ratio` is the worse value over the better."""
    objective, saved = network.goal.objective, fmt.percent(1 - 1 / ratio)
    if objective == "throughput" and network.goal.rate:
        return f"needs {saved} fewer chips"
    if objective == "throughput" and network.output_len:
        return f"gets {fmt.number(ratio)} times as many tokens from each chip"
    if objective in ("latency", "throughput"):
        return f"is {fmt.number(ratio)} times as fast"
    return f"is {saved} " + ("lower in energy" if objective == "energy" else "cheaper")


def missed_limits(run: Performance, goal: Goal) -> str:
    """The limits that are exceeded, and by how much."""
    left = run.headroom
    parts = []
    if left.latency is not None and left.latency < 0:
        parts.append(f"takes {fmt.si(run.time_s, 's')} against {fmt.si(goal.max_latency_s, 's')}")
    for share, time, limit, what in (
        (left.ttft, run.ttft_s, goal.max_ttft_s, "to the first token"),
        (left.tpot, run.tpot_s, goal.max_tpot_s, "a token"),
    ):
        if share is not None and share < 0:
            parts.append(f"takes {fmt.si(time, 's')} {what} against {fmt.si(limit, 's')}")
    if left.power is not None and left.power < 0:
        parts.append(f"is rated {fmt.si(run.rated_w, 'W')} against {fmt.si(goal.max_power_w, 'W')}")
    if left.memory is not None and left.memory < 0:
        parts.append(f"needs {1 - left.memory:.2f} times its memory")
    return " and ".join(parts)
