"""ATen's arithmetic without MACs, as ONNX's. Where ONNX has no such operator, one of like cost
stands in."""

import math

import numpy as np
from onnx import TensorProto

from ridgebench.readers.onnx.nodes import Tensor
from ridgebench.readers.pytorch.moves import joined, sliced
from ridgebench.readers.pytorch.step import Step, by_operator


def _by_name(groups: dict[str, str]) -> dict[str, str]:
    return {op: standard for standard, ops in groups.items() for op in ops.split()}


_UNARY = _by_name(
    {
        "Relu": "relu",
        "LeakyRelu": "leaky_relu rrelu rrelu_with_noise rrelu_with_noise_functional",
        "PRelu": "prelu _prelu_kernel",
        "ThresholdedRelu": "threshold",
        "Shrink": "hardshrink softshrink",
        "Abs": "abs absolute",
        "Neg": "neg negative conj _conj",
        "Sign": "sign sgn signbit",
        "Floor": "floor",
        "Ceil": "ceil",
        "Round": "round trunc frac",
        "Not": "logical_not",
        "BitwiseNot": "bitwise_not __invert__",
        "IsNaN": "isnan",
        "IsInf": "isinf isfinite isneginf isposinf",
        "Clip": "clamp clip clamp_min clamp_max hardtanh relu6 nan_to_num",
        "HardSigmoid": "hardsigmoid",
        "Sigmoid": "sigmoid special_expit",
        "Exp": "exp exp2 expm1",
        "Log": "log log2 log10 log1p logit lgamma",
        "Sqrt": "sqrt",
        "Reciprocal": "reciprocal",
        "Softplus": "softplus log_sigmoid log_sigmoid_forward",
        "Elu": "elu selu celu",
        "Tanh": "tanh",
        "Erf": "erf erfc erfinv special_erf",
        "Sin": "sin sinc tan asin acos atan sinh cosh asinh acosh atanh angle",
        "Cos": "cos",
        "HardSwish": "hardswish",
        "Swish": "silu",
        "Mish": "mish",
        "Gelu": "gelu",
    }
)
_BINARY = _by_name(
    {
        "Add": "add complex",
        "Sub": "sub subtract",
        "Mul": "mul multiply",
        "Div": "div divide true_divide floor_divide",
        "Pow": "pow float_power atan2 hypot xlogy logaddexp polar",
        "Mod": "remainder fmod",
        "Max": "maximum fmax",
        "Min": "minimum fmin",
        "Equal": "eq",
        "Less": "lt less",
        "LessOrEqual": "le less_equal",
        "Greater": "gt greater",
        "GreaterOrEqual": "ge greater_equal",
        "And": "logical_and",
        "Or": "logical_or",
        "Xor": "logical_xor",
        "BitwiseAnd": "bitwise_and __and__",
        "BitwiseOr": "bitwise_or __or__",
        "BitwiseXor": "bitwise_xor __xor__",
        "BitShift": "bitwise_left_shift bitwise_right_shift __lshift__ __rshift__",
    }
)
_LOGICAL = {"BitwiseAnd": "And", "BitwiseOr": "Or", "BitwiseXor": "Xor", "BitwiseNot": "Not"}
_REDUCTIONS = _by_name(
    {
        "ReduceMean": "mean nanmean var var_mean prims.var",
        "ReduceSum": "sum nansum count_nonzero prims.sum",
        "ReduceMax": "amax max any",
        "ReduceMin": "amin min all aminmax",
        "ReduceProd": "prod",
        "ReduceL2": "norm linalg_norm linalg_vector_norm frobenius_norm std std_mean",
        "ReduceLogSumExp": "logsumexp",
        "ArgMax": "argmax",
        "ArgMin": "argmin",
    }
)
_PASSES = _by_name(
    {
        "CumSum": "cumsum",
        "CumProd": "cumprod cummax cummin logcumsumexp",
        "TopK": "topk sort argsort kthvalue median",
        "NonZero": "nonzero nonzero_static nonzero_numpy argwhere",
        "Unique": "_unique2 unique_consecutive unique_dim bincount histc bucketize searchsorted "
        "isin",
        "Compress": "masked_select",
        "NonMaxSuppression": "torchvision.nms",
    }
)


