"""The types of the public functions' arguments, and the checks that several of them share."""

import math
import os
import re
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from ridgebench import _core
from ridgebench._core import InputError, unknown_name
from ridgebench.base.limits import PATTERN_REPEATS

DTYPES = _core.DTYPES
"""The formats that chips compute in."""
STORAGE_FORMATS = tuple(name for name in _core.BYTES_PER_ELEMENT if name != "tf32")
Json = dict[str, Any]
"""A document as plain dicts, where it enters or leaves the package. Inside, use `schema`."""
Source = str | os.PathLike[str]
Sources = Source | Iterable[Source]
Progress = Callable[[int, int, str], None]
"""Called with the steps done, all steps, and what comes next."""
_FILTER_S = 2.0
_FILTER_S_PER_TEXT = 1e-4  # Far more than a sane pattern needs, so no large network hits the limit.


@runtime_checkable
class TorchModel(Protocol):
    """A `torch.nn.Module` or a `torch.export.ExportedProgram`, told without importing torch."""

    def named_parameters(self) -> Iterable[tuple[str, Any]]: ...


@runtime_checkable
class TorchTensor(Protocol):
    def numel(self) -> int: ...


Workloads = Sources | TorchModel
ExampleInputs = TorchTensor | Mapping[str, Any] | Sequence[Any]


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


def matcher(pattern: str | None, what: str | None = None) -> Callable[..., bool]:
    """Compiles a --filter. The result tells whether it matches any of the texts passed to it."""
    if not pattern:
        return lambda *texts: True
    what = what or f"the filter '{pattern}'"
    import regex  # Python's syntax, with a time limit.

    # The library expands counted repeats such as a{1000} as it compiles, without a limit.
    counts = re.findall(r"(?<!\\)\{0*([1-9][0-9]{0,9})", pattern.replace("\\\\", ""))
    PATTERN_REPEATS.check(math.prod(map(int, counts)), what)
    try:
        compiled = regex.compile(pattern)
    except (regex.error, KeyError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{what} is no regular expression: {error}") from None
    left_s = _FILTER_S

    def matches(*texts: str) -> bool:
        nonlocal left_s
        left_s += _FILTER_S_PER_TEXT * len(texts)
        start = time.thread_time()
        try:
            return any(compiled.search(text, timeout=max(left_s, 0)) for text in texts)
        except (TimeoutError, MemoryError):
            raise InputError(
                f"{what} takes more than {_FILTER_S:g} s to match; "
                "write it without a repeat inside a repeat"
            ) from None
        finally:
            left_s -= time.thread_time() - start

    return matches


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
