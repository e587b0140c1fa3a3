"""What the shell offers for a word that has been begun. Typer keeps the offers that match it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ridgebench import _core

Completer = Callable[[str], list[str]]


def _paths(begun: str) -> list[str]:
    """Those that begin so. Unless there are names to show beside them, the shell's own are better:
    it quotes them, and steps into folders."""
    if not begun or "/" in begun:
        return []
    try:
        return sorted(name for name in os.listdir() if name.startswith(begun))  # noqa: PTH208
    except OSError:
        return []


def _with_paths(names: Iterable[str], begun: str) -> list[str]:
    matching = [name for name in names if name.startswith(begun)]
    return matching + _paths(begun) if matching else []


def one_of(*words: str) -> Completer:
    return lambda incomplete: list(words)


def some_of(*words: str) -> Completer:
    """For a list with commas."""

    def offers(incomplete: str) -> list[str]:
        before, comma, _ = incomplete.rpartition(",")
        return [before + comma + word for word in words if word not in before.split(",")]

    return offers


def devices(incomplete: str) -> list[str]:
    files = [path.name for pattern in ("*.toml", "*.cfg") for path in Path().glob(pattern)]
    return some_of(*_core.device_names(), *sorted(files))(incomplete)


def workloads(incomplete: str) -> list[str]:
    names = {entry[key] for entry in _core.catalog() for key in ("name", "suite")}
    return _with_paths(sorted(names), incomplete)


def papers(incomplete: str) -> list[str]:
    published = Path(__file__).parents[1] / "studies" / "published"
    return [*sorted(path.stem for path in published.glob("*.toml")), "all"]
