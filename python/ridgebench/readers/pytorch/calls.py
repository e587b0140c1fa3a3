"""A program as one list of calls with known sizes. Wrappers and branches are written out, and a
change in place makes a new value, so that each value is made once."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from onnx import TensorProto

from ridgebench._core import InputError
from ridgebench.base.limits import NESTING, NODES
from ridgebench.readers.choices import Choices, dim_option
from ridgebench.readers.onnx.nodes import Shape, UnknownShapeError, at_node
from ridgebench.readers.pytorch.program import Argument, Body, Node, Program
from ridgebench.readers.pytorch.sizes import Sizes

_DTYPES: dict[int, int] = {  # By PyTorch's ScalarType.
    1: TensorProto.UINT8,
    2: TensorProto.INT8,
    3: TensorProto.INT16,
    4: TensorProto.INT32,
    5: TensorProto.INT64,
    6: TensorProto.FLOAT16,
    8: TensorProto.DOUBLE,
    12: TensorProto.BOOL,
    13: TensorProto.BFLOAT16,
    29: TensorProto.FLOAT8E4M3FN,
    30: TensorProto.FLOAT8E5M2,
    31: TensorProto.FLOAT8E4M3FNUZ,
    32: TensorProto.FLOAT8E5M2FNUZ,
}
_COMPLEX = (9, 10, 11)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


RESHAPES = names(
    "view reshape _unsafe_view _reshape_alias view_as reshape_as flatten unflatten ravel squeeze "
    "unsqueeze alias detach contiguous view_as_real view_as_complex atleast_1d atleast_2d "
    "atleast_3d resolve_conj resolve_neg requires_grad"
)
CASTS = names(
    "to _to_copy type_as clone lift_fresh lift_fresh_copy prims.convert_element_type dropout "
    "native_dropout feature_dropout alpha_dropout feature_alpha_dropout"
)
"""The run's dtype decides the precision, and a dropout does nothing in inference."""
TRANSPOSES = names("permute transpose t swapaxes swapdims movedim moveaxis mT numpy_T")
SLICES = names(
    "slice narrow select split split_with_sizes unsafe_split chunk unsafe_chunk unbind tensor_split"
)
EXPANDS = names("expand expand_as broadcast_to")
SCATTERS = names("index_copy index_put _unsafe_index_put scatter slice_scatter select_scatter")
GROUPED_PRODUCTS = names("_grouped_mm transformers.grouped_mm_fallback")
VIEWS = RESHAPES | TRANSPOSES | SLICES | EXPANDS
_WRAPPERS = names(
    "wrap wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint hints_wrapper "
    "invoke_subgraph invoke_quant strict_mode"
)
_NO_WORK = re.compile(r"_?(functional_)?(assert|sym_constrain|print|linalg_check)|profiler\.")
_STORED = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
}


@dataclass(eq=False)
class Value:
    name: str
    dims: Shape | None
    dtype: int
    maker: "Call | None" = field(default=None, repr=False)
    role: str = ""
    """If no call makes it: "user_input", "parameter", "buffer" or "tensor_constant"."""
    newer: "Value | None" = field(default=None, repr=False)
    """What a later call has changed it to, in place."""
    is_read: bool = False

    @property
    def shape(self) -> Shape:
        if self.dims is None:
            raise UnknownShapeError
        return self.dims

    @property
    def size(self) -> int | None:
        return None if self.dims is None else math.prod(self.dims)

    @property
    def whole(self) -> "Value":
        """What it is a view of, or else itself."""
        value = self
        while value.maker and value.op in VIEWS:
            value = value.maker.first
        return value

    @property
    def op(self) -> str:
        return self.maker.op if self.maker else ""


def _newest(value: Value) -> Value:
    while value.newer:
        value = value.newer
    return value


def values_in(argument: Any) -> Iterator[Value]:
    if isinstance(argument, Value):
        yield argument
    elif isinstance(argument, list):
        for each in argument:
            yield from values_in(each)


@dataclass(eq=False)
class Call:
    op: str
    """ATen's name, without its overload or the underscore of a change in place."""
    name: str
    args: dict[str, Any]
    """By their names in the operator's schema. Those left at their defaults are absent."""
    outputs: list[Value]
    changed: Value | None = None
    """The argument that it changes in place."""

    def __post_init__(self) -> None:
        for each in self.outputs:
            each.maker = self

    @property
    def inputs(self) -> list[Value]:
        return list(values_in(list(self.args.values())))

    @property
    def first(self) -> Value:
        return self.inputs[0]


def _operator(target: str) -> tuple[str, bool]:
    """The name in `Call.op`, and whether the operator changes its first argument."""
    space, _, rest = target.removeprefix("torch.ops.").partition(".")
    op = rest.partition(".")[0]
    if space not in ("aten", "higher_order"):
        return f"{space}.{op}", False
    if op in ("__iand__", "__ior__", "__ixor__"):
        return op.replace("__i", "__"), True
    if op.endswith("_") and not op.endswith("__"):
        return op[:-1], op[:-1] not in VIEWS | CASTS
    return (op[:-5] if op.endswith("_copy") and op[:-5] in VIEWS else op), False


def _unread_arguments(op: str) -> tuple[str, ...]:
    """Tensors that only lend their shape or type."""
    if op in ("copy", "fill", "zero") or op.endswith("_like") or op.startswith("new_"):
        return ("self",)
    return ("other",) if op.endswith("_as") else ()


