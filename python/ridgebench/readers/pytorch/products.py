"""ATen's operators with MACs, as ONNX's."""

import math
import string
from dataclasses import replace

import numpy as np

from ridgebench.readers.onnx.formats import narrow_type
from ridgebench.readers.onnx.nodes import Shape, Stored, Tensor, UnsupportedFormError
from ridgebench.readers.pytorch.calls import GROUPED_PRODUCTS
from ridgebench.readers.pytorch.step import Step, by_operator


def _unexpanded(x: Tensor) -> Tensor:
    """A product of a batch and one weight may be decomposed as if each sample had a copy of it."""
    if x.stored and len(x.shape) == 3 and x.stored.elements == math.prod(x.shape[1:]):
        return x.view(*x.shape[1:])
    return x


def _product(step: Step, a: Tensor, b: Tensor, addend: Tensor | None) -> Tensor:
    if not (a.stored and b.stored):
        a, b = _unexpanded(a), _unexpanded(b)
    if addend is None:
        return step.emit("MatMul", a, b)
    if addend.stored and b.stored and addend.shape == step.shape[-1:]:
        return step.emit("Gemm", a, b, addend)
    y = step.emit("MatMul", a, b)
    return y if step.get("beta") == 0 else step.emit("Add", y, addend, part="add")


def linear(step: Step) -> Tensor:
    x, weight = step.given[:2]
    weight = step.transposed(weight, range(len(weight.shape))[::-1], "weight")
    return _product(step, x, weight, step.get("bias"))


def matmul(step: Step) -> Tensor:
    return _product(step, step.given[0], step.given[1], None)


def narrow_matmul(step: Step) -> Tensor:
    """Its operands' type is that of its arithmetic."""
    a, b = (replace(x, narrow=x.narrow or narrow_type(x.dtype)) for x in step.given[:2])
    return _product(step, a, b, step.get("bias"))


def addmm(step: Step) -> Tensor:
    addend, a, b = step.given
    return _product(step, a, b, addend)


def einsum(step: Step) -> Tensor:
    return step.expanded("Einsum", *step.given, equation=step.get("equation"))


def tensordot(step: Step) -> Tensor:
    a, b = step.given
    left = string.ascii_lowercase[: len(a.shape)]
    right = list(string.ascii_uppercase[: len(b.shape)])
    for i, j in zip(step.get("dims_self", []), step.get("dims_other", []), strict=True):
        right[j] = left[i]
    kept = [axis for axis in (*left, *right) if (axis in left) != (axis in right)]
    return step.expanded("Einsum", a, b, equation=f"{left},{''.join(right)}->{''.join(kept)}")


def bilinear(step: Step) -> Tensor:
    a, b, weight, *bias = step.given
    y = step.expanded("Einsum", a, weight, b, equation="...i,oij,...j->...o")
    return step.emit("Add", y, *bias, part="bias") if bias else y


def conv(step: Step) -> Tensor:
    x, weight = step.given[:2]
    rank = len(weight.shape) - 2
    padding = step.get("padding")
    keys = {
        "strides": step.sizes("stride", rank, [1]),
        "dilations": step.sizes("dilation", rank, [1]),
        "output_padding": step.sizes("output_padding", rank, [0]),
        "group": step.get("groups", 1),
    }
    if isinstance(padding, str):
        keys["auto_pad"] = "SAME_UPPER" if padding == "same" else "VALID"
    else:
        keys["pads"] = step.sizes("padding", rank, [0]) * 2
    op = "ConvTranspose" if "transpose" in step.op or step.get("transposed") else "Conv"
    lone = (1,) * (rank + 2 - len(x.shape))  # One sample may come without a batch axis.
    x = x.view(*lone, *x.shape)
    return step.emit(op, x, weight, step.get("bias"), shape=lone + step.shape, **keys)


def _stacked(directions: list[Tensor]) -> Tensor:
    """The weights of both directions are one operand in ONNX."""
    first, count = directions[0], len(directions)
    stored = first.stored and Stored(first.stored.id, count * first.size)
    return replace(first.view(count, *first.shape), stored=stored)


def _cell_of(step: Step) -> str:
    return step.op.partition("_")[0].upper()


def _states(step: Step) -> list[Tensor]:
    states = step.get("hx")
    return states if isinstance(states, list) else [states]


