"""Quantised operators as their float forms, on tensors that remember how they are quantised.
Quantising and dequantising are no work of their own."""

import math
from dataclasses import replace

from onnx import TensorProto

from ridgebench.readers.onnx import layouts
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.formats import INT8, Narrow, narrow_bits, narrow_type, width_of
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor
from ridgebench.readers.onnx.spelling import Expansion, gated, like, plus, same_shape, with_inputs

_MX_BLOCK = 32


def _bytes(*tensors: Tensor | None) -> float:
    return sum(x.size * (x.narrow.width if x.narrow else width_of(x.dtype)) for x in tensors if x)


def _in_blocks(x: Tensor, narrow: Narrow | None, *scales: Tensor | None) -> Narrow | None:
    """With the bytes of its blocks' scales and zero points."""
    if narrow is None or any(each and each.dims is None for each in (x, *scales)) or not x.size:
        return narrow
    blocks = scales[0].size if scales and scales[0] else 0
    name = "mxfp4" if narrow.format == "nvfp4" and blocks * _MX_BLOCK == x.size else narrow.format
    return narrow._replace(format=name, width=narrow.width + _bytes(*scales) / x.size)


def unpacked(
    x: Tensor, dims: tuple[int, ...], narrow: Narrow | None, *scales: Tensor | None
) -> Tensor:
    """The weights whose values are packed into the bytes of `x`."""
    stored = x.stored and Stored(x.stored.id, math.prod(dims))
    weights = replace(x.view(*dims), stored=stored, dtype=TensorProto.FLOAT)
    if narrow and weights.size:  # With the padding of the last blocks.
        narrow = narrow._replace(width=max(narrow.width, _bytes(x) / weights.size), trained=True)
    return replace(weights, narrow=_in_blocks(weights, narrow, *scales))


def _as(x: Tensor, narrow: Narrow | None, dtype: int) -> Tensor:
    narrow = narrow and narrow._replace(trained=x.stored is not None)
    return replace(x, dtype=dtype, value=None, narrow=narrow)


def _quantise(node: Node, flat: FlatModel) -> list[Tensor]:
    otherwise = node[2].dtype if node.optional(2) else TensorProto.UINT8
    dtype = node.attributes.get("output_dtype") or otherwise
    return [_as(node[0], narrow_type(dtype), dtype)]


def _dequantise(node: Node, flat: FlatModel) -> list[Tensor]:
    """A scale for a whole tensor or channel folds as a bias does, and has no bytes either."""
    x, scale = node[0], node[1]
    narrow = x.narrow or narrow_type(x.dtype, x.stored is not None)
    if node.attributes.get("block_size"):
        narrow = _in_blocks(x, narrow, scale, node.optional(2))
    otherwise = TensorProto.FLOAT if narrow_type(scale.dtype) else scale.dtype
    dtype = node.attributes.get("output_dtype") or otherwise
    return [replace(x, dtype=dtype, value=None, narrow=narrow)]


def _dynamic(narrow: Narrow) -> Expansion:
    """Scales and zero points count as constants, so that they fold as a bias does."""

    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        x = node[0]
        return [_as(x, narrow, x.dtype), flat.constant((), x.dtype), flat.constant((), x.dtype)]

    return expand


def _to(narrow: Narrow | None) -> Expansion:
    return lambda node, flat: [_as(node[0], narrow, node[0].dtype)]


def _gguf(node: Node, flat: FlatModel) -> list[Tensor]:
    """Its scales are among its bytes."""
    dims, name = tuple(node.attributes["shape"]), node.attributes["format"].removeprefix("gguf:")
    bits = 8 * node[0].size // math.prod(dims)
    kind = name if name in ("mxfp4", "nvfp4") else "int8" if bits > 5 else "int4"
    return [unpacked(node[0], dims, Narrow(kind, 0))]


def on_integers(expand: Expansion, *operands: int, gives: int | None = None) -> Expansion:
    """For an operator that computes on those inputs in 8 bits. Its output is quantised too, unless
    it `gives` a wider type."""

    def call(node: Node, flat: FlatModel) -> list[Tensor]:
        narrow = {
            i: _as(node[i], narrow_type(node[i].dtype) or INT8, gives or node[i].dtype)
            for i in operands
        }
        y, *rest = expand(with_inputs(node, narrow), flat)
        return [y if gives else replace(y, narrow=narrow[operands[0]].narrow), *rest]

    return call


def _linear(op: str, *operands: int) -> Expansion:
    """A QLinear operator. A third operand is a bias."""
    return layouts.either_layout(on_integers(like(op, *operands), *operands[:2]))


