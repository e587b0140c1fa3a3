"""The command line that repeats a call of a public function, for citing its result."""

import shlex
from collections.abc import Iterable, Mapping


def flag(name: str) -> str:
    """The option of a keyword argument."""
    return "--" + name.replace("_", "-")


def command_line(command: str, arguments: Iterable[str], options: Mapping[str, object]) -> str:
    """An option that is None, False or empty is left out, and a mapping repeats its flag."""
    words = ["ridgebench", command, *arguments]
    for name, value in options.items():
        if value is True:
            words.append(flag(name))
        elif isinstance(value, Mapping):
            for key, each in value.items():
                words += [flag(name), f"{key}={_text(each)}"]
        elif value:
            words += [flag(name), _text(value)]
    return shlex.join(words)


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
