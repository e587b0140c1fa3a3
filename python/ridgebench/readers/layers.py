"""Layers' text forms, from the sizes that several formats give alike."""

from collections.abc import Sequence
from itertools import zip_longest

from ridgebench._core import InputError
from ridgebench.base.limits import REPEATS


def layer_text(kind: str, **keys: object) -> str:
    def text(value: object) -> str:
        return "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    return kind + ":" + ",".join(f"{key}={text(value)}" for key, value in keys.items())


def product_sizes(a: Sequence[int], b: Sequence[int]) -> dict[str, int]:
    """A matrix product's sizes. A batch axis that one operand alone has adds rows or columns."""
    *a_batch, m, k = (1, *a)
    *b_batch, depth, n = b if len(b) > 1 else (*b, 1)
    axes = list(zip_longest(reversed(a_batch), reversed(b_batch), fillvalue=1))
    if k != depth or any(len({*axis} - {1}) > 1 for axis in axes):
        raise InputError(f"its operands {list(a)} and {list(b)} cannot be multiplied")
    batch = 1
    for left, right in axes:
        batch *= left if left == right else 1
        m *= left if right == 1 else 1
        n *= right if left == 1 else 1
    return {"m": m, "n": n, "k": k, "batch": batch}


def repeat_count(count: int) -> int:
    if count < 1:
        raise InputError(f"a repeat count must be at least 1, not {count}")
    return REPEATS.check(count)