def _gemm(node: Node, flat: FlatModel) -> list[Tensor]:
    gives = None if node.optional(7) else TensorProto.FLOAT
    return on_integers(like("Gemm", 0, 3, 6), 0, 3, gives=gives)(node, flat)


def _float8_gemm(node: Node, flat: FlatModel) -> list[Tensor]:
    dtype = node.attributes.get("dtype", TensorProto.FLOAT)
    operands = {i: _as(node[i], narrow_type(node[i].dtype), dtype) for i in (0, 1)}
    return like("Gemm", 0, 1, 2)(with_inputs(node, operands), flat)


def _lstm(node: Node, flat: FlatModel) -> list[Tensor]:
    weights = (node[i].permuted(0, 2, 1) for i in (1, 2))
    plain = node.plain("LSTM", node[0], *weights, *node.inputs[3:7], **node.attributes)
    plain.wanted = node.wanted
    return flat.add(plain)


def _concat(node: Node, flat: FlatModel) -> list[Tensor]:
    parts = range(2, len(node.inputs), 3)
    return on_integers(like("Concat", *parts), *parts)(node, flat)


def _n_bits(node: Node, flat: FlatModel, x: Tensor, at: int, n: int, part: str) -> Tensor:
    """One product of a fused operator, whose weights, scales and bias start at that input."""
    narrow = narrow_bits(node.attributes.get("bits", 4))
    w = unpacked(node[at], (node.attributes["K"], n), narrow, node[at + 1])
    y = flat.apply(node.plain("MatMul", x, w, part=part))
    return plus(node, flat, y, node.optional(at + 2), f"{part}.bias")


def _normalised(node: Node, flat: FlatModel) -> tuple[Tensor, Tensor]:
    """What the products of a fused operator read, and its input with the skip connection."""
    x = plus(node, flat, node[0], node.optional(1), "add")
    if not node.optional(2):
        return x, x
    return flat.put(node.plain("RMSNormalization", x, part="norm"), x.dims), x


def _n_bits_qkv(node: Node, flat: FlatModel) -> list[Tensor]:
    x, summed = _normalised(node, flat)
    parts = {"q": (3, "Nq"), "k": (6, "Nkv"), "v": (9, "Nkv")}
    qkv = [_n_bits(node, flat, x, at, node.attributes[n], part) for part, (at, n) in parts.items()]
    return [*qkv, summed]


def _n_bits_mlp(node: Node, flat: FlatModel) -> list[Tensor]:
    x, summed = _normalised(node, flat)
    gate = _n_bits(node, flat, x, 3, node.attributes["N"], "gate")
    up = _n_bits(node, flat, x, 6, node.attributes["N"], "up")
    return [gated(node, flat, gate, up, node.attributes["activation"]), summed]


def _packed_matmul(node: Node, flat: FlatModel) -> list[Tensor]:
    k, n = node.attributes["K"], node.attributes["N"]
    dims = (k, n) if node.attributes.get("transB", 1) else (n, k)
    narrow = narrow_bits(node.attributes.get("bits", 4))
    w = unpacked(node[1], dims, narrow, node.optional(2), node.optional(3))
    return like("MatMul", 0, 1, bias=5)(with_inputs(node, {1: w}), flat)


