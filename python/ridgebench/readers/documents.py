"""JSON and TOML files, within the limits, as dicts and lists."""

import json
import math
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from ridgebench._core import InputError
from ridgebench.base.limits import JSON_BYTES, NESTING, SETTINGS_BYTES, Limit
from ridgebench.readers.text import decoded, read_bytes, read_text

# tomllib takes memory in the square of a dotted key's parts.
_DEEP_KEY = re.compile(
    rf"""(?m)^[\[ \t]*+(?:(?:[\w -]|"[^"\n]*"|'[^'\n]*')++\.){{{NESTING.most}}}"""
)


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
    return depth


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise InputError(f"{text[:30]} is not a JSON number")
    return value


def read_json(path: Path, *, allow_nan: bool = False, limit: Limit = JSON_BYTES) -> Any:
    """`allow_nan` admits the bare NaN and Infinity that Google Benchmark writes."""
    text = decoded(read_bytes(path, limit), path)
    number = None if allow_nan else _finite
    try:
        document = json.loads(text, parse_constant=number, parse_float=number)
        if re.search(r"\\u[dD][89a-fA-F]", text):
            json.dumps(document, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError(f"{path}: not valid JSON: a \\u escape is half of a character") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise NESTING.passed(path) from None
    except ValueError as error:
        raise InputError(f"{path}: {str(error).partition(';')[0]}") from None
    NESTING.check(_depth(document), path)
    return document


def _not_toml(path: Path, text: str, error: ValueError) -> InputError:
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return InputError(f"{path}: not TOML: {str(error).partition(';')[0]}")
    line = text.split("\n")[int(place[1]) - 1]
    # A word processor's quotes and spaces look like the right ones.
    odd = line[int(place[2]) - 1 :][:1]
    hint = "" if odd.isascii() else f", which is a {unicodedata.name(odd, 'mark').lower()}"
    return InputError(f"{path}:{place[1]}: not TOML: {error}{hint}: {line[:80]}")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path, SETTINGS_BYTES), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise NESTING.passed(path)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise NESTING.passed(path) from None
    except ValueError as error:
        raise _not_toml(path, text, error) from None
    NESTING.check(_depth(document), path)
    return document
