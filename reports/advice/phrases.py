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


def listed(names: list[str], most: int = 4) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def device(named: NamedDevice) -> str:
    return f"{named.device} ({named.dtype}, {named.provenance})"


def devices(best: BestChoice) -> str:
    return listed([device(part) for part in best.parts], 3)


def rate(throughput: float | None) -> str:
    """To three digits, since no prediction is more exact than that."""
    return fmt.number(None if throughput is None else float(f"{throughput:.3g}"))


def cost_per_million(run: Performance) -> str:
    return fmt.number(None if run.cost is None else 1e6 * run.cost / run.batch)


def energy_per_sample(run: Performance) -> str:
    return fmt.si(None if run.energy_j is None else run.energy_j / run.batch, "J")


def performance(run: Performance, objective: Objective, network: NetworkAdvice) -> str:
    """It starts with what the objective ranks by."""
    work = (
        "with its fields on the device" if network.only_stencils else f"for a batch of {run.batch}"
    )
    latency = f"{fmt.si(run.time_s, 's')} {work}"
    speed = f"{rate(run.throughput)} samples/s, {latency}"
    return {
        "latency": latency,
        "throughput": speed,
        "energy": f"{energy_per_sample(run)} a sample, at {speed}",
        "cost": f"a million samples cost {cost_per_million(run)}, at {speed}",
    }[objective]


def gain(ratio: float, objective: Objective) -> str:
    """`ratio` is the worse value over the better."""
    if objective in ("latency", "throughput"):
        return f"{fmt.number(ratio)} times as fast"
    return f"{fmt.percent(1 - 1 / ratio)} " + (
        "lower in energy" if objective == "energy" else "cheaper"
    )


def missed_limits(run: Performance, goal: Goal) -> str:
    """The limits that are exceeded, and by how much."""
    left = run.headroom
    parts = []
    if left.latency is not None and left.latency < 0:
        parts.append(f"takes {fmt.si(run.time_s, 's')} against {fmt.si(goal.max_latency_s, 's')}")
    if left.power is not None and left.power < 0:
        parts.append(f"is rated {fmt.si(run.rated_w, 'W')} against {fmt.si(goal.max_power_w, 'W')}")
    if left.memory is not None and left.memory < 0:
        parts.append(f"needs {1 - left.memory:.2f} times its memory")
    return " and ".join(parts)
