"""What only the flow of values shows: which calls are needed, which are a mixture of experts, and
which tensors are a KV cache."""

from ridgebench.readers.pytorch.calls import (
    CASTS,
    GROUPED_PRODUCTS,
    SCATTERS,
    VIEWS,
    Call,
    Calls,
    Value,
    names,
)

_MOVES = VIEWS | CASTS | {"repeat_interleave", "repeat"}
_TESTS = names("logical_not any all eq isneginf")
_MOST_BRANCHES = 64
_LONGEST_PATH = 24


def _before(value: Value, ops: frozenset[str]) -> Value:
    """What the value was before a chain of such operators."""
    for _ in range(_LONGEST_PATH):
        if value.maker is None or value.op not in ops or not value.maker.inputs:
            break
        value = value.maker.first
    return value


def _nearest(value: Value, ops: frozenset[str]) -> Call | None:
    """The closest such call that the value is computed from."""
    level = [value]
    for _ in range(_LONGEST_PATH):
        makers = list(dict.fromkeys(each.maker for each in level if each.maker))
        if found := next((each for each in makers if each.op in ops), None):
            return found
        level = [x for each in makers for x in each.inputs[:_MOST_BRANCHES]][:_MOST_BRANCHES]
    return None


def _experts(total: Call) -> dict[str, object] | None:
    """The arguments of a moe layer, if `total` adds up each token's results from its experts."""
    down = _nearest(total.first, GROUPED_PRODUCTS)
    if not down or not (up := _nearest(down.first, GROUPED_PRODUCTS)):
        return None
    routed = _before(up.first, CASTS | {"masked_fill"})
    if routed.op not in ("index", "index_select") or not routed.maker:
        return None
    x, first, second = routed.maker.first, up.inputs[1], down.inputs[1]
    match total.first.dims, first.dims:
        case (tokens, top_k, hidden), (experts, depth, both) if (
            depth == hidden
            and second.dims == (experts, both / 2, hidden)
            and down.outputs[0].size == total.first.size
            and x.size == total.outputs[0].size == tokens * hidden
        ):
            sizes = {"tokens": tokens, "hidden": hidden, "intermediate": both // 2}
            router = _nearest(routed.maker.inputs[-1], names("topk"))
            return {
                "input": x,
                "weights": [first, second],
                "router": router and router.outputs[0],
                "sizes": sizes | {"experts": experts, "top_k": top_k},
            }
    return None


def gather_experts(calls: list[Call]) -> None:
    """Gated experts are exported as a sort of the tokens by expert, two grouped products, and a
    weighted sum. No layer but `moe` has groups whose sizes depend on the data."""
    if any(call.op in GROUPED_PRODUCTS for call in calls):
        for call in calls:
            if call.op == "sum" and (args := _experts(call)):
                call.op, call.args = "moe", args


def drop_softmax_guards(calls: list[Call]) -> None:
    """Decomposed attention has six more calls, which give 0 for a query that sees no key. They are
    a part of its softmax."""
    for call in calls:
        result = call.args.get("other")
        if call.op == "where" and isinstance(result, Value) and result.maker:
            tested = _before(call.first, _TESTS)
            if result.op == "_softmax" and tested is result.maker.first:
                call.op, call.args = "alias", {"self": result}


def needed_calls(program: Calls) -> list[Call]:
    """Those that lead to a result or change something. It sets `is_read` of their inputs."""
    for each in (*program.results, *program.updates):
        each.is_read = True
    # A view that was taken earlier shows a change in place, without naming its result.
    shared = {x for c in program.calls if c.op in VIEWS for x in (*c.inputs[:1], *c.outputs)}
    needed = []
    for call in reversed(program.calls):
        if not call.outputs or call.changed in shared or any(each.is_read for each in call.outputs):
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
