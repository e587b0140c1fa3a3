"""An ONNX model as a graph. An operator that is not counted is named in a warning."""

from pathlib import Path

from ridgebench._core import Graph, InputError
from ridgebench.readers.choices import Choices
from ridgebench.readers.onnx import products
from ridgebench.readers.onnx.batch_axes import BatchAxes
from ridgebench.readers.onnx.file import load_model
from ridgebench.readers.onnx.inputs import Dimensions
from ridgebench.readers.onnx.nodes import Node
from ridgebench.readers.onnx.translation import GraphWriter
from ridgebench.readers.onnx.walk import FAULTS, Walk, at_node

_MOST_NAMED = 5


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


def _graph(name: str, walk: Walk, dimensions: Dimensions) -> Graph:
    model = walk.graph
    axes = BatchAxes(dimensions.batch_axes(walk.inputs), model.nodes)
    writer = GraphWriter(name, {each.id for each in walk.inputs.values()}, model.caches, axes)
    for each in walk.inputs.values():
        writer.tensor(each)
    for node in model.nodes:
        with at_node(node.name, node.op):
            writer.add(node)
    graph = writer.graph
    graph.outputs = [writer.tensor(each) for each in walk.results]
    graph.complete = not writer.uncounted
    graph.quantised = model.quantised
    graph.batch, graph.fixed_batch = dimensions.batch()
    remedies = model.remedies if writer.uncounted else []
    graph.warnings = remedies[:1] + [
        _warning(why, nodes) for (why, _), nodes in writer.uncounted.items()
    ]
    return graph


def read_onnx(path: Path, choices: Choices) -> Graph:
    model = load_model(path)
    try:
        dimensions = Dimensions(model.graph, choices)
        factor = dimensions.batch_factor()
        return _graph(path.stem, Walk(model, dimensions), dimensions).multiply_batch(factor)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FAULTS as error:
        raise InputError(f"{path}: not a valid ONNX model: {error}") from None
