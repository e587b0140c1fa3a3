"""What one standard operator makes of known inputs, by the onnx package's own rules."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from ridgebench._core import InputError
from ridgebench.readers.onnx.nodes import LARGEST_VALUE, Node

# Those that exporters compute shapes, counts and conditions with.
_EVALUATED = re.compile(
    "Abs|Add|And|Cast|CastLike|Ceil|Clip|Concat|CumSum|Div|Equal|Exp|Expand|Flatten|Floor|Gather"
    "|GatherElements|GatherND|Greater|GreaterOrEqual|Less|LessOrEqual|Log|Max|Min|Mod|Mul|Neg|NonZero"
    "|Not|Or|Pad|Pow|Range|Reciprocal|Reduce(Max|Min|Prod|Sum)|Reshape|Round|ScatterElements"
    "|ScatterND|Sign|Slice|Split|Sqrt|Squeeze|Sub|Sum|Tile|Transpose|Unsqueeze|Where|Xor"
)


class Result(NamedTuple):
    dims: tuple[int | None, ...] | None = None
    dtype: int = onnx.TensorProto.FLOAT
    value: NDArray[Any] | None = None


def value_of(tensor: onnx.TensorProto) -> NDArray[Any] | None:
    external = tensor.data_location == onnx.TensorProto.EXTERNAL or tensor.external_data
    if external or math.prod(tensor.dims) > LARGEST_VALUE:
        return None
    try:
        value = numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):  # Its data was stripped, or is of a newer type.
        return None
    return value if value.dtype.kind in "biuf" else None


def proto_of(node: Node) -> onnx.NodeProto:
    inputs = [f"x{i}" if each else "" for i, each in enumerate(node.inputs)]
    outputs = [f"y{i}" if wanted else "" for i, wanted in enumerate(node.wanted)]
    values = {key: value for key, value in node.attributes.items() if value != []}
    return helper.make_node(node.op, inputs, outputs, **values)


def _inferred(node: Node, proto: onnx.NodeProto) -> list[Result]:
    model = onnx.ModelProto(ir_version=onnx.IR_VERSION)
    model.opset_import.add(domain="", version=node.opset)
    graph = model.graph
    graph.node.append(proto)
    for name, tensor in zip(proto.input, node.inputs, strict=True):
        if tensor and tensor.value is not None:
            value = tensor.value
            # Runtimes take forms of these that onnx's rules refuse.
            if node.op == "Range":
                value = value.reshape(())
            elif node.op == "Pad" and value.dtype == np.int32:
                value = value.astype(np.int64)
            graph.initializer.append(numpy_helper.from_array(value, name))
        elif tensor:
            graph.input.append(helper.make_tensor_value_info(name, tensor.dtype, tensor.dims))
    inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    found = {}
    for info in inferred.graph.value_info:
        kind = info.type.tensor_type
        dims = tuple(d.dim_value if d.HasField("dim_value") else None for d in kind.shape.dim)
        dtype = kind.elem_type or onnx.TensorProto.FLOAT
        found[info.name] = Result(dims if kind.HasField("shape") else None, dtype)
    return [found.get(name, Result()) for name in proto.output]


def _pooled(node: Node) -> list[int]:
    """A last window that would start beyond the input is dropped."""
    get, size = node.attributes.get, node[0].shape[2:]
    rank, mode = len(size), get("auto_pad", "NOTSET")
    pads = [0] * 2 * rank if mode == "VALID" else get("pads", [0] * 2 * rank)
    windows = zip(
        node.attributes["kernel_shape"],
        get("strides", [1] * rank),
        get("dilations", [1] * rank),
        strict=True,
    )
    outputs = []
    for axis, (kernel, stride, dilation) in enumerate(windows):
        room = size[axis] + pads[axis] + pads[rank + axis] - (kernel - 1) * dilation - 1
        starts = -(-(size[axis] + pads[axis]) // stride)
        outputs.append(
            -(-size[axis] // stride)
            if mode.startswith("SAME")
            else min(-(-room // stride) + 1, starts)
        )
    return outputs


def _scaled(node: Node) -> list[int] | None:
    """The product of a size and a scale is rounded to float32, as ONNX Runtime does."""
    given = node.optional(2 if node.op == "Resize" and node.opset > 10 else 1)
    scales = node.attributes.get("scales", given and given.value)
    if scales is None or not len(scales):
        return None
    dims = list(node[0].shape)
    for axis, scale in zip(node.attributes.get("axes", range(len(dims))), scales, strict=True):
        dims[axis] = int(np.float32(dims[axis]) * np.float32(scale)) if scale != 1 else dims[axis]
    return dims


def _runtime_dims(node: Node) -> Sequence[int] | None:
    """For the operators where onnx's rule, in some opset, differs from what runtimes compute."""
    get, dims = node.attributes.get, node[0].dims if node.optional(0) else None
    if dims is None:
        return None
    same = get("auto_pad", "").startswith("SAME")
    if node.op in ("MaxPool", "AveragePool", "LpPool") and (get("ceil_mode") or same):
        return *dims[:2], *_pooled(node)
    if node.op == "ConvTranspose" and (same or get("output_shape")):
        strides = get("strides", [1] * len(dims[2:]))
        size = get("output_shape") or [n * s for n, s in zip(dims[2:], strides, strict=True)]
        return dims[0], node[1].shape[1] * get("group", 1), *size[2 - len(dims) :]
    return _scaled(node) if node.op in ("Resize", "Upsample") else None


