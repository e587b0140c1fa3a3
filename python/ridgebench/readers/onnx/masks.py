"""Tells which keys an attention mask lets each query see.

A mask for a long prompt has billions of elements, so only some of its rows are computed: each
operator on the way to it says which elements of its inputs it needs for those."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ridgebench.readers.onnx.file import stored_elements
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import FAULTS, Node, Shape, Tensor, UnknownShapeError

Mask = tuple[bool, int]
"""Whether it is causal, and its window or 0."""
_Values = NDArray[Any]
_Places = NDArray[np.intp]
"""Elements of a tensor, counted in row-major order."""
_Index = list[_Places]
"""The same, as one array for each axis."""
_Read = Callable[[Tensor, _Index], _Values]

_HIDDEN = -9000.0  # Models add -10000 or less to the scores that they hide.
_SAMPLE = 1 << 14  # Elements of a mask that are computed, unless those are too few rows.
_FEWEST_ROWS = 6
_MOST_KEYS = 1 << 22
_BUDGET = 1 << 29  # Elements computed for all the masks of a file.
_LONGEST_PATH = 12  # Nodes between the product of queries and keys and its softmax.
_ELEMENTWISE: dict[str, Callable[..., _Values]] = {
    "Abs": np.abs,
    "Add": np.add,
    "BitwiseNot": np.invert,
    "BitwiseOr": np.bitwise_or,
    "Div": np.divide,
    "Equal": np.equal,
    "Floor": np.floor,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Log": np.log,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Sub": np.subtract,
    "Where": np.where,
    "Xor": np.logical_xor,
}


class _UntoldError(Exception):
    """The values depend on the data, or on an operator that is not computed here."""


def _places(index: _Index, shape: Shape, like: _Places) -> _Places:
    """An axis of one element broadcasts, as do those that `shape` lacks."""
    places = np.zeros_like(like)
    for at, size in zip(index[len(index) - len(shape) :], shape, strict=True):
        places = places * size + (at if size > 1 else 0)
    return places


class _Sampler:
    """Computes chosen elements of a tensor."""

    def __init__(self, flat: FlatModel, inputs: Sequence[Tensor]) -> None:
        self._flat = flat
        # A mask of padding has one row for each sample, and no token is taken to be padding.
        self._unpadded = {x.id for x in inputs if "mask" in x.id.lower() and len(x.dims or ()) == 2}
        self.makers = {y.id: node for node in flat.nodes for y in node.outputs} | flat.folded
        self._budget = _BUDGET
        self._recent = functools.lru_cache(64)(self._computed)  # Blocks share most of a mask.

    def values(self, x: Tensor, places: _Places) -> _Values:
        if x.value is not None:
            return x.value.reshape(-1)[places]
        if (values := self._recent(x, places.tobytes())) is None:
            raise _UntoldError
        return values.astype(onnx.helper.tensor_dtype_to_np_dtype(x.dtype), copy=False)

    def _computed(self, x: Tensor, packed: bytes) -> _Values | None:
        places = np.frombuffer(packed, np.intp)
        self._budget -= max(places.size, _SAMPLE)
        try:
            return self._made(x, places) if self._budget >= 0 else None
        except _UntoldError:
            return None

    def _made(self, x: Tensor, places: _Places) -> _Values | None:
        if x.id in self._flat.protos:
            return stored_elements(self._flat.protos[x.id], self._flat.path, places)
        if x.id in self._unpadded:
            return np.ones(places.shape)
        node = self.makers.get(x.id)
        if node is None or len(node.outputs) != 1 or node.uncounted:
            return None
        shape = node.outputs[0].shape
        index = list(np.unravel_index(places, shape)) if shape else []

        def read(tensor: Tensor, where: _Index = index) -> _Values:
            return self.values(tensor, _places(where, tensor.shape, places))

        if node.op in ("And", "BitwiseAnd"):
            return _both(node, index, read)
        if node.op in _ELEMENTWISE:
            return _ELEMENTWISE[node.op](*map(read, node.given))
        if node.op in _MOVES:
            return read(node[0], _MOVES[node.op](node, index, read))
        return self._generated(node, index, places, read)

    def _generated(self, node: Node, index: _Index, places: _Places, read: _Read) -> _Values | None:
        get = node.attributes.get
        if node.op == "ConstantOfShape":
            fill = get("value")
            return np.full(places.shape, onnx.numpy_helper.to_array(fill).flat[0] if fill else 0)
        if node.op == "Range":
            return np.asarray(read(node[0], index) + places * read(node[2], index))
        if node.op == "Trilu":
            above = index[-1] - index[-2] - (node[1].integers()[0] if node.optional(1) else 0)
            return np.where(above >= 0 if get("upper", 1) else above <= 0, read(node[0], index), 0)
        if node.op == "Concat":
            return _joined(node, index, read)
        if node.op == "CumSum" and node[0].size <= _MOST_KEYS and not any(node.attributes.values()):
            whole = self.values(node[0], np.arange(node[0].size)).reshape(node[0].shape)
            return whole.cumsum(node[1].integers()[0]).reshape(-1)[places]
        if node.op == "ScatterND" and node[2].size == node[0].size and not get("reduction"):
            return self.values(node[2], places)  # How PyTorch exports `mask[..., :n] = other`.
        return None


def _both(node: Node, index: _Index, read: _Read) -> _Values | None:
    """A causal mask stays so beside one that depends on the data, as of packed sequences."""
    told = []
    for side in node.given:
        with contextlib.suppress(_UntoldError):
            told.append(read(side, index))
    if len(told) == 2:
        return np.asarray(told[0] & told[1])
    return told[0] if told and told[0][-1] and not told[0].all() else None


def _joined(node: Node, index: _Index, read: _Read) -> _Values:
    axis, start = node.attributes["axis"], 0
    values = np.zeros(index[0].shape)
    for part in (each for each in node.given if each.size):
        inside = list(index)
        inside[axis] = np.clip(index[axis] - start, 0, part.shape[axis] - 1)
        values = np.where(index[axis] >= start, read(part, inside), values)
        start += part.shape[axis]
    return values


def _transposed(node: Node, index: _Index, _: _Read) -> _Index:
    order = list(node.attributes.get("perm", range(len(index))[::-1]))
    return [index[order.index(axis)] for axis in range(len(index))]


def _sliced(node: Node, index: _Index, _: _Read) -> _Index:
    def given(place: int, name: str) -> list[int] | None:
        return node[place].integers() if node.optional(place) else node.attributes.get(name)

    starts = given(1, "starts") or []
    axes, steps = given(3, "axes") or range(len(starts)), given(4, "steps") or [1] * len(starts)
    source = list(index)
    for axis, start, step in zip(axes, starts, steps, strict=True):
        source[axis] = range(node[0].shape[axis])[start::step].start + index[axis] * step
    return source


def _gathered(node: Node, index: _Index, read: _Read) -> _Index:
    axis = node.attributes.get("axis", 0) % len(node[0].shape)
    end = axis + len(node[1].shape)
    chosen = read(node[1], index[axis:end]) % node[0].shape[axis]
    return [*index[:axis], chosen, *index[end:]]


def _gathered_nd(node: Node, index: _Index, read: _Read) -> _Index:
    *outer, depth = node[1].shape
    batch, at = node.attributes.get("batch_dims", 0), index[: len(outer)]
    chosen = [
        read(node[1], [*at, np.full_like(index[0], i)]) % node[0].shape[batch + i]
        for i in range(depth)
    ]
    return [*at[:batch], *chosen, *index[len(outer) :]]


_MOVES: dict[str, Callable[[Node, _Index, _Read], _Index]] = {
    "Expand": lambda _, index, __: index,
    "Tile": lambda node, index, _: [at % n for at, n in zip(index, node[0].shape, strict=True)],
    "Transpose": _transposed,
    "Slice": _sliced,
    "Gather": _gathered,
    "GatherND": _gathered_nd,
}
"""For each element of the output, the element of the first input that it is."""


def _rows(count: int, queries: int, keys: int) -> _Places:
    """Spread over all samples and heads. The last query shows a window, and the first a future."""
    spread = np.linspace(0, count - 1, min(count, max(_SAMPLE // keys, _FEWEST_ROWS)))
    return np.unique([*spread.astype(np.intp), queries - 1])


def _pattern(seen: NDArray[np.bool_], own: _Places) -> Mask | None:
    """`seen` has some rows of a mask, and `own` the position of each row's query among the keys."""
    if seen.all():
        return False, 0
    behind = own[:, None] - np.arange(seen.shape[1])
    window = 0 if seen[-1].all() else int(seen[-1].sum())
    near = behind < (window or seen.shape[1])
    for causal in (True, False):
        if own.min() >= 0 and np.array_equal(seen, near & (behind >= 0) if causal else near):
            return causal, window
    return None


