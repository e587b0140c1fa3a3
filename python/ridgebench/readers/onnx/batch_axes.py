"""Follows the batch from a model's inputs to every tensor that grows with it."""

import math
from collections.abc import Mapping

from ridgebench.readers.onnx import products, simple
from ridgebench.readers.onnx.flat_model import FlatModel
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
    def __init__(self, inputs: Mapping[Tensor, int], flat: FlatModel) -> None:
        """`inputs` gives the batch axis of the model's inputs that have one."""
        self._presents = flat.presents
        self._made = {each.id: (each.dims or (), axis) for each, axis in inputs.items()}
        self._once: set[str] = set()
        """Products of constants, and what is computed from them alone."""
        for node in flat.nodes:
            self._forwards(node)
        for node in reversed(flat.nodes):
            self._backwards(node)

    def of(self, tensor: Tensor) -> int | None:
        """In this view of the tensor."""
        if tensor.id not in self._made or not tensor.dims:
            return None
        dims, axis = self._made[tensor.id]
        if len(dims) == len(tensor.dims) and dims[: axis + 1] == tensor.dims[: axis + 1]:
            return axis
        return _axis_after(math.prod(dims[:axis]), tensor.dims)

    def _forwards(self, node: Node) -> None:
        if not (batched := [x for x in (*node.variables, *node.reads) if x.id in self._made]):
            if node.op in products.OPERATORS or any(x.id in self._once for x in node.variables):
                self._once.update(y.id for y in node.outputs)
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
        if node.op == "Attention":  # A cache that attention starts has no maker.
            for x in node.variables[3:]:
                if x.id in self._presents:
                    self._made.setdefault(x.id, (x.shape, len(x.shape) - 4))

    def _backwards(self, node: Node) -> None:
        """A model may expand a constant to the batch, such as BERT's token types. What is computed
        from that shows its batch only where it meets a batched tensor of the same shape."""
        y = node.outputs[0] if node.outputs else None
        if y and y.id in self._made and (node.op in simple.ARITHMETIC or len(node.variables) == 1):
            for x in node.variables:
                if x.dims == y.dims and not (x.id in self._once and self._broadcasts(y)):
                    self._made.setdefault(x.id, self._made[y.id])

    def _broadcasts(self, y: Tensor) -> bool:
        """With a batch of one, a constant has the shape of a sample without being expanded."""
        dims, axis = self._made[y.id]
        return dims[axis : axis + 1] == (1,)
