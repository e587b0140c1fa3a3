"""A text file with a layer, a file or a catalog network on each line, and `* N` to repeat it."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from ridgebench import _core
from ridgebench._core import Graph, GraphList, InputError
from ridgebench.base.arguments import positive
from ridgebench.base.limits import LAYERS, NESTING, NODES
from ridgebench.readers.choices import Choices
from ridgebench.readers.huggingface import is_hub_id, is_model_folder
from ridgebench.readers.layers import repeat_count
from ridgebench.readers.table import heading
from ridgebench.readers.text import is_file, naming, real_path

ReadFile = Callable[[Path, Choices], Graph]

_LAYER = re.compile(r"(?<!\w)\w+ ?: ?\w+ ?=")
# A key, a count, a layer's kind, a file, or sizes.
_LIKE_ENTRY = re.compile(
    r"=|\* ?\d|^[a-z]+:\S|\.(onnx|csv|txt|json)\b|\.[a-z]{2,5}$|"
    r"\dx\d|[ ,;]\d+[ ,;]+([a-z] ?)?\d+\b(?![-:/])",
    re.I,
)
_HEADING = re.compile("(layer|workload|network|model|name|file|shape)s?|layername")
_AROUND = " ,;|\"'"


def has_layers(lines: list[str]) -> bool:
    return any(map(_LAYER.search, lines))


def _entries(text: str) -> list[tuple[int, str]]:
    lines = (" ".join(line.partition("#")[0].split()) for line in text.split("\n"))
    trimmed = (line.replace("\xd7", "x").strip(_AROUND) for line in lines)
    return [(number, line) for number, line in enumerate(trimmed, start=1) if line]


def _repeated(entry: str) -> tuple[str, int]:
    what, star, count = entry.rpartition("*")
    if not star:
        return entry, 1
    # Without the space, k=64*4 could be a product.
    if not re.fullmatch(" ?[0-9]{1,30}", count) or re.search(r"= ?\w+$", what):
        raise InputError(f"'{entry}': a repeat count is a whole number at the end, as in ' * 12'")
    return what.strip(_AROUND), repeat_count(int(count))


def _layer(entry: str, start: int, count: int, number: int, choices: Choices) -> Graph:
    """Whatever stands before the layer is its name."""
    name = entry[:start].strip(_AROUND + ":")
    if "=" in name:
        raise InputError(f"'{entry}': a layer is written kind:key=value,...")
    text = re.sub(
        r"(?<![,;| ])[,;| ]++(?=\w+ ?=)", ",", re.sub(" ?: ?", ":", entry[start:].lower())
    )
    part = Graph("")
    part.add_layer(name or f"line{number}", text, count)
    part.weights_source = f"{choices.within[-1]}:{number}"
    return part.multiply_batch(choices.batch or 1)


def catalog_names() -> set[str]:
    return {word for name, suite, _, _ in _core.catalog() for word in (name, suite)}


def _networks(entry: str, folder: Path, choices: Choices, read_file: ReadFile) -> list[Graph]:
    """A file or a model, with values for its dimensions after it, or a name in the catalog."""
    pair = r"[ ,]+([^ ,=]+) ?= ?([0-9]{1,30})"
    source = re.sub(f"(?:{pair})+$", "", entry)
    dim = {name: int(value) for name, value in re.findall(pair, entry[len(source) :])}
    source = source.strip(_AROUND)
    path = Path(source) if is_hub_id(source) else folder / source.replace("\\", "/")
    is_model = is_hub_id(source) or (is_model_folder(path) and source not in catalog_names())
    if not (is_model or is_file(path) or re.fullmatch(r"[^:=]*(\.[a-zA-Z]+|/[^:=]*)", source)):
        try:
            return _core.find_graphs(entry, choices.batch)
        except InputError as error:
            raise InputError(f"{error}. A title or a comment starts with #") from None
    # Lists that each name the next one twice would otherwise take for ever.
    key = (real_path(path), path.stem, *sorted({**choices.dim, **dim}.items()))
    if key not in choices.parts:
        own = replace(choices, dim={**choices.dim, **dim}, used=set())
        choices.parts[key] = (read_file(path, own), own.used)
    part, used = choices.parts[key]
    if unused := dim.keys() - used:
        raise InputError(f"{path} has no dimension '{min(unused)}'")
    choices.used.update(used - dim.keys())
    return [part]


def _is_title(entry: str, catalog: set[str]) -> bool:
    """A column's heading, or several words that are not nearly a name in the catalog."""
    if _LIKE_ENTRY.search(entry):
        return False
    if " " not in entry:
        return bool(_HEADING.fullmatch(heading(entry)))
    name = heading(re.sub(r" [x*]? ?\d+$", "", entry))  # Without a mistyped count.
    known = [heading(each) for each in catalog]
    return not any(get_close_matches(each, known, cutoff=0.8) for each in (name, heading(entry)))


def _titles(entries: list[tuple[int, str]], path: Path) -> int:
    """How many lines at the top name nothing."""
    catalog = catalog_names()
    for index, (number, entry) in enumerate(entries):
        if entry in catalog and has_layers([line for _, line in entries]):
            raise InputError(
                f"{path}:{number}: '{entry}' may be a title or the catalog's; "
                f"write '# {entry}' or '{entry} * 1'"
            )
        if (
            not _is_title(entry, catalog)
            or is_file(path.parent / entry)
            or is_model_folder(path.parent / entry)
        ):
            return index
    return 0


def read_layer_list(path: Path, text: str, choices: Choices, read_file: ReadFile) -> Graph:
    if real_path(path) in choices.within:
        raise InputError(f"{path}: the list includes itself")
    choices = replace(choices, within=(*choices.within, real_path(path)))
    NESTING.check(len(choices.within), path)
    entries = _entries(text)
    LAYERS.check(len(entries), path)
    titles = _titles(entries, path)
    joined = GraphList(path.stem)
    layers = nodes = 0
    parameters: dict[str, int | None] = {}
    for number, line in entries[titles:]:
        with naming(f"{path}:{number}"):
            entry, count = _repeated(line)
            if layer := _LAYER.search(entry):
                joined.append(_layer(entry, layer.start(), count, number, choices), 1)
                layers = LAYERS.check(layers + 1)
                parameters[line] = None
                continue
            for part in _networks(entry, path.parent, choices, read_file):
                # A file without layers may still bring warnings.
                layers = LAYERS.check(layers + max(len(_core.compile(part)), len(part.warnings)))
                nodes = NODES.check(nodes + len(part))
                joined.append(part, count)
                parameters[part.weights_source] = part.parameters
    if not entries:
        raise InputError(f"{path}: it lists no layers")
    graph = joined.graph()
    if None not in parameters.values():
        with naming(path):
            graph.parameters = positive(
                "the parameters", sum(filter(None, parameters.values())), 2**60
            )
    skipped = [f"line {n}, '{title}', is taken to be a title" for n, title in entries[:titles]]
    graph.warnings = skipped + graph.warnings
    return graph
