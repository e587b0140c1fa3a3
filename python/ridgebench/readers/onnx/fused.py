"""Fused and unusual operators, ONNX's own and ONNX Runtime's, spelt out in standard ones."""

from dataclasses import replace
from functools import reduce
from typing import Any

import onnx

from ridgebench.readers.onnx import layouts
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor
from ridgebench.readers.onnx.products import einsum_axes
from ridgebench.readers.onnx.spelling import Expansion, activated, gated, like, plus, same_shape


def _transposing_matmul(node: Node, flat: FlatModel) -> list[Tensor]:
    operands = []
    for x, side in zip(node.given, "AB", strict=True):
        axes = list(range(len(x.shape)))
        if node.attributes.get("transBatch" + side):
            axes = [*axes[1:-1], 0, axes[-1]]
        if node.attributes.get("trans" + side):
            axes[-2:] = axes[-2:][::-1]
        operands.append(x.permuted(*axes))
    y = flat.apply(node.plain("MatMul", *operands))
    return [activated(node, flat, y, node.attributes.get("activation"))]


def _skip_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    x = plus(node, flat, node[0], node.optional(3 if "Simplified" in node.op else 4), "bias")
    x = plus(node, flat, x, node[1], "add")
    y = flat.put(node.plain("LayerNormalization", x), x.shape)
    return [y, *[y.view(*x.shape[:-1], 1)] * 2, x]


def _embed_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    tables = {"words": (2, 0), "positions": (3, 0), "segments": (4, 1)}
    rows = [
        flat.apply(node.plain("Gather", node[table], node[ids], part=part))
        for part, (table, ids) in tables.items()
        if node.optional(table) and node.optional(ids)
    ]
    x = reduce(lambda x, y: plus(node, flat, x, y, "add"), rows)
    lengths = flat.constant(x.shape[:1], onnx.TensorProto.INT32)
    return [flat.put(node.plain("LayerNormalization", x), x.shape), lengths, x]


def _group_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    x = node[0]
    if node.op == "SkipGroupNorm":
        x = plus(node, flat, plus(node, flat, x, node.optional(4), "bias"), node[3], "add")
    y = flat.put(node.plain("GroupNormalization", x, num_groups=node.attributes["groups"]), x.dims)
    return [activated(node, flat, y, "Swish" if node.attributes.get("activation") else None), x]