def _standard(step: Step, table: dict[str, str]) -> str:
    op = table[step.op]
    return _LOGICAL.get(op, op) if step.call.outputs[0].dtype == TensorProto.BOOL else op


def unary(step: Step) -> Tensor:
    return step.emit(_standard(step, _UNARY), step.x)


def binary(step: Step) -> Tensor:
    return step.emit(_standard(step, _BINARY), *step.operands(2))


def reversed_subtraction(step: Step) -> Tensor:
    return step.emit("Sub", *step.operands(2)[::-1])


def unequal(step: Step) -> Tensor:
    return step.emit("Not", step.emit("Equal", *step.operands(2)), part="not")


def square(step: Step) -> Tensor:
    return step.emit("Pow", step.x, step.operand(2))


def rsqrt(step: Step) -> Tensor:
    return step.emit("Reciprocal", step.emit("Sqrt", step.x), part="reciprocal")


def outer(step: Step) -> Tensor:
    return step.emit("Mul", step.reshaped(step.x, step.x.size, 1), step.given[1])


def multiply_add(step: Step) -> Tensor:
    x, a, b = step.operands(3)
    shape = np.broadcast_shapes(a.shape, b.shape)
    return step.emit("Add", x, step.emit("Mul", a, b, shape=shape, part="mul"))


def where(step: Step) -> Tensor | list[Tensor]:
    if len(step.call.args) == 1:
        return step.emit("NonZero", step.x)
    return step.emit("Where", *step.operands(3))


def masked_fill(step: Step) -> Tensor:
    x, mask, value = step.operands(3)
    return step.emit("Where", mask, value, x)


def glu(step: Step) -> Tensor:
    half = step.x.view(*step.shape)
    return step.emit("Mul", half, step.emit("Sigmoid", half, part="gate"))


def difference(step: Step) -> Tensor:
    axis = step.axis(-1)
    parts = [each for each in (step.get("prepend"), step.x, step.get("append")) if each]
    x = joined(step, parts, axis, "join")
    for _ in range(min(step.get("n", 1), x.shape[axis])):
        length = x.shape[axis] - 1
        later, earlier = (sliced(step, x, axis, start, length, part="slice") for start in (1, 0))
        x = step.emit("Sub", later, earlier, shape=later.shape)
    return x


def reduction(step: Step) -> Tensor:
    if "other" in step.call.args:  # `max` and `min` of two tensors.
        return step.emit(step.op.title(), *step.operands(2))
    x, axes = step.x, step.sizes("dim", 1, range(len(step.x.shape)))
    axes = [axis % max(len(x.shape), 1) for axis in axes]
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    shape = kept if math.prod(kept) == math.prod(step.shape) else step.shape
    return step.emit(_REDUCTIONS[step.op], x, shape=shape, axes=axes)


def one_pass(step: Step) -> list[Tensor]:
    node = step.node(_PASSES[step.op], step.x, step.operand(step.get("dim", 0)))
    return step.place(node, *(each.shape for each in step.call.outputs))


def softmax(step: Step) -> Tensor:
    return step.emit("LogSoftmax" if "log" in step.op else "Softmax", step.x, axis=step.axis(-1))


def layer_norm(step: Step) -> Tensor:
    op = "RMSNormalization" if "rms" in step.op else "LayerNormalization"
    return step.emit(op, *step.given, axis=-len(step.get("normalized_shape")))


def group_norm(step: Step) -> Tensor:
    groups = step.get("num_groups") or step.get("group")
    return step.emit("GroupNormalization", *step.given, num_groups=groups)


def instance_norm(step: Step) -> Tensor:
    op = "InstanceNormalization" if step.get("use_input_stats") else "BatchNormalization"
    return step.emit(op, *step.given)


def batch_norm(step: Step) -> Tensor:
    """Without running statistics it takes the batch's own, and so is no constant scaling."""
    if step.get("running_mean") is None:
        axes = [axis for axis in range(len(step.shape)) if axis != 1]
        return step.emit("MeanVarianceNormalization", *step.given, axes=axes)
    return step.emit("BatchNormalization", *step.given)


def weight_norm(step: Step) -> Tensor:
    return step.emit("Mul", *step.given)


