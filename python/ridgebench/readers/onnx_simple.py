"""ONNX's operators without MACs, as layers. Where no layer is the same function, one of the same
cost stands in: a subtraction is an addition, and a leaky ReLU a ReLU."""

import math

import onnx

from ridgebench.readers.onnx_graph import Graph, attributes
from ridgebench.readers.onnx_products import (
    Translation,
    UnsupportedFormError,
    layer_text,
    window_keys,
)

ACTIVATIONS = {
    **dict.fromkeys(["Relu", "LeakyRelu", "PRelu", "Abs", "Neg"], "relu"),
    **dict.fromkeys(["Clip", "HardSigmoid"], "relu6"),
    **dict.fromkeys(["Sigmoid", "Exp", "Log", "Sqrt", "Reciprocal", "Softplus", "Elu"], "sigmoid"),
    **dict.fromkeys(["Tanh", "Erf"], "tanh"),
    **dict.fromkeys(["HardSwish", "Swish", "Mish"], "silu"),
    "Gelu": "gelu",
}
ARITHMETIC = {
    **dict.fromkeys(["Add", "Sum", "Sub", "Max", "Min"], "add"),
    **dict.fromkeys(["Mul", "Div", "Pow"], "mul"),
}


def reshape(node: onnx.NodeProto, graph: Graph) -> Translation:
    return Translation(None)


def copy(node: onnx.NodeProto, graph: Graph) -> Translation:
    return Translation(layer_text("eltwise", size=sum(graph.size(name) for name in node.output)))


def activation(node: onnx.NodeProto, graph: Graph) -> Translation:
    size = graph.size(node.input[0])
    return Translation(layer_text("eltwise", size=size, act=ACTIVATIONS[node.op_type]))


def arithmetic(node: onnx.NodeProto, graph: Graph) -> Translation:
    if len(node.input) == 1:
        return Translation(None)
    # More than two operands take one pass for each after the first.
    size = graph.size(node.output[0]) * (len(node.input) - 1)
    other = min(map(graph.size, node.input)) if len(node.input) == 2 else size
    return Translation(layer_text("eltwise", op=ARITHMETIC[node.op_type], size=size, other=other))


def pool(node: onnx.NodeProto, graph: Graph) -> Translation:
    values = attributes(node)
    batch, channels, *size = graph.shape(node.input[0])
    keys = window_keys(tuple(size), tuple(values.get("kernel_shape", size)), values)
    if set(keys.pop("dilation")) != {1}:
        raise UnsupportedFormError("dilated pooling")
    if values.get("ceil_mode"):
        rows = zip(
            graph.shape(node.output[0])[2:],
            size,
            keys["kernel"],
            keys["stride"],
            keys["pad"],
            strict=True,
        )
        # A last window that would start in the padding is dropped, as the runtimes do.
        keys["pad_end"] = [min(o - 1, (i + p - 1) // s) * s + k - i - p for o, i, k, s, p in rows]
    op = "max" if "Max" in node.op_type else "avg"
    return Translation(layer_text("pool", op=op, batch=batch, channels=channels, **keys))


def reduction(node: onnx.NodeProto, graph: Graph) -> Translation:
    shape = graph.shape(node.input[0])
    named = graph.integers(node.input[1]) if node.input[1:] else attributes(node).get("axes")
    axes = {axis % len(shape) for axis in named or range(len(shape))}
    cells = math.prod(shape[axis] for axis in axes)
    op = "max" if node.op_type in ("ReduceMax", "ReduceMin") else "avg"
    rest = math.prod(shape) // cells
    return Translation(layer_text("pool", op=op, channels=rest, size=cells, kernel=cells))


def normalisation(node: onnx.NodeProto, graph: Graph) -> Translation:
    values = attributes(node)
    shape = graph.shape(node.input[0])
    keys: dict[str, object] = {"op": "layer"}
    if node.op_type in ("Softmax", "LogSoftmax"):
        keys["op"] = "softmax"
        # Before opset 13 it covers every axis from `axis` on.
        old = graph.opset < 13
        width = math.prod(shape[values.get("axis", 1) :]) if old else shape[values.get("axis", -1)]
    elif node.op_type == "BatchNormalization":
        keys["op"], width = "batch", shape[1]
    elif node.op_type == "LRN":
        keys, width = {"op": "lrn", "window": values["size"] | 1}, shape[1]
    elif node.op_type == "InstanceNormalization":
        width = math.prod(shape[2:])
    else:
        width = math.prod(shape[values.get("axis", -1) :])
    return Translation(layer_text("norm", **keys, rows=math.prod(shape) // width, width=width))


def gather(node: onnx.NodeProto, graph: Graph) -> Translation:
    table = node.input[0]
    if table not in graph.constants or attributes(node).get("axis", 0) != 0:
        return copy(node, graph)
    rows, *rest = graph.shape(table)
    lookups = graph.size(node.input[1])
    return Translation(
        layer_text("embedding", rows=rows, dim=math.prod(rest), lookups=lookups), [table]
    )
