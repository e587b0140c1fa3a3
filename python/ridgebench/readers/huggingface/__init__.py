"""Models from a Hugging Face config: a .json file, its folder, or `hf:ID`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from ridgebench._core import Graph, InputError
from ridgebench.base.arguments import Json
from ridgebench.base.limits import CONFIG_BYTES
from ridgebench.readers.choices import Choices
from ridgebench.readers.documents import read_json
from ridgebench.readers.text import is_file, naming, real_path

_HUB = "hf:"
_CONFIG = "config.json"
_SIDE_FILE = "hf_quant_config.json"


class ConfigFiles(NamedTuple):
    name: str
    config: Path
    side_file: Path | None
    """NVIDIA's checkpoints say in a file of its own how they are quantised."""


def is_hub_id(text: str) -> bool:
    return text.startswith(_HUB)


def _is_folder(text: str) -> bool:
    return os.path.isdir(text)  # noqa: PTH112 - Path.is_dir raises if the name is too long.


def is_model_folder(path: Path) -> bool:
    return is_file(path / _CONFIG)


def names_config(text: str) -> bool:
    """Whether a workload of this name is this reader's."""
    return is_hub_id(text) or text.lower().endswith(".json") or _is_folder(text)


def is_config(path: Path) -> bool:
    """Tells a config from other JSON files. A damaged one is known only by its name."""
    try:
        document = read_json(path, allow_nan=True, limit=CONFIG_BYTES)
    except InputError:
        document = None
    keys = document if isinstance(document, dict) else {}
    return "model_type" in keys or (path.name.endswith(_CONFIG) and "records" not in keys)


def _side_file(config: Path) -> Path | None:
    """The folder's, unless that belongs to another config in it."""
    own = config.name == _CONFIG or not is_model_folder(config.parent)
    return path if own and is_file(path := config.with_name(_SIDE_FILE)) else None


def locate(source: str) -> ConfigFiles:
    if is_hub_id(source):
        from ridgebench.readers.huggingface.hub import fetch  # huggingface_hub is slow to import.

        model = source.removeprefix(_HUB).strip()
        with naming(source):
            return ConfigFiles(model.partition("@")[0].rpartition("/")[2], *fetch(model))
    path = Path(source)
    if _is_folder(source):
        if not is_model_folder(path):
            raise InputError(f"{path}: is a directory, and has no {_CONFIG}")
        path /= _CONFIG
    folder = real_path(path.parent).name
    return ConfigFiles(
        folder if folder and path.name == _CONFIG else path.stem, path, _side_file(path)
    )


def _read_object(path: Path) -> Json:
    document = read_json(path, allow_nan=True, limit=CONFIG_BYTES)
    if not isinstance(document, dict):
        raise InputError(f"{path}: a Hugging Face config is a JSON object, with a model_type")
    return document


def _not_a_config(document: Json) -> str:
    if "records" in document:
        return "these are results, not a workload; `report` and `recommend` take them"
    if "quantization" in document:
        return f"it only says how a model is quantised; name that model's {_CONFIG}"
    return "it has no 'model_type', so it is not a Hugging Face model's config"


def read_config(source: str, choices: Choices) -> Graph:
    from ridgebench.readers.huggingface.model import graph_of  # Few commands need its types.

    name, config, side_file = locate(source)
    with naming(source) if is_hub_id(source) else nullcontext():
        document = _read_object(config)
        settings = None if side_file is None else _read_object(side_file)
    with naming(source if is_hub_id(source) else config):
        if "model_type" not in document:
            raise InputError(_not_a_config(document))
        graph = graph_of(document, settings, choices)
    graph.name = name
    graph.weights_source = str(real_path(config))
    if side_file and side_file.name == _SIDE_FILE and config.name != _CONFIG:
        graph.warnings += [f"it is taken to be quantised as {side_file} says"]
    return graph
