"""An exported program as a graph. An operator that is not counted is named in a warning."""

import math
from pathlib import Path

from ridgebench._core import Graph, InputError
from ridgebench.readers.choices import Choices, dim_option
from ridgebench.readers.onnx.flat_model import Declared, FlatModel
from ridgebench.readers.onnx.formats import narrow_type
from ridgebench.readers.onnx.nodes import (
    FAULTS,
    UNKNOWN_SIZES,
    Stored,
    Tensor,
    UnknownShapeError,
    UnsupportedFormError,
    at_node,
)
from ridgebench.readers.onnx.translation import graph_of
from ridgebench.readers.pytorch import moves, products, simple
from ridgebench.readers.pytorch.archive import read_program
from ridgebench.readers.pytorch.calls import Call, Calls, Value
from ridgebench.readers.pytorch.dataflow import (
    drop_softmax_guards,
    gather_experts,
    needed_calls,
    written_caches,
)
from ridgebench.readers.pytorch.program import parse_program
from ridgebench.readers.pytorch.sizes import Sizes
from ridgebench.readers.pytorch.step import Step
from ridgebench.readers.text import naming

_SPELLINGS = products.OPERATORS | simple.OPERATORS | moves.OPERATORS


def _source(value: Value, is_variable: bool) -> Tensor:
    if is_variable:
        return Tensor(f"input {value.name}", value.dims, value.dtype)
    stored = Stored(f"stored {value.name}", math.prod(value.dims or ()))
    narrow = narrow_type(value.dtype, trained=True)
    return Tensor(stored.id, value.dims, value.dtype, stored, narrow=narrow)


def _spelt(step: Step) -> list[Tensor]:
    """The call's outputs, or its first ones."""
    why = "an operator that ridgebench does not know"
    try:
        if spelling := _SPELLINGS.get(step.op):
            made = spelling(step)
            return made if isinstance(made, list) else [made]
    except UnknownShapeError:
        why = UNKNOWN_SIZES
    except UnsupportedFormError as error:
        why = str(error)
    node = step.node(step.op, *step.given)
    # A node needs an output, even if the call only changes its arguments.
    outputs = [Declared(y.name, y.dims) for y in step.call.outputs] or [Declared("", ())]
    return step.flat.skip(node, why, outputs)


def _add(call: Call, flat: FlatModel, tensors: dict[Value, Tensor]) -> None:
    with at_node(call.name, call.op):
        made = _spelt(Step(call, flat, tensors))
    for number, value in enumerate(call.outputs):
        y = made[number if number < len(made) else 0]
        tensors[value] = y if value.dims in (y.dims, None) else y.view(*value.shape)


def _graph(name: str, text: bytes, choices: Choices) -> Graph:
    program = parse_program(text)
    sizes = Sizes(program, choices)
    factor = sizes.batch_factor()
    listed = Calls(program, sizes, choices)
    # Export gives all uses of a tied parameter to one of its names.
    trained = {x for call in listed.calls for x in call.inputs if x.role == "parameter"}
    drop_softmax_guards(listed.calls)
    gather_experts(listed.calls)
    calls = needed_calls(listed)
    caches = written_caches(calls)
    inputs = [each for each in listed.sources if each.role == "user_input" or each in caches]
    variables = set(inputs)
    tensors = {each: _source(each, each in variables) for each in listed.sources}
    flat = FlatModel(choices)
    flat.caches |= {tensors[each].id for each in caches}
    for call in calls:
        _add(call, flat, tensors)
    if sizes.missing:
        options = " ".join(map(dim_option, sizes.missing))
        flat.remedies.append(f"some of its sizes depend on the data; give them with {options}")

    found = {tensors[each]: sizes.batch_axis(each.name, each.dims) for each in inputs}
    axes = {tensor: axis for tensor, axis in found.items() if axis is not None}
    axes = axes or dict.fromkeys(found, 0)  # The inputs are then one sample.
    results = [tensors[each] for each in listed.results]
    graph = graph_of(name, flat, [tensors[each] for each in inputs], axes, results)
    graph.batch, graph.fixed_batch = sizes.batch()
    graph.parameters = sum(tensors[each].size for each in trained)
    graph.warnings += sizes.hints()
    return graph.multiply_batch(factor)


def read_exported(name: str, text: bytes, choices: Choices) -> Graph:
    """`text` is the JSON of a program."""
    try:
        return _graph(name, text, choices)
    except InputError:
        raise
    except (*FAULTS, UnknownShapeError) as error:
        raise InputError(f"not a valid exported program: {error!r}") from None


def read_pt2(path: Path, choices: Choices) -> Graph:
    text = read_program(path)
    with naming(path):
        return read_exported(path.stem, text, choices)
