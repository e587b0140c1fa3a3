"""A model as one list of standard nodes in running order. What is constant, and what only views
its input anew, is worked out as it is added and makes no node."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from ridgebench._core import InputError
from ridgebench.base.limits import RANK
from ridgebench.readers.choices import Choices, dim_option
from ridgebench.readers.onnx import products, simple
from ridgebench.readers.onnx.nodes import Node, Shape, Stored, Tensor, UnknownShapeError
from ridgebench.readers.onnx.shapes import Result, Shapes, value_of

# The run's dtype decides the precision, so a change of it is no work here.
UNCHANGED = ("Identity", "Dropout", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")
VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "CastLike", "BitCast")
_SAME_ELEMENTS = ("Transpose", "Expand", "Tile")
# In these, sizes that disagree are a fault. For others, runtimes accept more than onnx's rules do.
_STRICT = {*products.OPERATORS, *simple.ARITHMETIC, "Concat", "Reshape", "Expand", "Split"}


class Declared(NamedTuple):
    """An output as the file names and, perhaps, sizes it."""

    name: str
    dims: tuple[int | None, ...] | None


def _moves_nothing(node: Node, result: Result) -> bool:
    x = node[0] if node.inputs else None
    if x is None or x.dims is None:
        return False
    if node.op == "Transpose":
        order = node.attributes.get("perm", range(len(x.dims))[::-1])
        long = [axis for axis in order if x.dims[axis] > 1]
        return long == sorted(long)
    return node.op in ("Expand", "Tile", "Slice", "Pad", "Concat") and result.dims == x.dims


def _is_lookup(node: Node) -> bool:
    """A lookup in a stored table is work even with constant indices, as for positions."""
    return (
        node.op == "Gather"
        and node[0].value is None
        and len(node[0].dims or ()) == 2
        and node[0].stored is not None
        and node[0].stored.id.startswith("stored")
        and bool(node[1].dims)
    )


class FlatModel:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.nodes: list[Node] = []
        self.remedies: list[str] = []
        self.quantised = False
        self.caches: set[str] = set()
        """The ids of the tensors that attention takes as the keys and values of earlier tokens."""
        self.masks: dict[str, tuple[bool, int]] = {}
        """By a tensor's id: whether it is a causal mask of attention, and its window or 0."""
        self.folded: dict[str, Node] = {}
        """By its id, the node that a constant too large to hold its value was worked out from."""
        self.protos: dict[str, onnx.TensorProto] = {}
        """By their ids, the tensors that the file stores."""
        self.path: Path | None = None
        """That file."""
        self.visited = 0
        """How many of the file's nodes have been gone through, each as often as it was."""
        self._shapes = Shapes()
        self._ids = itertools.count()

    def variable(self, dims: Shape | None, dtype: int = onnx.TensorProto.FLOAT) -> Tensor:
        return Tensor(str(next(self._ids)), dims, dtype)

    def constant(self, dims: Shape | None, dtype: int, value: NDArray[Any] | None = None) -> Tensor:
        name = str(next(self._ids))
        return Tensor(name, dims, dtype, Stored(name, math.prod(dims or ())), value)

    def literal(self, value: NDArray[Any]) -> Tensor:
        return self.constant(value.shape, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value)

    def stored(self, tensor: onnx.TensorProto | onnx.SparseTensorProto, name: str) -> Tensor:
        """`name` is the same each time that a loop's body or a function brings it."""
        dims = tuple(tensor.dims)
        RANK.check(len(dims))
        if min(dims, default=0) < 0:
            raise InputError(f"a stored tensor has the shape {list(dims)}")
        stored = Stored(f"stored {name}", math.prod(dims))
        if isinstance(tensor, onnx.SparseTensorProto):
            return Tensor(stored.id, dims, tensor.values.data_type, stored)
        self.protos[stored.id] = tensor
        return Tensor(stored.id, dims, tensor.data_type, stored, value_of(tensor))

    def put(self, node: Node, *shapes: Shape | None) -> Tensor:
        """Adds a node whose outputs' shapes the caller knows, and returns the first."""
        node.outputs = [self.variable(each) for each in shapes]
        self.nodes.append(node)
        return node.outputs[0]

    def apply(self, node: Node) -> Tensor:
        return self.add(node)[0]

    def add(self, node: Node, declared: Sequence[Declared] = ()) -> list[Tensor]:
        if node.op in ("Shape", "Size"):
            return [self._measure(node)]
        if node.op in UNCHANGED:
            same = node[0] if node.op == "Identity" else replace(node[0], value=None)
            # Scales and zero points count as constants, so that they fold as a bias does.
            dims = same.dims if node.op == "Dropout" else ()
            return [same, *(self.constant(dims, same.dtype) for _ in node.wanted[1:])]
        results = self._results(node, declared)
        RANK.check(len(results[0].dims or ()))  # A Gather of a tensor by itself doubles it.
        outputs = [(_whole(each.dims), each.dtype, each.value) for each in results]
        if node.op in VIEWS or _moves_nothing(node, results[0]):
            return [self._view(node, *outputs[0])]
        works = node.op in products.OPERATORS or "Random" in node.op or _is_lookup(node)
        if node.variables or works:
            node.outputs = [replace(self.variable(d, t), value=v) for d, t, v in outputs]
            self.nodes.append(node)
            return node.outputs
        constants = [self.constant(*each) for each in outputs]
        node.outputs = constants
        self.folded |= {each.id: node for each in constants if each.value is None}
        if node.op in _SAME_ELEMENTS:
            return [replace(constants[0], stored=node[0].stored)]
        return constants

    def skip(self, node: Node, why: str, declared: Sequence[Declared]) -> list[Tensor]:
        node.uncounted = why
        node.outputs = [self.variable(_whole(each.dims)) for each in declared]
        self.nodes.append(node)
        return node.outputs

    def _measure(self, node: Node) -> Tensor:
        if (dims := node[0].dims) is None:
            return self.constant(None, onnx.TensorProto.INT64)
        part = dims[node.attributes.get("start", 0) : node.attributes.get("end")]
        return self.literal(np.array(part if node.op == "Shape" else math.prod(dims), np.int64))

    def _view(
        self, node: Node, dims: Shape | None, dtype: int, value: NDArray[Any] | None
    ) -> Tensor:
        x = node[0]
        if x.dims is not None and dims is not None and math.prod(dims) != x.size:
            raise InputError(
                f"it reshapes {list(x.dims)} to {list(dims)}; "
                "the file may hold only the sizes that it was exported with"
            )
        return replace(x, dims=dims, dtype=dtype, value=value)

    def _results(self, node: Node, declared: Sequence[Declared]) -> list[Result]:
        sized = all(each.dims is not None for each in node.given)
        try:
            results = [Result(products.prepare(node))] if node.op in products.OPERATORS else []
            if not results or results[0].dims is None:
                results = self._shapes.of(node)
        except (UnknownShapeError, InputError) as error:
            if sized and isinstance(error, InputError):
                if node.op in _STRICT:
                    raise
                self.remedies.append(f"node '{node.name}': {error}")
            results, sized = [Result() for _ in node.wanted], False
        if not declared:
            return results
        pairs = zip(results, declared, strict=True)
        return [self._completed(node, result, each, sized) for result, each in pairs]

    def _completed(self, node: Node, result: Result, declared: Declared, sized: bool) -> Result:
        """Sizes that depend on the data come from the file's own notes, or from the user."""
        if _whole(result.dims) is not None or not declared.name:
            return result
        if (dims := declared.dims if result.dims is None else result.dims) is None:
            return result
        if declared.dims is not None and len(declared.dims) == len(dims):
            dims = tuple(b if a is None else a for a, b in zip(dims, declared.dims, strict=True))
        keys = [f"{declared.name}:{axis}" for axis in range(len(dims))]
        dims = tuple(
            self.choices.value(keys[i], node.op) if d is None else d for i, d in enumerate(dims)
        )
        if sized and None in dims:
            options = " ".join(dim_option(keys[i]) for i, d in enumerate(dims) if d is None)
            self.remedies.append(
                f"the size of '{declared.name}' depends on the data; give it with {options}, "
                f"or that of every such {node.op} with {dim_option(node.op)}"
            )
        return result._replace(dims=dims)


def _whole(dims: tuple[int | None, ...] | None) -> Shape | None:
    if dims is None:
        return None
    known = tuple(size for size in dims if size is not None and size >= 0)
    return known if len(known) == len(dims) else None
