"""A flat model's nodes and tensors as those of a graph. Nothing is fused here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ridgebench._core import Graph, InputError
from ridgebench.readers.onnx import products, simple
from ridgebench.readers.onnx.batch_axes import BatchAxes
from ridgebench.readers.onnx.caches import mark_caches
from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.formats import format_of
from ridgebench.readers.onnx.masks import masks_of
from ridgebench.readers.onnx.nodes import (
    UNKNOWN_SIZES,
    Node,
    Tensor,
    UnknownShapeError,
    UnsupportedFormError,
    at_node,
)
from ridgebench.readers.onnx.products import Translation
from ridgebench.readers.onnx.weights import with_weights_traced

_MOST_NAMED = 5
_TRANSLATORS = products.OPERATORS | simple.OPERATORS
_OPERATORS = {
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Div": "divide",
    "Pow": "power",
    "Sqrt": "sqrt",
    "Reciprocal": "reciprocal",
    "Erf": "erf",
    "Tanh": "tanh",
    "Softplus": "softplus",
    "Sigmoid": "sigmoid",
    "HardSigmoid": "clip",
    "Clip": "clip",
    "Max": "clip",
    "Min": "clip",
    "ReduceMean": "mean",
    "ReduceSum": "mean",
    "ReduceSumSquare": "mean",
    "GlobalAveragePool": "mean",
    "BatchNormalization": "batch_norm",
    "Neg": "negate",
    "MatMul": "matmul",
    "Einsum": "matmul",
    "Gemm": "matmul",
    "Softmax": "softmax",
    "Where": "select",
    "Transpose": "transpose",
    "Concat": "concat",
    "TensorScatter": "concat",
    "Slice": "slice",
    "Split": "slice",
    "Expand": "expand",
    "Tile": "expand",
    "Attention": "attention",
    "RotaryEmbedding": "rotary",
}
"""Those that the compiler tells apart."""


def _translate(node: Node) -> Translation:
    if node.uncounted:
        raise UnsupportedFormError(node.uncounted)
    empty = [0 in (each.dims or ()) for each in node.outputs]
    if all(empty) or (
        node.op not in ("Concat", "TensorScatter")
        and node.given
        and 0 in (node.given[0].dims or ())
    ):
        return Translation(None)
    return _TRANSLATORS[node.op](node)


def _operands(node: Node) -> list[Tensor]:
    """A batch norm's parameters take the shape in which they broadcast."""
    if node.op != "BatchNormalization" or not (rank := len(node[0].dims or ())):
        return node.given
    x, *parameters = node.given
    return [x, *(replace(p, dims=p.dims and p.dims + (1,) * (rank - 2)) for p in parameters)]


def _axes(node: Node) -> list[int]:
    """A transpose's order of axes, or the one axis of a concat, a slice or a softmax."""
    x = node.optional(0)
    if x is None or not x.dims:
        return []
    rank, get = len(x.dims), node.attributes.get
    if node.op == "Transpose":
        return list(get("perm", range(rank)[::-1]))
    if node.op == "Softmax":
        return [get("axis", 1 if node.opset < 13 else -1) % rank]
    if node.op in ("Concat", "TensorScatter"):
        return [get("axis", -2) % rank]
    if node.op in ("Slice", "Split"):
        sizes = zip(x.dims, node.outputs[0].dims or (), strict=False)
        cut = [axis for axis, (before, after) in enumerate(sizes) if before != after]
        return cut if len(cut) == 1 else []
    return []


def _math(node: Node) -> str | None:
    """The format of its arithmetic, if its operands are quantised and not all of them weights."""
    operands = node.given[:2] if node.op in products.OPERATORS else node.variables
    narrow = [x.narrow for x in operands if x.narrow]
    computed = [each for each in narrow if not each.trained]
    if len(narrow) < len(operands) or not computed:
        return None
    return computed[0].format.replace("int4", "int8")  # No chip computes in int4.


