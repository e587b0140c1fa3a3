"""Finds the KV caches among a model's inputs, and the nodes that add to them.

A cache shows by two of three signs: its name says so, it comes back as an output, and attention
reads it. It stays on the device and grows in place, so what only rearranges it between the
model's inputs and outputs and its growth is no work."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor

_NAMED = re.compile("past|cache", re.IGNORECASE)
_SCATTERS = {"TensorScatter": 1, "ScatterND": 2, "ScatterElements": 2}  # With their updates' place.


class Ends(NamedTuple):
    inputs: list[Tensor]
    results: list[Tensor]


def _rearranges(node: Node) -> bool:
    moves = node.op in ("Transpose", "Slice", "Split", "Gather")
    return moves and not node.uncounted and node.variables[:1] == node.inputs[:1]


def _leading_to(
    ends: Iterable[Tensor], nodes: list[Node], passes: Callable[[Node], bool]
) -> set[str]:
    found = {x.id for x in ends}
    for node in reversed(nodes):
        if any(y.id in found for y in node.outputs) and passes(node):
            found.update(
                x.id for x in (node.variables if node.op == "Concat" else node.variables[:1])
            )
    return found


def _attended(nodes: list[Node]) -> set[str]:
    def passes(node: Node) -> bool:
        repeats = node.op in ("Expand", "Tile", "Mul", "Div") and len(node.variables) == 1
        return repeats or _rearranges(node) or node.op == "RotaryEmbedding"

    ends = (
        x
        for node in nodes
        if node.op in ("MatMul", "Einsum", "Attention") and len(node.variables) > 1
        for x in node.variables
    )
    return _leading_to(ends, nodes, passes)


def _growth(node: Node, roots: dict[str, Tensor]) -> tuple[Tensor, Tensor] | None:
    """The past and the new tokens, if the node could be adding to a cache."""
    if node.uncounted or any(x.dims is None for x in (*node.given, *node.outputs)):
        return None
    if node.op in _SCATTERS:
        past, new = node[0], node[_SCATTERS[node.op]]
    elif node.op == "Concat" and len(node.variables) == len(node.inputs) == 2:
        past, new = node.variables
        if _is_named(roots.get(new.id)) and not _is_named(roots.get(past.id)):
            past, new = new, past
        if roots.get(past.id) is roots.get(new.id):
            return None
    else:
        return None
    return (past, new) if past.id in roots and len(past.shape) > 2 else None


def _is_named(root: Tensor | None) -> bool:
    return root is not None and _NAMED.search(root.input_name or "") is not None


def _without_rearranging(flat: FlatModel, ends: Ends, roots: dict[str, Tensor]) -> Ends:
    """A stack of pasts, or a transposed one, is replaced by the caches that are taken from it; and
    an output that is put together from caches, by those."""
    taken = _leading_to(
        (
            y
            for node in flat.nodes
            if _rearranges(node)
            for y in node.outputs
            if y.id in flat.caches
        ),
        flat.nodes,
        _rearranges,
    )
    inputs, kept = list(ends.inputs), []
    parts: dict[str, dict[str, Tensor]] = {}
    for node in flat.nodes:
        if _rearranges(node) and any(y.id in taken and y.id in roots for y in node.outputs):
            inputs += node.outputs
            continue
        kept.append(node)
        if _rearranges(node) or node.op == "Concat":
            each = [{x.id: x} if x.id in flat.caches else parts.get(x.id) for x in node.variables]
            if each and all(each):
                joined = {name: x for part in each for name, x in (part or {}).items()}
                parts.update((y.id, joined) for y in node.outputs)
    results = [x for y in ends.results for x in parts.get(y.id, {y.id: y}).values()]
    returning = _leading_to(ends.results, kept, lambda node: node.outputs[0].id in parts)
    read, flat.nodes = {x.id for x in results}, []
    for node in reversed(kept):
        made = {y.id for y in node.outputs}
        if made & read or not any(name in parts and name in returning for name in made):
            read.update(x.id for x in (*node.variables, *node.reads))
            flat.nodes.append(node)
    flat.nodes.reverse()
    return Ends([x for x in inputs if x.id in read or x.id not in taken], results)


def mark_caches(flat: FlatModel, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Ends:
    """Leaves in `flat.caches` the ids of every past and present, and makes each growth a
    TensorScatter of the past and the new tokens."""
    roots = {x.id: x for x in inputs}
    returned = _leading_to(results, flat.nodes, lambda n: _rearranges(n) or n.op == "Concat")
    attended = _attended(flat.nodes)
    made = {y.id for node in flat.nodes for y in node.outputs}
    found = {x.id for x in inputs if _is_named(x) and len(x.dims or ()) > 2 and x.id in attended}
    grown: dict[str, Tensor] = {}  # A loop that is written out adds to its last trip's present.
    for node in flat.nodes:
        if _rearranges(node) and node[0].id in roots:
            roots.update((y.id, roots[node[0].id]) for y in node.outputs)
        elif growth := _growth(node, grown) or _growth(node, roots):
            (past, new), present = growth, node.outputs[0]
            root = grown.get(past.id) or roots[past.id]
            signs = _is_named(root) + (present.id in returned) + (present.id in attended)
            if signs > 1 or node.op == "TensorScatter":
                found |= {past.id, present.id}
                grown[present.id] = root
                node.op, node.inputs = "TensorScatter", [past, new]
    flat.caches = found | {name for name in flat.caches if name in roots or name not in made}
    return _without_rearranging(flat, Ends(list(inputs), list(results)), roots)
