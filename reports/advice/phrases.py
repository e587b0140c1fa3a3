"""The pieces of the advice's sentences and cells."""

from ridgebench.reports import formatting as fmt
from ridgebench.reports.formatting import Json


def listed(names: list[str], most: int = 4) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def side(row: Json) -> str:
    return f"{row['device']} ({row['dtype']}, {row['provenance']})"


def rate(throughput: float | None) -> str:
    """Three digits: more would outrun any error."""
    return fmt.number(None if throughput is None else float(f"{throughput:.3g}"))


def per_million(run: Json) -> str:
    return fmt.number(None if run["cost"] is None else 1e6 * run["cost"] / run["batch"])


def per_sample(run: Json) -> str:
    return fmt.si(None if run["energy_j"] is None else run["energy_j"] / run["batch"], "J")


def machine(best: Json) -> str:
    return listed([side(part) for part in best["parts"]], 3)


def only_stencils(network: Json) -> bool:
    return bool(network["stencils"] == network["layers"])


def figures(run: Json, objective: str, network: Json) -> str:
    """The objective's figure first."""
    work = (
        "with its fields on the device"
        if only_stencils(network)
        else f"for a batch of {run['batch']}"
    )
    pace = f"{fmt.si(run['time_s'], 's')} {work}"
    speed = f"{rate(run['throughput'])} samples/s, {pace}"
    return {
        "latency": pace,
        "throughput": speed,
        "energy": f"{per_sample(run)} a sample, at {speed}",
        "cost": f"a million samples cost {per_million(run)}, at {speed}",
    }[objective]


def gain(ratio: float, objective: str) -> str:
    if objective in ("latency", "throughput"):
        return f"{fmt.number(ratio)} times as fast"
    return f"{fmt.percent(1 - 1 / ratio)} " + (
        "lower in energy" if objective == "energy" else "cheaper"
    )


def miss(run: Json, goal: Json) -> str:
    """The limits that are exceeded, and by how much."""
    left = {key: share for key, share in run["headroom"].items() if share is not None and share < 0}
    parts = []
    if "latency" in left:
        parts.append(
            f"takes {fmt.si(run['time_s'], 's')} against {fmt.si(goal['max_latency_s'], 's')}"
        )
    if "power" in left:
        parts.append(
            f"is rated {fmt.si(run['rated_w'], 'W')} against {fmt.si(goal['max_power_w'], 'W')}"
        )
    if "memory" in left:
        parts.append(f"needs {1 - left['memory']:.2f} times its memory")
    return " and ".join(parts)
