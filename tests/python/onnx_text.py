"""Small ONNX models, written in ONNX's text syntax."""

import numpy as np
import onnx.parser
from onnx import numpy_helper

HEAD = '<ir_version: 9, opset_import: ["": {}, "com.microsoft": 1, "own": 1]>'


def model(text, opset=19, **weights):
    """A weight is an array, a tensor, or the shape of one that holds ones."""
    net = onnx.parser.parse_model(HEAD.format(opset) + text)
    for name, given in weights.items():
        array = np.ones(given, np.float32) if isinstance(given, list) else given
        tensor = numpy_helper.from_array(array) if isinstance(array, np.ndarray) else array
        net.graph.initializer.append(tensor)
        net.graph.initializer[-1].name = name
    return net


def graph(inputs, nodes, outputs="y", opset=19, **weights):
    results = ", ".join(f"float[] {name}" for name in outputs.split())
    return model(f"g ({inputs}) => ({results}) {{ {nodes} }}", opset, **weights)


def layers(found):
    return [layer["layer"] for layer in found["layers"]]
