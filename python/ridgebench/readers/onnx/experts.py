"""ONNX Runtime's mixtures of experts. Tokens are taken to pick their experts evenly."""

import math
from dataclasses import replace
from typing import NamedTuple

from ridgebench._core import InputError
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.formats import Narrow, narrow_bits
from ridgebench.readers.onnx.nodes import Node, Tensor
from ridgebench.readers.onnx.quantised import unpacked
from ridgebench.readers.onnx.spelling import Expansion, activated

_FLOAT_TYPES = {
    "fp4": Narrow("mxfp4", 0.5),
    "wfp4afp8": Narrow("mxfp4", 0.5),
    "nvfp4": Narrow("nvfp4", 0.5),
    "fp8": Narrow("fp8", 1),
}


class _Sizes(NamedTuple):
    tokens: int
    hidden: int
    intermediate: int
    experts: int
    top_k: int


def _shares(sizes: _Sizes) -> list[tuple[int, int]]:
    """How many experts get how many rows each, among those that can be expected to get any."""
    rows = sizes.tokens * sizes.top_k
    idle = (1 - sizes.top_k / sizes.experts) ** sizes.tokens
    used = max(sizes.top_k, round(sizes.experts * (1 - idle)))
    each, more = divmod(rows, used)
    return [share for share in ((more, each + 1), (used - more, each)) if share[0]]


def _ungated(node: Node, flat: FlatModel, sizes: _Sizes, up: Tensor, down: Tensor) -> Tensor:
    parts = []
    for experts, rows in _shares(sizes):
        x = node[0].view(experts, rows, sizes.hidden)
        w = up.view(experts, sizes.hidden, sizes.intermediate)
        first = replace(node.plain("MatMul", x, w, part="up"), reads=[node[1]])
        h = activated(node, flat, flat.apply(first), node.attributes.get("activation_type", "relu"))
        w = down.view(experts, sizes.intermediate, sizes.hidden)
        parts.append(flat.apply(node.plain("MatMul", h, w, part="down")))
    chosen = parts[0].view(sizes.tokens, sizes.top_k, sizes.hidden)
    combine = replace(node.plain("ReduceSum", chosen, part="combine"), reads=parts[1:])
    return flat.put(combine, node[0].shape)


def _experts(node: Node, flat: FlatModel, weights: list[Tensor]) -> list[Tensor]:
    """The weights' axes changed order between versions of ONNX Runtime, so only sizes are used."""
    x, (up, down, *gate) = node[0], weights
    hidden, experts, top_k = x.shape[-1], up.shape[0], node.attributes.get("k", 1)
    intermediate, rest = divmod(down.size, experts * hidden)
    if rest or sum(w.size for w in (up, *gate)) not in (down.size, 2 * down.size):
        shapes = " and ".join(str(list(w.shape)) for w in weights)
        raise InputError(f"its experts' weights, {shapes}, do not fit an input {hidden} wide")
    if not 1 <= top_k <= experts:
        raise InputError(f"it picks {top_k} of {experts} experts")
    sizes = _Sizes(math.prod(x.shape[:-1]), hidden, intermediate, experts, top_k)
    if sizes.tokens and not gate and up.size == down.size:
        return [_ungated(node, flat, sizes, up, down)]
    layer = replace(node.plain("MoE", x, *weights, **sizes._asdict()), reads=[node[1]])
    return [flat.put(layer, x.shape)]


def _plain(node: Node, flat: FlatModel) -> list[Tensor]:
    return _experts(node, flat, [node[2], node[4], *filter(None, [node.optional(6)])])


def _quantised(node: Node, flat: FlatModel) -> list[Tensor]:
    get = node.attributes.get
    weights = []
    for number, at in enumerate((2, 5, 8) if node.optional(8) else (2, 5), start=1):
        bits = get(f"fc{number}_expert_weight_bits") or get("expert_weight_bits", 4)
        narrow = _FLOAT_TYPES.get(get("quant_type", "int")) or narrow_bits(bits)
        if narrow is None:
            raise InputError(f"its weights have {bits} bits")
        *dims, last = node[at].shape
        scales = node.optional(at + 1), node.optional(10 + number)
        weights.append(unpacked(node[at], (*dims, int(last / narrow.width)), narrow, *scales))
    return _experts(node, flat, weights)


MICROSOFT: dict[str, Expansion] = {"MoE": _plain, "QMoE": _quantised}