def _corrected(node: Node, results: list[Result]) -> list[Result]:
    dims = _runtime_dims(node)
    return results if dims is None else [each._replace(dims=tuple(dims)) for each in results]


def _evaluated(node: Node, proto: onnx.NodeProto, results: list[Result]) -> list[Result]:
    sizes = [[size or 1 for size in each.dims or ()] for each in results]
    if any(each.value is None for each in node.given) or any(
        math.prod(each) > LARGEST_VALUE for each in sizes
    ):
        return results
    if node.op == "ConstantOfShape":
        fill = value_of(node.attributes["value"]) if "value" in node.attributes else np.float32(0)
        full = None if fill is None else np.full(node[0].integers(), fill.flat[0])
        return [results[0]._replace(value=full)]
    sized = all(each.dims is not None and None not in each.dims for each in results)
    if not _EVALUATED.fullmatch(node.op) or not (sized or node.op == "NonZero"):
        return results
    if node.op in ("Reshape", "Flatten", "Squeeze", "Unsqueeze"):
        return [results[0]._replace(value=np.reshape(node[0].value, results[0].dims))]  # type: ignore[arg-type]
    from onnx.reference import ReferenceEvaluator  # Slow to import, and many files never need it.

    feeds = {f"x{i}": each.value for i, each in enumerate(node.inputs) if each}
    try:
        with np.errstate(all="ignore"):
            values = ReferenceEvaluator(proto, opsets={"": node.opset}).run(None, feeds)
    except Exception:  # It raises every kind. Whatever needs this value is then named as uncounted.
        return results
    return [
        Result(value.shape, each.dtype, value) if value.dtype.kind in "biuf" else each
        for each, value in zip(results, map(np.asarray, values), strict=False)
    ]


class Shapes:
    """Remembers its answers, since a network repeats its blocks."""

    def __init__(self) -> None:
        self._known: dict[object, list[Result]] = {}

    def of(self, node: Node) -> list[Result]:
        inputs = tuple(
            each and (each.dims, each.dtype, None if each.value is None else each.value.tobytes())
            for each in node.inputs
        )
        key = (node.op, node.opset, repr(node.attributes), tuple(node.wanted), inputs)
        if key not in self._known:
            proto = proto_of(node)
            try:
                self._known[key] = _evaluated(node, proto, _corrected(node, _inferred(node, proto)))
            except (onnx.shape_inference.InferenceError, RuntimeError) as error:
                shapes = ", ".join(str(list(each.dims or ())) for each in node.given)
                cause = re.sub(r"^.*(\[\w+Error\]|\):) *", "", str(error).strip(), flags=re.S)
                raise InputError(f"{node.op} cannot take inputs of {shapes}: {cause}") from None
        return self._known[key]
