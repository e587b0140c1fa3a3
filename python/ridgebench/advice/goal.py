"""Checks the options of `recommend`, and makes a goal of them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec

from ridgebench._core import InputError, Network, cache_name, check_formats, unknown_name
from ridgebench.base.arguments import positive
from ridgebench.base.precision import PRECISION, STENCIL_PRECISION
from ridgebench.schema.advice import AdviceOptions, Goal, Objective

_MOST_ACCELERATORS = 16
_LEAST, _MOST = 1e-12, 1e12
"""The range of limits and prices, within which no ratio or product of them overflows."""
_SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_WATTS = {"": 1.0, "w": 1.0, "kw": 1e3}
_PER_SECOND = {"": 1.0, "/s": 1.0, "/min": 1 / 60, "/h": 1 / 3600}
_MOST_TENSOR_PARALLEL = 4096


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
    """Checks all of the goal but its runtime, and what depends on the devices and workloads."""
    dtype, precision = options.dtype, options.precision
    objective = "latency" if options.objective is None else options.objective
    if objective not in get_args(Objective):
        raise InputError(unknown_name("objective", objective, get_args(Objective)))
    if dtype is not None and precision is not None:
        raise InputError("give a dtype or a precision, not both")
    check_formats(dtype, options.weights, options.kv_dtype)
    if precision not in (None, 32, 16, 8):
        raise InputError(f"the precision is 32, 16 or 8, not {precision}")
    positive("--accelerators", options.accelerators, _MOST_ACCELERATORS)
    return Goal(
        objective=msgspec.convert(objective, Objective),
        default_objective=options.objective is None,
        max_ttft_s=_limit("--max-ttft", options.max_ttft, _SECONDS, "time, such as 500ms or 0.5"),
        max_tpot_s=_limit("--max-tpot", options.max_tpot, _SECONDS, "time, such as 40ms or 0.04"),
        rate=_limit("--rate", options.rate, _PER_SECOND, "number of requests a second"),
        tensor_parallel=positive(
            "--tensor-parallel", options.tensor_parallel, _MOST_TENSOR_PARALLEL
        ),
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


def unit_warnings(options: AdviceOptions) -> list[str]:
    """Whoever types a bare 5 has most likely thought of milliseconds."""
    limits = {"latency": options.max_latency, "ttft": options.max_ttft, "tpot": options.max_tpot}
    typed = {name: text.strip() for name, text in limits.items() if isinstance(text, str)}
    return [
        f"--max-{name} {text} is in seconds; write {text}ms for milliseconds"
        for name, text in typed.items()
        # A first token may well take a few seconds.
        if re.fullmatch(r"[1-9]\d[\d.]*" if name == "ttft" else r"[1-9][\d.]*", text)
    ]


def check_token_limits(goal: Goal, networks: Sequence[Network]) -> None:
    if (goal.max_ttft_s or goal.max_tpot_s) and not any(each.writes_tokens for each in networks):
        raise InputError(
            f"--max-{'ttft' if goal.max_ttft_s else 'tpot'} is for a language model, named by its "
            f"config.json or hf:ID, and {networks[0].name} writes no tokens; --max-latency limits "
            "the time of a batch"
        )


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