def _pool(step: Step, rank: int, **keys: object) -> Tensor:
    lone = (1,) * (rank + 2 - len(step.shape))  # One sample may come without a batch axis.
    op = "MaxPool" if "max" in step.op else "AveragePool"
    node = step.node(op, step.x.view(*lone, *step.x.shape))
    node.attributes = keys
    return step.place(node, lone + step.shape)[0]


def _pooled_axes(step: Step) -> int:
    return int(step.op.partition("pool")[2][0])


def pool(step: Step) -> Tensor:
    rank = _pooled_axes(step)
    kernel = step.sizes("kernel_size", rank, [])
    return _pool(
        step,
        rank,
        kernel_shape=kernel,
        strides=step.sizes("stride", rank, kernel),
        pads=step.sizes("padding", rank, [0]) * 2,
        dilations=step.sizes("dilation", rank, [1]),
        ceil_mode=step.get("ceil_mode", False),
    )


def adaptive_pool(step: Step) -> Tensor:
    """Even windows that give as many outputs stand in."""
    rank = _pooled_axes(step)
    sizes = list(zip(step.x.shape[-rank:], step.shape[-rank:], strict=True))
    if step.x.shape == step.shape:
        return step.x
    if any(before < after for before, after in sizes):
        return step.emit("Resize", step.x)
    kernel = [before - (after - 1) * (before // after) for before, after in sizes]
    strides = [before // after if after > 1 else 1 for before, after in sizes]
    return _pool(step, rank, kernel_shape=kernel, strides=strides)


def fourier(step: Step) -> Tensor:
    """As transforms along one axis of as many points. A complex axis has twice its length here."""
    x, shape = step.x, step.shape
    if step.op == "stft":
        points = step.get("n_fft")
    else:
        every = range(len(shape)) if step.op.endswith("n") else [-2, -1]
        axes = step.sizes("dim", 1, every if step.op[-1] in "2n" else [-1])
        points = math.prod(min(x.shape[axis], shape[axis]) for axis in axes)
    rows = math.prod(shape[:-1])
    return step.emit("DFT", x, step.operand(max(points, 2)), shape=(rows, shape[-1], 1))


def quantisation(step: Step) -> Tensor:
    op = "DequantizeLinear" if ".dequantize" in step.op else "QuantizeLinear"
    return step.expanded(op, *step.operands(2), output_dtype=step.call.outputs[0].dtype)


def _in_each_rank(*forms: str) -> str:
    return " ".join(form.format(rank) for form in forms for rank in (1, 2, 3))


OPERATORS = by_operator(
    {
        unary: " ".join(_UNARY),
        binary: " ".join(_BINARY),
        reduction: " ".join(_REDUCTIONS),
        one_pass: " ".join(_PASSES),
        reversed_subtraction: "rsub",
        unequal: "ne not_equal",
        square: "square",
        rsqrt: "rsqrt",
        outer: "outer ger",
        multiply_add: "addcmul addcdiv lerp",
        where: "where",
        masked_fill: "masked_fill",
        glu: "glu",
        difference: "diff",
        softmax: "softmax _softmax _safe_softmax log_softmax _log_softmax",
        layer_norm: "layer_norm native_layer_norm rms_norm _fused_rms_norm",
        group_norm: "group_norm native_group_norm",
        instance_norm: "instance_norm",
        batch_norm: "batch_norm native_batch_norm cudnn_batch_norm _native_batch_norm_legit "
        "_native_batch_norm_legit_no_training _native_batch_norm_legit_functional "
        "_batch_norm_no_update _batch_norm_with_update _batch_norm_with_update_functional",
        weight_norm: "_weight_norm _weight_norm_interface",
        pool: _in_each_rank("max_pool{}d", "max_pool{}d_with_indices", "avg_pool{}d"),
        adaptive_pool: _in_each_rank(
            "adaptive_avg_pool{}d", "_adaptive_avg_pool{}d", "adaptive_max_pool{}d"
        ),
        fourier: "stft _fft_r2c _fft_c2r _fft_c2c "
        + " ".join(f"fft_{a}fft{b}" for a in ("", "i", "r", "ir") for b in ("", "2", "n")),
        quantisation: " ".join(
            f"quantized_decomposed.{way}_per_{scale}"
            for way in ("quantize", "dequantize")
            for scale in ("tensor", "channel")
        ),
    }
)
