"""Finds the KV caches among a model's inputs, and the nodes that add to them.

A cache shows by two of three signs: its name says so, it comes back as an output, and attention
reads it. It stays on the device and grows in place, so what only rearranges it between the
model's inputs and outputs and its growth is no work."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence

from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Tensor, without_unread

_NAMED = re.compile("past|cache", re.IGNORECASE)
_SCATTERS = {"TensorScatter": 1, "ScatterND": 2, "ScatterElements": 2}  # With their updates' place.


def _rearranges(node: Node) -> bool:
    moves = node.op in ("Transpose", "Slice", "Split", "Gather")
    return moves and not node.uncounted and node.variables[:1] == node.inputs[:1]


def _joins(node: Node) -> bool:
    return node.op == "Concat" or _rearranges(node)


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


def _growth(node: Node, roots: Mapping[str, Tensor]) -> tuple[Tensor, Tensor] | None:
    """The past and the new tokens, if the node could be adding to a cache."""
    if node.uncounted or any(x.dims is None for x in (*node.given, *node.outputs)):
        return None
    if node.op in _SCATTERS:
        past, new = node[0], node[_SCATTERS[node.op]]
    elif node.op == "Concat" and len(node.variables) == len(node.inputs) == 2:
        past, new = node.variables
        if _is_named(roots.get(new.id)) and not _is_named(roots.get(past.id)):
            past, new = new, past
        if _is_named(roots.get(new.id)) or roots.get(past.id) is roots.get(new.id):
            return None
    else:
        return None
    return (past, new) if past.id in roots and len(past.shape) > 2 else None


def _is_named(root: Tensor | None) -> bool:
    return root is not None and _NAMED.search(root.input_name or "") is not None


def _unstacked(flat: FlatModel, inputs: Sequence[Tensor], roots: dict[str, Tensor]) -> list[Tensor]:
    """The inputs, with the caches that are taken from a stack of pasts or a transposed one."""
    taking = [node for node in flat.nodes if _rearranges(node) and node[0].id in roots]
    caches = (y for node in taking for y in node.outputs if y.id in flat.caches)
    taken = _leading_to(caches, taking, _rearranges)
    gone = {node: None for node in taking if any(y.id in taken for y in node.outputs)}
    flat.nodes = [node for node in flat.nodes if node not in gone]
    read = {x.id for node in flat.nodes for x in node.variables}
    parts = (y for node in gone for y in node.outputs)
    return [x for x in (*inputs, *parts) if x.id in read or x.id not in taken]


def _returned_in_place(flat: FlatModel, results: Sequence[Tensor]) -> list[Tensor]:
    """The results, with each that is put together from caches replaced by those."""
    parts: dict[str, dict[str, Tensor]] = {}
    for node in filter(_joins, flat.nodes):
        each = [{x.id: x} if x.id in flat.caches else parts.get(x.id, {}) for x in node.variables]
        if each and all(each):
            parts.update((y.id, dict(ChainMap(*each))) for y in node.outputs)
    returned = [x for y in results for x in parts.get(y.id, {y.id: y}).values()]
    returning = _leading_to(results, flat.nodes, _joins) & parts.keys()
    flat.nodes = without_unread(flat.nodes, returning, returned)
    return returned


def mark_caches(
    flat: FlatModel, inputs: Sequence[Tensor], results: Sequence[Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """Leaves in `flat.caches` the ids of every past and present, and makes each growth a
    TensorScatter of the past and the new tokens. Returns the inputs and the results."""
    roots = {x.id: x for x in inputs}
    returned = _leading_to(results, flat.nodes, _joins)
    attended = _attended(flat.nodes)
    made = {y.id for node in flat.nodes for y in node.outputs}
    held = {x.id for x in inputs if _is_named(x) and len(x.dims or ()) > 2 and x.id in attended}
    held |= flat.presents.keys() - made
    grown: dict[str, Tensor] = {}  # A loop that is written out adds to its last trip's present.
    sources = ChainMap(grown, roots)
    for node in flat.nodes:
        if _rearranges(node) and node[0].id in roots:
            roots.update((y.id, roots[node[0].id]) for y in node.outputs)
        elif (growth := _growth(node, sources)) and growth[1].id not in held:
            (past, new), present = growth, node.outputs[0]
            root = sources[past.id]
            signs = _is_named(root) + (present.id in returned) + (present.id in attended)
            if signs > 1 or node.op == "TensorScatter":
                held |= {past.id, present.id}
                grown[present.id] = root
                node.op, node.inputs = "TensorScatter", [past, new]
    flat.caches = held | {name for name in flat.caches if name in roots or name not in made}
    return _unstacked(flat, inputs, roots), _returned_in_place(flat, results)
