"""ONNX's operators without MACs, as layers. Where no layer is the same function, one of like cost
stands in: a subtraction is an addition, and a leaky ReLU a ReLU."""

import math

from ridgebench.readers.layers import layer_text
from ridgebench.readers.onnx.nodes import Node, UnsupportedFormError
from ridgebench.readers.onnx.products import Translation, Translator, window_keys


def _by_name(groups: dict[str, str]) -> dict[str, str]:
    return {op: kind for kind, ops in groups.items() for op in ops.split()}


ACTIVATIONS = _by_name(
    {
        "relu": "Relu LeakyRelu PRelu ThresholdedRelu Abs Neg Sign Floor Ceil Round Not BitwiseNot "
        "IsNaN IsInf Shrink",
        "relu6": "Clip HardSigmoid",
        "sigmoid": "Sigmoid Exp Expm1 Log Log1p Sqrt Reciprocal Softplus Softsign Elu Selu Celu",
        "tanh": "Tanh Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh",
        "silu": "HardSwish Swish Mish",
        "gelu": "Gelu",
    }
)
ARITHMETIC = _by_name(
    {
        "add": "Add Sum Sub Mean Max Min Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor "
        "BitwiseAnd BitwiseOr BitwiseXor BitShift Where",
        "mul": "Mul Div Pow Mod",
    }
)
ELEMENTWISE = {*ACTIVATIONS, *ARITHMETIC}


def copy(node: Node) -> Translation:
    return Translation(layer_text("eltwise", size=sum(each.size for each in node.outputs)))


def in_place(node: Node) -> Translation:
    """Only the new tokens are written to a cache."""
    return Translation(layer_text("eltwise", size=node[1].size) if node[1].size else None)


def one_pass(node: Node) -> Translation:
    """A search or a running sum reads its input once, whatever comes of it."""
    return Translation(layer_text("eltwise", size=node[0].size))


def activation(node: Node) -> Translation:
    return Translation(layer_text("eltwise", size=node[0].size, act=ACTIVATIONS[node.op]))


def arithmetic(node: Node) -> Translation:
    if len(node.given) == 1:
        return Translation(None)
    size = node.outputs[0].size
    other = min(size, sorted(each.size for each in node.given)[-2])
    if len(node.given) > 2 and node.op != "Where":  # One pass for each operand after the first.
        other = size = size * (len(node.given) - 1)
    return Translation(layer_text("eltwise", op=ARITHMETIC[node.op], size=size, other=other))


def rotary(node: Node) -> Translation:
    return Translation(layer_text("eltwise", op="mul", size=node[0].size))


