"""A file of oneDNN's benchdnn: problem descriptors between white space, none feeding another."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import TypeVar

from ridgebench._core import Graph, InputError, unknown_name
from ridgebench.base.limits import LAYERS, LINE_LENGTH
from ridgebench.readers.layers import layer_text, product_sizes, repeat_count
from ridgebench.readers.text import naming, real_path

Keys = dict[str, int]
_Meaning = TypeVar("_Meaning")

_WINDOW = [quantity + axis for quantity in "iokspd" for axis in "dhw"]
_KEYS = {
    "conv": ["g", "mb", "ic", "oc", *_WINDOW],
    "deconv": ["g", "mb", "ic", "oc", *_WINDOW],
    "pool": ["mb", "ic", *_WINDOW],
    "ip": ["mb", "ic", "oc", "id", "ih", "iw"],
    "rnn": ["l", "t", "mb", "sic", "slc", "dhc", "dic"],
}
DRIVERS = (*_KEYS, "matmul")
_DIMS = r"[0-9]{1,30}(?:x[0-9]{1,30})+"
_PAIR = r"(?!n)([a-z]+)(-?[0-9]{1,30})(?![0-9])"
_DESCRIPTOR = re.compile(
    rf"(?:(?P<dims>{_DIMS}(?::{_DIMS}){{1,2}})|(?P<keys>(?:_*{_PAIR})+))_*(?:n(?P<name>.*))?", re.I
)
# What marks a word as meant for a descriptor, though it may be a faulty one.
_LIKE = re.compile(
    rf"\"?(?:{_DIMS}:[0-9]|(?=\w*?(?:ic|oc|slc|dhc)-?[0-9])(?:_*[a-z]{{1,3}}-?[0-9]+){{2}}|sic[0-9])",
    re.I,
)
_NO_TITLE = re.compile(
    r"^(--|-?mb=?[0-9]|[0-9]+x)|[0-9]_*[a-z]{1,3}[0-9]++_*[a-z:]{1,3}[0-9]", re.I
)
_SIZES = re.compile(r"[,;|\s][0-9]+\b([,;|\s]+[0-9]+\b){2}")
_CELLS = {"vanilla_rnn": "rnn", "vanilla_lstm": "lstm", "vanilla_gru": "gru", "lbr_gru": "gru"}
_DIRECTIONS = {"left2right": 1, "right2left": 1, "concat": 2, "sum": 2}
_POOLS = {"max": "max", "pooling_max": "max", "avg_p": "avg", "avg_np": "avg"}
_POOLS |= {f"pooling_avg_{each}_padding": "avg" for each in ("include", "exclude")}


def is_benchdnn(lines: list[str]) -> bool:
    """A topology's rows may have such names too, but sizes follow them."""
    return any(any(map(_LIKE.match, line.split())) and not _SIZES.search(line) for line in lines)


