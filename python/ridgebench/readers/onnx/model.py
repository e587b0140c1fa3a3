"""An ONNX model as a workload. An operator that is not counted is named in a warning."""

from collections.abc import Iterable
from pathlib import Path

from ridgebench._core import InputError, Operation, Workload, fuse
from ridgebench.base.limits import LAYERS
from ridgebench.readers.choices import Choices
from ridgebench.readers.layers import QUANTISED
from ridgebench.readers.onnx import products, simple
from ridgebench.readers.onnx.file import load_model
from ridgebench.readers.onnx.idioms import join_idioms
from ridgebench.readers.onnx.inputs import Dimensions
from ridgebench.readers.onnx.nodes import (
    Node,
    Shape,
    Tensor,
    UnknownShapeError,
    UnsupportedFormError,
)
from ridgebench.readers.onnx.products import Translation
from ridgebench.readers.onnx.walk import FAULTS, UNKNOWN_SIZES, Walk, at_node

_TRANSLATORS = products.OPERATORS | simple.OPERATORS
_MOST_NAMED = 5


def _weights(operands: Iterable[Tensor]) -> dict[str, int]:
    return dict(each.stored for each in operands if each.stored and each.dims is not None)


def _translate(node: Node) -> Translation:
    if node.uncounted:
        raise UnsupportedFormError(node.uncounted)
    if any((each.size if each.dims else 0) >= 2**63 for each in (*node.given, *node.outputs)):
        raise InputError("too large: a tensor's size overflows 64 bits")
    empty = [0 in (each.dims or ()) for each in node.outputs]
    if all(empty) or (node.op != "Concat" and node.given and 0 in (node.given[0].dims or ())):
        return Translation(None)
    return _TRANSLATORS[node.op](node)


class _Reader:
    def __init__(self) -> None:
        self.uncounted: dict[tuple[str, str], list[Node]] = {}
        self.channels: dict[str, tuple[Shape | None, int]] = {}
        """For a product's output, its shape and the axis of its channels."""

    def operation(self, node: Node) -> Operation:
        inputs = [each.id for each in node.variables]
        sizes = [0 if each.dims is None else each.size for each in node.variables]
        outputs = [each.id for each in node.outputs]
        try:
            translation = _translate(node)
            per_channel = len(inputs) == 1 and self._is_per_channel(node, node.variables[0])
        except (UnsupportedFormError, UnknownShapeError) as error:
            why = str(error) or UNKNOWN_SIZES
            # One unknown size hides all that follow it, so those share a warning.
            self.uncounted.setdefault((why, "" if why == UNKNOWN_SIZES else node.op), []).append(
                node
            )
            operands = node.given[: 3 if node.op in ("LSTM", "GRU", "RNN") else 2]
            weights = _weights(operands if node.op in products.OPERATORS else [])
            # With a second input, nothing folds across it.
            return Operation(node.name, None, [*inputs, ""], outputs, weights, False, 1, sizes)
        if per_channel:
            self.channels[outputs[0]] = self.channels[inputs[0]]
        elif translation.channel_axis is not None:
            self.channels[outputs[0]] = (node.outputs[0].dims, translation.channel_axis)
        weights = _weights(translation.weights)
        return Operation(
            node.name, translation.layer, inputs, outputs, weights, per_channel, node.count, sizes
        )

    def _is_per_channel(self, node: Node, x: Tensor) -> bool:
        """Whether it scales or shifts each channel of a product's output by a constant."""
        made, axis = self.channels.get(x.id, (None, 0))
        if not made or not x.dims or node.outputs[0].dims != x.dims:
            return False
        if made != x.dims and not (axis == -1 and made[-1] == x.dims[-1]):
            return False
        axis %= len(x.dims)
        if node.op == "BatchNormalization":
            return axis == 1
        if node.op not in ("Add", "Sub", "Mul", "Div") or (node.op == "Div" and x is not node[0]):
            return False
        constant = next(each for each in node.given if each.stored).shape
        first = len(x.dims) - len(constant)
        return all(size == 1 or first + i == axis for i, size in enumerate(constant))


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


def _workload(name: str, walk: Walk) -> Workload:
    reader = _Reader()
    operations = []
    for node in join_idioms(walk.graph.nodes, walk.results):
        with at_node(node.name, node.op):
            operations.append(reader.operation(node))
    workload = fuse(name, operations, [each.id for each in walk.results])
    LAYERS.check(len(workload))
    workload.complete = not reader.uncounted
    remedies = walk.graph.remedies if reader.uncounted else []
    workload.warnings = remedies[:1] + [
        _warning(why, nodes) for (why, _), nodes in reader.uncounted.items()
    ]
    if walk.graph.quantised:
        workload.warnings += [QUANTISED]
    return workload


def own_batch(path: Path, choices: Choices) -> tuple[int, bool]:
    """As `Dimensions.own_batch`, for a file that `read_onnx` accepts."""
    return Dimensions(load_model(path).graph, choices).own_batch()


def read_onnx(path: Path, choices: Choices) -> Workload:
    model = load_model(path)
    try:
        dimensions = Dimensions(model.graph, choices)
        factor = dimensions.batch_factor()
        workload = _workload(path.stem, Walk(model, dimensions))
        workload.multiply_batch(factor)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FAULTS as error:
        raise InputError(f"{path}: not a valid ONNX model: {error}") from None
    return workload