def recurrent(step: Step) -> list[Tensor]:
    if "batch_sizes" in step.call.args:
        raise UnsupportedFormError("its sequences are packed")
    weights = [each for each in step.get("params") if len(each.shape) == 2]
    directions, layers = 1 + step.get("bidirectional"), step.get("num_layers")
    if len(weights) != 2 * directions * layers:
        raise UnsupportedFormError("it projects its state")
    swap = (1, 0, 2) if step.get("batch_first") else (0, 1, 2)
    x, states, last = step.transposed(step.x, swap, "input"), _states(step), []
    for layer in range(layers):
        own = weights[2 * directions * layer :][: 2 * directions]
        steps, batch, hidden = *x.shape[:2], own[1].shape[1]
        state = (directions, batch, hidden)
        first = [each.view(*state) for each in states]
        operands = (x, _stacked(own[::2]), _stacked(own[1::2]), None, None, *first)
        node = step.node(_cell_of(step), *operands, part=f"l{layer}" * (layers > 1))
        x, *ends = step.place(node, (steps, batch, directions * hidden), *[state] * len(states))
        last.append(ends)
    outputs = [step.transposed(x, swap, "output")]
    for value, parts in zip(step.call.outputs[1:], zip(*last, strict=True), strict=True):
        if value.is_read:
            outputs.append(step.emit("Concat", *parts, shape=value.shape, part="state", axis=0))
        else:
            outputs.append(parts[-1])
    return outputs


def cell(step: Step) -> list[Tensor]:
    x, states = step.x, _states(step)
    weights = (_stacked([step.get(name)]) for name in ("w_ih", "w_hh"))
    node = step.node(_cell_of(step), x.view(1, *x.shape), *weights, None, None, *states)
    return step.place(node, *[(1, *step.shape)] * len(states))


def _heads(x: Tensor) -> Shape:
    """Batch, heads, tokens and width."""
    *outer, tokens, width = x.shape
    heads = outer.pop() if len(outer) > 1 else 1
    return math.prod(outer), heads, tokens, width


def attention(step: Step) -> Tensor:
    q, k, v = (step.get(name) for name in ("query", "key", "value"))
    mask = step.get("attn_mask") or step.get("attn_bias")
    q, k, v = (each.view(*_heads(each)) for each in (q, k, v))
    if len(step.x.shape) == 3 and step.get("enable_gqa"):
        q, k, v = (each.permuted(1, 0, 2, 3) for each in (q, k, v))
    return step.expanded("Attention", q, k, v, mask, is_causal=step.get("is_causal"))


def grouped_mm(step: Step) -> Tensor:
    """Each group of rows has its own matrix. The groups are taken to be of one size."""
    x, weight = step.given[:2]
    if len(x.shape) == len(weight.shape) == 3:
        return matmul(step)
    if (len(x.shape), len(weight.shape)) != (2, 3):
        raise UnsupportedFormError("its groups are not of rows")
    rows, (groups, depth, width) = x.shape[0], weight.shape
    sizes = np.arange(1, min(rows, groups, 1 << 16) + 1)
    used = int(sizes[rows % sizes == 0].max(initial=1))
    x, weight = x.view(used, rows // used, depth), weight.view(used, depth, width)
    return step.emit("MatMul", x, weight, shape=(used, rows // used, width))


def moe(step: Step) -> Tensor:
    node = step.node("MoE", step.x, *step.get("weights"), **step.get("sizes"))
    node.reads = [step.get("router")] if step.get("router") else []
    return step.flat.put(node, step.shape)


OPERATORS = by_operator(
    {
        linear: "linear _weight_int8pack_mm",
        matmul: "mm bmm matmul linalg_matmul mv dot vdot",
        narrow_matmul: "_int_mm _scaled_mm",
        addmm: "addmm baddbmm addmv",
        einsum: "einsum",
        tensordot: "tensordot",
        bilinear: "bilinear",
        conv: "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
        "_convolution",
        recurrent: "lstm gru rnn_tanh rnn_relu",
        cell: "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell",
        attention: "scaled_dot_product_attention _scaled_dot_product_attention_math "
        "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
        "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention",
        grouped_mm: GROUPED_PRODUCTS,
        moe: "moe",
    }
)
