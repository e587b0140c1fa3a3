"""ONNX's sequences of tensors, which are followed item by item."""

from dataclasses import replace

import numpy as np

from ridgebench.base.limits import UNROLLED
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor, UnknownShapeError
from ridgebench.readers.onnx.spelling import Expansion


def _items(node: Node) -> list[Tensor]:
    if node[0].items is None:
        raise UnknownShapeError
    return list(node[0].items or ())


def _sequence(flat: FlatModel, items: list[Tensor]) -> list[Tensor]:
    return [replace(flat.variable(None), items=tuple(items))]


def _split(node: Node, flat: FlatModel) -> list[Tensor]:
    x, lengths = node[0], node.optional(1)
    axis = node.attributes.get("axis", 0) % len(x.shape)
    parts = lengths.integers() if lengths else [1]
    if not lengths or not lengths.shape:
        starts = range(0, x.shape[axis], parts[0])
        UNROLLED.check(len(starts))
        parts = [min(parts[0], x.shape[axis] - at) for at in starts]
    split = node.plain("Split", x, flat.literal(np.array(parts, np.int64)), axis=axis)
    split.wanted = [True] * len(parts)
    items = flat.add(split)
    if not lengths and not node.attributes.get("keepdims", 1):
        items = [each.view(*x.shape[:axis], *x.shape[axis + 1 :]) for each in items]
    return _sequence(flat, items)


def _insert(node: Node, flat: FlatModel) -> list[Tensor]:
    items = _items(node)
    items.insert(node[2].integers()[0] if node.optional(2) else len(items), node[1])
    return _sequence(flat, items)


def _erase(node: Node, flat: FlatModel) -> list[Tensor]:
    items = _items(node)
    items.pop(node[1].integers()[0] if node.optional(1) else -1)
    return _sequence(flat, items)


def _concat(node: Node, flat: FlatModel) -> list[Tensor]:
    items, axis = _items(node), node.attributes["axis"]
    if node.attributes.get("new_axis"):
        axis %= len(items[0].shape) + 1
        items = [each.view(*each.shape[:axis], 1, *each.shape[axis:]) for each in items]
    return [flat.apply(node.plain("Concat", *items, axis=axis))]


OPERATORS: dict[str, Expansion] = {
    "SequenceEmpty": lambda node, flat: _sequence(flat, []),
    "SequenceConstruct": lambda node, flat: _sequence(flat, node.given),
    "SequenceAt": lambda node, flat: [_items(node)[node[1].integers()[0]]],
    "SequenceLength": lambda node, flat: [flat.literal(np.array(len(_items(node)), np.int64))],
    "OptionalGetElement": lambda node, flat: [node[0]],
    "SequenceInsert": _insert,
    "SequenceErase": _erase,
    "SplitToSequence": _split,
    "ConcatFromSequence": _concat,
}
