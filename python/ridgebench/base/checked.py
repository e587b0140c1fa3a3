"""Checks a public function's arguments against its annotations, before any reaches C++.

msgspec cannot do it: it takes no union of a str with a path or an iterable, and no NumPy scalar.
"""

import functools
import inspect
import numbers
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from ridgebench._core import InputError
from ridgebench.base.arguments import TorchModel, TorchTensor

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_WORDS: dict[object, str] = {
    NoneType: "None",
    bool: "a bool",
    int: "an int",
    float: "a number",
    str: "a str",
    os.PathLike: "a path",
    Callable: "a function",
    TorchModel: "a PyTorch module",
    TorchTensor: "a tensor",
    Any: "any value",
}


class _MismatchError(Exception):
    pass


def checked(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Raises TypeError for an argument of another type than its annotation's.

    NumPy's scalars arrive as Python's, and iterables other than ranges as lists.
    """
    signature = inspect.signature(function)
    annotations = functools.cache(lambda: get_type_hints(function))

    @functools.wraps(function)
    def call(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        hints = annotations()
        for name, value in bound.arguments.items():
            kind, hint = signature.parameters[name].kind, hints.get(name, Any)
            where = f"{function.__name__}(): {name}"
            if kind is inspect.Parameter.VAR_POSITIONAL:
                value = tuple(_argument(where, each, hint) for each in value)
            elif kind is not inspect.Parameter.VAR_KEYWORD:
                value = _argument(where, value, hint)
            bound.arguments[name] = value
        return function(*bound.args, **bound.kwargs)

    return call


def _argument(where: str, value: object, hint: Any) -> object:
    try:
        return _plain(value, hint)
    except _MismatchError:
        raise TypeError(f"{where} must be {_words(hint)}, not {reprlib.repr(value)}") from None
    except (InputError, OverflowError) as error:
        raise InputError(f"{where}: {error}") from None


def _plain(value: Any, hint: Any) -> object:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Any:
        return value
    if kind in (Union, UnionType):
        for part in parts:
            try:
                return _plain(value, part)
            except _MismatchError:
                continue
    elif kind is Literal:  # The function checks the value, and can suggest the nearest.
        return _plain(value, type(parts[0]))
    elif kind in (bool, int, float):
        return _number(value, kind)
    elif kind in (str, os.PathLike):
        if isinstance(value, kind):
            text = _text(os.fspath(value))
            return text if kind is str else value
    elif parts and issubclass(kind, Mapping):
        if isinstance(value, Mapping):
            return {_plain(key, parts[0]): _plain(each, parts[1]) for key, each in value.items()}
    elif parts and issubclass(kind, Iterable):
        return _collection(value, parts[0])
    elif isinstance(value, kind):
        return value
    raise _MismatchError


def _number(value: Any, kind: type) -> object:
    if hasattr(value, "dtype") and getattr(value, "shape", None) == ():
        value = value.item()
    wanted = numbers.Real if kind is float else numbers.Integral
    if isinstance(value, wanted) and isinstance(value, bool) == (kind is bool):
        return kind(value)
    raise _MismatchError


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _MismatchError
    if "\0" in value or value.encode(errors="replace").decode() != value:
        raise InputError(f"{reprlib.repr(value)} is not valid UTF-8 text")
    return str(value)


def _collection(value: object, hint: Any) -> object:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise _MismatchError
    if isinstance(value, range):  # It may be too long to expand; the function checks that.
        _plain(value.start, hint)
        return value
    return [_plain(each, hint) for each in value]


def _words(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        *first, last = dict.fromkeys(_words(part) for part in parts if part is not NoneType)
        return f"{', '.join(first)} or {last}" if first else last
    if kind is Literal:
        return _words(type(parts[0]))
    if kind in _WORDS:
        return _WORDS[kind]
    if parts and issubclass(kind, Mapping):
        return f"a dict that gives each name {_words(parts[1])}"
    return f"a list (each {_words(parts[0])})" if parts else f"a {kind.__name__}"
