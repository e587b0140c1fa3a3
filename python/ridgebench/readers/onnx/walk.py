"""Goes through a model's nodes in running order, into its functions and subgraphs."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import onnx

from ridgebench._core import InputError
from ridgebench.base.limits import NESTING, NODES
from ridgebench.readers.onnx import control, products, simple
from ridgebench.readers.onnx.domains import EXPANSIONS
from ridgebench.readers.onnx.flat_model import UNCHANGED, VIEWS, Declared, FlatModel
from ridgebench.readers.onnx.inputs import Dimensions
from ridgebench.readers.onnx.nodes import (
    UNKNOWN_SIZES,
    Node,
    Tensor,
    UnknownShapeError,
    UnsupportedFormError,
    at_node,
)
from ridgebench.readers.onnx.shapes import proto_of

_PLAIN = {*products.OPERATORS, *simple.OPERATORS, *UNCHANGED, *VIEWS, "Shape", "Size"} - {"MoE"}
_Key = tuple[str, str, str]
"""A function's domain, name and overload."""


@dataclass(frozen=True)
class _Scope:
    tensors: ChainMap[str, Tensor | None]
    opset: int
    declared: Mapping[str, onnx.ValueInfoProto] = field(default_factory=dict)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Inside a function, those of its call."""
    place: str = ""
    """Where in the file this is, which tells its stored tensors from others of their name."""
    prefix: str = ""
    suffix: str = ""
    count: int = 1
    depth: int = 0

    def tensor(self, name: str) -> Tensor | None:
        if name and name not in self.tensors:
            raise InputError(f"nothing makes the tensor '{name}'")
        return self.tensors[name] if name else None


def _opset(imports: Iterable[onnx.OperatorSetIdProto], otherwise: int) -> int:
    version = next((each.version for each in imports if each.domain in ("", "ai.onnx")), otherwise)
    return min(version, onnx.defs.onnx_opset_version())


def _attributes(protos: Iterable[onnx.AttributeProto], call: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for each in protos:
        name = each.ref_attr_name
        value = call.get(name) if name else onnx.helper.get_attribute_value(each)
        if value is not None:
            values[each.name] = value.decode(errors="replace") if type(value) is bytes else value
    return values


def _reads(node: onnx.NodeProto) -> set[str]:
    names = set(node.input)
    for body in (each.g for each in node.attribute if each.HasField("g")):
        own = {each.name for each in body.input} | {each.name for each in body.initializer}
        own.update(*(each.output for each in body.node))
        names |= {each.name for each in body.output}.union(*map(_reads, body.node)) - own
    return names


def _running_order(nodes: Sequence[onnx.NodeProto]) -> Iterable[int]:
    makers = {name: i for i, node in enumerate(nodes) for name in node.output if name}
    needs = {i: {makers[n] for n in _reads(node) if n in makers} for i, node in enumerate(nodes)}
    if all(maker < i for i, earlier in needs.items() for maker in earlier):
        return range(len(nodes))
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        names = [str(nodes[i].name or nodes[i].op_type) for i in error.args[1]]
        shown = names if len(names) < 10 else [*names[:4], "...", *names[-4:]]
        raise InputError(f"the graph has a cycle: {' -> '.join(shown)}") from None


class Walk:
    def __init__(self, model: onnx.ModelProto, dimensions: Dimensions) -> None:
        self.flat = FlatModel(dimensions.choices)
        self._dimensions = dimensions
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._sizes: dict[_Key, int] = {}
        self._written_out(model.graph.node, 0)
        scope = _Scope(ChainMap(), _opset(model.opset_import, 1))
        self.inputs = dimensions.tensors(self.flat.missing)
        try:
            self.results = self._body(model.graph, self.inputs, scope)
        finally:  # What is missing is guessed so as to find the rest, and a fault may be a guess's.
            self.flat.missing.check()

    def _written_out(self, nodes: Sequence[onnx.NodeProto], depth: int) -> int:
        """The nodes, with each call replaced by its function's. A few functions can make billions,
        which are refused here without going through them."""
        size = len(nodes)
        for node in nodes if self._functions else ():
            key = (node.domain, node.op_type, node.overload)
            if key in self._functions and key not in self._sizes:
                cause = f"the function '{node.op_type}' calls itself, or lies too deep"
                NESTING.check(depth + 1, cause)
                self._sizes[key] = self._written_out(self._functions[key].node, depth + 1)
            size += self._sizes.get(key, 0)
            for each in node.attribute:
                size += self._written_out(each.g.node, depth + 1)
        return NODES.check(size)

    def _body(self, body: onnx.GraphProto, given: Mapping[str, Tensor], at: _Scope) -> list[Tensor]:
        stored: dict[str, onnx.TensorProto | onnx.SparseTensorProto] = {
            each.name: each for each in body.initializer
        }
        stored |= {each.values.name: each for each in body.sparse_initializer}
        tensors: dict[str, Tensor | None] = {
            name: self.flat.stored(each, f"{at.place}/{name}") for name, each in stored.items()
        }
        declared = {each.name: each for each in (*body.value_info, *body.output)}
        scope = replace(at, tensors=at.tensors.new_child({**tensors, **given}), declared=declared)
        return self._nodes(body.node, [each.name for each in body.output], scope)

    def _nodes(
        self, nodes: Sequence[onnx.NodeProto], outputs: list[str], at: _Scope
    ) -> list[Tensor]:
        NESTING.check(at.depth)
        self.flat.visited = NODES.check(self.flat.visited + max(len(nodes), 1))
        for number in _running_order(nodes):
            proto = nodes[number]
            # Protobuf gives bytes for text that is not UTF-8.
            if not all(isinstance(text, str) for text in (proto.name, proto.op_type, proto.domain)):
                raise InputError(f"the name of node {number} is not valid UTF-8")
            name = at.prefix + (proto.name or f"{proto.op_type}_{number}") + at.suffix
            with at_node(name, proto.op_type):
                made = self._node(proto, name, f"{at.place}/{number}", at)
            at.tensors.update(zip(proto.output, made, strict=False))
        return [at.tensor(name) or self.flat.variable(None) for name in outputs]

    def _node(self, proto: onnx.NodeProto, name: str, place: str, at: _Scope) -> list[Tensor]:
        flat, op = self.flat, proto.op_type
        domain = "" if proto.domain == "ai.onnx" else proto.domain
        values = _attributes(proto.attribute, at.attributes)
        if (domain, op) == ("", "Constant"):
            (value,) = values.values()
            if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
                own = any(each.ref_attr_name for each in proto.attribute)
                return [flat.stored(value, name if own else place)]
            array = np.array(value, np.float32 if "float" in next(iter(values)) else None)
            return [flat.literal(array) if array.dtype.kind in "if" else flat.variable(None)]

        inputs = [at.tensor(each) for each in proto.input]
        node = Node(op, name, inputs, values, at.opset, list(map(bool, proto.output)), at.count)
        declared = [
            Declared(each, self._dimensions.declared(at.declared.get(each)))
            for each in proto.output
        ]
        node.declared = [each.dims for each in declared]
        inner = replace(at, place=place, depth=at.depth + 1) if op not in _PLAIN or domain else at
        try:
            if expand := EXPANSIONS.get(domain, {}).get(op):
                return expand(node, flat)
            if not domain and op in _PLAIN:
                return flat.add(node, declared)
            if not domain and op in control.OPERATORS:
                return self._control(node, proto, inner)
            function = self._functions.get((proto.domain, op, proto.overload))
            if function or (not domain and (function := _definition(node))):
                return self._call(function, node, inner)
            why = "an operator that ridgebench does not know"
        except UnknownShapeError:
            why = UNKNOWN_SIZES
        except UnsupportedFormError as error:
            why = str(error)
        return flat.skip(node, why, declared)

    def _control(self, node: Node, proto: onnx.NodeProto, at: _Scope) -> list[Tensor]:
        def run(body: onnx.GraphProto, inputs: list[Tensor], count: int, tag: str) -> list[Tensor]:
            given = {each.name: tensor for each, tensor in zip(body.input, inputs, strict=True)}
            return self._body(body, given, replace(at, count=count, suffix=at.suffix + tag))

        plain = replace(node, name=node.name.removesuffix(at.suffix))  # One --dim for all trips.
        return control.OPERATORS[node.op](plain, self.flat, run, proto.input[0])

    def _call(self, function: onnx.FunctionProto, node: Node, at: _Scope) -> list[Tensor]:
        scope = replace(
            at,
            tensors=ChainMap({name: node.optional(i) for i, name in enumerate(function.input)}),
            opset=_opset(function.opset_import, at.opset),
            declared={each.name: each for each in function.value_info},
            attributes=_attributes(function.attribute_proto, {}) | node.attributes,
            place=f"{function.domain}.{function.name}",
            prefix=node.name.removesuffix(at.suffix) + "/",
        )
        return self._nodes(function.node, list(function.output)[: len(node.wanted)], scope)


def _definition(node: Node) -> onnx.FunctionProto | None:
    """Newer standard operators come with a definition in terms of older ones."""
    try:
        schema: Any = onnx.defs.get_schema(node.op, node.opset)
        if schema.has_function:
            function = schema.function_body
        elif schema.has_context_dependent_function:
            kinds = [
                onnx.helper.make_tensor_type_proto(x.dtype, x.dims) if x else onnx.TypeProto()
                for x in node.inputs
            ]
            function = onnx.FunctionProto.FromString(
                schema.get_context_dependent_function(
                    proto_of(node).SerializeToString(), [each.SerializeToString() for each in kinds]
                )
            )
        else:
            return None
    except (onnx.defs.SchemaError, RuntimeError, ValueError):
        return None
    defaults = (each.default_value for each in schema.attributes.values())
    function.attribute_proto.extend(each for each in defaults if each.name)
    return function if function.node else None