class GraphWriter:
    def __init__(self, name: str, flat: FlatModel, inputs: set[str], axes: BatchAxes) -> None:
        """`inputs` has the ids of the model's inputs."""
        self.graph = Graph(name)
        self.uncounted: dict[tuple[str, str], list[Node]] = {}
        """By the reason, and by the operator unless that is an unknown size."""
        self._roles = dict.fromkeys(inputs, "input") | dict.fromkeys(flat.caches, "kv_cache")
        self._presents = flat.presents
        self._masks = flat.masks
        self._axes = axes
        self._ids: dict[tuple[str, str], int] = {}

    def add(self, node: Node) -> None:
        if any((each.size if each.dims else 0) >= 2**63 for each in (*node.given, *node.outputs)):
            raise InputError("too large: a tensor's size overflows 64 bits")
        picks_one = node.op == "Gather" and node[1].stored and node[1].dims in ((), (1,))
        op = "slice" if picks_one and not node[0].stored else _OPERATORS.get(node.op, "other")
        try:
            translation = _translate(node)
        except (UnsupportedFormError, UnknownShapeError) as error:
            why = str(error) or UNKNOWN_SIZES
            # One unknown size hides all that follow it, so those share a warning.
            key = (why, "" if why == UNKNOWN_SIZES else node.op)
            self.uncounted.setdefault(key, []).append(node)
            operands = node.given[: 3 if node.op in ("LSTM", "GRU", "RNN") else 2]
            translation = Translation(None, operands if node.op in products.OPERATORS else [])
            op = "unknown"
        inputs = [
            (self._weight(x) if x in translation.weights else self.tensor(x), self._shape(x))
            for x in (*_operands(node), *node.reads)
        ]
        outputs = [self.tensor(y, translation.channel_axis) for y in node.outputs]
        self.graph.add_node(
            node.name, translation.layer, inputs, outputs, node.count, op, _axes(node), _math(node)
        )

    def tensor(self, x: Tensor, channel_axis: int | None = None) -> int:
        """Its number in the graph. It is added in the shape in which it is first seen."""
        role = "constant" if x.stored else self._roles.get(x.id, "activation")
        if (role, x.id) not in self._ids:
            x = self._presents.get(x.id, x) if role == "kv_cache" else x
            self._ids[role, x.id] = self.graph.add_tensor(
                x.id,
                role,
                self._shape(x),
                format_of(x.dtype),
                channel_axis,
                mask=self._masks.get(x.id),
            )
        return self._ids[role, x.id]

    def _weight(self, x: Tensor) -> int:
        """All the forms of one stored tensor are one weight, of its size in the file."""
        if not x.stored or x.dims is None:
            return self.tensor(x)
        name, elements, _ = x.stored
        if ("weight", name) not in self._ids:
            shape = (x.dims if x.size == elements else (elements,), None)
            kind, width, _ = x.narrow or (format_of(x.dtype), None, None)
            self._ids["weight", name] = self.graph.add_tensor(
                name, "weight", shape, kind, None, width
            )
        return self._ids["weight", name]

    def _shape(self, x: Tensor) -> tuple[tuple[int, ...] | None, int | None]:
        return x.dims, self._axes.of(x)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _warning(why: str, nodes: list[Node]) -> str:
    nodes = sorted(nodes, key=lambda node: node.op not in products.OPERATORS)
    ops = list(dict.fromkeys(node.op for node in nodes))
    return (
        f"{_some(ops)} {'is' if len(ops) == 1 else 'are'} not counted ({why}), so the totals "
        f"are incomplete: {_some([node.name for node in nodes])}"
    )


def graph_of(
    name: str,
    flat: FlatModel,
    inputs: Sequence[Tensor],
    batch_axes: Mapping[Tensor, int],
    results: Sequence[Tensor],
) -> Graph:
    """`batch_axes` gives the batch axis of the inputs that have one."""
    flat.masks = masks_of(flat, inputs) | flat.masks
    flat.nodes = with_weights_traced(flat.nodes, results)
    axes = BatchAxes(batch_axes, flat)
    inputs, results = mark_caches(flat, inputs, results)
    writer = GraphWriter(name, flat, {each.id for each in inputs}, axes)
    for each in inputs:
        writer.tensor(each)
    for node in flat.nodes:
        with at_node(node.name, node.op):
            writer.add(node)
    graph = writer.graph
    graph.outputs = [writer.tensor(each) for each in results]
    graph.complete = not writer.uncounted
    remedies = list(dict.fromkeys(flat.remedies)) if writer.uncounted else []
    graph.warnings = ["; ".join(remedies)] * bool(remedies) + [
        _warning(why, nodes) for (why, _), nodes in writer.uncounted.items()
    ]
    return graph
