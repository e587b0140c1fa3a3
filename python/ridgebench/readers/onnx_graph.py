"""An ONNX file's graph, with the shape of every tensor and which of them are constant."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ridgebench._core import InputError
from ridgebench.readers.text import read_bytes

Shape = tuple[int, ...]
RECURRENT = ("LSTM", "GRU", "RNN")
_LARGEST_KEPT = 1024  # Elements; shapes and axes are smaller, and weights' values are not needed.
_SAME_DATA = {"Reshape", "Transpose", "Cast", "Identity", "DequantizeLinear", "QuantizeLinear"}


class UnknownShapeError(Exception):
    """Nothing in the file gives this tensor's size."""


@dataclass
class Graph:
    nodes: list[onnx.NodeProto]
    results: list[str]
    shapes: dict[str, Shape]
    opset: int
    batch_factor: int
    """What the layers' batch is still to be multiplied by."""
    constants: dict[str, str] = field(default_factory=dict)
    """For each constant tensor, the stored one that it is a form of."""
    small: dict[str, onnx.TensorProto] = field(default_factory=dict)

    def shape(self, tensor: str) -> Shape:
        if tensor not in self.shapes:
            raise UnknownShapeError(tensor)
        return self.shapes[tensor]

    def size(self, tensor: str) -> int:
        return math.prod(self.shape(tensor))

    def integers(self, tensor: str) -> list[int]:
        if tensor not in self.small:
            raise UnknownShapeError(tensor)
        return [int(value) for value in onnx.numpy_helper.to_array(self.small[tensor]).flat]


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {
        key: v.decode(errors="replace") if isinstance(v, bytes) else v for key, v in values.items()
    }


def _parse(path: Path) -> onnx.ModelProto:
    model = onnx.ModelProto()
    try:
        model.ParseFromString(read_bytes(path))  # This never opens external data.
    except DecodeError:
        raise InputError(f"{path}: not an ONNX model, or a truncated one") from None
    if not model.graph.node or not model.opset_import:
        raise InputError(f"{path}: not an ONNX model, or a truncated one: it has no operators")
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > _LARGEST_KEPT:
            for data in ("raw_data", "float_data", "int32_data", "int64_data", "double_data"):
                tensor.ClearField(data)
    return model


def _in_running_order(graph: onnx.GraphProto) -> None:
    makers = {name: i for i, node in enumerate(graph.node) for name in node.output if name}
    needs = {i: {makers[n] for n in node.input if n in makers} for i, node in enumerate(graph.node)}
    if all(maker < i for i, earlier in needs.items() for maker in earlier):
        return
    try:
        nodes = [graph.node[i] for i in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        names = (graph.node[i].name or graph.node[i].op_type for i in error.args[1])
        raise InputError(f"the graph has a cycle: {' -> '.join(names)}") from None
    del graph.node[:]
    graph.node.extend(nodes)


def _fix_inputs(graph: onnx.GraphProto, batch: int | None, dim: Mapping[str, int]) -> int:
    """Gives the inputs' symbolic dimensions their values; returns the factor still to apply.

    A file with a fixed batch often has it in its Reshape targets too. So its shapes are worked out
    as they stand, and its layers multiplied afterwards.
    """
    stored = {tensor.name for tensor in graph.initializer}
    time_major = {
        node.input[0]
        for node in graph.node
        if node.op_type in RECURRENT and node.input and not attributes(node).get("layout")
    }
    values = dict(dim)
    fixed: list[int] = []
    inputs = [each for each in graph.input if each.name not in stored]
    for each in inputs:
        dims = each.type.tensor_type.shape.dim
        named = [i for i, d in enumerate(dims) if "batch" in d.dim_param.lower()]
        for axis in (named or [int(each.name in time_major)])[:1] if len(dims) > 1 else []:
            if dims[axis].dim_value > 0:
                fixed.append(dims[axis].dim_value)
            elif dims[axis].dim_param:
                values.setdefault(dims[axis].dim_param, batch or 1)
            else:
                dims[axis].dim_value = batch or 1
    symbolic = False
    for each in [*inputs, *graph.value_info, *graph.output]:
        for d in each.type.tensor_type.shape.dim:
            if d.dim_param in values:
                symbolic = symbolic or d.dim_param not in dim
                d.dim_value = values[d.dim_param]
    for each in inputs:
        for axis, d in enumerate(each.type.tensor_type.shape.dim):
            if d.dim_value <= 0:
                remedy = f"; give it with --dim {d.dim_param}=N" if d.dim_param else ""
                raise InputError(f"input '{each.name}' has no size along axis {axis}{remedy}")
    if batch is None or symbolic or not fixed:
        return 1
    if batch % fixed[0]:
        raise InputError(f"its batch is fixed at {fixed[0]}, so --batch must be a multiple of that")
    return batch // fixed[0]


def _shapes(graph: onnx.GraphProto) -> dict[str, Shape]:
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for each in [*graph.input, *graph.value_info, *graph.output]:
        tensor = each.type.tensor_type
        if tensor.HasField("shape") and all(d.HasField("dim_value") for d in tensor.shape.dim):
            shapes.setdefault(each.name, tuple(d.dim_value for d in tensor.shape.dim))
    return shapes


def _find_constants(graph: Graph, initializers: list[onnx.TensorProto]) -> None:
    for tensor in initializers:
        graph.constants[tensor.name] = tensor.name
        if math.prod(tensor.dims) <= _LARGEST_KEPT and not tensor.external_data:
            graph.small[tensor.name] = tensor
    for node in graph.nodes:
        has_subgraph = any(each.HasField("g") for each in node.attribute)
        from_constants = all(name in graph.constants for name in node.input if name)
        if node.op_type in ("Shape", "Size") or (from_constants and not has_subgraph):
            for name in node.output:
                same = node.op_type in _SAME_DATA and node.input
                graph.constants[name] = graph.constants[node.input[0]] if same else name
        if node.op_type == "Constant" and "value" in (values := attributes(node)):
            graph.small[node.output[0]] = values["value"]


def load_graph(path: Path, batch: int | None, dim: Mapping[str, int]) -> Graph:
    model = _parse(path)
    try:
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        _in_running_order(model.graph)
        factor = _fix_inputs(model.graph, batch, dim)
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    except (
        ValueError,
        TypeError,
        RuntimeError,
        onnx.shape_inference.InferenceError,
        onnx.checker.ValidationError,
    ) as error:
        raise InputError(f"{path}: {error}") from None
    graph = Graph(
        nodes=list(model.graph.node),
        results=[each.name for each in model.graph.output],
        shapes=_shapes(model.graph),
        opset=next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), 1),
        batch_factor=factor,
    )
    _find_constants(graph, list(model.graph.initializer))
    return graph