def _block_float_matmul(bits: int, bias: int) -> Expansion:
    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        (n, depth), narrow = node[1].shape, narrow_bits(bits, floating=True)
        w = unpacked(node[1], (depth * 8 // bits, n), narrow, node[2])
        # Only the fp8 operator quantises its input, and only if it has a scale for it.
        x = _as(node[0], narrow, node[0].dtype) if bits == 8 and node.optional(3) else node[0]
        return like("MatMul", 0, 1, bias=bias)(with_inputs(node, {0: x, 1: w}), flat)

    return expand


def _packed_gather(node: Node, flat: FlatModel) -> list[Tensor]:
    *dims, last = node[0].shape
    narrow = narrow_type(node[0].dtype)
    if node[0].dtype == TensorProto.UINT8:
        bits = node.attributes.get("bits", 4)
        last, narrow = last * 8 // bits, narrow_bits(bits)
    table = unpacked(node[0], (*dims, last), narrow, node.optional(2), node.optional(3))
    table, axis = replace(table, dtype=node[2].dtype), node.attributes.get("gather_axis", 0)
    return [flat.apply(node.plain("Gather", table, node[1], axis=axis))]


def _bits(x: Tensor) -> float:
    """QONNX may give a width for each channel. One that the file lacks narrows nothing."""
    return math.inf if x.value is None else float(x.value.max())


def _integer_quant(node: Node, flat: FlatModel) -> list[Tensor]:
    """Quant, IntQuant and Trunc have the width of their output as their last input."""
    return _to(narrow_bits(_bits(node.given[-1])))(node, flat)


def _float_quant(node: Node, flat: FlatModel) -> list[Tensor]:
    return _to(narrow_bits(1 + _bits(node[2]) + _bits(node[3]), floating=True))(node, flat)


_FLOAT, _INT32 = TensorProto.FLOAT, TensorProto.INT32
_FP8, _FP4 = Narrow("fp8", 1), Narrow("nvfp4", 0.5)

STANDARD: dict[str, Expansion] = {
    "QuantizeLinear": _quantise,
    "DequantizeLinear": _dequantise,
    "DequantizePacked": _gguf,
    "DynamicQuantizeLinear": _dynamic(INT8),
    "ConvInteger": on_integers(like("Conv", 0, 1), 0, 1, gives=_INT32),
    "MatMulInteger": on_integers(like("MatMul", 0, 1), 0, 1, gives=_INT32),
    "QLinearConv": _linear("Conv", 0, 3, 8),
    "QLinearMatMul": _linear("MatMul", 0, 3),
}

MICROSOFT: dict[str, Expansion] = {
    **{op: STANDARD[op] for op in ("QuantizeLinear", "DequantizeLinear", "QLinearConv")},
    "QGemm": _gemm,
    "GemmFloat8": _float8_gemm,
    "DynamicQuantizeMatMul": on_integers(like("MatMul", 0, 1, bias=4), 0, 1, gives=_FLOAT),
    "MatMulIntegerToFloat": on_integers(like("MatMul", 0, 1, bias=6), 0, 1, gives=_FLOAT),
    "DynamicQuantizeLSTM": on_integers(_lstm, 0, 1, 2, gives=_FLOAT),
    "MatMulInteger16": like("MatMul", 0, 1),
    "MatMulNBits": _packed_matmul,
    "MatMulBnb4": _packed_matmul,
    "MatMulNBitsQkv": _n_bits_qkv,
    "MatMulNBitsMlp": _n_bits_mlp,
    "MatMulBlockQuantizedFp4Weight": _block_float_matmul(4, bias=5),
    "MatMulBlockQuantizedFp8Weight": _block_float_matmul(8, bias=4),
    "GatherBlockQuantized": _packed_gather,
    "QLinearAdd": _linear("Add", 0, 3),
    "QLinearMul": _linear("Mul", 0, 3),
    "MulInteger": on_integers(like("Mul", 0, 2), 0, 2, gives=_INT32),
    "QLinearWhere": on_integers(like("Where", 0, 1, 4), 1, 4),
    "QLinearConcat": _concat,
    **{
        "QLinear" + op: _linear(op, 0)
        for op in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
    "QLinearReduceMean": _linear("ReduceMean", 0),
    "ReduceSumInteger": on_integers(like("ReduceSum", 0), 0, gives=_INT32),
    "QuantizeWithOrder": _to(INT8),
    "DequantizeWithOrder": _dequantise,
    "QOrderedMatMul": on_integers(like("MatMul", 0, 2, bias=5, addend=6), 0, 2),
    "QOrderedGelu": on_integers(same_shape("Gelu"), 0),
    "QOrderedLayerNormalization": on_integers(same_shape("LayerNormalization"), 0),
}

NHWC: dict[str, Expansion] = {
    "QLinearConv": layouts.channels_last(on_integers(like("Conv", 0, 3, 8), 0, 3)),
    "QLinearConvTranspose": layouts.channels_last(
        on_integers(like("ConvTranspose", 0, 3, 8), 0, 3)
    ),
    "QLinearAveragePool": layouts.channels_last(on_integers(like("AveragePool", 0), 0)),
}

QONNX: dict[str, Expansion] = {
    **dict.fromkeys(["Quant", "IntQuant", "Trunc"], _integer_quant),
    "FloatQuant": _float_quant,
    "BipolarQuant": _to(narrow_bits(1)),
    "MultiThreshold": same_shape("Clip"),
}

TENSORRT: dict[str, Expansion] = {
    "TRT_FP8QuantizeLinear": _to(_FP8),
    "TRT_INT4QuantizeLinear": _to(narrow_bits(4)),
    "TRT_FP4DynamicQuantize": _dynamic(_FP4),
    "TRT_MXFP8DynamicQuantize": _dynamic(_FP8),
    **{f"TRT_{kind}DequantizeLinear": _dequantise for kind in ("FP8", "INT4", "MXFP8")},
}
