"""ONNX's attention operator and ONNX Runtime's, as attention layers. A cache of keys and values
is taken to grow in place."""

from typing import NamedTuple

from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor


class _Heads(NamedTuple):
    """The queries, keys or values, whichever way their tensor is laid out."""

    tensor: Tensor
    heads: int
    tokens: int
    dim: int
    past: Tensor | None = None

    def after(self, past: Tensor | None) -> "_Heads":
        return self._replace(tokens=self.tokens + (past.shape[-2] if past else 0), past=past)

    def view(self) -> Tensor:
        return self.tensor.view(self.tensor.shape[0], self.heads, self.tokens, self.dim)


def _heads(tensor: Tensor, heads: int) -> _Heads:
    if len(tensor.shape) == 4:
        return _Heads(tensor, *tensor.shape[1:])
    if len(tensor.shape) == 5:  # Packed with others: batch, tokens, heads, 2 or 3, dim.
        return _Heads(tensor, tensor.shape[2], tensor.shape[1], tensor.shape[4])
    _, tokens, width = tensor.shape
    return _Heads(tensor, heads, tokens, width // heads)


def _attend(
    node: Node,
    flat: FlatModel,
    qkv: tuple[_Heads, _Heads, _Heads],
    causal: bool,
    *rest: Tensor | None,
) -> list[Tensor]:
    """The output, the keys, the values and the scores. `rest` is what else the layer reads."""
    q, k, v = qkv
    batch = q.tensor.shape[0]
    for each in (k, v):
        # With no past, keys that reach further than the queries are earlier tokens' themselves.
        if cache := each.past or (each.tensor if each.tokens != q.tokens else None):
            flat.caches.add(cache.id)
    if q.dim == v.dim:
        sizes = {"batch": batch, "heads": q.heads, "q": q.tokens, "kv": k.tokens, "dim": q.dim}
        sizes |= {"kv_heads": k.heads, "causal": int(causal and q.tokens <= k.tokens)}
        layer = node.plain("Attention", q.tensor, k.tensor, v.tensor, *rest)
        layer.attributes = sizes
        y = flat.put(layer, (batch, q.heads, q.tokens, v.dim))
    else:  # The layer has one width for both.
        rows = q.tensor.view(batch, k.heads, q.heads // k.heads * q.tokens, q.dim)
        y = flat.apply(node.plain("MatMul", rows, k.view().permuted(0, 1, 3, 2), part="scores"))
        y = flat.apply(node.plain("Softmax", y, part="softmax"))
        y = flat.apply(node.plain("MatMul", y, v.view(), part="values"))
    whole = (q.heads, q.tokens, v.dim) if len(q.tensor.shape) == 4 else (q.tokens, q.heads * v.dim)
    return [y.view(batch, *whole), k.view(), v.view(), y.view(batch, q.heads, q.tokens, k.tokens)]


def standard(node: Node, flat: FlatModel) -> list[Tensor]:
    get = node.attributes.get
    q = _heads(node[0], get("q_num_heads", 0))
    k, v = (_heads(node[i], get("kv_num_heads", 0)).after(node.optional(i + 3)) for i in (1, 2))
    return _attend(node, flat, (q, k, v), bool(get("is_causal")), *node.inputs[3:])


def projecting(node: Node, flat: FlatModel) -> list[Tensor]:
    """Attention and QAttention, which first multiply by the weights of all three projections."""
    heads = node.attributes["num_heads"]
    packed = flat.apply(node.plain("MatMul", node[0], node[1], part="qkv"))
    if node.optional(2):
        packed = flat.apply(node.plain("Add", packed, node[2], part="bias"))
    widths = node.attributes.get("qkv_hidden_sizes", [packed.shape[2] // 3] * 3)
    q, k, v = (_Heads(packed, heads, packed.shape[1], width // heads) for width in widths)
    mask, past = map(node.optional, (5, 8) if node.op == "QAttention" else (3, 4))
    causal = bool(node.attributes.get("unidirectional"))
    y, keys, *_ = _attend(node, flat, (q, k.after(past), v.after(past)), causal, mask, past)
    return [y, keys.view(2, *keys.shape)]


def multi_head(node: Node, flat: FlatModel) -> list[Tensor]:
    heads = node.attributes["num_heads"]
    q = _heads(node[0], heads)
    k = _heads(node.optional(1) or q.tensor, heads)
    v = _heads(node.optional(2) or k.tensor, heads)
    qkv = (q, k.after(node.optional(6)), v.after(node.optional(7)))
    return _attend(node, flat, qkv, bool(node.attributes.get("unidirectional")), *node.inputs[4:])


def grouped(node: Node, flat: FlatModel) -> list[Tensor]:
    heads, key_heads = node.attributes["num_heads"], node.attributes["kv_num_heads"]
    packed = node.optional(1) is None
    q = _heads(node[0], heads + 2 * key_heads if packed else heads)._replace(heads=heads)
    k = q._replace(heads=key_heads) if packed else _heads(node[1], key_heads)
    total = node[6].scalar() if node.optional(6) else None
    k = k.after(node.optional(3))
    k = k._replace(tokens=total or k.tokens)
    v = k._replace(tensor=node.optional(2) or k.tensor, past=node.optional(4))
    return _attend(node, flat, (q, k, v), bool(node.attributes.get("causal", 1)), *node.inputs[3:5])
