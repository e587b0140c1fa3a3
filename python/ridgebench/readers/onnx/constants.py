"""Which stored values a constant stands for, if it is worked out from others. That decides how
often it counts among the weights."""

import itertools
import math
from dataclasses import replace

from ridgebench.readers.onnx import simple
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor

_SAME_ELEMENTS = ("Transpose", "Expand", "Tile")
_SELECTING = ("Gather", "GatherND", "GatherElements", "Slice", "Split")
_RESCALING = (*simple.ARITHMETIC, "Neg", "Clip", "Round", "Sign", "Tanh", "LpNormalization")
_FEW = 64  # Elements; indices and axes are told apart by their values.


def _identity(x: Tensor | None) -> object:
    if x and x.value is not None and x.value.dtype.kind == "i" and x.size <= _FEW and not x.narrow:
        return x.dims, x.value.tobytes()
    return x and (x.dims, x.stored)


def _rescaled(node: Node, y: Tensor) -> Tensor | None:
    """The one stored tensor that is as large as the result."""
    if node.op not in _RESCALING or y.dims is None:
        return None
    whole = [
        x for x in node.given if x.dims and x.stored and min(x.size, x.stored.elements) >= y.size
    ]
    return whole[0] if len({x.stored for x in whole}) == 1 else None


class Constants:
    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._numbers = itertools.count()

    def traced(self, node: Node, outputs: list[Tensor]) -> list[Tensor]:
        """The outputs of a node whose inputs are all constant."""
        source = _rescaled(node, outputs[0])
        # A loop that runs as one body picks another part of a stack at each trip.
        any_part = node.op in _SELECTING and any(x.value is None for x in node.given[1:])
        if node.op in _SAME_ELEMENTS or any_part:
            source = node[0]
        if source:
            return [replace(y, stored=source.stored, narrow=source.narrow) for y in outputs]

        # The same work on the same values gives the same weights, in whichever trip or call.
        own = node.name.partition("[")[0] if node.op == "ConstantOfShape" else ""
        key = (node.op, own, repr(node.attributes), *map(_identity, node.inputs))
        name = self._names.setdefault(key, f"folded {next(self._numbers)}")
        whole, narrow = None, None
        if node.op in _SELECTING and (stored := node[0].stored):
            whole, narrow = stored.whole or stored, node[0].narrow
        elif node.op in ("Concat", "Pad", "Mul", "Div", "Sub"):
            narrow = node[0].narrow
        return [
            replace(y, stored=Stored(f"{name}.{i}", math.prod(y.dims or ()), whole), narrow=narrow)
            for i, y in enumerate(outputs)
        ]
