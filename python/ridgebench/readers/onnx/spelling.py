"""The parts from which composite operators are spelt out in standard ones."""

from collections.abc import Callable
from dataclasses import replace

from ridgebench.readers.onnx import simple
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor

Expansion = Callable[[Node, FlatModel], list[Tensor]]
"""Adds the standard nodes that do an operator's work, and returns its outputs."""
ABSENT = 99  # The place of an input that no operator has.
_ACTIVATIONS = {op.lower(): op for op in simple.ACTIVATIONS} | {
    "silu": "Swish",
    "swiglu": "Swish",
    "relu2": "Relu",
}


def plus(node: Node, flat: FlatModel, x: Tensor, other: Tensor | None, part: str) -> Tensor:
    return flat.apply(node.plain("Add", x, other, part=part)) if other else x


def activated(node: Node, flat: FlatModel, x: Tensor, name: str | None) -> Tensor:
    if not name or name.lower() in ("none", "identity"):
        return x
    return flat.put(node.plain(_ACTIVATIONS.get(name.lower(), "Gelu"), x, part="act"), x.dims)


def gated(node: Node, flat: FlatModel, gate: Tensor, up: Tensor, name: str) -> Tensor:
    return flat.apply(node.plain("Mul", up, activated(node, flat, gate, name)))


def with_inputs(node: Node, changed: dict[int, Tensor]) -> Node:
    return replace(node, inputs=[changed.get(i, each) for i, each in enumerate(node.inputs)])


def like(
    op: str, *operands: int, bias: int = ABSENT, addend: int = ABSENT, act: str = ""
) -> Expansion:
    """`op` on those of the inputs, and then a bias, an addend and an activation."""

    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        y = flat.apply(node.plain(op, *map(node.optional, operands), **node.attributes))
        y = plus(node, flat, y, node.optional(bias), "bias")
        y = plus(node, flat, y, node.optional(addend), "add")
        return [activated(node, flat, y, node.attributes.get("activation", act))]

    return expand


def same_shape(op: str, bias: int = ABSENT) -> Expansion:
    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        x = plus(node, flat, node[0], node.optional(bias), "bias")
        axis = node.attributes.get("axis", -1)
        y = flat.put(node.plain(op, x, axis=axis), x.dims)
        statistics = y.view(*x.shape[:axis], *[1] * len(x.shape[axis:]))  # A norm's.
        return [y, statistics, statistics]

    return expand
