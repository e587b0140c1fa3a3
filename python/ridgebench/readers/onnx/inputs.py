"""The sizes of a model's inputs: from the file, from --batch and from --dim."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

import numpy as np
import onnx

from ridgebench._core import InputError
from ridgebench.readers.choices import Choices
from ridgebench.readers.onnx.missing import Missing
from ridgebench.readers.onnx.nodes import INPUT, LARGEST_VALUE, Tensor
from ridgebench.readers.onnx.time_axes import recurrent_batch_axes

_SAYS_BATCH = re.compile(r"[\w ]*batch[\w ]*|b|bs|bsz", re.IGNORECASE)
_PLAINLY_BATCH = re.compile(r"batch[_ ]?(size|dim)?|[bn]|bs|bsz", re.IGNORECASE)
# The names that exporters make up, which say nothing.
_GENERATED = re.compile(r":\d+$|^unk_|^[sdu]\d+$|dynamic|dim_?\d+$", re.IGNORECASE)
# Any other name, such as `n_nodes` or `seq`, says that its axis is something else.
_MAY_BE_BATCH = re.compile(r"[nmx]|(n|num|nb)?_?(samples|examples|images|rows)", re.IGNORECASE)
_NAMELESS = ("", "?", "None", "-1")
_WHOLE = (onnx.TensorProto.BOOL, onnx.TensorProto.INT32, onnx.TensorProto.INT64)
_MOST_PLACES = 2
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
}
_Dims = list[int | str]


def _dims(info: onnx.ValueInfoProto) -> _Dims:
    """A dimension without a name is called after its tensor and axis."""
    return [
        d.dim_value
        if d.HasField("dim_value") and d.dim_value >= 0
        else (f"{info.name}:{axis}" if d.dim_param in _NAMELESS else str(d.dim_param))
        for axis, d in enumerate(info.type.tensor_type.shape.dim)
    ]


def _with_zeros_open(name: str, dims: _Dims, graph: onnx.GraphProto) -> _Dims:
    """Some exporters write 0 for a size that is open. It means empty only in a list, and along
    the axis where something is added to the input, as to a past."""
    if 0 not in dims or len(dims) == 1:
        return dims
    empty = {len(dims) - 2} if len(dims) > 2 and re.search("past|cache", name.lower()) else set()
    for node in (node for node in graph.node if name in node.input):
        if node.op_type == "Concat":
            empty |= {each.i % len(dims) for each in node.attribute if each.name == "axis"}
        elif "Attention" in node.op_type and name in node.input[3:]:
            empty.add(len(dims) - 2)
    return [f"{name}:{i}" if d == 0 and i not in empty else d for i, d in enumerate(dims)]


def _says_batch(dim: int | str) -> bool:
    return _SAYS_BATCH.fullmatch(str(dim)) is not None


class Dimensions:
    def __init__(self, graph: onnx.GraphProto, choices: Choices) -> None:
        self.choices = choices
        stored = {each.name for each in graph.initializer}
        stored |= {each.values.name for each in graph.sparse_initializer}
        self.inputs = [each for each in graph.input if each.name not in stored]
        self._dims = {x.name: _with_zeros_open(x.name, _dims(x), graph) for x in self.inputs}
        recurrent = recurrent_batch_axes(graph)
        self._axes: dict[str, int] = {}
        """For each input that could have a batch, the axis where it would be."""
        for name, dims in self._dims.items():
            named = [axis for axis, d in enumerate(dims) if "batch" in str(d).lower()]
            if named := [axis for axis in named if _says_batch(dims[axis])]:
                self._axes[name] = named[0]
            elif len(dims) > 1:
                self._axes[name] = max(len(dims) + recurrent.get(name, -len(dims)), 0)
        # What a recurrent operator shows counts for more than the order of the inputs.
        order = sorted(self._axes, key=lambda name: name not in recurrent)
        leading = [self._dims[name][self._axes[name]] for name in order]
        self._batches = self._batch_symbols(leading)
        self._fixed = (leading[0] or 1) if leading and isinstance(leading[0], int) else 1

    def _batch_symbols(self, leading: _Dims) -> list[str]:
        symbols = [d for d in dict.fromkeys(leading) if isinstance(d, str)]
        # A size that an input has beside its leading one, as in [tokens, tokens], is no batch.
        inner = {
            d
            for name, lead in self._axes.items()
            if self._dims[name][lead] in symbols
            for axis, d in enumerate(self._dims[name])
            if axis != lead
        }
        named = list(filter(_says_batch, symbols))
        others = [d for d in symbols if d not in inner and d not in named]
        if all(map(self._overrules_batch, named)):
            named += filter(_MAY_BE_BATCH.fullmatch, others)
        generated = [d for d in others if _GENERATED.search(d)]
        # --dim takes an axis out of the batch, unless it names the only batch that there is.
        if unsized := [d for d in named + generated if self.choices.value(d) is None]:
            return unsized
        if len(named) == 1 and (_PLAINLY_BATCH.fullmatch(named[0]) or len(set(leading)) == 1):
            return named
        return [d for d in named if not self._overrules_batch(d)][:1]

    def _overrules_batch(self, dim: str) -> bool:
        given, batch = self.choices.value(dim), self.choices.batch
        return given is not None and batch not in (None, given)

    def batch(self) -> tuple[int, bool]:
        """That of the inputs' shapes; and whether the file fixes it."""
        return (self.size(self._batches[0]) or 1, False) if self._batches else (self._fixed, True)

    def warnings(self) -> list[str]:
        return [
            f"--dim {d} is ignored: that axis is the batch, and --batch gives it"
            for d in filter(self._overrules_batch, self._batches)
        ]

    def _batch_axis(self, name: str) -> int | None:
        dims, lead = self._dims[name], self._axes.get(name, 0)
        if self._batches:
            return next((axis for axis, d in enumerate(dims) if d in self._batches), None)
        if dims and (dims[lead] == self._fixed or isinstance(dims[lead], str)):
            return None if _says_batch(dims[lead]) else lead
        return dims.index(self._fixed) if self._fixed in dims else None

    def batch_axes(self, inputs: Mapping[str, Tensor]) -> dict[Tensor, int]:
        """For the inputs that have the batch. If none shows a fixed one, all are one sample."""
        axes = {name: self._batch_axis(name) for name in self._dims}
        found = {inputs[name]: axis for name, axis in axes.items() if axis is not None}
        return found or dict.fromkeys(inputs.values(), 0)

    def batch_factor(self) -> int:
        """A file with a fixed batch often has it in its Reshape targets too. So its shapes are
        worked out as they stand, and its layers multiplied by this afterwards."""
        batch = self.choices.batch
        if batch is None or self._batches:
            return 1
        if batch % self._fixed:
            raise InputError(
                f"its batch is fixed at {self._fixed}, so --batch must be a multiple of that"
            )
        return batch // self._fixed

    def _evaluate(self, term: ast.expr) -> int | None:
        if isinstance(term, ast.Constant) and isinstance(term.value, int):
            return term.value
        if isinstance(term, ast.Name):
            return self.size(term.id)
        if isinstance(term, ast.BinOp) and type(term.op) in _ARITHMETIC:
            left, right = self._evaluate(term.left), self._evaluate(term.right)
            if left is not None and right is not None:
                return _ARITHMETIC[type(term.op)](left, right)
        return None

    def size(self, dim: int | str) -> int | None:
        """Exporters also name a dimension by a formula, such as `past + 1`."""
        if isinstance(dim, int):
            return dim
        given = self.choices.value(dim)
        if dim in self._batches:
            return self.choices.batch or given or 1
        if given is not None:
            return given
        try:
            return None if dim.isidentifier() else self._evaluate(ast.parse(dim, mode="eval").body)
        except (SyntaxError, ValueError, ZeroDivisionError):
            return None

    def declared(self, info: onnx.ValueInfoProto | None) -> tuple[int | None, ...] | None:
        if info is None or not info.type.tensor_type.HasField("shape"):
            return None
        return tuple(map(self.size, _dims(info)))

    def tensors(self, missing: Missing) -> dict[str, Tensor]:
        """An input with a size that is missing has no shape."""
        places: dict[str, list[str]] = {}
        for name, dims in self._dims.items():
            shape = ", ".join("?" if str(d).startswith(f"{name}:") else str(d) for d in dims)
            for axis, d in enumerate(dims):
                if self.size(d) is None:
                    places.setdefault(str(d), []).append(f"axis {axis} of '{name}' [{shape}]")
        for d, each in places.items():
            # A formula over other missing names needs no value of its own.
            if (
                d.isidentifier()
                or _GENERATED.search(d)
                or not places.keys() & re.findall(r"\w+", d)
            ):
                more = f", and {len(each) - _MOST_PLACES} more" if each[_MOST_PLACES:] else ""
                missing.ask_size(d, ", ".join(each[:_MOST_PLACES]) + more)
        return {each.name: self._tensor(each) for each in self.inputs}

    def _tensor(self, info: onnx.ValueInfoProto) -> Tensor:
        kind = info.type.tensor_type
        if info.type.HasField("tensor_type") and not kind.HasField("shape"):
            raise InputError(f"input '{info.name}' has no shape in the file")
        sizes = [self.size(d) for d in self._dims[info.name]]
        dims = tuple(size or 0 for size in sizes)
        known = kind.HasField("shape") and None not in sizes
        value = None
        one_a_sample = math.prod(dims[1:]) == 1 and 0 < math.prod(dims) <= LARGEST_VALUE
        if known and kind.elem_type in _WHOLE and one_a_sample:
            given = self.choices.value(info.name)
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            value = None if given is None else np.full(dims, given).astype(dtype)
        element = kind.elem_type or onnx.TensorProto.FLOAT
        return Tensor(INPUT + info.name, dims if known else None, element, value=value)
