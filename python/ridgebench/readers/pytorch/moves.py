"""ATen's operators that view, copy or make tensors, as ONNX's. Those that masks are built from get
the operands that tell their values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from ridgebench.readers.onnx.nodes import Shape, Tensor
from ridgebench.readers.pytorch.calls import CASTS, EXPANDS, RESHAPES, SCATTERS, TRANSPOSES
from ridgebench.readers.pytorch.step import Step, by_operator


def _with_axis(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def view(step: Step) -> Tensor:
    x, y = step.x, step.call.outputs[0]
    if x.dims is None or y.dims is None or x.size != math.prod(y.dims):
        return replace(x, dims=y.dims, value=None)  # Its bytes as another type.
    x = step.reshaped(x, *y.dims)
    return x if x.dtype == y.dtype or x.value is not None else step.emit("Cast", x, to=y.dtype)


def transpose(step: Step) -> Tensor:
    rank = len(step.x.shape)
    order = list(range(rank))
    if step.op == "permute":
        order = [axis % rank for axis in step.get("dims", [])]
    elif step.op in ("t", "numpy_T"):
        order.reverse()
    elif step.op.startswith("move"):
        moved, places = (
            [x % rank for x in step.sizes(key, 1, [])] for key in ("source", "destination")
        )
        order = [axis for axis in order if axis not in moved]
        for place, axis in sorted(zip(places, moved, strict=True)):
            order.insert(place, axis)
    elif rank:
        a, b = list(step.call.args.values())[1:] or (-2, -1)
        order[a], order[b] = order[b], order[a]
    return step.transposed(step.x, order)


def sliced(
    step: Step, x: Tensor, axis: int, start: int | None, count: int, by: int = 1, part: str = ""
) -> Tensor:
    """`start` is None if it depends on the data."""
    shape = _with_axis(x.shape, axis, count)
    if x.id in step.flat.caches:  # It is read where it lies.
        return x.view(*shape)
    starts = step.operand(None if start is None else [start])
    operands = (x, starts, None, step.operand([axis]), step.operand([by]))
    return step.emit("Slice", *operands, shape=shape, dtype=x.dtype, part=part)


def slice_(step: Step) -> Tensor:
    axis = step.axis()
    if step.op == "select":
        return sliced(step, step.x, axis, step.get("index"), 1)
    start = step.get("start", 0)
    start = start if isinstance(start, int) else None
    return sliced(step, step.x, axis, start, step.shape[axis], step.get("step", 1))


def split(step: Step) -> list[Tensor]:
    x, axis = step.x, step.axis()
    lengths = [1 if step.op == "unbind" else y.shape[axis] for y in step.call.outputs]
    if len(lengths) == 1:
        return [x]
    shapes = (_with_axis(x.shape, axis, each) for each in lengths)
    return step.place(step.node("Split", x, step.operand(lengths), axis=axis), *shapes)


def joined(step: Step, parts: Sequence[Tensor], axis: int, part: str = "") -> Tensor:
    shape = _with_axis(parts[0].shape, axis, sum(each.shape[axis] for each in parts))
    return step.emit("Concat", *parts, shape=shape, dtype=parts[0].dtype, part=part, axis=axis)


def concat(step: Step) -> Tensor:
    """An empty tensor of any shape may take part, as a cache does before its first token."""
    parts = [each for each in step.given if each.size] or step.given[:1]
    axis = step.get("dim", 0) % len(step.shape)
    if step.op == "stack":
        parts = [step.reshaped(each, *_with_axis(step.shape, axis, 1)) for each in parts]
    return parts[0] if len(parts) == 1 else step.emit("Concat", *parts, axis=axis)


def _expanded(step: Step, x: Tensor, shape: Shape | None = None) -> Tensor:
    shape = step.shape if shape is None else shape
    if x.size == math.prod(shape):
        return step.reshaped(x, *shape)
    return step.emit("Expand", x, shape=shape, dtype=x.dtype)


def expand(step: Step) -> Tensor:
    return _expanded(step, step.x)


def overwrite(step: Step) -> Tensor:
    return _expanded(step, step.operands(2)[1])


def broadcast(step: Step) -> list[Tensor]:
    if step.op == "broadcast_tensors":
        return [_expanded(step, each) for each in step.given]
    axes = list(range(len(step.shape)))  # A grid.
    if step.get("indexing") == "xy":
        axes[:2] = axes[1::-1]
    ones = (1,) * len(axes)
    return [
        _expanded(step, step.reshaped(each, *_with_axis(ones, axis, each.size)))
        for axis, each in zip(axes, step.given, strict=True)
    ]


def tile(step: Step) -> Tensor:
    ones = (1,) * (len(step.shape) - len(step.x.shape))
    return step.emit("Tile", step.reshaped(step.x, *ones, *step.x.shape))


def repeat_each(step: Step) -> Tensor:
    x, times = step.x, step.get("repeats")
    if not isinstance(times, int) or step.get("dim") is None:
        return copy(step)
    axis = step.axis()
    spread = step.reshaped(x, *_with_axis(x.shape, axis, x.shape[axis], 1))
    return _expanded(step, spread, _with_axis(x.shape, axis, x.shape[axis], times))


def embedding(step: Step) -> Tensor:
    return step.emit("Gather", *step.given[:2], axis=0)


def embedding_bag(step: Step) -> Tensor:
    table, indices = step.given[:2]
    shape = (indices.size, table.shape[1])
    rows = step.emit("Gather", table, indices, shape=shape, axis=0)
    bags = step.shape[0]
    each = rows.view(bags, max(indices.size // max(bags, 1), 1), table.shape[1])
    return step.emit("ReduceSum", each, part="sum", axes=[1])


def index_select(step: Step) -> Tensor:
    return step.emit("Gather", *step.given, axis=step.axis())


def index(step: Step) -> Tensor:
    places = step.get("indices")
    given = [each for each in places if each]
    if any(each.dtype == TensorProto.BOOL for each in given):
        return step.emit("Compress", *step.given)
    if len(given) == 1:
        return step.emit("Gather", step.x, *given, axis=places.index(given[0]))
    if None in places or not all(each.stored for each in given):
        return copy(step)
    shape = (*np.broadcast_shapes(*(each.shape for each in given)), 1)
    columns = [_expanded(step, step.reshaped(x, *x.shape, 1), shape) for x in given]
    return step.emit("GatherND", step.x, joined(step, columns, len(shape) - 1))


def scatter(step: Step) -> Tensor:
    """Writes into a part of a tensor."""
    names = [name for name in ("src", "source", "values", "value") if name in step.call.args]
    x, new = step.x, step.operand(step.get(names[0]))
    if x.id in step.flat.caches:
        if new.id in step.flat.caches:  # A part of it has been written, and is put back.
            return new
        whole = step.call.first.whole.shape
        present = step.emit("TensorScatter", x.view(*whole), new, shape=whole)
        step.flat.caches.add(present.id)
        return present
    if step.op.endswith("_scatter") and new.size == x.size:
        return new
    places = [each for each in step.given[1:] if each is not new] or [step.operand([0])]
    return step.emit("ScatterND", x, places[0], new)


def pad(step: Step) -> Tensor:
    return step.emit("Pad", step.x)


def triangle(step: Step) -> Tensor:
    offset = step.operand(step.get("diagonal", 0))
    return step.emit("Trilu", step.x, offset, upper=int(step.op == "triu"))


def copy(step: Step) -> Tensor:
    """Any other way to move elements."""
    if step.op == "as_strided" and step.x.size == math.prod(step.shape):
        return step.x
    return step.emit("GatherElements", *step.given)


def filled(step: Step) -> Tensor:
    value = step.get("fill_value", step.get("s", 1 if "ones" in step.op else 0))
    return _expanded(step, replace(step.operand(value), dtype=step.call.outputs[0].dtype))


def count_up(step: Step) -> Tensor:
    start, by = step.operand(step.get("start", 0)), step.operand(step.get("step", 1))
    return step.emit("Range", start, step.operand(step.get("end")), by)


def constant(step: Step) -> Tensor:
    return step.flat.constant(step.shape, step.call.outputs[0].dtype)


def random(step: Step) -> Tensor:
    return step.emit("RandomUniform", *step.given)


OPERATORS = by_operator(
    {
        view: RESHAPES | CASTS,
        transpose: TRANSPOSES,
        slice_: "slice narrow select",
        split: "split split_with_sizes unsafe_split chunk unsafe_chunk unbind tensor_split",
        concat: "cat concat concatenate stack",
        expand: EXPANDS,
        overwrite: "copy fill",
        broadcast: "broadcast_tensors meshgrid",
        tile: "repeat tile",
        repeat_each: "repeat_interleave",
        embedding: "embedding",
        embedding_bag: "embedding_bag _embedding_bag _embedding_bag_forward_only",
        index_select: "index_select",
        index: "index _unsafe_index",
        scatter: SCATTERS,
        pad: "pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d "
        "replication_pad1d replication_pad2d replication_pad3d",
        triangle: "triu tril",
        copy: "gather take take_along_dim scatter_add scatter_reduce index_add index_fill "
        "index_reduce masked_scatter flip roll rot90 unfold im2col col2im as_strided diag diagonal "
        "diag_embed hstack vstack real imag one_hot pixel_shuffle pixel_unshuffle channel_shuffle "
        "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
        "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d "
        "upsample_bicubic2d upsample_trilinear3d _upsample_bilinear2d_aa _upsample_bicubic2d_aa "
        "grid_sampler grid_sampler_2d grid_sampler_3d affine_grid_generator max_unpool2d "
        "max_unpool3d torchvision.roi_align torchvision.roi_pool",
        filled: "zeros ones full empty zero scalar_tensor zeros_like ones_like full_like "
        "empty_like new_zeros new_ones new_full new_empty",
        count_up: "arange",
        constant: "eye linspace logspace empty_strided empty_permuted new_empty_strided "
        "hann_window hamming_window tril_indices triu_indices",
        random: "rand randn randint randperm rand_like randn_like randint_like bernoulli normal "
        "uniform exponential multinomial",
    }
)
