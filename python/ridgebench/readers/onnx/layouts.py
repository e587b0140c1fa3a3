"""Operators on channels-last and blocked tensors. A layout is a runtime's choice, and changes no
count."""

import math
from dataclasses import replace

import numpy as np
import onnx

from ridgebench.readers.onnx import simple
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor
from ridgebench.readers.onnx.shapes import value_of
from ridgebench.readers.onnx.spelling import Expansion, activated, like, plus, with_inputs

BLOCKED_DOMAIN = "com.microsoft.nchwc"
_LARGEST_BLOCK = 16  # Channels, with AVX-512.
_POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")


def _to_first(x: Tensor) -> Tensor:
    return x.permuted(0, -1, *range(1, len(x.shape) - 1))


def _to_last(x: Tensor) -> Tensor:
    return x.permuted(0, *range(2, len(x.shape)), 1)


def channels_last(expand: Expansion, *images: int) -> Expansion:
    """For an operator that has the channels last in its output, its first input and `images`."""

    def call(node: Node, flat: FlatModel) -> list[Tensor]:
        moved = {i: _to_first(node[i]) for i in (0, *images) if node.optional(i)}
        return [_to_last(y) for y in expand(with_inputs(node, moved), flat)]

    return call


def either_layout(expand: Expansion) -> Expansion:
    """For an operator whose attribute tells its layout."""
    last = channels_last(expand)
    return lambda node, flat: (last if node.attributes.get("channels_last") else expand)(node, flat)


def _conv(node: Node, flat: FlatModel) -> list[Tensor]:
    """NhwcConv's schema has its weights as [out, in, kh, kw], but ONNX Runtime writes and runs
    them as [out, kh, kw, in], and so does QONNX."""
    x, w = node[0].shape, node[1].shape
    last = w[-1] * node.attributes.get("group", 1) == x[1]
    if last and tuple(node.attributes.get("kernel_shape", w[1:-1])) == w[1:-1]:
        node = with_inputs(node, {1: _to_first(node[1])})
    return like("Conv", 0, 1, 2)(node, flat)


def _standard(node: Node, flat: FlatModel) -> list[Tensor]:
    y, *rest = flat.add(replace(node, opset=max(node.opset, 13)))
    return [activated(node, flat, y, node.attributes.get("activation")), *rest]


NHWC_CONV = channels_last(_conv)
NHWC: dict[str, Expansion] = {
    **dict.fromkeys(
        [
            *_POOLS,
            *("Conv", "ConvTranspose", "LpPool", "GlobalLpPool", "GridSample", "LRN"),
            *("BatchNormalization", "InstanceNormalization", "DepthToSpace", "SpaceToDepth"),
        ],
        channels_last(_standard),
    ),
    "Resize": _standard,  # Its scales and sizes are in the order of its input.
}


def _unpadded_bias(bias: onnx.TensorProto | None) -> int | None:
    values = None if bias is None else value_of(bias)
    if values is None:
        return None
    channels = len(np.trim_zeros(values.ravel(), "b"))
    return channels if channels and values.size - channels < _LARGEST_BLOCK else None


def note_true_channels(graph: onnx.GraphProto) -> None:
    """The blocked layout pads channels with zeros to whole blocks. Each convolution gets the
    attribute `channels`: those of its input and output without that padding, or 0 if unknown.
    They show where the layout ends, and in the zeros that end a bias."""
    if not any(node.domain == BLOCKED_DOMAIN for node in graph.node):
        return
    stored = {each.name: each for each in graph.initializer}
    first: dict[str, str] = {}  # The first tensor that has the same channels.
    true: dict[str, int] = {}
    convs = []
    for node in graph.node:
        x, y = next((each for each in node.input if each in first), None), node.output[0]
        values = {each.name: each.i for each in node.attribute}
        if (node.domain, node.op_type) == (BLOCKED_DOMAIN, "Conv"):
            convs.append(node)
            _, w, bias, addend = [*node.input, "", "", ""][:4]
            depthwise = w in stored and values.get("group") == stored[w].dims[0]
            first[y] = first.get(addend) or (first[x] if depthwise and x else y)
            if channels := _unpadded_bias(stored.get(bias)):
                true[first[y]] = max(channels, true.get(first[y], 0))
        elif x and node.op_type == "ReorderOutput":
            true[first[x]] = values.get("channels", 0)
        elif x and (node.domain == BLOCKED_DOMAIN or node.op_type in simple.ELEMENTWISE):
            first[y] = first[x]
    for node in convs:
        ends = [true.get(first.get(each, ""), 0) for each in (node.input[0], node.output[0])]
        node.attribute.append(onnx.helper.make_attribute("channels", ends))


def _with_channels(x: Tensor, channels: int) -> Tensor:
    return x.view(x.shape[0], channels, *x.shape[2:])


def _blocked_conv(node: Node, flat: FlatModel) -> list[Tensor]:
    """Its output keeps the padding, which the operators that follow expect."""
    x, w, values = node[0], node[1], dict(node.attributes)
    padded, depth, *kernel = w.shape
    groups = values.pop("group", 1)
    channels, out = values.pop("channels", (0, 0))
    channels, out = min(channels or x.shape[1], depth * groups), min(out or padded, padded)
    if groups == padded and depth == 1:
        groups = channels = out = min(channels, out)
    elif groups > 1:  # Groups are whole blocks.
        channels, out = depth * groups, padded
    dims = (out, channels // groups, *kernel)
    w = replace(w.view(*dims), stored=w.stored and Stored(w.stored.id, math.prod(dims)))
    bias = node[2].view(out) if node.optional(2) else None
    y = flat.apply(node.plain("Conv", _with_channels(x, channels), w, bias, group=groups, **values))
    y = plus(node, flat, y, _with_channels(node[3], out) if node.optional(3) else None, "add")
    return [_with_channels(activated(node, flat, y, values.get("activation")), padded)]


def _reorder_input(node: Node, flat: FlatModel) -> list[Tensor]:
    return [_to_first(node[0]) if node.attributes.get("channels_last") else node[0]]


def _reorder_output(node: Node, flat: FlatModel) -> list[Tensor]:
    y = _with_channels(node[0], node.attributes.get("channels") or node[0].shape[1])
    return [_to_last(y) if node.attributes.get("channels_last") else y]


def _upsample(node: Node, flat: FlatModel) -> list[Tensor]:
    axes = zip(node[0].shape, node.attributes["scales"], strict=True)
    return [flat.put(node.plain("Upsample", node[0]), tuple(size * by for size, by in axes))]


BLOCKED: dict[str, Expansion] = {
    "Conv": _blocked_conv,
    "ReorderInput": _reorder_input,
    "ReorderOutput": _reorder_output,
    "Upsample": _upsample,
    **{op: like(op, 0) for op in _POOLS},
}
