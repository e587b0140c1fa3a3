"""Tensors and nodes as the reader sees them: with sizes, and with values where they are small."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import onnx
from numpy.typing import NDArray

from ridgebench._core import InputError
from ridgebench.readers.onnx.formats import Narrow

UNKNOWN_SIZES = "unknown sizes"
FAULTS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
INPUT = "input "  # With its name, the id of a model's input.
Shape = tuple[int, ...]
LARGEST_VALUE = 4096  # Elements; shapes and axes are smaller, and weights' values are not needed.


class UnknownShapeError(Exception):
    """Nothing in the file gives this tensor's size."""


class UnsupportedFormError(Exception):
    """A known operator in a form that no layer expresses."""


@contextmanager
def at_node(name: str, op: str) -> Iterator[None]:
    """Whatever a faulty node causes becomes an `InputError` that names the innermost one."""
    try:
        yield
    except InputError as error:
        inner = str(error).startswith("node '")
        raise (error if inner else InputError(f"node '{name}': {error}")) from None
    except FAULTS as error:
        raise InputError(f"node '{name}' is no valid {op}: {error}") from None


class Stored(NamedTuple):
    id: str
    elements: int
    whole: "Stored | None" = None
    """For a slice, what it was taken from."""


@dataclass(frozen=True, eq=False)
class Tensor:
    id: str
    """Names its data, so a view in another shape or type has the same id."""
    dims: Shape | None
    dtype: int = onnx.TensorProto.FLOAT
    stored: Stored | None = None
    """For a constant, the tensor that it is a form of."""
    value: NDArray[Any] | None = None
    items: tuple["Tensor", ...] | None = None
    """For a sequence, its tensors."""
    narrow: Narrow | None = None

    @property
    def input_name(self) -> str | None:
        return self.id.removeprefix(INPUT) if self.id.startswith(INPUT) else None

    @property
    def shape(self) -> Shape:
        if self.dims is None:
            raise UnknownShapeError
        return self.dims

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def integers(self) -> list[int]:
        if self.value is None:
            raise UnknownShapeError
        return [int(each) for each in self.value.flat]

    def scalar(self) -> int | None:
        return None if self.value is None or self.value.size != 1 else self.integers()[0]

    def view(self, *dims: int) -> "Tensor":
        return replace(self, dims=dims, value=None)

    def permuted(self, *axes: int) -> "Tensor":
        return self.view(*(self.shape[axis] for axis in axes))


@dataclass(eq=False)
class Node:
    op: str
    name: str
    inputs: list[Tensor | None]
    attributes: dict[str, Any]
    opset: int
    wanted: list[bool]
    """For each of the operator's outputs, whether the file names it."""
    count: int = 1
    outputs: list[Tensor] = field(default_factory=list)
    uncounted: str = ""
    """Why it makes no layer, if that is known from the start."""
    reads: list[Tensor] = field(default_factory=list)
    """What it waits for besides its inputs, such as the indices that pick its weights."""
    declared: list[tuple[int | None, ...] | None] = field(default_factory=list)
    """The shapes that the file gives its outputs."""

    def __getitem__(self, index: int) -> Tensor:
        if (tensor := self.optional(index)) is None:
            raise ValueError(f"its input {index} is missing")
        return tensor

    def optional(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def given(self) -> list[Tensor]:
        return [each for each in self.inputs if each]

    @property
    def variables(self) -> list[Tensor]:
        return [each for each in self.given if not each.stored]

    def plain(self, op: str, *inputs: Tensor | None, part: str = "", **attributes: Any) -> "Node":
        """A standard operator that does some of this one's work."""
        name = f"{self.name}.{part}" if part else self.name
        return Node(op, name, list(inputs), attributes, 17, [True], self.count)


def without_unread(nodes: list[Node], spare: set[str], results: Sequence[Tensor]) -> list[Node]:
    """Drops the nodes that make a tensor with an id in `spare`, if nothing reads their outputs."""
    read, kept = {x.id for x in results}, []
    for node in reversed(nodes):
        made = {y.id for y in node.outputs}
        if made & read or not made & spare:
            read.update(x.id for x in (*node.variables, *node.reads))
            kept.append(node)
    return kept[::-1]
