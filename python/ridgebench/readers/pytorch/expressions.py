"""Sizes as SymPy prints them: `Mul(Integer(2), Symbol('s0'))`, or in older files `2*s0`. PyTorch
runs that text as Python. Here it is only parsed, and worked out from a table of arithmetic."""

import ast
import math
import operator
import reprlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ridgebench._core import InputError
from ridgebench.base.limits import LINE_LENGTH

_LARGEST = 2**64


class UnknownSymbolError(Exception):
    """A size that depends on the data, and that the user has not given."""


def _named(table: dict[Callable[..., Any], str]) -> dict[str, Callable[..., Any]]:
    return {name: function for function, names in table.items() for name in names.split()}


# By the names of SymPy's and PyTorch's functions, and of the operators in Python's syntax tree.
_FUNCTIONS = _named(
    {
        lambda *terms: sum(terms): "Add",
        lambda *factors: math.prod(factors): "Mul Mult",
        operator.sub: "Sub",
        operator.neg: "USub",
        operator.truediv: "Div Rational IntTrueDiv FloatTrueDiv",
        operator.floordiv: "FloorDiv CleanDiv",
        lambda a, b: -(-a // b): "CeilDiv",
        operator.mod: "Mod PythonMod",
        lambda a, b, c: a // b % c: "ModularIndexing",
        lambda a, b: a**b if 0 <= b <= 64 else math.pow(a, b): "Pow PowByNatural FloatPow",
        math.sqrt: "OpaqueUnaryFn_sqrt",
        max: "Max",
        min: "Min",
        abs: "Abs",
        math.floor: "floor FloorToInt",
        math.ceil: "ceiling CeilToInt",
        math.trunc: "TruncToInt TruncToFloat",
        round: "RoundToInt",
        operator.pos: "Integer Float ToFloat Identity",
        operator.eq: "Equality Eq",
        operator.ne: "Unequality Ne NotEq",
        operator.lt: "StrictLessThan Lt",
        operator.le: "LessThan LtE",
        operator.gt: "StrictGreaterThan Gt",
        operator.ge: "GreaterThan GtE",
        lambda *terms: all(terms): "And",
        lambda *terms: any(terms): "Or",
        operator.not_: "Not",
    }
)


def _value(term: ast.expr, symbol: Callable[[str], int]) -> Any:
    match term:
        case ast.Constant(int() | float() as number):
            name, operands = "Identity", [number]
        case ast.Call(ast.Name("Float"), [ast.Constant(str() as digits)]):
            name, operands = "Identity", [float(digits)]
        case ast.Name("true" | "false" as truth):
            return truth == "true"
        case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str() as name)]):
            return symbol(name)
        case ast.Call(ast.Name(name), terms) if name in _FUNCTIONS:
            operands = [_value(each, symbol) for each in terms]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            name, operands = type(op).__name__, [_value(left, symbol), _value(right, symbol)]
        case ast.UnaryOp(sign, operand):
            name, operands = type(sign).__name__, [_value(operand, symbol)]
        case _:
            raise ValueError
    if not abs(result := _FUNCTIONS[name](*operands)) < _LARGEST:
        raise OverflowError
    return result


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def evaluate(text: str, symbol: Callable[[str], int]) -> Any:
    """`symbol` gives the value of each name, or raises `UnknownSymbolError`."""
    LINE_LENGTH.check(len(text), "the formula of a size")
    try:
        return _value(_parsed(text), symbol)
    except InputError:
        raise
    except ArithmeticError:
        raise InputError(f"the size {reprlib.repr(text)} overflows, or divides by 0") from None
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise InputError(f"{text[:80]!r} is no formula of sizes that ridgebench knows") from None


def symbols_in(text: str) -> set[str]:
    found: set[str] = set()

    def note(name: str) -> int:
        found.add(name)
        return 2

    evaluate(text, note)
    return found
