"""If, Loop and Scan. A branch or a trip count that the file does not fix is asked for."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from ridgebench._core import InputError
from ridgebench.base.limits import NODES, UNROLLED
from ridgebench.readers.choices import dim_option
from ridgebench.readers.layers import repeat_count
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.missing import Missing
from ridgebench.readers.onnx.nodes import UNKNOWN_SIZES, Node, Tensor, UnsupportedFormError

RunBody = Callable[[onnx.GraphProto, list[Tensor], int, str], list[Tensor]]
"""Adds a subgraph on these inputs, to run so many times, with a suffix to its nodes' names."""


def branch(node: Node, flat: FlatModel, run: RunBody, condition: str) -> list[Tensor]:
    taken = node[0].scalar()
    if taken is None and (taken := flat.choices.value(condition, node.name)) is None:
        options = (
            f"{dim_option(condition, '1')} for 'then', {dim_option(condition, '0')} for 'else'"
        )
        flat.missing.ask(condition, f"the branch that '{node.name}' takes: {options}", node[0])
    return run(node.attributes["then_branch" if taken else "else_branch"], [], node.count, "")


def _handed_on(body: onnx.GraphProto) -> list[str]:
    """Its outputs, each by the name of the tensor that it copies, if it does."""
    copies = {each.output[0]: each.input[0] for each in body.node if each.op_type == "Identity"}
    return [copies.get(each.name, each.name) for each in body.output]


def _rescaled(body: onnx.GraphProto) -> list[str]:
    """Its outputs, each by the name of the tensor that it is a multiple of, if it is."""
    origins: dict[str, str] = {}
    for each in body.node:
        if each.op_type in ("Identity", "Cast", "Transpose", "Neg", "Mul", "Div"):
            origins[each.output[0]] = origins.get(each.input[0], each.input[0])
    return [origins.get(each.name, each.name) for each in body.output]


def _carried(
    body: onnx.GraphProto, first: list[Tensor], flat: FlatModel, skip: int
) -> list[Tensor]:
    """As any trip sees them. A constant that the body hands on, even rescaled, is still stored."""
    state = []
    names = zip(body.input[skip:], _handed_on(body), _rescaled(body), strict=False)
    for tensor, (given, copied, rescaled) in zip(first, names, strict=False):
        if copied == given.name:
            state.append(tensor)
        elif tensor.stored and rescaled != given.name:
            state.append(flat.variable(tensor.dims, tensor.dtype))
        else:
            state.append(replace(tensor, value=None, items=None))
    return state


def _stacked(tensor: Tensor, trips: int, axis: int = 0) -> Tensor:
    if tensor.dims is None:
        return tensor
    axis %= len(tensor.dims) + 1
    return tensor.view(*tensor.dims[:axis], trips, *tensor.dims[axis:])


def _all_alike(
    node: Node, flat: FlatModel, run: RunBody, first: list[Tensor], trips: int, certain: bool
) -> list[Tensor] | None:
    """The body once, with a repeat count; None, and nothing added, if the trips may differ."""
    body = node.attributes["body"]
    nodes, remedies = len(flat.nodes), len(flat.remedies)
    missing = flat.missing
    flat.missing = Missing()  # The trip's number may be all that is missing.
    state = _carried(body, first, flat, 1)
    state[0] = replace(first[0], value=np.full(first[0].dims or (), True))
    trip = flat.constant((), onnx.TensorProto.INT64)
    try:
        after = run(body, [trip, *state], repeat_count(node.count * trips), "")
    except InputError:  # It may need the trip's number; if not, the fault comes again.
        after = []
    asked, flat.missing = bool(flat.missing), missing
    if (
        after
        and not asked
        and all(each.uncounted != UNKNOWN_SIZES for each in flat.nodes[nodes:])
        and (certain or after[0].scalar())
        and all(b.dims is not None for b in after[1:])
        and all(a.dims == b.dims for a, b in zip(state[1:], after[1:], strict=False))
        and all(y.dims is not None for each in flat.nodes[nodes:] for y in each.outputs)
    ):
        return [*after[1 : len(state)], *(_stacked(y, trips) for y in after[len(state) :])]
    del flat.nodes[nodes:], flat.remedies[remedies:]
    return None


def loop(node: Node, flat: FlatModel, run: RunBody, limit: str) -> list[Tensor]:
    body = node.attributes["body"]
    most = node[0].scalar() if node.optional(0) else None
    given = flat.choices.value(node.name, *([limit] if limit and most is None else []))
    # Without a condition among its inputs, a Loop ignores the one that its body gives.
    certain = given is not None or node.optional(1) is None
    trips = most if given is None else given
    state = [node.optional(1) or flat.literal(np.array(True)), *filter(None, node.inputs[2:])]
    meaning = f"how often '{node.name}' runs, which depends on the data"
    question = node.name, meaning, node.optional(0) if trips is None else None
    if trips is None and (node.optional(0) or certain):
        flat.missing.ask(*question)
        trips, certain = 1, True
    entered = certain or state[0].scalar()
    if trips and trips > 0 and entered:
        outputs = _all_alike(node, flat, run, state, trips, certain)
        if outputs is not None:
            return outputs

    fewer = f"give fewer trips with {dim_option(node.name)}"
    visited = flat.visited
    scanned: list[list[Tensor]] = []
    for trip in itertools.count() if trips is None else range(trips):
        if (going := certain or state[0].scalar()) is None:
            flat.missing.ask(*question)
        if trip == UNROLLED.most and trips is None:
            flat.missing.ask(*question)
        # Once anything is missing, one trip is enough to find what else is.
        if going == 0 or (trip and flat.missing):
            break
        UNROLLED.check(trip + 1, fewer)
        # If it cannot end early, the first trip shows whether all of them are too many.
        if trip == 1 and trips and (certain or _handed_on(body)[0] == body.input[1].name):
            UNROLLED.check(trips, fewer)
            NODES.check(trips * (flat.visited - visited), fewer)
        number = flat.literal(np.array(trip, np.int64))
        after = run(body, [number, *state], node.count, f"[{trip}]")
        scanned.append(after[len(state) :])
        state = after[: len(state)]
    stacks = [
        flat.apply(node.plain("Concat", *(_stacked(y, 1) for y in each), axis=0))
        for each in zip(*scanned, strict=True)
    ]
    unmade = [flat.variable(None) for _ in body.output[len(state) + len(stacks) :]]
    return [*state[1:], *stacks, *unmade]


def scan(node: Node, flat: FlatModel, run: RunBody, _: str) -> list[Tensor]:
    if node.opset < 9:
        raise UnsupportedFormError("its form before opset 9")
    body, count = node.attributes["body"], node.attributes["num_scan_inputs"]
    if not 1 <= count <= len(node.given):
        raise InputError(f"it scans {count} of its {len(node.given)} inputs")
    first, sequences = node.given[:-count], node.given[-count:]
    slices = []
    for x, axis in zip(sequences, node.attributes.get("scan_input_axes", [0] * count), strict=True):
        dims = list(x.shape)
        trips = dims.pop(axis)
        slices.append(x.view(*dims))
    state = _carried(body, first, flat, 0)
    after = run(body, [*state, *slices], repeat_count(node.count * trips), "")
    axes = node.attributes.get("scan_output_axes", itertools.repeat(0))
    stacks = zip(after[len(state) :], axes, strict=False)
    return [*after[: len(state)], *(_stacked(y, trips, axis) for y, axis in stacks)]


OPERATORS = {"If": branch, "Loop": loop, "Scan": scan}