def _words(text: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Of each line, with its number. A backslash at the end continues the last word."""
    begun, count = "", 0
    text = text.translate({0x201C: '"', 0x201D: '"'})
    for number, line in enumerate(text.split("\n"), start=1):
        line = begun + line.strip()
        LINE_LENGTH.check(len(line), f"{path}:{number}")
        if cell := re.fullmatch(r'"((?:[^"]|"")*)"[,;\s]*', line):  # As a spreadsheet saves it.
            line = cell[1].replace('""', '"')
        words = re.findall(r'#.*|(?:--\S*|"[^"]*"|[^\s,;#])+', line)
        words = [word for word in words if word[0] != "#"]
        begun = words.pop()[:-1] if words and words[-1].endswith("\\") else ""
        count = LAYERS.check(count + len(words), path)
        if words:
            yield number, words
    if begun:
        yield number, [begun]


def _kind(keys: Keys, driver: str) -> str:
    if keys.keys() & {"sic", "slc", "dhc", "dic", "l", "t"}:
        return "rnn"
    if driver == "deconv" or (driver == "pool" and "oc" not in keys):
        return driver
    windowed = keys.keys() & set(_KEYS["conv"]) - set(_KEYS["ip"])
    return "conv" if windowed or driver == "conv" else "ip"


def _need(keys: Keys, *names: str) -> None:
    if missing := [f"'{name}'" for name in names if name not in keys]:
        raise InputError(f"missing key {' and '.join(missing)}")


def _axes(keys: Keys) -> str:
    """The axis whose keys each spatial axis takes: `h` alone is a square, and `d` alone a cube."""
    idle = {"s": 1, "p": 0, "d": 0}  # Such a key alone makes no axis.
    given = "".join(
        axis
        for axis in "dhw"
        if any(keys.get(q + axis, idle.get(q)) != idle.get(q) for q in "iokspd")
    )
    if given in ("dh", "dw"):
        raise InputError("with 'd' keys, give both 'h' and 'w' keys or neither")
    return {"h": "hh", "d": "ddd"}.get(given, given)


def _axis(keys: Keys, axis: str, transposed: bool) -> Keys:
    _need(keys, "i" + axis, "k" + axis)
    size, kernel, stride = keys["i" + axis], keys["k" + axis], keys.get("s" + axis, 1)
    if stride < 1:
        raise InputError(f"'s{axis}' must be at least 1")
    dilation = keys.get("d" + axis, 0) + 1
    span = (kernel - 1) * dilation + 1
    pad = before = keys.get("p" + axis, 0)
    after = pad
    if out := keys.get("o" + axis):
        few, many = (size, out) if transposed else (out, size)
        total = (few - 1) * stride + span - many
        pad = keys.get("p" + axis, total // 2)
        # Layers crop only at the end, and their last window reaches the input. No count changes.
        before = max(0, min(pad, total + size - 1))
        after = total - before
        if not transposed and (size + 2 * before - span) // stride + 1 == out:
            after = before
    return {
        "size": size,
        "kernel": kernel,
        "stride": stride,
        "pad": before,
        "pad_end": after,
        "dilation": dilation,
    }


def _chosen(option: str, value: str, meanings: Mapping[str, _Meaning]) -> _Meaning:
    if value not in meanings:
        raise InputError(unknown_name(option, value, list(meanings)))
    return meanings[value]


def _windowed(kind: str, keys: Keys, algorithm: str) -> str:
    axes = [_axis(keys, axis, kind == "deconv") for axis in _axes(keys)]
    if not axes:
        raise InputError(f"a {kind} needs an input size and a kernel, such as 'ih' and 'kh'")
    window = {key: [axis[key] for axis in axes] for key in axes[0]}
    if kind == "pool":
        if set(window.pop("dilation")) != {1}:
            raise InputError("pooling takes no dilation")
        op = _chosen("--alg", algorithm or "max", _POOLS)
        return layer_text(kind, op=op, batch=keys["mb"], channels=keys["ic"], **window)
    sizes = {"batch": keys["mb"], "in": keys["ic"], "out": keys["oc"], "groups": keys.get("g", 1)}
    return layer_text(kind, **sizes, **window)


class _Reader:
    def __init__(self, driver: str, cell: str | None) -> None:
        self.driver = driver
        self.cell = cell
        self.graph = Graph("")
        self.warnings: dict[str, None] = {}
        self.ignored: dict[str, None] = {}
        self.options: dict[str, list[str]] = {}

    def option(self, word: str) -> None:
        """It holds for the descriptors after it, each of which runs with every value in a list."""
        name, _, value = word.partition("=")
        values = value.lower().strip(",;").split(",")
        if name == "--batch":
            raise InputError(f"it includes the file '{value}'; name that file itself")
        if name in ("--dir", "--prop") and all(each.startswith("bwd") for each in values):
            raise InputError("only forward layers are read; --pass training adds their gradients")
        if (name == "--match" and value) or (name == "--with-projection" and "true" in values):
            raise InputError("it would change the layers, and cannot be read; remove it")
        if name == "--mb" and not all(re.fullmatch("[0-9]{0,30}", each) for each in values):
            raise InputError("the batch must be a whole number, or a list of them")
        if name[2:] in DRIVERS or name == "--reset":
            self.driver = self.driver if name == "--reset" else name[2:]
            self.options.clear()
        elif name in ("--mb", "--alg", "--direction"):
            self.options[name] = values
        else:
            self.ignored[name] = None

    def _values(self, option: str) -> list[str]:
        return self.options.get(option, [""])

    def descriptor(self, word: str, line: int) -> None:
        if not (parts := _DESCRIPTOR.fullmatch(word)):
            raise InputError("not a descriptor such as mb1ic3ih224oc64kh7 or 128x64:64x32")
        name = (parts["name"] or "").strip("\"'")
        count = 1
        if repeat := re.fullmatch(r"(.*)\*([0-9]{1,30})", name):
            name, count = repeat[1], repeat_count(int(repeat[2]))
        if parts["dims"]:
            a, b, *_ = ([*map(int, each.split("x"))] for each in parts["dims"].lower().split(":"))
            layers = [None if 0 in a + b else layer_text("gemm", **product_sizes(a, b))]
            if "--mb" in self.options:
                self.warnings["--mb does not apply to MxK:KxN, as in benchdnn"] = None
        else:
            pairs = re.findall(_PAIR, parts["keys"].lower())
            keys = {"mb": 2} | {key: int(value) for key, value in pairs}  # The last one holds.
            kind = _kind(keys, self.driver)
            # A convolution's algorithm leaves its layer as it is.
            algorithms = self._values("--alg") if kind in ("rnn", "pool") else [""]
            directions = self._values("--direction") if kind == "rnn" else [""]
            lists = self._values("--mb"), algorithms, directions
            LAYERS.check(len(self.graph) + math.prod(map(len, lists)))
            layers = [
                self._layer(kind, keys | {"mb": int(batch or 0) or keys["mb"]}, algorithm, way)
                for batch, algorithm, way in product(*lists)
            ]
            count = repeat_count(count * keys.get("l", 1))
        for layer in layers:
            if layer is None:
                self.warnings[f"line {line}, '{word}', has a size of 0 and makes no layer"] = None
            else:
                self.graph.add_layer(name or f"line{line}", layer, count)

    def _layer(self, kind: str, keys: Keys, algorithm: str, direction: str) -> str | None:
        for key, value in keys.items():
            if key not in _KEYS[kind]:
                raise InputError(unknown_name(f"{kind} key", key, _KEYS[kind]))
            if value < 0:
                raise InputError(f"'{key}' must not be negative")
        _need(keys, *{"rnn": ["sic"], "pool": ["ic"]}.get(kind, ["ic", "oc"]))
        if keys["mb"] == 0:
            return None
        if kind == "rnn":
            return self._recurrent(keys, algorithm, direction)
        if kind == "ip":
            cells = math.prod(keys["i" + axis] for axis in _axes(keys))
            return layer_text("gemm", m=keys["mb"], n=keys["oc"], k=keys["ic"] * cells)
        return _windowed(kind, keys, algorithm)

    def _recurrent(self, keys: Keys, algorithm: str, direction: str) -> str:
        state = keys["sic"]
        hidden = keys.get("dhc", state)
        cell = self.cell or _chosen("--alg", algorithm or "vanilla_rnn", _CELLS)
        if not (self.cell or algorithm):
            self.warnings["its cell is taken to be a plain rnn; --cell picks lstm or gru"] = None
        if keys.get("dic", hidden) != hidden:
            self.warnings["'dic' is ignored: no projection is counted"] = None
        sizes = {"input": keys.get("slc", state), "hidden": hidden, "steps": keys.get("t", 1)}
        sizes["directions"] = _chosen("--direction", direction or "left2right", _DIRECTIONS)
        return layer_text(cell, batch=keys["mb"], state=state, **sizes)


def read_benchdnn(path: Path, text: str, cell: str | None) -> Graph:
    reader = _Reader(real_path(path).parent.name.lower(), cell)
    for line, words in list(_words(text, path)):
        if not reader.graph and not any(_LIKE.match(w) or _NO_TITLE.search(w) for w in words):
            reader.warnings[f"line {line}, '{' '.join(words)}', is taken to be a title"] = None
            continue
        for word in words:
            with naming(f"{path}:{line}: {word}"):
                if word.startswith("--"):
                    reader.option(word)
                else:
                    reader.descriptor(word, line)
    if not reader.graph:
        raise InputError(f"{path}: it lists no layers")
    if reader.ignored:
        reader.warnings[f"benchdnn's options are ignored: {', '.join(reader.ignored)}"] = None
    reader.graph.name = path.stem
    reader.graph.warnings = list(reader.warnings)
    return reader.graph
