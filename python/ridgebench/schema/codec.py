"""Converts plain dicts and lists to Structs, and words what msgspec finds wrong with them."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import UNSET, Struct, UnsetType

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Json

_Type = TypeVar("_Type")

_TYPE_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}
_BOUND_WORDS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}


class Extensible(Struct, kw_only=True):
    """A part of a stored file that keeps the fields that this version does not know."""

    extra: dict[str, object] | UnsetType = msgspec.field(default=UNSET, name="unknown fields")

    def keep_unknown(self, stored: dict[str, object]) -> None:
        """`stored` is the dict that this was decoded from."""
        unknown = stored.keys() - self.__struct_encode_fields__
        self.extra = {key: stored[key] for key in stored if key in unknown} if unknown else UNSET

    def restore_unknown(self, encoded: dict[str, object]) -> None:
        """`encoded` is the dict that this was encoded as."""
        if self.extra:
            del encoded["unknown fields"]
            encoded.update(self.extra)


def decode(value: object, kind: type[_Type], place: object = None) -> _Type:
    """Converts what a user's file holds. The `InputError` names `place` and the faulty key."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        fault = _explain(str(error), value, kind)
        raise InputError(fault if place is None else f"{place}: {fault}") from None


def to_dict(document: Struct) -> Json:
    """What a public function returns: plain dicts and lists."""
    plain: Json = msgspec.to_builtins(document)
    return plain


def _alternatives(hint: object) -> Iterator[Any]:
    """The members of a union, without their constraints."""
    if get_origin(hint) is Annotated:
        yield from _alternatives(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for member in get_args(hint):
            yield from _alternatives(member)
    else:
        yield hint


def _fields(hint: object) -> dict[str, object]:
    return {
        field.encode_name: field.type
        for member in _alternatives(hint)
        if isinstance(member, type) and issubclass(member, Struct)
        for field in msgspec.structs.fields(member)
    }


def _fits(value: object, hint: object) -> bool:
    try:
        msgspec.convert(value, hint)
    except msgspec.ValidationError:
        return False
    return True


def _follow(path: str, value: Any, hint: object) -> tuple[str, object, object]:
    """The name, value and type at a path. msgspec writes `[...]` for any key of a dict."""
    name = ""
    for index, key in re.findall(r"\[(\d+|\.\.\.)\]|\.([^.\[]+)", path):
        if key:
            hint = _fields(hint).get(key, Any)
        else:
            wanted = (dict,) if index == "..." else (list, tuple)
            parts = next((get_args(m) for m in _alternatives(hint) if get_origin(m) in wanted), ())
            hint = next((part for part in reversed(parts) if part is not ...), Any)
        if index.isdigit():
            name, value = f"{name}[{index}]", value[int(index)]
        else:
            key = key or next(each for each in value if not _fits(value[each], hint))
            name, value = f"{name}.{key}", value[key]
    return name.removeprefix("."), value, hint


def _explain(error: str, document: object, kind: object) -> str:
    fault, name, value, hint = error, "", document, kind
    if found := re.fullmatch(r"(.*) - at (?:`key` in )?`\$(.*)`", error, re.DOTALL):
        with suppress(LookupError, StopIteration, TypeError):  # A key may only look like a path.
            fault, (name, value, hint) = found[1], _follow(found[2], document, kind)
    subject, prefix = name or "the file", f"{name}: " if name else ""
    if found := re.fullmatch("Object missing required field `(.*)`", fault):
        return f"{subject} has no '{found[1]}'"
    if found := re.fullmatch("Object contains unknown field `(.*)`", fault, re.DOTALL):
        return prefix + unknown_name("key", found[1], list(_fields(hint)))
    choices = [str(c) for m in _alternatives(hint) if get_origin(m) is Literal for c in get_args(m)]
    if fault.startswith("Invalid enum value") and choices:
        return prefix + unknown_name("value", str(value), choices)
    if found := re.fullmatch(r"Expected `([^`]*)`(?:, got .*|( of length)? ([<>]=?) (\S+))", fault):
        types = [each for each in found[1].split(" | ") if each != "null"]
        wanted = " or ".join(_TYPE_WORDS.get(each, each) for each in types)
        if found[3]:
            bound = f"{_BOUND_WORDS[found[3]]} {found[4].removesuffix('.0')}"
            wanted = f"{wanted} of length {bound}" if found[2] else bound
        return f"{subject} must be {wanted}, not {'null' if value is None else reprlib.repr(value)}"
    return prefix + fault
