"""Checks the options of `recommend`, and makes a goal of them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec

from ridgebench._core import InputError, cache_name, check_formats, unknown_name
from ridgebench.base.arguments import positive
from ridgebench.base.precision import PRECISION, STENCIL_PRECISION
from ridgebench.schema.advice import AdviceOptions, Goal, Objective

_MOST_ACCELERATORS = 16
_LEAST, _MOST = 1e-12, 1e12
"""The range of limits and prices, within which no ratio or product of them overflows."""
_SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_WATTS = {"": 1.0, "w": 1.0, "kw": 1e3}


def _limit(
    option: str, value: float | str | None, units: Mapping[str, float], wanted: str
) -> float | None:
    if value is None:
        return None
    parts = re.fullmatch(r"(.*[\d.])\s*(\D*)", str(value).strip().lower())
    try:
        number = float(parts[1]) * units[parts[2]] if parts else math.nan
    except (ValueError, KeyError):
        number = math.nan
    if not number > 0:
        raise InputError(f"{option} takes a positive {wanted}, not '{value}'")
    if not _LEAST <= number <= _MOST:
        raise InputError(f"{option} must be from {_LEAST:g} to {_MOST:g}, not '{value}'")
    return number


def goal_of(options: AdviceOptions) -> Goal:
    """Checks all of the goal but its prices, which `check_prices` holds to the devices."""
    dtype, precision = options.dtype, options.precision
    if options.objective not in get_args(Objective):
        raise InputError(unknown_name("objective", options.objective, get_args(Objective)))
    if dtype is not None and precision is not None:
        raise InputError("give a dtype or a precision, not both")
    check_formats(dtype, options.weights, options.kv_dtype)
    if precision not in (None, 32, 16, 8):
        raise InputError(f"the precision is 32, 16 or 8, not {precision}")
    positive("--accelerators", options.accelerators, _MOST_ACCELERATORS)
    return Goal(
        objective=msgspec.convert(options.objective, Objective),
        max_latency_s=_limit(
            "--max-latency", options.max_latency, _SECONDS, "time, such as 5ms or 0.005"
        ),
        max_power_w=_limit("--max-power", options.max_power, _WATTS, "number of watts"),
        accelerators=options.accelerators,
        mixed=options.mixed,
        dtype=dtype,
        precision=None if dtype else precision or PRECISION,
        stencil_precision=None if dtype else precision or STENCIL_PRECISION,
        default_precision=dtype is None and precision is None,
        weights=options.weights,
        kv_dtype=options.kv_dtype,
        cache=cache_name(str(options.cache)),
        prices=dict(options.price or {}),
        dim=dict(options.dim or {}),
    )


def unit_warnings(max_latency: float | str | None) -> list[str]:
    """Whoever types a bare 5 has most likely thought of milliseconds."""
    if isinstance(max_latency, str) and re.fullmatch(r"[1-9][\d.]*", text := max_latency.strip()):
        return [f"--max-latency {text} is in seconds; write {text}ms for milliseconds"]
    return []


def check_prices(goal: Goal, devices: Sequence[str]) -> None:
    for name, amount in goal.prices.items():
        if name not in devices:
            raise InputError("--price: " + unknown_name("device in this comparison", name, devices))
        if not _LEAST <= amount <= _MOST:
            raise InputError(
                f"--price {name}={amount:g}: the price must be a positive number, from "
                f"{_LEAST:g} to {_MOST:g}"
            )
    if goal.objective == "cost" and not goal.prices:
        raise InputError(
            "--objective cost needs the price of an hour on each device to compare, as in "
            f"--price {devices[-1]}=2.5; none is built in"
        )
