"""A program's dynamic sizes: from --batch, from --dim, or else from its example inputs."""

from typing import Any

from ridgebench._core import InputError
from ridgebench.base.limits import RANK
from ridgebench.readers.choices import Choices, dim_option
from ridgebench.readers.onnx.nodes import Shape
from ridgebench.readers.pytorch.expressions import UnknownSymbolError, evaluate, symbols_in
from ridgebench.readers.pytorch.program import Expression, Program, Range, Symbolic, TensorMeta

_RECURRENT = ("lstm.input", "gru.input", "rnn_tanh.input", "rnn_relu.input")


def _user_inputs(program: Program) -> dict[str, list[Symbolic]]:
    """The sizes of each tensor, and the value of each dynamic number."""
    body, inputs = program.graph_module.graph, {}
    for spec in program.graph_module.signature.input_specs:
        match spec:
            case {"user_input": {"arg": {"as_tensor": {"name": name}}}}:
                inputs[name] = body.tensor_values[name].sizes
            case {"user_input": {"arg": {"as_sym_int": {"as_name": name}}}}:
                inputs[name] = [body.sym_int_values[name]]
    return inputs


def _time_major(program: Program, inputs: dict[str, list[Symbolic]]) -> set[str]:
    """The inputs with the batch in their second axis: the sequences and states that recurrent
    layers take so, and those whose first axis is the tokens of some attention."""
    body, names = program.graph_module.graph, set()
    for node in body.nodes:
        op = node.target.removeprefix("torch.ops.aten.")
        given = {each.name: each.arg for each in node.inputs}
        if op in _RECURRENT:
            for key in ("hx",) if given["batch_first"]["as_bool"] else ("hx", "input"):
                tensors = given[key].get("as_tensors") or [given[key]["as_tensor"]]
                names |= {x["name"] for x in tensors if len(inputs.get(x["name"], ())) == 3}
        elif op == "scaled_dot_product_attention.default":
            query = body.tensor_values[given["query"]["as_tensor"]["name"]].sizes
            if len(query) == 4 and query[0] != query[2]:
                leading = [query[2], query[0]]
                names |= {name for name, x in inputs.items() if len(x) < 4 and x[:2] == leading}
    return names


class Sizes:
    def __init__(self, program: Program, choices: Choices) -> None:
        self._choices = choices
        self._ranges = program.range_constraints
        self._inputs = _user_inputs(program)
        self._time_major = _time_major(program, self._inputs)
        self._symbols: dict[str, int] = {}
        self._known: dict[str, Any] = {}
        self.missing: dict[str, None] = {}
        """The symbols that depend on the data and have no value, in the order that they came."""
        self._dynamic = {
            f"{name}:{axis}": size.as_expr
            for name, sizes in self._inputs.items()
            for axis, size in enumerate(sizes)
            if size.as_expr
        }
        given = {label: choices.value(label) for label in self._dynamic}
        for label, size in given.items():
            if size is not None:
                self._solve(label, size)
        self._batch = self._find_batch()
        for label, formula in self._dynamic.items():
            symbols = symbols_in(formula.expr_str)
            if formula.hint and len(symbols) == 1 and self._is_open(*symbols):
                self._solve(label, int(formula.hint["as_int"]))

    def _is_open(self, symbol: str) -> bool:
        return symbol not in self._symbols and self._choices.value(symbol) is None

    def _find_batch(self) -> Symbolic:
        """The leading axis of the first input with several, unless --dim names that axis."""
        for name, sizes in self._inputs.items():
            axis = int(name in self._time_major)
            if len(sizes) < 2:
                continue
            if (formula := sizes[axis].as_expr) is None:
                return sizes[axis]
            if all(map(self._is_open, symbols_in(formula.expr_str))):
                if self._choices.batch:
                    self._solve(f"{name}:{axis}", self._choices.batch)
                return sizes[axis]
        return Symbolic(as_int=1)

    def _solve(self, label: str, size: int) -> None:
        """An input's size is a symbol, or a whole multiple of one plus a number."""
        text = self._dynamic[label].expr_str
        if len(symbols := symbols_in(text)) != 1:
            raise InputError(f"the size of {label} follows from the other inputs'")
        offset, at_one = evaluate(text, lambda _: 0), evaluate(text, lambda _: 1)
        value, rest = divmod(size - offset, at_one - offset)
        if rest:
            raise InputError(f"{label} must be {offset} more than a multiple of {at_one - offset}")
        symbol = symbols.pop()
        allowed = self._ranges.get(symbol, Range())
        # PyTorch traces every dynamic size as at least 2, yet runs the program with less.
        least = allowed.min_val if allowed.min_val and allowed.min_val > 2 else 0
        nearest = max(least, value if allowed.max_val is None else min(value, allowed.max_val))
        if nearest != value:
            raise InputError(
                f"it was exported for {label} of at {'least' if nearest > value else 'most'} "
                f"{evaluate(text, lambda _: nearest)}, not {size}"
            )
        if self._symbols.setdefault(symbol, int(value)) != value:
            raise InputError(f"{label} cannot be {size}: it is tied to another size that is given")

    def _symbol(self, name: str) -> int:
        value = self._symbols.get(name, self._choices.value(name))
        if value is None:
            self.missing[name] = None
            raise UnknownSymbolError
        return value

    def _formula(self, formula: Expression) -> Any:
        if formula.expr_str not in self._known:
            try:
                self._known[formula.expr_str] = evaluate(formula.expr_str, self._symbol)
            except UnknownSymbolError:
                self._known[formula.expr_str] = None
        return self._known[formula.expr_str]

    def number(self, symbolic: Symbolic) -> Any:
        """None if it depends on the data."""
        if symbolic.as_expr:
            return self._formula(symbolic.as_expr)
        values = (symbolic.as_int, symbolic.as_bool, symbolic.as_float)
        return next((each for each in values if each is not None), None)

    def shape(self, meta: TensorMeta) -> Shape | None:
        RANK.check(len(meta.sizes))
        sizes = [self.number(each) for each in meta.sizes]
        if None in sizes:
            return None
        if min(sizes, default=0) < 0:
            raise InputError(f"a tensor has the shape {sizes}; the inputs may be too small")
        return tuple(map(int, sizes))

    def batch(self) -> tuple[int, bool]:
        """That of the inputs' shapes; and whether the program fixes it."""
        return max(self.number(self._batch) or 1, 1), self._batch.as_expr is None

    def batch_axis(self, name: str, dims: Shape | None) -> int | None:
        """Of an input or a cache. A fixed batch is the leading axis, if that has its size."""
        if self._batch.as_expr:
            texts = [each.as_expr and each.as_expr.expr_str for each in self._inputs.get(name, [])]
            wanted = self._batch.as_expr.expr_str
            return texts.index(wanted) if wanted in texts else None
        axis = int(name in self._time_major)
        return axis if dims and dims[axis] == self._batch.as_int else None

    def batch_factor(self) -> int:
        """What multiplies the layers of a program with a fixed batch."""
        own, fixed = self.batch()
        if self._choices.batch is None or not fixed:
            return 1
        if self._choices.batch % own:
            raise InputError(f"its batch is fixed at {own}, so --batch must be a multiple of that")
        return self._choices.batch // own

    def hints(self) -> list[str]:
        """PyTorch does not save the names that a user gave to dimensions, so a --dim that no one
        has asked for gets the names that there are."""
        if not self._dynamic or self._choices.dim.keys() <= self._choices.used:
            return []
        options = [dim_option(label, str(self._formula(x))) for label, x in self._dynamic.items()]
        return [f"its dynamic sizes are named by input and axis: {' '.join(options[:8])}"]