def pool(node: Node) -> Translation:
    batch, channels, *size = node[0].shape
    kernel = node.attributes.get("kernel_shape", size)
    keys = window_keys(tuple(size), tuple(kernel), node.attributes)
    axes = list(zip(node.outputs[0].shape[2:], kernel, keys["stride"], strict=True))
    pads = zip(keys["pad"] + keys["pad_end"], kernel * 2, strict=True)
    if set(keys.pop("dilation")) != {1} or any(pad >= k for pad, k in pads):
        # A dense one with as many outputs and taps stands in.
        keys |= {"size": [(o - 1) * s + k for o, k, s in axes], "pad": 0, "pad_end": 0}
    elif node.attributes.get("ceil_mode"):
        # A last window that would start in the padding is dropped, as the runtimes do.
        rows = zip(axes, size, keys["pad"], strict=True)
        keys["pad_end"] = [min(o - 1, (i + p - 1) // s) * s + k - i - p for (o, k, s), i, p in rows]
    op = "max" if "Max" in node.op else "avg"
    return Translation(layer_text("pool", op=op, batch=batch, channels=channels, **keys))


def reduction(node: Node) -> Translation:
    rest = node.outputs[0].size
    cells = node[0].size // rest
    if cells <= 1:
        return Translation(None)
    op = "max" if node.op.endswith(("Max", "Min")) else "avg"
    return Translation(layer_text("pool", op=op, channels=rest, size=cells, kernel=cells))


def fourier(node: Node) -> Translation:
    """An FFT of N points takes about 2.5 log2 N ops for each real number that it writes."""
    if node.op == "STFT":
        length = node[3].integers()[0] if node.optional(3) else (node.optional(2) or node[0]).size
    elif node.optional(1):
        length = node[1].integers()[0]
    else:
        axis = node.attributes.get("axis", 1 if node.opset < 20 else -2)
        length = node[0].shape[node[2].integers()[0] if node.optional(2) else axis]
    taps = max(1, round(2.5 * math.log2(length)))
    frames = math.prod(node.outputs[0].shape[:-2])
    size = node.outputs[0].size // frames + taps - 1
    return Translation(layer_text("pool", op="avg", channels=frames, size=size, kernel=taps))


def normalisation(node: Node) -> Translation:
    values, shape = node.attributes, node[0].shape
    keys: dict[str, object] = {"op": "layer"}
    if node.op.endswith("max"):
        keys["op"] = "softmax"
        # Before opset 13 it covers every axis from `axis` on.
        old = node.opset < 13
        width = math.prod(shape[values.get("axis", 1) :]) if old else shape[values.get("axis", -1)]
    elif node.op == "BatchNormalization":
        keys["op"], width = "batch", shape[1] if len(shape) > 1 else 1
    elif node.op == "LRN":
        keys, width = {"op": "lrn", "window": values["size"] | 1}, shape[1]
    elif node.op == "InstanceNormalization":
        width = math.prod(shape[2:])
    elif node.op == "GroupNormalization":
        width = math.prod(shape[1:]) // values["num_groups"]
    elif node.op == "LpNormalization":
        width = shape[values.get("axis", -1)]
    elif node.op == "MeanVarianceNormalization":
        width = math.prod(shape[axis] for axis in values.get("axes", [0, 2, 3]))
    else:
        width = math.prod(shape[values.get("axis", -1) :])
    return Translation(layer_text("norm", **keys, rows=math.prod(shape) // width, width=width))


def gather(node: Node) -> Translation:
    if not node[0].stored or node.attributes.get("axis", 0) != 0:
        return copy(node)
    rows, *rest = node[0].shape
    if not rows:
        raise UnsupportedFormError("its table is empty")
    text = layer_text("embedding", rows=rows, dim=math.prod(rest), lookups=node[1].size)
    return Translation(text, [node[0]])


_GROUPS: dict[Translator, str] = {
    pool: "MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool GlobalLpPool",
    reduction: "ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogSum "
    "ReduceLogSumExp ReduceSumSquare ArgMax ArgMin",
    normalisation: "BatchNormalization InstanceNormalization LayerNormalization RMSNormalization "
    "GroupNormalization LpNormalization MeanVarianceNormalization LRN Softmax LogSoftmax Hardmax",
    activation: " ".join(ACTIVATIONS),
    arithmetic: " ".join(ARITHMETIC),
    rotary: "RotaryEmbedding",
    fourier: "STFT DFT",
    gather: "Gather",
    in_place: "TensorScatter",
    one_pass: "CumSum CumProd TopK NonZero NonMaxSuppression Unique Compress",
    copy: "Concat Transpose Slice Split Pad Expand Tile Resize Upsample GatherElements GatherND "
    "Scatter ScatterElements ScatterND DepthToSpace SpaceToDepth Col2Im Trilu OneHot "
    "ReverseSequence CenterCropPad MaxUnpool GridSample AffineGrid RoiAlign MaxRoiPool Range "
    "EyeLike ConstantOfShape RandomNormal RandomNormalLike RandomUniform RandomUniformLike "
    "Bernoulli Multinomial HannWindow HammingWindow BlackmanWindow MelWeightMatrix",
}
OPERATORS = {op: translate for translate, ops in _GROUPS.items() for op in ops.split()}
