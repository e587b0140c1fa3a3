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
from ridgebench.readers.onnx.constants import Constants
from ridgebench.readers.onnx.formats import narrow_type
from ridgebench.readers.onnx.missing import Missing
from ridgebench.readers.onnx.nodes import Node, Shape, Stored, Tensor, UnknownShapeError
from ridgebench.readers.onnx.shapes import Result, Shapes, value_of

UNCHANGED = ("Identity", "Dropout")
VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "CastLike", "BitCast")
# What comes out of these is quantised as what goes in.
_KEEP_VALUES = {
    *("Transpose", "Expand", "Tile", "Slice", "Split", "Concat", "Pad", "Gather", "GatherND"),
    *("MaxPool", "GlobalMaxPool", "DepthToSpace", "SpaceToDepth", "Relu", "Resize"),
}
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
        self.missing = Missing()
        self.caches: set[str] = set()
        """The ids of the tensors that attention takes as the keys and values of earlier tokens."""
        self.presents: dict[str, Tensor] = {}
        """By its id, a cache that attention adds to, in the size that it then has."""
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
        self._constants = Constants()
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
        narrow = narrow_type(tensor.data_type, trained=True)
        return Tensor(stored.id, dims, tensor.data_type, stored, value_of(tensor), narrow=narrow)

    def put(self, node: Node, *shapes: Shape | None) -> Tensor:
        """Adds a node whose outputs' shapes the caller knows, and returns the first."""
        dtype = node.given[0].dtype if node.given else onnx.TensorProto.FLOAT
        node.outputs = [self.variable(each, dtype) for each in shapes]
        self.nodes.append(node)
        return node.outputs[0]

    def apply(self, node: Node) -> Tensor:
        return self.add(node)[0]

    def add(self, node: Node, declared: Sequence[Declared] = ()) -> list[Tensor]:
        if node.op in ("Shape", "Size"):
            return [self._measure(node)]
        if node.op in UNCHANGED:
            same = node[0] if node.op == "Identity" else replace(node[0], value=None)
            return [same, *(self.constant(same.dims, same.dtype) for _ in node.wanted[1:])]
        return self.place(node, self._results(node, declared))

    def place(self, node: Node, results: Sequence[Result]) -> list[Tensor]:
        """Adds a node whose results are known, unless it is a view or constant."""
        RANK.check(len(results[0].dims or ()))  # A Gather of a tensor by itself doubles it.
        outputs = [(_whole(each.dims), each.dtype, each.value) for each in results]
        if node.op in VIEWS or _moves_nothing(node, results[0]):
            return [self._view(node, *outputs[0])]
        works = node.op in products.OPERATORS or "Random" in node.op or _is_lookup(node)
        if node.variables or works:
            node.outputs = [replace(self.variable(d, t), value=v) for d, t, v in outputs]
            self.nodes.append(node)
            if node.op in _KEEP_VALUES:
                return [replace(y, narrow=node[0].narrow) for y in node.outputs]
            return node.outputs
        constants = [self.constant(*each) for each in outputs]
        node.outputs = constants
        self.folded |= {each.id: node for each in constants if each.value is None}
        return self._constants.traced(node, constants)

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
            dims = products.prepare(node) if node.op in products.OPERATORS else None
            results = self._shapes.of(node) if dims is None else [Result(dims, node[0].dtype)]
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
        if declared.dims is None or None in declared.dims:
            self.remedies += self._unread(node)
        if (dims := declared.dims if result.dims is None else result.dims) is None:
            return result
        if declared.dims is not None and len(declared.dims) == len(dims):
            dims = tuple(b if a is None else a for a, b in zip(dims, declared.dims, strict=True))
        keys = [f"{declared.name}:{axis}" for axis in range(len(dims))]
        dims = tuple(
            self.choices.value(keys[i], node.op) if d is None else d for i, d in enumerate(dims)
        )
        if sized and None in dims and not self._unread(node):
            options = " ".join(dim_option(keys[i]) for i, d in enumerate(dims) if d is None)
            self.remedies.append(
                f"the size of '{declared.name}' depends on the data; give it with {options}, "
                f"or that of every such {node.op} with {dim_option(node.op)}"
            )
        return result._replace(dims=dims)

    def _unread(self, node: Node) -> list[str]:
        """A remedy for each list of sizes or scales that is external data, and was not found."""
        protos = (self.protos.get(x.id) for x in node.given[1:] if len(x.dims or ()) <= 1)
        return [
            f"some sizes are in '{each.value}', which is not in the model's folder, or is damaged"
            for proto in protos
            if proto and node.op not in (*products.OPERATORS, *simple.ELEMENTWISE)
            for each in proto.external_data
            if each.key == "location" and each.value and node[0].dims is not None
        ]


def _whole(dims: tuple[int | None, ...] | None) -> Shape | None:
    if dims is None:
        return None
    known = tuple(size for size in dims if size is not None and size >= 0)
    return known if len(known) == len(dims) else None
