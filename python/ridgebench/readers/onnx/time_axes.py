"""Finds the inputs that have time, not the batch, in their first axis. A recurrent operator takes
its sequence as [time, batch, features], and that is followed back to the inputs."""

import onnx

from ridgebench.readers.onnx import simple

_RECURRENT = ("LSTM", "GRU", "RNN", "DynamicQuantizeLSTM")
_KEEP_ALL = {*simple.ELEMENTWISE, "Concat"}
_KEEP_FIRST = {
    *("Identity", "Dropout", "Cast", "Slice", "Split", "Pad", "Softmax", "LogSoftmax"),
    *("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"),
    *("SkipLayerNormalization", "LpNormalization", "Scaler", "Quant", "CumSum", "QuickGelu"),
    *("MatMul", "FusedMatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits"),
    *("DynamicQuantizeMatMul", "MatMulIntegerToFloat", "Gather", "BiasGelu", "FastGelu"),
    *("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"),
}


def _before_gemm(node: onnx.NodeProto, makers: dict[str, onnx.NodeProto]) -> str | None:
    """Optimisers spell a product of sequences as Reshape, Gemm, Reshape."""
    gemm = makers.get(node.input[0])
    if gemm and gemm.op_type in ("Gemm", "FusedGemm") and (flat := makers.get(gemm.input[0])):
        return flat.input[0] if flat.op_type == "Reshape" else None
    return None


def _scanned(node: onnx.NodeProto, values: dict[str, onnx.AttributeProto]) -> dict[str, int]:
    """A Scan with a state is recurrent too, and each step has the batch first."""
    count, order = values["num_scan_inputs"].i, values.get("scan_input_axes")
    if count >= len(node.input) or (order and any(order.ints)):
        return {}
    steps = zip(node.input[-count:], values["body"].g.input[-count:], strict=False)
    ranks = {name: len(step.type.tensor_type.shape.dim) or 2 for name, step in steps}
    return {name: -rank for name, rank in ranks.items() if rank > 1}


def recurrent_batch_axes(graph: onnx.GraphProto) -> dict[str, int]:
    """By a tensor's name, its batch axis. It counts from the end, as broadcasting does."""
    if not any(node.op_type in (*_RECURRENT, "Scan") for node in graph.node):
        return {}
    makers = {name: node for node in graph.node for name in node.output}
    axes: dict[str, int] = {}
    for node in reversed(graph.node):
        values = {each.name: each for each in node.attribute}
        axis = next((axes[name] for name in node.output if name in axes), None)
        if node.op_type in _RECURRENT:
            axis = -3 if "layout" in values and values["layout"].i else -2
            axes |= dict.fromkeys(filter(None, (*node.input[:1], *node.input[5:7])), axis)
        elif node.op_type == "Scan":
            axes |= _scanned(node, values)
        elif axis is None:
            continue
        elif node.op_type == "Transpose":
            order = list(values["perm"].ints) if "perm" in values else [2, 1, 0]
            if -axis <= len(order):
                axes[node.input[0]] = order[axis] - len(order)
        elif node.op_type == "Reshape" and (name := _before_gemm(node, makers)):
            axes[name] = axis
        elif node.op_type in _KEEP_ALL:
            axes |= dict.fromkeys(node.input, axis)
        elif node.op_type in _KEEP_FIRST:
            axes[node.input[0]] = axis
            if node.op_type == "Gather" and axis < -1:  # Each id becomes a row of features.
                axes[node.input[1]] = axis + 1
    return axes