def _split_gelu(node: Node, flat: FlatModel) -> list[Tensor]:
    x = plus(node, flat, node[0], node[1], "bias")
    half = x.view(*x.shape[:-1], x.shape[-1] // 2)
    return [gated(node, flat, half, half, "Gelu")]


def _swiglu(node: Node, flat: FlatModel) -> list[Tensor]:
    return [gated(node, flat, node[0], node[1], "Swish")]


def _gated_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    y = same_shape("RMSNormalization")(node, flat)[0]
    return [gated(node, flat, node[2], y, node.attributes.get("activation", "Swish"))]


def _gemma_rotary(node: Node, flat: FlatModel) -> list[Tensor]:
    parts = {"q": node[1], "k": node[3]}
    return [flat.put(node.plain("RotaryEmbedding", x, part=p), x.dims) for p, x in parts.items()]


def _position_bias(node: Node, flat: FlatModel) -> list[Tensor]:
    dims = (1, node[0].shape[1], node[1].integers()[0], node[2].integers()[0])
    return [flat.constant(dims, node[0].dtype)]


def _distances(node: Node, flat: FlatModel) -> list[Tensor]:
    return [flat.apply(node.plain("Gemm", node[0], node[1], transB=1))]


def _padded_deconv(node: Node, flat: FlatModel) -> list[Tensor]:
    values: dict[str, Any] = node.attributes | (
        {"pads": node[2].integers()} if node.optional(2) else {}
    )
    return [flat.apply(node.plain("ConvTranspose", node[0], node[1], node.optional(3), **values))]


def _causal_conv(node: Node, flat: FlatModel) -> list[Tensor]:
    """Depthwise, with its state of earlier samples in place of padding."""
    channels, _, *kernel = node[1].shape
    dilations = [1] * (len(kernel) - 1) + [node.attributes.get("dilation", 1)]
    reach = [(k - 1) * d for k, d in zip(kernel, dilations, strict=True)]
    values: dict[str, Any] = {
        "group": channels,
        "dilations": dilations,
        "pads": reach + [0] * len(kernel),
    }
    y = flat.apply(node.plain("Conv", node[0], node[1], node.optional(2), **values))
    y = activated(node, flat, y, node.attributes.get("activation"))
    return [y, y.view(*y.shape[:-1], reach[-1])]


def _dropout(node: Node, flat: FlatModel) -> list[Tensor]:
    y = like("Identity", 0, bias=1, addend=2)(node, flat)[0]
    return [y, flat.constant(y.dims, onnx.TensorProto.BOOL)]


def _at_opset(op: str, opset: int) -> Expansion:
    """For what ONNX Runtime had before ONNX did."""
    return lambda node, flat: flat.add(replace(node, op=op, opset=opset))


def _stft(node: Node, flat: FlatModel) -> list[Tensor]:
    """torch leaves out the last axis of a real signal."""
    signal = node[0].view(*node[0].shape, 1) if len(node[0].shape) == 2 else node[0]
    sides = node.attributes.get("onesided", 1)  # onnx's rule for the shape has another default.
    return [flat.apply(node.plain("STFT", signal, *node.inputs[1:], onesided=sides))]


def _einsum(node: Node, flat: FlatModel) -> list[Tensor]:
    """One operand is a sum or a copy; more are multiplied in pairs, from the left."""
    terms, output, sizes = einsum_axes(node)
    x, left = node[0], terms[0]
    if len(terms) == 1:
        op = "Transpose" if set(output) == set(left) else "ReduceSum"
        return [flat.put(node.plain(op, x), tuple(sizes[axis] for axis in output))]
    for i, right in enumerate(terms[1:], start=1):
        later = "".join(terms[i + 1 :])
        kept = "".join(dict.fromkeys(axis for axis in left + right if axis in later + output))
        kept = kept if i + 1 < len(terms) else output
        part = str(i) if len(terms) > 2 else ""
        x = flat.apply(
            node.plain("Einsum", x, node[i], part=part, equation=f"{left},{right}->{kept}")
        )
        left = kept
    return [x]


STANDARD: dict[str, Expansion] = {
    "Einsum": _einsum,
    "STFT": _stft,
    # ONNX Runtime writes these without a domain, some at opsets that lack them.
    "LayerNormalization": same_shape("LayerNormalization"),
    "SimplifiedLayerNormalization": same_shape("LayerNormalization"),
    **dict.fromkeys(["MemcpyFromHost", "MemcpyToHost"], like("Identity", 0)),
    **dict.fromkeys(["Affine", "ImageScaler"], same_shape("Neg")),
    "ScaledTanh": same_shape("Tanh"),
    "ParametricSoftplus": same_shape("Softplus"),
}

MICROSOFT: dict[str, Expansion] = {
    **dict.fromkeys(["RotaryEmbedding", "MRotaryEmbedding"], same_shape("RotaryEmbedding")),
    "GemmaRotaryEmbedding": _gemma_rotary,
    "RelativePositionBias": _position_bias,
    "FusedConv": like("Conv", 0, 1, 2, addend=3),
    "NhwcConv": layouts.NHWC_CONV,
    "NhwcFusedConv": layouts.channels_last(like("Conv", 0, 1, 2, addend=3), 3),
    "NhwcMaxPool": layouts.channels_last(like("MaxPool", 0)),
    "MaxpoolWithMask": like("MaxPool", 0),
    "ConvTransposeWithDynamicPads": _padded_deconv,
    "CausalConvWithState": layouts.either_layout(_causal_conv),
    "FusedGemm": like("Gemm", 0, 1, 2),
    "FusedMatMul": _transposing_matmul,
    "FusedMatMulActivation": _transposing_matmul,
    "TransposeMatMul": _transposing_matmul,
    "GemmFastGelu": like("MatMul", 0, 1, bias=2, act="Gelu"),
    "CDist": _distances,
    "SkipLayerNormalization": _skip_norm,
    "SkipSimplifiedLayerNormalization": _skip_norm,
    "EmbedLayerNormalization": _embed_norm,
    "QEmbedLayerNormalization": _embed_norm,
    "GroupNorm": _group_norm,
    "SkipGroupNorm": _group_norm,
    "GatedRMSNorm": _gated_norm,
    "Gelu": same_shape("Gelu"),
    "BiasGelu": same_shape("Gelu", bias=1),
    "FastGelu": same_shape("Gelu", bias=1),
    "QuickGelu": same_shape("Swish"),
    "BiasSplitGelu": _split_gelu,
    "SwiGLU": _swiglu,
    "BiasSoftmax": same_shape("Softmax", bias=1),
    "BiasAdd": like("Identity", 0, bias=1, addend=2),
    "BiasDropout": _dropout,
    "TorchEmbedding": like("Gather", 0, 1),
    "GatherND": _at_opset("GatherND", 13),
    "GridSample": _at_opset("GridSample", 16),
    "Trilu": _at_opset("Trilu", 14),
}
