"""What the user asks for, checked."""

import math
import re
from collections.abc import Mapping, Sequence

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Json, positive

OBJECTIVES = ("latency", "throughput", "energy", "cost")
_MOST_ACCELERATORS = 16
_LEAST, _MOST = 1e-12, 1e12
"""Of limits and prices, so that no ratio or product of them overflows."""
_SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}


def _limit(
    option: str, value: float | str | None, units: Mapping[str, float], like: str
) -> float | None:
    if value is None:
        return None
    parts = re.fullmatch(r"(.*[\d.])\s*(\D*)", str(value).strip().lower())
    try:
        number = float(parts[1]) * units[parts[2]] if parts else math.nan
    except (ValueError, KeyError):
        number = math.nan
    if not number > 0:
        raise InputError(f"{option} takes a positive {like}, not '{value}'")
    if not _LEAST <= number <= _MOST:
        raise InputError(f"{option} must be from {_LEAST:g} to {_MOST:g}, not '{value}'")
    return number


def goal_of(
    objective: str = "latency",
    max_latency: float | str | None = None,
    max_power: float | str | None = None,
    accelerators: int = 1,
    mixed: bool = False,
) -> Json:
    if objective not in OBJECTIVES:
        raise InputError(unknown_name("objective", objective, OBJECTIVES))
    watts = {"": 1.0, "w": 1.0, "kw": 1e3}
    return {
        "objective": objective,
        "max_latency_s": _limit(
            "--max-latency", max_latency, _SECONDS, "time, such as 5ms or 0.005"
        ),
        "max_power_w": _limit("--max-power", max_power, watts, "number of watts"),
        "accelerators": positive("--accelerators", accelerators, _MOST_ACCELERATORS),
        "mixed": mixed,
    }


def unit_warnings(max_latency: float | str | None) -> list[str]:
    """Whoever types a bare 5 has most likely thought of milliseconds."""
    if isinstance(max_latency, str) and re.fullmatch(r"[1-9][\d.]*", text := max_latency.strip()):
        return [f"--max-latency {text} is in seconds; write {text}ms for milliseconds"]
    return []


def checked_prices(
    price: Mapping[str, float] | None, devices: Sequence[str], objective: str
) -> dict[str, float]:
    for name, amount in (price or {}).items():
        if name not in devices:
            raise InputError("--price: " + unknown_name("device in this comparison", name, devices))
        if not _LEAST <= amount <= _MOST:
            raise InputError(
                f"--price {name}={amount:g}: the price must be a positive number, from "
                f"{_LEAST:g} to {_MOST:g}"
            )
    if objective == "cost" and not price:
        raise InputError(
            "--objective cost needs the price of an hour on each device to compare, as in "
            f"--price {devices[-1]}=2.5; none is built in"
        )
    return dict(price or {})
