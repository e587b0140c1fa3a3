"""Quantised and fused operators, ONNX's own and ONNX Runtime's, spelt out in standard ones."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import onnx

from ridgebench.readers.onnx import attention, simple
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor
from ridgebench.readers.onnx.products import einsum_axes

Expansion = Callable[[Node, FlatModel], list[Tensor]]
_ABSENT = 99  # The place of an input that no operator has.


def _plus(node: Node, flat: FlatModel, x: Tensor, other: Tensor | None, part: str) -> Tensor:
    return flat.apply(node.plain("Add", x, other, part=part)) if other else x


def _act(node: Node, flat: FlatModel, x: Tensor, op: str | None) -> Tensor:
    if not op:
        return x
    return flat.put(node.plain(op if op in simple.ACTIVATIONS else "Gelu", x, part="act"), x.dims)


def _channels_first(x: Tensor) -> Tensor:
    return x.permuted(0, -1, *range(1, len(x.shape) - 1))


def _like(
    op: str, *operands: int, bias: int = _ABSENT, addend: int = _ABSENT, act: str = ""
) -> Expansion:
    """`op` on those of the inputs, and then a bias, an addend and an activation."""

    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        inputs = [node.optional(i) for i in operands]
        last = node.op.startswith("Nhwc") or node.attributes.get("channels_last")
        inputs[0] = _channels_first(node[operands[0]]) if last else inputs[0]
        y = flat.apply(node.plain(op, *inputs, **node.attributes))
        y = y.permuted(0, *range(2, len(y.shape)), 1) if last else y
        y = _plus(node, flat, y, node.optional(bias), "bias")
        y = _plus(node, flat, y, node.optional(addend), "add")
        return [_act(node, flat, y, node.attributes.get("activation", act))]

    return expand


def _same_shape(op: str, bias: int = _ABSENT) -> Expansion:
    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        x = _plus(node, flat, node[0], node.optional(bias), "bias")
        axis = node.attributes.get("axis", -1)
        y = flat.put(node.plain(op, x, axis=axis), x.dims)
        statistics = y.view(*x.shape[:axis], *[1] * len(x.shape[axis:]))  # Of a norm.
        return [y, statistics, statistics]

    return expand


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
    return [_act(node, flat, y, node.attributes.get("activation"))]


def _unpacked(x: Tensor, *dims: int) -> Tensor:
    return replace(x.view(*dims), stored=x.stored and Stored(x.stored.id, math.prod(dims)))


def _packed_matmul(node: Node, flat: FlatModel) -> list[Tensor]:
    k, n = node.attributes["K"], node.attributes["N"]
    dims = (k, n) if node.attributes.get("transB", 1) else (n, k)
    y = flat.apply(node.plain("MatMul", node[0], _unpacked(node[1], *dims)))
    return [_plus(node, flat, y, node.optional(5), "bias")]


def _packed_gather(node: Node, flat: FlatModel) -> list[Tensor]:
    *dims, last = node[0].shape
    each = 8 // node.attributes.get("bits", 4) if node[0].dtype == onnx.TensorProto.UINT8 else 1
    table, axis = _unpacked(node[0], *dims, last * each), node.attributes.get("gather_axis", 0)
    return [flat.apply(node.plain("Gather", table, node[1], axis=axis))]


def _quantised_lstm(node: Node, flat: FlatModel) -> list[Tensor]:
    weights = (node[i].permuted(0, 2, 1) for i in (1, 2))
    plain = node.plain("LSTM", node[0], *weights, *node.inputs[3:7], **node.attributes)
    plain.wanted = node.wanted
    return flat.add(plain)


def _quantised_concat(node: Node, flat: FlatModel) -> list[Tensor]:
    return [flat.apply(node.plain("Concat", *node.inputs[2::3], **node.attributes))]


def _skip_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    x = _plus(node, flat, node[0], node.optional(3 if "Simplified" in node.op else 4), "bias")
    x = _plus(node, flat, x, node[1], "add")
    y = flat.put(node.plain("LayerNormalization", x), x.shape)
    return [y, *[y.view(*x.shape[:-1], 1)] * 2, x]


def _embed_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    tables = {"words": (2, 0), "positions": (3, 0), "segments": (4, 1)}
    rows = [
        flat.apply(node.plain("Gather", node[table], node[ids], part=part))
        for part, (table, ids) in tables.items()
        if node.optional(table) and node.optional(ids)
    ]
    x = reduce(lambda x, y: _plus(node, flat, x, y, "add"), rows)
    lengths = flat.constant(x.shape[:1], onnx.TensorProto.INT32)
    return [flat.put(node.plain("LayerNormalization", x), x.shape), lengths, x]


def _group_norm(node: Node, flat: FlatModel) -> list[Tensor]:
    x = node[0]
    if node.op == "SkipGroupNorm":
        x = _plus(node, flat, _plus(node, flat, x, node.optional(4), "bias"), node[3], "add")
    y = flat.put(node.plain("GroupNormalization", x, num_groups=node.attributes["groups"]), x.dims)
    return [_act(node, flat, y, "Swish" if node.attributes.get("activation") else None), x]


def _split_gelu(node: Node, flat: FlatModel) -> list[Tensor]:
    x = _plus(node, flat, node[0], node[1], "bias")
    half = x.view(*x.shape[:-1], x.shape[-1] // 2)
    return [flat.apply(node.plain("Mul", half, _act(node, flat, half, "Gelu")))]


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
    "Attention": attention.standard,
    "ConvInteger": _like("Conv", 0, 1),
    "Einsum": _einsum,
    "MatMulInteger": _like("MatMul", 0, 1),
    "QLinearConv": _like("Conv", 0, 3, 8),
    "QLinearMatMul": _like("MatMul", 0, 3),
    "STFT": _stft,
    # ONNX Runtime writes these without a domain, some at opsets that lack them.
    "LayerNormalization": _same_shape("LayerNormalization"),
    "SimplifiedLayerNormalization": _same_shape("LayerNormalization"),
}

MICROSOFT: dict[str, Expansion] = {
    "Attention": attention.projecting,
    "QAttention": attention.projecting,
    "MultiHeadAttention": attention.multi_head,
    "GroupQueryAttention": attention.grouped,
    "RotaryEmbedding": _same_shape("RotaryEmbedding"),
    "FusedConv": _like("Conv", 0, 1, 2, addend=3),
    "NhwcConv": _like("Conv", 0, 1, 2),
    "NhwcFusedConv": _like("Conv", 0, 1, 2, addend=3),
    "QLinearConv": STANDARD["QLinearConv"],
    "FusedGemm": _like("Gemm", 0, 1, 2),
    "GemmFloat8": _like("Gemm", 0, 1, 2),
    "QGemm": _like("Gemm", 0, 3, 6),
    "FusedMatMul": _transposing_matmul,
    "FusedMatMulActivation": _transposing_matmul,
    "TransposeMatMul": _transposing_matmul,
    "GemmFastGelu": _like("MatMul", 0, 1, bias=2, act="Gelu"),
    "DynamicQuantizeMatMul": _like("MatMul", 0, 1, bias=4),
    "MatMulIntegerToFloat": _like("MatMul", 0, 1, bias=6),
    "MatMulInteger16": _like("MatMul", 0, 1),
    "MatMulNBits": _packed_matmul,
    "MatMulBnb4": _packed_matmul,
    "GatherBlockQuantized": _packed_gather,
    "DynamicQuantizeLSTM": _quantised_lstm,
    "SkipLayerNormalization": _skip_norm,
    "SkipSimplifiedLayerNormalization": _skip_norm,
    "EmbedLayerNormalization": _embed_norm,
    "QEmbedLayerNormalization": _embed_norm,
    "GroupNorm": _group_norm,
    "SkipGroupNorm": _group_norm,
    "Gelu": _same_shape("Gelu"),
    "BiasGelu": _same_shape("Gelu", bias=1),
    "FastGelu": _same_shape("Gelu", bias=1),
    "QuickGelu": _same_shape("Swish"),
    "BiasSplitGelu": _split_gelu,
    "BiasSoftmax": _same_shape("Softmax", bias=1),
    "BiasAdd": _like("Identity", 0, bias=1, addend=2),
    "QuantizeLinear": _like("QuantizeLinear", 0),
    "DequantizeLinear": _like("DequantizeLinear", 0),
    "QLinearAdd": _like("Add", 0, 3),
    "QLinearMul": _like("Mul", 0, 3),
    "QLinearWhere": _like("Where", 0, 1, 4),
    "QLinearConcat": _quantised_concat,
    "NhwcMaxPool": _like("MaxPool", 0),
    **{
        "QLinear" + op: _like(op, 0)
        for op in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
    "QLinearReduceMean": _like("ReduceMean", 0),
}
