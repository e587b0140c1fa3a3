"""The forms that the verbs' arguments may take, and their checks."""

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from ridgebench._core import InputError, unknown_name

DTYPES = ("f64", "f32", "f16", "bf16", "int8")
Json = dict[str, Any]
Source = str | os.PathLike[str]
Sources = Source | Iterable[Source]
Progress = Callable[[int, int, str], None]
"""Called with the steps done, all steps, and what comes next."""


def texts_of(*sources: Sources) -> list[str]:
    """Names and paths, given singly or in lists, as one list."""
    texts: list[str] = []
    for source in sources:
        parts = [source] if isinstance(source, str | os.PathLike) else source
        texts.extend(os.fspath(part) for part in parts)
    return texts


def cores() -> int:
    return len(os.sched_getaffinity(0))


def positive(name: str, value: int | None, most: int = 2**31 - 1) -> int | None:
    if value is not None and not 1 <= value <= most:
        raise InputError(f"{name} must be from 1 to {most}, not {value}")
    return value


def matcher(pattern: str | None) -> Callable[..., bool]:
    """Whether a filter's regular expression is found in any of some texts."""
    if posix := re.search(r"\[\^?(\[:[a-z]+:\])", pattern or ""):  # Python would misread it.
        raise InputError(
            f"the filter '{pattern}' cannot use {posix[1]}; write a range, as in [0-9]"
        )
    try:
        compiled = re.compile(pattern or "")
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the filter '{pattern}' is no regular expression: {error}") from None
    return lambda *texts: any(compiled.search(text) for text in texts)


def checked_watts(tdp: Mapping[str, float] | None, devices: Sequence[str]) -> dict[str, float]:
    for name, watts in (tdp or {}).items():
        if name not in devices:
            raise InputError("--tdp: " + unknown_name("device in this run", name, devices))
        if not 1e-6 <= watts <= 1e9:
            raise InputError(
                f"--tdp {name}={watts}: the watts must be a positive number, 1e-6 to 1e9"
            )
    return dict(tdp or {})


def unique(name: str, taken: Container[str]) -> str:
    """`name`, or if that is taken `name#2`, `name#3` and so on."""
    number = 1
    candidate = name
    while candidate in taken:
        number += 1
        candidate = f"{name}#{number}"
    return candidate
