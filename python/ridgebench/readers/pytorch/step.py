"""One call of a program, and the means to spell it in ONNX's operators."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from ridgebench.readers.onnx.domains import EXPANSIONS
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Shape, Tensor
from ridgebench.readers.onnx.shapes import Result
from ridgebench.readers.pytorch.calls import Call, Value

OPSET = 17


class Step:
    def __init__(self, call: Call, flat: FlatModel, tensors: Mapping[Value, Tensor]) -> None:
        self.call = call
        self.op = call.op
        self.flat = flat
        self._tensors = tensors

    @property
    def x(self) -> Tensor:
        """The first tensor among the arguments."""
        return self._tensors[self.call.first]

    @property
    def shape(self) -> Shape:
        """Of the first output."""
        return self.call.outputs[0].shape

    @property
    def given(self) -> list[Tensor]:
        return [self._tensors[each] for each in self.call.inputs]

    def get(self, name: str, default: Any = None) -> Any:
        """An argument, with tensors in the place of values. An empty list is a default too."""
        argument = self.call.args.get(name)
        if argument is None or argument == []:
            return default
        if isinstance(argument, list):
            return [self._tensors[x] if isinstance(x, Value) else x for x in argument]
        return self._tensors[argument] if isinstance(argument, Value) else argument

    def axis(self, default: int = 0, name: str = "dim") -> int:
        return int(self.get(name, default)) % max(len(self.x.shape), 1)

    def sizes(self, name: str, rank: int, default: Sequence[int]) -> list[int]:
        """A size for each axis, of which PyTorch takes one for all."""
        given = self.get(name, default)
        given = [given] if isinstance(given, int) else list(given)
        return given * rank if len(given) == 1 else given

    def operand(self, argument: Any) -> Tensor:
        """A tensor as it is, and a number as a constant."""
        if isinstance(argument, Tensor):
            return argument
        if isinstance(argument, bool | int | float | list):
            return self.flat.literal(np.array(argument))
        return self.flat.constant((), TensorProto.FLOAT)

    def operands(self, count: int) -> list[Tensor]:
        """The first arguments."""
        return [self.operand(self.get(name)) for name in list(self.call.args)[:count]]

    def node(self, op: str, *inputs: Tensor | None, part: str = "", **attributes: Any) -> Node:
        name = f"{self.call.name}.{part}" if part else self.call.name
        return Node(op, name, list(inputs), attributes, OPSET, [True])

    def place(self, node: Node, *shapes: Shape, dtype: int | None = None) -> list[Tensor]:
        """By default, its outputs have the type of the call's first."""
        node.wanted = [True] * len(shapes)
        kind = dtype or self.call.outputs[0].dtype
        return self.flat.place(node, [Result(each, kind) for each in shapes])

    def emit(
        self,
        op: str,
        *inputs: Tensor | None,
        shape: Shape | None = None,
        dtype: int | None = None,
        part: str = "",
        **attributes: Any,
    ) -> Tensor:
        """By default, its output has the shape and type of the call's first."""
        node = self.node(op, *inputs, part=part, **attributes)
        return self.place(node, self.shape if shape is None else shape, dtype=dtype)[0]

    def expanded(self, op: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        """The first output of an operator that the ONNX reader spells out itself."""
        return EXPANSIONS[""][op](self.node(op, *inputs, **attributes), self.flat)[0]

    def reshaped(self, x: Tensor, *dims: int) -> Tensor:
        value = None if x.value is None else x.value.reshape(dims)
        return self.flat.place(self.node("Reshape", x), [Result(dims, x.dtype, value)])[0]

    def transposed(self, x: Tensor, order: Sequence[int], part: str = "") -> Tensor:
        shape = tuple(x.shape[axis] for axis in order)
        return self.emit("Transpose", x, shape=shape, dtype=x.dtype, part=part, perm=list(order))


Spelling = Callable[[Step], Tensor | list[Tensor]]
"""Adds a call's work to the model, and returns its outputs. Later ones may be left out, such as a
norm's statistics or a pool's indices."""


def by_operator(groups: Mapping[Spelling, str | frozenset[str]]) -> dict[str, Spelling]:
    return {
        op: spelling
        for spelling, ops in groups.items()
        for op in (ops.split() if isinstance(ops, str) else ops)
    }