class _Scope:
    """The names of one graph or subgraph."""

    def __init__(self, body: Body, sizes: Sizes) -> None:
        self._body = body
        self._sizes = sizes
        self.values: dict[str, Value] = {}

    def read(self, argument: Argument) -> Any:
        """A number that depends on the data is None."""
        ((kind, content),) = argument.items()
        if kind == "as_tensor":
            return self.value(content["name"])
        if kind == "as_tensors":
            return [self.value(each["name"]) for each in content]
        if kind == "as_graph":
            return msgspec.convert(content["graph"], Body)
        if kind == "as_name":
            body = self._body
            tables = (body.sym_int_values, body.sym_bool_values, body.sym_float_values)
            return next((self._sizes.number(t[content]) for t in tables if content in t), None)
        if kind.startswith(("as_sym_", "as_optional_")):
            return list(map(self.read, content)) if kind.endswith("s") else self.read(content)
        return None if kind == "as_none" else float(content) if kind == "as_float" else content

    def value(self, name: str) -> Value:
        if name not in self.values:
            raise InputError(f"nothing makes the tensor '{name}'")
        self.values[name] = _newest(self.values[name])
        return self.values[name]

    def new(self, name: str) -> Value:
        meta = self._body.tensor_values[name]
        dims = self._sizes.shape(meta)
        if dims and meta.dtype in _COMPLEX:
            dims = (*dims[:-1], 2 * dims[-1])
        self.values[name] = Value(name, dims, _DTYPES.get(meta.dtype, TensorProto.FLOAT))
        return self.values[name]


def _tensor_names(arguments: list[Argument]) -> list[str]:
    found = []
    for each in arguments:
        each = each.get("as_optional_tensor", each)
        tensors = [each["as_tensor"]] if "as_tensor" in each else each.get("as_tensors", [])
        found += [tensor["name"] for tensor in tensors]
    return found


class Calls:
    def __init__(self, program: Program, sizes: Sizes, choices: Choices) -> None:
        self._sizes = sizes
        self._choices = choices
        self.calls: list[Call] = []
        self.sources: list[Value] = []
        """The inputs, parameters, buffers and constants."""
        body, signature = program.graph_module.graph, program.graph_module.signature
        scope = _Scope(body, sizes)
        for argument, spec in zip(body.inputs, signature.input_specs, strict=True):
            ((role, about),) = spec.items()
            for value in map(scope.new, _tensor_names([argument])):
                value.role = role
                value.name = about[_STORED[role]] if role in _STORED else value.name
                self.sources.append(value)
        self._run(body, scope, 0)
        self.results: list[Value] = []
        self.updates = [_newest(each) for each in self.sources if each.newer]
        """The new contents of the sources that the program changes."""
        for argument, spec in zip(body.outputs, signature.output_specs, strict=True):
            values = [scope.value(x) for x in _tensor_names([argument])]
            changes = any(kind.endswith("_mutation") for kind in spec)
            (self.updates if changes else self.results).extend(values)

    def _run(self, body: Body, scope: _Scope, depth: int) -> None:
        NESTING.check(depth)
        NODES.check(len(self.calls) + len(body.nodes))
        for node in body.nodes:
            op, in_place = _operator(node.target)
            made = _tensor_names(node.outputs)
            # Arithmetic on sizes and checks of them make no tensor.
            if _NO_WORK.match(op) or (not made and not _changes_something(node)):
                continue
            path = node.metadata.nn_module_stack.rpartition(";")[2].partition(",")[2]
            own = made[0] if len(made) == 1 and not made[0].startswith("getitem") else op
            name = ".".join(filter(None, (path.rpartition(",")[0], own)))
            with at_node(name, op):
                if op in _WRAPPERS or op == "cond":
                    results = self._enter(name, [scope.read(x.arg) for x in node.inputs], op, depth)
                    scope.values.update(zip(made, results, strict=True))
                    continue
                args = {x.name or str(i): scope.read(x.arg) for i, x in enumerate(node.inputs)}
                call = Call(op, name, args, list(map(scope.new, made)))
                self.calls.append(call)
                if in_place and made:
                    self._overwrite(call)
                for key in args.keys() & _unread_arguments(op):
                    args[key] = None

    def _enter(self, name: str, args: list[Any], op: str, depth: int) -> list[Value]:
        bodies = [each for each in args if isinstance(each, Body)]
        body = bodies[0 if op != "cond" or self._taken(name, args[0]) else 1]
        inner = _Scope(body, self._sizes)
        operands = values_in(args[1:] if op == "cond" else args)
        inner.values.update(zip(_tensor_names(body.inputs), operands, strict=True))
        self._run(body, inner, depth + 1)
        return [inner.value(each) for each in _tensor_names(body.outputs)]

    def _taken(self, name: str, condition: object) -> bool:
        taken = condition if isinstance(condition, int) else self._choices.value(name, "cond")
        if taken is None:
            raise InputError(
                f"which branch it takes depends on the data; give {dim_option(name, '1')} for the "
                f"true one or {dim_option(name, '0')} for the false one"
            )
        return bool(taken)

    def _overwrite(self, call: Call) -> None:
        """Later readers of what the call changed, or of the whole of which that is a view, get the
        new contents."""
        call.changed = call.first
        whole = _newest(call.first.whole)
        new = call.outputs[0]
        if whole is not call.first:
            new = Value(whole.name, whole.dims, whole.dtype)
            args = {"self": whole, "src": call.outputs[0]}
            self.calls.append(Call("slice_scatter", f"{call.name}.write", args, [new]))
        whole.newer = new


def _changes_something(node: Node) -> bool:
    """An operator from outside ATen that returns nothing works on its arguments in place."""
    return node.target.startswith("torch.ops.") and not node.outputs
