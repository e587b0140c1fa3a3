"""Follows the batch from a model's inputs to every tensor that grows with it."""

import math
from collections.abc import Mapping

from ridgebench.readers.onnx import simple
from ridgebench.readers.onnx.nodes import Node, Shape, Tensor

_RECURRENT = ("LSTM", "GRU", "RNN")


def _axis_after(outer: int, dims: Shape) -> int:
    """A reshape keeps the order of the elements, and so how many lie outside the batch."""
    for axis, size in enumerate(dims):
        if outer <= 1 or outer < size:
            return axis
        outer //= max(size, 1)
    return len(dims) - 1


class BatchAxes:
    def __init__(self, inputs: Mapping[Tensor, int], nodes: list[Node]) -> None:
        """`inputs` gives the batch axis of the model's inputs that have one."""
        self._made = {each.id: (each.dims or (), axis) for each, axis in inputs.items()}
        for node in nodes:
            self._forwards(node)
        for node in reversed(nodes):
            self._backwards(node)

    def of(self, tensor: Tensor) -> int | None:
        """In this view of the tensor."""
        if tensor.id not in self._made or not tensor.dims:
            return None
        dims, axis = self._made[tensor.id]
        return axis if dims == tensor.dims else _axis_after(math.prod(dims[:axis]), tensor.dims)

    def _forwards(self, node: Node) -> None:
        if not (batched := [x for x in node.variables if x.id in self._made]):
            return
        for y in node.outputs:
            dims = y.dims or ()
            x = next((x for x in batched if len(x.dims or ()) == len(dims)), batched[0])
            axis = self.of(x) or 0
            if node.op == "Transpose" and len(x.dims or ()) == len(dims):
                order = list(node.attributes.get("perm", range(len(dims))[::-1]))
                axis = order.index(axis) if axis in order else 0
            elif node.op in _RECURRENT:
                axis = 0 if node.attributes.get("layout") else len(dims) - 2
            elif len(x.dims or ()) != len(dims):
                axis = _axis_after(math.prod((x.dims or ())[:axis]), dims)
            self._made[y.id] = (dims, max(axis, 0))

    def _backwards(self, node: Node) -> None:
        """A model may expand a constant to the batch, such as BERT's token types. What is computed
        from that shows its batch only where it meets a batched tensor of the same shape."""
        y = node.outputs[0] if node.outputs else None
        if y and y.id in self._made and (node.op in simple.ARITHMETIC or len(node.variables) == 1):
            for x in node.variables:
                if x.dims == y.dims:
                    self._made.setdefault(x.id, self._made[y.id])
