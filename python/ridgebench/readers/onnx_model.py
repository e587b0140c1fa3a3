"""An ONNX model as a workload. An operator that is not counted is named in a warning."""

from collections.abc import Callable, Mapping
from pathlib import Path

import onnx

from ridgebench._core import InputError, Operation, Workload, fuse
from ridgebench.readers import onnx_products as products
from ridgebench.readers import onnx_simple as simple
from ridgebench.readers.onnx_graph import RECURRENT, Graph, UnknownShapeError, load_graph
from ridgebench.readers.onnx_products import Translation, UnsupportedFormError

Translator = Callable[[onnx.NodeProto, Graph], Translation]

_OPERATORS: dict[Translator, str] = {
    products.conv: "Conv ConvInteger QLinearConv ConvTranspose",
    products.gemm: "Gemm",
    products.matmul: "MatMul MatMulInteger QLinearMatMul",
    products.einsum: "Einsum",
    products.recurrent: " ".join(RECURRENT),
    simple.pool: "MaxPool AveragePool GlobalMaxPool GlobalAveragePool",
    simple.reduction: "ReduceMean ReduceSum ReduceMax ReduceMin",
    simple.normalisation: "BatchNormalization InstanceNormalization LayerNormalization "
    "RMSNormalization LRN Softmax LogSoftmax",
    simple.activation: " ".join(simple.ACTIVATIONS),
    simple.arithmetic: " ".join(simple.ARITHMETIC),
    simple.gather: "Gather",
    simple.copy: "Concat Transpose Slice Split Pad Expand Tile Resize Upsample Where",
    # The run's dtype decides the precision, so a change of it is no work here.
    simple.reshape: "Reshape Flatten Squeeze Unsqueeze Identity Dropout Cast QuantizeLinear "
    "DequantizeLinear DynamicQuantizeLinear",
}
_HAVE_WEIGHTS = ("Conv", "ConvInteger", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger")
_TRANSLATORS = {op: translate for translate, ops in _OPERATORS.items() for op in ops.split()}


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.uncounted: dict[str, list[str]] = {}
        self.channel_axes: dict[str, int] = {}

    def operation(self, node: onnx.NodeProto, name: str) -> Operation:
        graph = self.graph
        inputs = [each for each in node.input if each and each not in graph.constants]
        outputs = [each for each in node.output if each]
        try:
            if node.domain not in ("", "ai.onnx") or node.op_type not in _TRANSLATORS:
                raise UnsupportedFormError("an operator that ridgebench does not know")
            translation = _TRANSLATORS[node.op_type](node, graph)
            per_channel = len(inputs) == 1 and self._is_per_channel(node, inputs[0])
        except (UnsupportedFormError, UnknownShapeError) as error:
            why = str(error) if isinstance(error, UnsupportedFormError) else "its sizes are unknown"
            self.uncounted.setdefault(f"{node.op_type} is not counted ({why})", []).append(name)
            weights = self._weights(node.input[1:2] if node.op_type in _HAVE_WEIGHTS else [])
            return Operation(name, None, [*inputs, ""], outputs, weights)  # Nothing folds across.
        axis = self.channel_axes[inputs[0]] if per_channel else translation.channel_axis
        if axis is not None:
            self.channel_axes[outputs[0]] = axis
        weights = self._weights(translation.weights)
        return Operation(name, translation.layer, inputs, outputs, weights, per_channel)

    def _weights(self, operands: list[str]) -> dict[str, int]:
        graph = self.graph
        known = (each for each in operands if each in graph.constants and each in graph.shapes)
        return {graph.constants[each]: graph.size(each) for each in known}

    def _is_per_channel(self, node: onnx.NodeProto, source: str) -> bool:
        """Whether it scales or shifts each channel of a product's output by a constant."""
        if source not in self.channel_axes or (node.op_type == "Div" and source != node.input[0]):
            return False
        shape = self.graph.shape(source)
        axis = self.channel_axes[source] % len(shape) if shape else 0
        if node.op_type == "BatchNormalization":
            return axis == 1
        if node.op_type not in ("Add", "Sub", "Mul", "Div"):
            return False
        constant = self.graph.shape(next(each for each in node.input if each != source))
        first = len(shape) - len(constant)
        return first >= 0 and all(size == 1 or first + i == axis for i, size in enumerate(constant))


def read_onnx(path: Path, batch: int | None, dim: Mapping[str, int]) -> Workload:
    graph = load_graph(path, batch, dim)
    reader = _Reader(graph)
    operations = []
    for number, node in enumerate(graph.nodes):
        if all(name in graph.constants for name in node.output):
            continue
        if not isinstance(node.name, str):  # Protobuf gives bytes for text that is not UTF-8.
            raise InputError(f"{path}: the name of node {number} is not valid UTF-8")
        name = node.name or f"{node.op_type}_{number}"
        try:
            operations.append(reader.operation(node, name))
        except InputError as error:
            raise InputError(f"{path}: node '{name}': {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError) as error:
            raise InputError(f"{path}: node '{name}' is no valid {node.op_type}: {error}") from None

    workload = fuse(path.stem, operations, graph.results)
    workload.multiply_batch(graph.batch_factor)
    workload.complete = not reader.uncounted
    workload.warnings = [
        f"{why}, so the totals are incomplete: {', '.join(names[:5])}"
        + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        for why, names in reader.uncounted.items()
    ]
    return workload
