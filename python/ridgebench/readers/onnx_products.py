"""ONNX's operators with MACs, as layers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import onnx

from ridgebench._core import InputError
from ridgebench.readers.onnx_graph import Graph, Shape, attributes


class UnsupportedFormError(Exception):
    """A known operator in a form that no layer expresses."""


@dataclass
class Translation:
    layer: str | None
    weights: list[str] = field(default_factory=list)
    """The operands that count as weights if they are constant."""
    channel_axis: int | None = None
    """Of the output, for a layer into which a bias can fold."""


def layer_text(kind: str, **keys: object) -> str:
    def text(value: object) -> str:
        return "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    return kind + ":" + ",".join(f"{key}={text(value)}" for key, value in keys.items())


def window_keys(
    size: Shape, kernel: Shape, values: dict[str, Any], transposed: bool = False
) -> dict[str, Any]:
    rank = len(size)
    if not 1 <= rank <= 3:
        raise UnsupportedFormError(f"{rank} spatial axes")
    stride = values.get("strides", [1] * rank)
    dilation = values.get("dilations", [1] * rank)
    pads = values.get("pads", [0] * 2 * rank)
    before, after = pads[:rank], pads[rank:]
    mode = values.get("auto_pad", "NOTSET")
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    axes = list(zip(size, spans, stride, strict=True))
    totals = None
    if transposed and (mode.startswith("SAME") or "output_shape" in values):
        wanted = values.get("output_shape", [i * s for i, _, s in axes])[-rank:]
        extra = values.get("output_padding", [0] * rank)
        totals = [
            (i - 1) * s + e + x - o for (i, e, s), x, o in zip(axes, extra, wanted, strict=True)
        ]
    elif mode.startswith("SAME"):
        totals = [max(0, (-(-i // s) - 1) * s + e - i) for i, e, s in axes]
    if totals is not None:
        before = [max(0, t // 2 if mode == "SAME_UPPER" else t - t // 2) for t in totals]
        after = [t - b for t, b in zip(totals, before, strict=True)]
    return {
        "size": size,
        "kernel": kernel,
        "stride": stride,
        "pad": before,
        "pad_end": after,
        "dilation": dilation,
    }


def _operand(node: onnx.NodeProto, index: int) -> str:
    return node.input[index] if index < len(node.input) else ""


def conv(node: onnx.NodeProto, graph: Graph) -> Translation:
    values = attributes(node)
    quantised = node.op_type == "QLinearConv"
    transposed = node.op_type == "ConvTranspose"
    weights = node.input[3 if quantised else 1]
    x, w = graph.shape(node.input[0]), graph.shape(weights)
    groups = values.get("group", 1)
    channels, out = (w[0], w[1] * groups) if transposed else (w[1] * groups, w[0])
    if len(x) != len(w) or x[1] != channels:
        raise InputError(
            f"its input is {list(x)}, but weights {list(w)} need {channels} channels in axis 1"
        )
    keys = window_keys(x[2:], w[2:], values, transposed)
    if transposed:
        keys["output_pad"] = values.get("output_padding", 0)
    bias = node.op_type != "ConvInteger" and bool(_operand(node, 8 if quantised else 2))
    sizes = {"batch": x[0], "in": channels, "out": out, "groups": groups, "bias": int(bias)}
    return Translation(
        layer_text("deconv" if transposed else "conv", **sizes, **keys), [weights], 1
    )


def _product(
    node: onnx.NodeProto, graph: Graph, second: int, bias: bool = False, **sizes: int
) -> Translation:
    """The constant operand goes on the right, where a gemm has its weights."""
    operands = [node.input[0], node.input[second]]
    swap = operands[0] in graph.constants and operands[1] not in graph.constants
    if swap:
        sizes["m"], sizes["n"] = sizes["n"], sizes["m"]
    return Translation(layer_text("gemm", **sizes, bias=int(bias)), operands, -2 if swap else -1)


def _agree(depths: Iterable[int], a: Shape, b: Shape) -> None:
    if len(set(depths)) > 1:
        raise InputError(f"its operands {list(a)} and {list(b)} cannot be multiplied")


def gemm(node: onnx.NodeProto, graph: Graph) -> Translation:
    values = attributes(node)
    a, b = graph.shape(node.input[0]), graph.shape(node.input[1])
    a = (a[0], math.prod(a[1:]))  # Old exporters leave the flattening to Gemm.
    m, k = a[::-1] if values.get("transA") else a
    depth, n = b[::-1] if values.get("transB") else b
    _agree((k, depth), a, b)
    return _product(node, graph, 1, bool(_operand(node, 2)), m=m, n=n, k=k)


def matmul(node: onnx.NodeProto, graph: Graph) -> Translation:
    """A batch axis that only one operand has is more rows, or more columns."""
    second = 3 if node.op_type == "QLinearMatMul" else 1
    a, b = graph.shape(node.input[0]), graph.shape(node.input[second])
    *a_batch, m, k = (1, *a)
    *b_batch, depth, n = b if len(b) > 1 else (*b, 1)
    _agree((k, depth), a, b)
    batch = 1
    for left, right in zip_longest(reversed(a_batch), reversed(b_batch), fillvalue=1):
        _agree({left, right} - {1}, a, b)
        batch *= left if left == right else 1
        m *= left if right == 1 else 1
        n *= right if left == 1 else 1
    return _product(node, graph, second, m=m, n=n, k=k, batch=batch)


def einsum(node: onnx.NodeProto, graph: Graph) -> Translation:
    inputs, arrow, output = attributes(node)["equation"].replace(" ", "").partition("->")
    if len(node.input) != 2:
        raise UnsupportedFormError(f"{len(node.input)} operands")
    sides: list[dict[str, int]] = []
    for term, tensor in zip(inputs.split(","), node.input, strict=True):
        shape = graph.shape(tensor)
        head, _, tail = term.partition("...")
        dots = [f".{i}" for i in range(len(shape) - len(head) - len(tail), 0, -1)]
        named = zip([*head, *dots, *tail], shape, strict=True)
        sides.append({axis: size for axis, size in named if size != 1})
    a, b = sides
    shared = a.keys() & b.keys()
    kept = {axis for axis in shared if axis[0] == "." or (arrow and axis in output)}

    def size(axes: Iterable[str]) -> int:
        return math.prod((a | b)[axis] for axis in axes)

    sizes = {"m": a.keys() - shared, "n": b.keys() - shared, "k": shared - kept, "batch": kept}
    product = _product(node, graph, 1, False, **{key: size(axes) for key, axes in sizes.items()})
    return Translation(product.layer, product.weights)


def recurrent(node: onnx.NodeProto, graph: Graph) -> Translation:
    steps, batch, width = graph.shape(node.input[0])
    if attributes(node).get("layout"):
        steps, batch = batch, steps
    directions, _, hidden = graph.shape(node.input[2])
    text = layer_text(
        node.op_type.lower(),
        batch=batch,
        input=width,
        hidden=hidden,
        steps=steps,
        directions=directions,
    )
    return Translation(text, list(node.input[1:3]))
