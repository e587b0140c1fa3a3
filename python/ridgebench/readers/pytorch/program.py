"""The parts of an exported program's JSON that are read, as torch/_export/serde/schema.py has them.
One of its unions is a dict with a single key, such as {"as_int": 3}."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from ridgebench._core import InputError

Argument = dict[str, Any]


class Expression(Struct):
    expr_str: str
    hint: dict[str, float] | None = None
    """Its value for the example inputs."""


class Symbolic(Struct):
    as_expr: Expression | None = None
    as_int: int | None = None
    as_float: float | str | None = None
    as_bool: bool | None = None


class TensorMeta(Struct):
    dtype: int
    sizes: list[Symbolic]


class NamedArgument(Struct):
    name: str
    arg: Argument


class Metadata(Struct):
    nn_module_stack: str = ""
    """KEY,PATH,CLASS of each module that the call is in, joined by semicolons."""


class Node(Struct):
    target: str
    inputs: list[NamedArgument]
    outputs: list[Argument]
    metadata: Metadata = msgspec.field(default_factory=Metadata)


class Body(Struct):
    inputs: list[Argument]
    outputs: list[Argument]
    nodes: list[Node]
    tensor_values: dict[str, TensorMeta]
    sym_int_values: dict[str, Symbolic] = {}
    sym_bool_values: dict[str, Symbolic] = {}
    sym_float_values: dict[str, Symbolic] = {}


class Signature(Struct):
    """What each input and output of the graph is, in their order."""

    input_specs: list[dict[str, dict[str, Any]]]
    output_specs: list[dict[str, dict[str, Any]]]


class GraphModule(Struct):
    graph: Body
    signature: Signature


class Range(Struct):
    min_val: int | None = None
    max_val: int | None = None


class Program(Struct):
    graph_module: GraphModule
    range_constraints: dict[str, Range] = {}


def parse_program(text: bytes) -> Program:
    try:
        # msgspec's own parser refuses the bare Infinity that older versions of PyTorch write.
        return msgspec.convert(json.loads(text), Program)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise InputError(
            f"its graph is damaged, or in a format that is not known: {error}"
        ) from None