class _Masks:
    def __init__(self, flat: FlatModel, inputs: Sequence[Tensor]) -> None:
        self._sampler = _Sampler(flat, inputs)
        self.tell = functools.cache(self._tell)

    def beside_scores(self, scores: Tensor, steps: int = _LONGEST_PATH) -> Iterator[Tensor]:
        """The operands of the elementwise nodes that lead from a product to `scores`."""
        node = self._sampler.makers.get(scores.id)
        if node is None or not steps or node.op not in (*_ELEMENTWISE, "Tanh", "Clip"):
            return
        way = next((x for x in node.variables if self._from_product(x.id, steps)), None)
        if way:
            yield from (x for x in node.given if x is not way)
            yield from self.beside_scores(way, steps - 1)

    def _from_product(self, name: str, steps: int) -> bool:
        names = {name}
        for _ in range(steps):
            nodes = [self._sampler.makers[each] for each in names if each in self._sampler.makers]
            if any(node.op in ("MatMul", "Einsum", "Gemm") for node in nodes):
                return True
            names = {x.id for node in nodes for x in node.variables[:3]}
        return False

    def _seen(self, x: Tensor, places: _Places) -> NDArray[np.bool_]:
        values = self._sampler.values(x, places)
        if np.isin(values, (0, 1)).all():  # Either may mean "seen", but the last query sees itself.
            return np.asarray(values == values[-1])
        return np.asarray(values > _HIDDEN)

    def _seen_under_bias(self, x: Tensor, places: _Places) -> NDArray[np.bool_]:
        """Some models join their mask to a bias of positions, which hides nothing."""
        try:
            return self._seen(x, places)
        except _UntoldError:
            node = self._sampler.makers.get(x.id)
            if node is None or node.op not in ("Add", "Where"):
                raise
        index = list(np.unravel_index(places, node.outputs[0].shape))
        if node.op == "Where":  # It picks the bias, or a constant that hides the score.
            hides = [y.value is not None and y.value.max() <= _HIDDEN for y in node.given[1:]]
            if not any(hides):
                raise _UntoldError
            picks = self._sampler.values(node[0], _places(index, node[0].shape, places))
            return np.asarray(picks.astype(bool) == hides[1])
        for term in node.given:
            try:
                values = self._sampler.values(term, _places(index, term.shape, places))
            except _UntoldError:
                continue
            if not (seen := np.asarray(values > _HIDDEN)).all():
                return seen
        raise _UntoldError

    def _tell(self, x: Tensor) -> Mask | None:
        *_, queries, keys = (1, 1, *(x.dims or ()))
        if not 1 < keys <= _MOST_KEYS or not x.size:
            return None
        rows = _rows(math.prod(x.shape[:-1]), queries, keys)
        places = (rows[:, None] * keys + np.arange(keys)).reshape(-1)
        try:
            with np.errstate(all="ignore"):
                seen = self._seen_under_bias(x, places)
        except (_UntoldError, UnknownShapeError, *FAULTS):
            return None
        return _pattern(seen.reshape(-1, keys), keys - queries + rows % queries)


def _is_over_last_axis(softmax: Node) -> bool:
    return softmax.attributes.get("axis", -1) in (-1, len(softmax[0].dims or ()) - 1)


def masks_of(flat: FlatModel, inputs: Sequence[Tensor]) -> dict[str, Mask]:
    """By their ids, the tensors that mask attention's scores in a pattern that a layer can have."""
    masks = _Masks(flat, inputs)
    found: dict[str, Mask] = {}
    for node in flat.nodes:
        if node.op == "Softmax" and _is_over_last_axis(node):
            candidates = list(masks.beside_scores(node[0]))
        else:
            candidates = node.given[3:] if node.op == "Attention" else []
        found |= {x.id: mask for x in candidates if (mask := masks.tell(x))}
    return found
