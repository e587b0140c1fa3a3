"""ONNX's operators with MACs, as layers."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ridgebench._core import InputError
from ridgebench.readers.layers import layer_text, product_sizes
from ridgebench.readers.onnx.nodes import Node, Shape, Tensor, UnsupportedFormError


@dataclass
class Translation:
    layer: str | None
    weights: list[Tensor] = field(default_factory=list)
    """The operands that count as weights if they are constant."""
    channel_axis: int | None = None
    """The output's axis of channels, where -1 is the last, for a layer that can take a bias."""


Translator = Callable[[Node], Translation]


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


def _channels(node: Node) -> tuple[int, int]:
    x, w, groups = node[0].shape, node[1].shape, node.attributes.get("group", 1)
    channels, out = (w[0], w[1] * groups) if node.op == "ConvTranspose" else (w[1] * groups, w[0])
    if len(x) != len(w) or x[1] != channels:
        raise InputError(
            f"its input is {list(x)}, but weights {list(w)} need {channels} channels in axis 1"
        )
    return channels, out


def conv(node: Node) -> Translation:
    """A deformable one is counted as the plain one that follows its sampling."""
    values, transposed = node.attributes, node.op == "ConvTranspose"
    x, (channels, out) = node[0].shape, _channels(node)
    keys = window_keys(x[2:], node[1].shape[2:], values, transposed)
    if transposed:
        keys["output_pad"] = values.get("output_padding", 0)
    bias = int(node.optional(3 if node.op == "DeformConv" else 2) is not None)
    sizes = {"batch": x[0], "in": channels, "out": out, "groups": values.get("group", 1)}
    text = layer_text("deconv" if transposed else "conv", **sizes, **keys, bias=bias)
    return Translation(text, [node[1]], 1 - len(x))


def _product(node: Node, sizes: dict[str, int]) -> Translation:
    """The constant operand goes on the right, where a gemm has its weights."""
    swap = node[0].stored is not None and node[1].stored is None
    if swap:
        sizes["m"], sizes["n"] = sizes["n"], sizes["m"]
    text = layer_text("gemm", **sizes, bias=int(node.optional(2) is not None))
    return Translation(text, [node[0], node[1]], -2 if swap else -1)


def _gemm_operands(node: Node) -> tuple[Shape, Shape]:
    a, b = node[0].shape, node[1].shape
    if node.opset < 11:  # Old exporters leave the flattening to Gemm.
        a, b = ((shape[0], math.prod(shape[1:])) for shape in (a, b))
    if node.attributes.get("transA"):
        a = a[:-2] + a[-2:][::-1]
    return a, b[::-1] if node.attributes.get("transB") else b


def gemm(node: Node) -> Translation:
    return _product(node, product_sizes(*_gemm_operands(node)))


def matmul(node: Node) -> Translation:
    return _product(node, product_sizes(node[0].shape, node[1].shape))


def einsum_axes(node: Node) -> tuple[list[str], str, dict[str, int]]:
    """A letter for each axis of the operands and of the result, and the size of each letter."""
    inputs, arrow, output = node.attributes["equation"].replace(" ", "").partition("->")
    dotted = "".join(chr(0x3B1 + i) for i in range(64))  # No equation has Greek letters.
    terms = []
    sizes: dict[str, int] = {}
    for term, tensor in zip(inputs.split(","), node.given, strict=True):
        terms.append(term.replace("...", dotted[: len(tensor.shape) - len(term) + 3][::-1]))
        if len(terms[-1]) != len(tensor.shape):
            raise InputError(f"'{term}' does not fit an operand of {list(tensor.shape)}")
        for axis, size in zip(terms[-1], tensor.shape, strict=True):
            if size != 1 and sizes.get(axis, 1) not in (1, size):
                raise InputError(f"its axis '{axis}' is both {sizes[axis]} and {size} long")
            sizes[axis] = sizes.get(axis, 1) if size == 1 else size
    if not arrow:
        uses = Counter(inputs)
        output = "..." + "".join(sorted(a for a in uses if uses[a] == 1 and a.isalpha()))
    return terms, output.replace("...", "".join(a for a in dotted[::-1] if a in sizes)), sizes


def einsum(node: Node) -> Translation:
    terms, output, sizes = einsum_axes(node)
    a, b = (
        {axis for axis, size in zip(term, tensor.shape, strict=True) if size != 1}
        for term, tensor in zip(terms, node.given, strict=True)
    )

    def size(axes: Iterable[str]) -> int:
        return math.prod(sizes[axis] for axis in axes)

    axes = {"m": a - b, "n": b - a, "k": (a & b) - set(output), "batch": a & b & set(output)}
    product = _product(node, {key: size(each) for key, each in axes.items()})
    return Translation(product.layer, product.weights)


def recurrent(node: Node) -> Translation:
    steps, batch, width = node[0].shape
    if node.attributes.get("layout"):
        steps, batch = batch, steps
    if node[1].shape[2] != width:
        raise InputError(f"its input is {width} wide, but its weights are {list(node[1].shape)}")
    directions, _, hidden = node[2].shape
    sizes = {"batch": batch, "input": width, "hidden": hidden, "steps": steps}
    text = layer_text(node.op.lower(), **sizes, directions=directions)
    return Translation(text, [node[1], node[2]])


def attention(node: Node) -> Translation:
    return Translation(layer_text("attention", **node.attributes))


def experts(node: Node) -> Translation:
    return Translation(layer_text("moe", **node.attributes), node.given[1:])


OPERATORS: dict[str, Translator] = {
    **dict.fromkeys(["Conv", "ConvTranspose", "DeformConv"], conv),
    **dict.fromkeys(["LSTM", "GRU", "RNN"], recurrent),
    "Gemm": gemm,
    "MatMul": matmul,
    "Einsum": einsum,
    "Attention": attention,
    "MoE": experts,
}


def weight_places(node: Node) -> tuple[int, ...]:
    """The inputs that are weights if they are constant."""
    translate = OPERATORS.get(node.op)
    if translate in (gemm, matmul, einsum):
        return 0, 1
    return (1,) if translate is conv else (1, 2) if translate is recurrent else ()


def prepare(node: Node) -> Shape | None:
    """Checks a product's operands, and gives its output's shape where onnx's rule falls short."""
    if node.op == "Gemm":
        a, b = _gemm_operands(node)
        return *a[:-1], product_sizes(a, b)["n"]
    if node.op == "Einsum":
        _, output, sizes = einsum_axes(node)
        return tuple(sizes[axis] for axis in output)
    if node.op == "MatMul":
        product_sizes(node[0].shape, node[1].shape)
    elif OPERATORS[node.op] is conv:
        _channels(node)
    elif OPERATORS[node.op] is recurrent:
        node.attributes.setdefault("hidden_size", node[2].shape[2])
    return None
