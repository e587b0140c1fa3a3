"""The sizes of a model's inputs: from the file, from --batch and from --dim."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

import numpy as np
import onnx

from ridgebench._core import InputError
from ridgebench.readers.choices import Choices, dim_option
from ridgebench.readers.onnx.nodes import Tensor

_BATCH = re.compile(r"\w*batch[\w ]*|n|b|bs", re.IGNORECASE)
_GENERATED = re.compile(r":\d+$|^unk__|^s\d+$|dynamic_axes")
_NOT_BATCH = re.compile(
    r"seq|len|time|token|frame|step|height|width|channel|^[tlhw]$|[-+*/]", re.IGNORECASE
)
_NAMELESS = ("", "?", "None", "-1")
_WHOLE = (onnx.TensorProto.BOOL, onnx.TensorProto.INT32, onnx.TensorProto.INT64)
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
}


def _dims(info: onnx.ValueInfoProto) -> list[int | str]:
    """A dimension without a name is called after its tensor and axis."""
    return [
        d.dim_value
        if d.HasField("dim_value") and d.dim_value >= 0
        else (f"{info.name}:{axis}" if d.dim_param in _NAMELESS else str(d.dim_param))
        for axis, d in enumerate(info.type.tensor_type.shape.dim)
    ]


def _time_major(graph: onnx.GraphProto) -> set[str]:
    """The sequences and states that recurrent layers take with the batch in their second axis."""
    return {
        name
        for node in graph.node
        if node.op_type in ("LSTM", "GRU", "RNN")
        and not any(each.name == "layout" and each.i for each in node.attribute)
        for name in (*node.input[:1], *node.input[5:7])
    }


class Dimensions:
    def __init__(self, graph: onnx.GraphProto, choices: Choices) -> None:
        self.choices = choices
        stored = {each.name for each in graph.initializer}
        stored |= {each.values.name for each in graph.sparse_initializer}
        self.inputs = [each for each in graph.input if each.name not in stored]
        self._time_major = _time_major(graph)
        found: list[int | str] = []
        for each in self.inputs:
            dims = _dims(each)
            named = [d for d in dims if "batch" in str(d).lower() and _BATCH.fullmatch(str(d))]
            if named or len(dims) > 1:
                found.append(named[0] if named else dims[each.name in self._time_major])
        symbols = {d for d in found if isinstance(d, str)}
        named_batches = set(filter(_BATCH.fullmatch, symbols))
        # A leading axis is the batch too, unless its name or the user says that it is another.
        self._batches = named_batches | {
            d
            for d in symbols
            if (_GENERATED.search(d) or not (named_batches or _NOT_BATCH.search(d)))
            and choices.value(d) is None
        }
        self._fixed = next((d for d in found if isinstance(d, int) and d > 0), 1)

    def batch(self) -> tuple[int, bool]:
        """That of the inputs' shapes; and whether the file fixes it."""
        if not self._batches:
            return self._fixed, True
        return max(self.size(dim) or 1 for dim in self._batches), False

    def batch_axes(self, inputs: Mapping[str, Tensor]) -> dict[Tensor, int]:
        """For the inputs that have the batch. In a file with a fixed batch, all have it."""
        axes = {}
        for each in self.inputs:
            symbols = [axis for axis, d in enumerate(_dims(each)) if d in self._batches]
            if symbols or not self._batches:
                axes[inputs[each.name]] = next(iter(symbols), int(each.name in self._time_major))
        return axes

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

    def tensors(self) -> dict[str, Tensor]:
        missing = {
            str(d): each.name for each in self.inputs for d in _dims(each) if self.size(d) is None
        }
        if missing:
            # A formula over other missing names needs no value of its own.
            names = [d for d in missing if not (set(re.findall(r"\w+", d)) - {d}) & set(missing)]
            raise InputError(
                f"input '{missing[names[0]]}' has a dimension '{names[0]}' of unknown size; "
                f"give {' '.join(map(dim_option, names))}"
            )
        return {each.name: self._tensor(each) for each in self.inputs}

    def _tensor(self, info: onnx.ValueInfoProto) -> Tensor:
        kind = info.type.tensor_type
        if info.type.HasField("tensor_type") and not kind.HasField("shape"):
            raise InputError(f"input '{info.name}' has no shape in the file")
        dims = tuple(self.size(d) or 0 for d in _dims(info))
        tensor = Tensor(f"input {info.name}", dims if kind.HasField("shape") else None)
        value = None
        if kind.elem_type in _WHOLE and math.prod(dims) == 1:
            given = self.choices.value(info.name)
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            value = None if given is None else np.full(dims, given).astype(dtype)
        return Tensor(tensor.id, tensor.dims, kind.elem_type or tensor.dtype, value=value)
