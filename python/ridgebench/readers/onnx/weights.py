"""Finds the stored tensor behind a product's operand that is itself computed: experts that an
index picks, a sum with a product of constants, or weights that an input rescales."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ridgebench.readers.onnx import products, simple
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor, without_unread

_REARRANGING = ("Transpose", "Slice", "Split", "Expand", "Tile")


class _Source(NamedTuple):
    weights: Tensor
    needs: tuple[Tensor, ...]
    """The variables that the operand still waits for."""
    row: int | None = None
    """For rows of a table, their length. They are embeddings, unless each is a whole matrix."""

    def fits(self, operand: Tensor) -> bool:
        matrix = operand.shape[-2:]
        return self.row is None or (self.row == math.prod(matrix) and self.row not in matrix)


class _Tracer:
    def __init__(self) -> None:
        self.replaced: set[str] = set()
        self.sources: dict[str, _Source] = {}
        self._fixed: set[str] = set()  # Variables that depend on no input.

    def visit(self, node: Node) -> None:
        if node.uncounted or any(x.dims is None for x in (*node.given, *node.outputs)):
            return
        if node.op in products.OPERATORS:
            self._substitute(node)
            self._note_merged(node)
        elif source := self._gathered(node) or self._derived(node):
            self.sources.update((y.id, source) for y in node.outputs)
        if not any(map(self._varies, node.given)) and "Random" not in node.op:
            self._fixed.update(y.id for y in node.outputs)

    def _varies(self, x: Tensor) -> bool:
        return not x.stored and x.id not in self._fixed

    def _substitute(self, node: Node) -> None:
        for place in products.weight_places(node):
            x, other = node[place], node[0 if place else 1]
            source = self.sources.get(x.id)
            if source and source.fits(x) and self._varies(other) and other.id not in self.sources:
                narrow = x.narrow or source.weights.narrow
                node.inputs[place] = replace(x, stored=source.weights.stored, narrow=narrow)
                node.reads = [*node.reads, *source.needs]
                self.replaced.add(x.id)

    def _note_merged(self, node: Node) -> None:
        """A Gemm of constants may add its product to the weights itself."""
        added, y = node.optional(2), node.outputs[0]
        constant = node.op == "Gemm" and not any(map(self._varies, node.given))
        if constant and added and added.stored and added.size == y.size > max(y.shape):
            self.sources[y.id] = _Source(added, (y,))

    @staticmethod
    def _gathered(node: Node) -> _Source | None:
        if node.op not in ("Gather", "GatherND") or not node[0].stored:
            return None
        indexed = 1
        if node.op == "GatherND":
            indexed = node[1].shape[-1] + node.attributes.get("batch_dims", 0)
        rest = node[0].shape[indexed:]
        return _Source(node[0], tuple(node.variables), math.prod(rest) if len(rest) < 2 else None)

    def _derived(self, node: Node) -> _Source | None:
        if node.op in _REARRANGING:
            return self.sources.get(node[0].id)
        if node.op not in simple.ELEMENTWISE:
            return None
        y = node.outputs[0]
        whole = [x for x in node.given if x.size == y.size]
        main = next((x for x in whole if x.id in self.sources), None)
        main = main or next((x for x in whole if x.stored and x.stored.elements >= y.size), None)
        if main is None or len(main.shape) < 2:
            return None
        source = self.sources.get(main.id) or _Source(main, ())
        others = [x for x in node.variables if x is not main and x.id not in self.sources]
        if not any(map(self._varies, others)):
            return source._replace(needs=(*source.needs[-1:], *others))
        if node.op in ("Mul", "Div") and all(x.size < y.size for x in others):
            return source._replace(needs=(y,))  # This is work at every run.
        return None


def _count_parts_once(nodes: list[Node]) -> None:
    """Slices of a stored tensor that overlap, or are read beside all of it, are that tensor."""
    operands = [
        (node, place, stored)
        for node in nodes
        for place in products.weight_places(node)
        if (x := node.optional(place)) and (stored := x.stored)
    ]
    parts: defaultdict[Stored, set[Stored]] = defaultdict(set)
    for _, _, stored in operands:
        parts[stored.whole or stored].add(stored)
    overlapping = {w for w, each in parts.items() if sum(x.elements for x in each) > w.elements}
    for node, place, stored in operands:
        if stored.whole in overlapping:
            node.inputs[place] = replace(node[place], stored=stored.whole)


def with_weights_traced(nodes: list[Node], results: Sequence[Tensor]) -> list[Node]:
    """Such a product reads the stored tensor itself, and the nodes between them go."""
    tracer = _Tracer()
    for node in nodes:
        tracer.visit(node)
    _count_parts_once(nodes)
    between = tracer.replaced
    for node in reversed(nodes):
        if any(y.id in between for y in node.outputs):
            between.update(x.id for x in node.variables if x.id in tracer.sources)
    return without_unread(nodes, between, results)
