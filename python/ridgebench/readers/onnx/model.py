"""An ONNX model as a graph. An operator that is not counted is named in a warning."""

from pathlib import Path

from ridgebench._core import Graph, InputError
from ridgebench.readers.choices import Choices
from ridgebench.readers.onnx.file import load_model
from ridgebench.readers.onnx.inputs import Dimensions
from ridgebench.readers.onnx.layouts import note_true_channels
from ridgebench.readers.onnx.nodes import FAULTS
from ridgebench.readers.onnx.translation import graph_of
from ridgebench.readers.onnx.walk import Walk


def read_onnx(path: Path, choices: Choices) -> Graph:
    model = load_model(path)
    try:
        note_true_channels(model.graph)
        dimensions = Dimensions(model.graph, choices)
        factor = dimensions.batch_factor()
        walk = Walk(model, dimensions)
        walk.flat.path = path
        axes = dimensions.batch_axes(walk.inputs)
        graph = graph_of(path.stem, walk.flat, list(walk.inputs.values()), axes, walk.results)
        graph.batch, graph.fixed_batch = dimensions.batch()
        graph.warnings = [*dimensions.warnings(), *graph.warnings]
        return graph.multiply_batch(factor)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FAULTS as error:
        raise InputError(f"{path}: not a valid ONNX model: {error}") from None
