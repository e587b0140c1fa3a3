"""ONNX's attention operator and ONNX Runtime's, as attention layers. A past and its present are one
cache, which grows in place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from onnx import TensorProto

from ridgebench._core import InputError
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor
from ridgebench.readers.onnx.quantised import on_integers
from ridgebench.readers.onnx.spelling import ABSENT, Expansion, plus, with_inputs


class _Heads(NamedTuple):
    """The queries, or the new keys or values, whichever way their tensor is laid out."""

    tensor: Tensor
    heads: int
    tokens: int
    dim: int

    @property
    def dims(self) -> tuple[int, ...]:
        return self.tensor.shape[0], self.heads, self.tokens, self.dim


class _Band(NamedTuple):
    """How many keys a query sees before and after its own position; None for all of them."""

    before: int | None = None
    after: int | None = None
    first: int | None = None
    """The first query's position, unless the queries are the last of the keys' positions."""


class _Keys(NamedTuple):
    k: _Heads
    v: _Heads
    caches: list[Tensor]
    """As they are held, with the new tokens."""
    lengths: Sequence[int] = ()
    """For each sample, or for all: how many of the keys that are held are real."""


def _heads(tensor: Tensor, heads: int) -> _Heads:
    if len(tensor.shape) == 4:
        return _Heads(tensor, *tensor.shape[1:])
    if len(tensor.shape) == 5:  # Packed with others: batch, tokens, heads, 2 or 3, dim.
        return _Heads(tensor, tensor.shape[2], tensor.shape[1], tensor.shape[4])
    _, tokens, width = tensor.shape
    return _Heads(tensor, heads, tokens, width // heads)


def _with_tokens(cache: Tensor, tokens: int) -> Tensor:
    return cache.view(*cache.shape[:-2], tokens, cache.shape[-1])


def _presents(
    node: Node, flat: FlatModel, new: Sequence[Tensor], past_at: int, held: int | None = None
) -> list[Tensor]:
    """The caches for `new`, whose pasts start at that input. Unless they hold `held` tokens, they
    grow by the new ones."""
    if node.optional(past_at):
        pasts = [node[past_at + i] for i in range(len(new))]
        tokens = pasts[0].shape[-2] + new[0].shape[-2] if held is None else held
        caches = [_with_tokens(past, tokens) for past in pasts]
    elif any(node.wanted[1:2]):
        caches = [flat.variable(x.dims, x.dtype) for x in new]
    else:
        return []
    flat.caches.update(each.id for each in caches)
    flat.presents.update((each.id, each) for each in caches)
    return caches


def _lengths(node: Node, flat: FlatModel, at: int, meaning: str) -> list[int]:
    """The values of that input. The user is asked for one that the model takes; one that it
    computes from a mask is unknown, and the mask is taken to be full."""
    if not (x := node.optional(at)):
        return []
    if x.value is None and x.input_name and meaning:
        flat.missing.ask(x.input_name, f"{meaning} of '{node.name}'", x)
    return [] if x.value is None else x.integers()


def _layers(queries: int, keys: int, band: _Band) -> Iterator[dict[str, int]]:
    """Layers that see the same pairs. A layer's queries are the last of its keys' positions, and
    see either no later key or all of them."""
    first = keys - queries if band.first is None else band.first
    if band.after is not None:
        blind = min(max(-first - band.after, 0), queries)
        first, queries = first + blind, queries - blind
        if bounded := min(max(keys - band.after - first, 0), queries):
            window = 0 if band.before is None else band.before + band.after + 1
            yield {"q": bounded, "kv": first + bounded + band.after, "causal": 1, "window": window}
            first, queries = first + bounded, queries - bounded
    if queries and keys:
        reach = 0 if band.before is None else band.before + 1 + keys - queries - first
        yield {"q": queries, "kv": keys, "window": max(reach, 0) if queries <= keys else 0}


def _attend(
    node: Node, flat: FlatModel, q: _Heads, keys: _Keys, band: _Band, *masks: Tensor | None
) -> list[Tensor]:
    """The output, the keys, the values and the scores."""
    k, v, caches, lengths = keys
    batch, held = q.tensor.shape[0], caches[0].shape[-2] if caches else k.tokens
    if not caches and k.tokens != q.tokens:  # These are earlier tokens' keys themselves.
        flat.caches.update((k.tensor.id, v.tensor.id))
    parts: list[Tensor] = []
    samples = Counter(lengths) if len(lengths) == batch else {max(lengths or [held]): batch}
    for length, share in samples.items():
        for sizes in _layers(q.tokens, length, band):
            if sizes["window"] >= sizes["kv"]:
                sizes["window"] = 0
            sizes |= {"batch": share, "heads": q.heads, "kv_heads": k.heads}
            layer = replace(_layer(node, q, keys, sizes, masks), reads=parts[-1:])
            parts.append(flat.put(layer, (batch, q.heads, q.tokens, v.dim)))
    y = parts[-1] if parts else q.tensor
    whole = (q.heads, q.tokens, v.dim) if len(q.tensor.shape) == 4 else (q.tokens, q.heads * v.dim)
    return [y.view(batch, *whole), *(caches * 2 or [y, y])[:2], y.view(*q.dims[:3], held)]


def _layer(
    node: Node, q: _Heads, keys: _Keys, sizes: dict[str, Any], masks: Sequence[Tensor | None]
) -> Node:
    """It reads a view of each cache: the keys that any query sees."""
    k, v, caches, _ = keys
    seen = min(sizes["kv"], sizes["window"] + sizes["q"] - 1 if sizes["window"] else sizes["kv"])
    views = [x.view(*x.shape[:-4], sizes["batch"], x.shape[-3], seen, x.shape[-1]) for x in caches]
    new = [
        x.tensor.view(*x._replace(tokens=seen).dims) if seen < x.tokens else x.tensor
        for x in (k, v)
    ]
    # The mean of the keys' and the values' widths gives their MACs and bytes.
    dim = (q.dim + v.dim + 1) // 2
    return node.plain("Attention", q.tensor, *new, *views, *masks, **sizes, dim=dim)


def _keys(node: Node, flat: FlatModel, k: _Heads, v: _Heads, at: int, held: int | None) -> _Keys:
    return _Keys(k, v, _presents(node, flat, [x.tensor.view(*x.dims) for x in (k, v)], at, held))


def _rotated(node: Node, flat: FlatModel, x: _Heads, part: str) -> _Heads:
    if not node.attributes.get("do_rotary"):
        return x
    dims = (x.dims[0], x.tokens, x.heads * x.dim)
    return x._replace(
        tensor=flat.put(node.plain("RotaryEmbedding", x.tensor.view(*dims), part=part), dims)
    )


def _bound(size: int) -> int | None:
    return None if size < 0 else size


def _standard(node: Node, flat: FlatModel) -> list[Tensor]:
    get, mask = node.attributes.get, node.optional(3)
    lengths = _lengths(node, flat, 6, "the keys that are no padding in the cache")
    q = _heads(node[0], get("q_num_heads", 0))
    k, v = (_heads(node[i], get("kv_num_heads", 0)) for i in (1, 2))
    keys = _keys(node, flat, k, v, 4, None)
    past = node[4].shape[-2] if node.optional(4) else 0
    if mask and mask.dims and 1 < mask.dims[-1] < past + k.tokens and not lengths:
        lengths = [mask.dims[-1]]  # It is padded so as to hide the rest.
    after = 0 if get("is_causal") else _bound(get("right_window_size", -1))
    band = _Band(_bound(get("left_window_size", -1)), after, None if node.optional(6) else past)
    lengths = [min(max(each, 0), past + k.tokens) for each in lengths]
    return _attend(node, flat, q, keys._replace(lengths=lengths), band, mask)


def _shared(node: Node, past_at: int, used: list[int], new: int) -> tuple[int | None, list[int]]:
    """For a past that is a buffer, which the present shares: its tokens, and those in use."""
    if not node.optional(past_at):
        return None, []
    capacity = node[past_at].shape[-2]
    if used and not 0 <= used[0] <= capacity - new:
        raise InputError(f"its cache of {capacity} tokens has no room for {used[0]} and {new} more")
    return capacity, [each + new for each in used]


def _past_length(node: Node, flat: FlatModel, past_at: int, at: int) -> list[int] | None:
    """None unless the past is a shared buffer. MultiHeadAttention has no attribute for that."""
    shares = node.attributes.get("past_present_share_buffer", node.optional(at) is not None)
    if not shares or not node.optional(past_at):
        return None
    return _lengths(node, flat, at, "the earlier tokens in the cache")


def _projecting(mask: int, past: int, length: int, causal: bool = False) -> Expansion:
    """For operators that first multiply by the weights of all three projections."""

    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        get, heads = node.attributes.get, node.attributes["num_heads"]
        used = _past_length(node, flat, past, length)
        packed = flat.apply(node.plain("MatMul", node[0], node[1], part="qkv"))
        packed = plus(node, flat, packed, node.optional(2), "bias")
        widths = get("qkv_hidden_sizes", [packed.shape[2] // 3] * 3)
        q, k, v = (_Heads(packed, heads, packed.shape[1], width // heads) for width in widths)
        q, k = _rotated(node, flat, q, "rotary_q"), _rotated(node, flat, k, "rotary_k")
        held, lengths = (None, []) if used is None else _shared(node, past, used, k.tokens)
        caches = _presents(node, flat, [packed.view(2, *k.dims)], past, held)
        band = _Band(after=0 if causal or get("unidirectional") else None)
        return _attend(node, flat, q, _Keys(k, v, caches, lengths), band, node.optional(mask))[:2]

    return expand


def _multi_head(masks: tuple[int, int], past: int, length: int) -> Expansion:
    def expand(node: Node, flat: FlatModel) -> list[Tensor]:
        heads, used = node.attributes["num_heads"], _past_length(node, flat, past, length)
        packed = not node.optional(1) and len(node[0].shape) == 3
        q = _heads(node[0], 3 * heads if packed else heads)._replace(heads=heads)
        k = _heads(node[1], heads) if node.optional(1) else q
        v = _heads(node[2], heads) if node.optional(2) else k
        held, lengths = (None, []) if used is None else _shared(node, past, used, k.tokens)
        keys = _keys(node, flat, k, v, past, held)._replace(lengths=lengths)
        causal = node.attributes.get("unidirectional") and (keys.caches or q.tokens <= k.tokens)
        return _attend(
            node, flat, q, keys, _Band(after=0 if causal else None), *map(node.optional, masks)
        )

    return expand


def _grouped(node: Node, flat: FlatModel) -> list[Tensor]:
    get, past = node.attributes.get, node.optional(3)
    # Nothing but the shapes that the file declares tells that the present shares the past's buffer.
    shared = bool(past and past.dims and node.declared[1:2] == [past.dims])
    lengths = [last + 1 for last in _lengths(node, flat, 5, "")]
    lengths = lengths or _lengths(node, flat, 6, "the tokens in the cache" if shared else "")
    heads, key_heads = node.attributes["num_heads"], node.attributes["kv_num_heads"]
    packed = node.optional(1) is None
    q = _heads(node[0], heads + 2 * key_heads if packed else heads)._replace(heads=heads)
    k = q._replace(heads=key_heads) if packed else _heads(node[1], key_heads)
    v = k._replace(tensor=node.optional(2) or k.tensor)
    q, k = _rotated(node, flat, q, "rotary_q"), _rotated(node, flat, k, "rotary_k")
    lengths = [max(each, q.tokens) for each in lengths]  # A prompt's padding is computed too.
    held = None
    if past and (shared or lengths):
        held = max([past.shape[-2], *([] if get("sliding_window_cache") else lengths)])
    keys = _keys(node, flat, k, v, 3, held)._replace(lengths=lengths)
    window = get("local_window_size", -1)  # It counts the query's own key.
    band = _Band(window - 1 if window > 0 else None, 0 if get("causal", 1) else None)
    return _attend(node, flat, q, keys, band, node.optional(10))


def _padded(expand: Expansion, offsets: int, *operands: int) -> Expansion:
    """For operators on tokens without their padding. The sequences are taken to be full."""

    def call(node: Node, flat: FlatModel) -> list[Tensor]:
        samples = node[offsets].shape
        given = {
            i: node[i].view(*samples, *node[i].shape[1:]) for i in operands if node.optional(i)
        }
        y = expand(with_inputs(node, given), flat)[0]
        return [y.view(samples[0] * samples[1], y.shape[-1])]

    return call


def _remove_padding(node: Node, flat: FlatModel) -> list[Tensor]:
    batch, tokens, width = node[0].shape
    sizes = [
        flat.constant(dims, TensorProto.INT32) for dims in ((batch, tokens), (batch + 1,), (1,))
    ]
    return [node[0].view(batch * tokens, width), *sizes]


STANDARD: dict[str, Expansion] = {"Attention": _standard}
MICROSOFT: dict[str, Expansion] = {
    "Attention": _projecting(mask=3, past=4, length=6),
    "QAttention": on_integers(_projecting(5, 8, ABSENT), 0, 1, gives=TensorProto.FLOAT),
    "DecoderMaskedSelfAttention": _projecting(mask=3, past=4, length=6, causal=True),
    "MultiHeadAttention": _multi_head(masks=(4, 5), past=6, length=8),
    "DecoderMaskedMultiHeadAttention": _multi_head(masks=(3, 4), past=5, length=7),
    "GroupQueryAttention": _grouped,
    "PackedAttention": _padded(_projecting(5, ABSENT, ABSENT), 3, 0),
    "PackedMultiHeadAttention": _padded(_multi_head((6, ABSENT), ABSENT, ABSENT), 4, 0, 1, 2),
    "RemovePadding": _remove_padding,
    "RestorePadding": lambda node, flat: [node[0].view(*node[1].shape, node[0].shape[-1])],
}
