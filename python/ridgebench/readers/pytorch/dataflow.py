"""What only the flow of values shows: which calls matter, and which tensors are a KV cache."""

from ridgebench.readers.pytorch.calls import (
    CASTS,
    EXPANDS,
    RESHAPES,
    SCATTERS,
    SLICES,
    TRANSPOSES,
    Call,
    Calls,
    Value,
)

_MOVES = RESHAPES | CASTS | TRANSPOSES | SLICES | EXPANDS | {"repeat_interleave", "repeat"}
_LONGEST_PATH = 24


def _before(value: Value, ops: frozenset[str]) -> Value:
    """What the value was before a chain of such operators."""
    for _ in range(_LONGEST_PATH):
        if value.maker is None or value.op not in ops or not value.maker.inputs:
            break
        value = value.maker.first
    return value


def drop_softmax_guards(calls: list[Call]) -> None:
    """Decomposed attention has six more calls, which give 0 for a query that sees no key. They are
    a part of its softmax."""
    for call in calls:
        result = call.args.get("other")
        if call.op == "where" and isinstance(result, Value) and result.maker:
            tested = _before(call.first, frozenset({"logical_not", "any", "all", "eq", "isneginf"}))
            if result.op == "_softmax" and tested is result.maker.first:
                call.op, call.args = "alias", {"self": result}


def needed_calls(program: Calls) -> list[Call]:
    """Those that lead to a result or change something. It sets `is_read` of their inputs."""
    for each in (*program.results, *program.updates):
        each.is_read = True
    needed = []
    for call in reversed(program.calls):
        if call.in_place or any(each.is_read for each in call.outputs):
            needed.append(call)
            for each in call.inputs:
                each.is_read = True
    return needed[::-1]


def _keys_and_values(call: Call) -> list[Value]:
    if "scaled_dot_product" in call.op:
        return call.inputs[1:3]
    return call.inputs[1:2] if call.op in ("matmul", "bmm", "einsum") else []


def written_caches(calls: list[Call]) -> set[Value]:
    """The inputs and buffers that new keys or values are written into before attention reads them.
    The compiler finds the caches that grow by concatenation."""
    caches = set()
    for call in calls:
        for operand in _keys_and_values(call):
            written = _before(operand, _MOVES | {"mul"})
            cache = _before(written, _MOVES | SCATTERS)
            if written.op in SCATTERS and cache.role and len(cache.dims or ()) > 2:
                caches.add(cache)
    return caches
