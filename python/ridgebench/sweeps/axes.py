"""Lists and ranges: `1,3,8`, `1..8`, `64..1024:64`, `1..4096:x2`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from ridgebench._core import InputError
from ridgebench.schema.sweeps import AxisValue

AxisValues = AxisValue | Iterable[AxisValue]

_NUMBER = r"-?\d{1,18}(?:\.\d{1,18})?(?:[eE][-+]?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::([x*]?)({_NUMBER}))?")
_SLACK = Decimal("1e-20")
"""Covers the rounding of logarithms, so that `1..8:x2` includes 8."""


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


@dataclass(frozen=True)
class _Range:
    """Computed in decimal, so that `0.1..0.3:0.1` includes 0.3."""

    first: Decimal
    step: Decimal
    multiplies: bool
    count: int

    def __iter__(self) -> Iterator[AxisValue]:
        for place in range(self.count):
            if self.multiplies:
                yield _plain(self.first * self.step**place)
            else:
                yield _plain(self.first + self.step * place)


def _range(name: str, text: str) -> _Range:
    if not (match := _RANGE.fullmatch(text)):
        raise InputError(
            f"{name}: '{text}' is no range; write FIRST..LAST, FIRST..LAST:STEP or "
            "FIRST..LAST:xFACTOR"
        )
    first, last, step = Decimal(match[1]), Decimal(match[2]), Decimal(match[4] or 1)
    multiplies = bool(match[3])
    if first > last:
        raise InputError(f"{name}: the range '{text}' ends before it starts")
    if not (first > 0 and step > 1 if multiplies else step > 0):
        raise InputError(f"{name}: the range '{text}' does not grow")
    steps = (last / first).ln() / step.ln() + _SLACK if multiplies else (last - first) / step
    return _Range(first, step, multiplies, int(steps) + 1)


def _texts(name: str, values: AxisValues) -> Iterator[str]:
    if isinstance(values, range):
        if values and values.step > 0:
            yield f"{values[0]}..{values[-1]}:{values.step}"
        elif values:
            yield from _texts(name, values[::-1])
        return
    for value in [values] if isinstance(values, AxisValue) else values:
        for text in map(str.strip, str(value).split(",")):
            if not text:
                raise InputError(f"{name}: '{value}' has an empty value")
            yield text


class Axis:
    """The values of one axis. `count` does not list them, so a huge grid is refused quickly."""

    def __init__(self, name: str, values: AxisValues) -> None:
        self.texts = list(_texts(name, values))
        if not self.texts:
            raise InputError(f"{name} has no values")
        self._parts: list[_Range | list[AxisValue]] = [
            _range(name, text)
            if ".." in text
            else [_plain(Decimal(text)) if re.fullmatch(_NUMBER, text) else text]
            for text in self.texts
        ]
        self.count = sum(part.count if isinstance(part, _Range) else 1 for part in self._parts)

    def __str__(self) -> str:
        return ",".join(self.texts)

    def values(self) -> list[AxisValue]:
        """In the order given, without duplicates."""
        return list(dict.fromkeys(value for part in self._parts for value in part))


def values_by_key(text: str) -> dict[str, list[str]]:
    """Splits `m=1,2,n=k=8..64:x2`. A list runs up to the next key; `n=k` is one axis."""
    lists: dict[str, list[str]] = {}
    key = ""
    for part in text.split(","):
        name, equals, value = part.rpartition("=")
        if equals:
            key = "=".join(map(str.strip, name.split("=")))
            if key in lists:
                raise InputError(f"'{key}' is given twice in '{text}'")
        if not key:
            raise InputError(f"'{text}' must be KEY=VALUES, as in m=1..64:x2")
        lists.setdefault(key, []).append(value)
    return lists
