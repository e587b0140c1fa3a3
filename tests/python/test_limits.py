"""Each limit refuses by name, and small files that would expand without end are stopped."""

import contextlib
import os
import threading

import onnx
import onnx.parser
import pytest
from onnx import helper

import ridgebench
from ridgebench.base import limits

GEMM = "gemm:m=1,n=1,k=1"
MANY = limits.LAYERS.most + 2


def refused(function, path, message):
    with pytest.raises(ridgebench.InputError, match=message) as caught:
        function(path)
    assert path.name in str(caught.value)


def test_the_manual_states_every_limit(root):
    page = (root / "docs/limits.md").read_text()
    known = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert [each for each in known if f"| {each.most:,} | {each.what} |" not in page] == []


@pytest.mark.parametrize(
    ("function", "name", "limit"),
    [
        (ridgebench.describe, "net.txt", limits.TEXT_BYTES),
        (ridgebench.describe, "net.onnx", limits.ONNX_BYTES),
        (ridgebench.devices, "chip.toml", limits.SETTINGS_BYTES),
        (ridgebench.devices, "array.cfg", limits.SETTINGS_BYTES),
        (ridgebench.load, "results.json", limits.JSON_BYTES),
    ],
)
def test_a_large_file_is_refused_unread(tmp_path, function, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit.most + 1)  # A hole, which takes no room.
    refused(function, tmp_path / name, limit.what)


TEXTS = {
    "lines.txt": ("\n" * 1_000_001, "lines in a file"),
    "long.txt": (f"{GEMM}\n{GEMM}{' ' * 10_000}", r"long\.txt:2: .* characters in a line"),
    "continued": ("ic1oc1\n" + ("ic1" * 1000 + "\\\n") * 5, "characters in a line"),
    "cells.csv": (("," * 9000 + "\n") * 2300, "cells in a table"),
    "repeats.txt": (f"{GEMM} * {10**12 + 1}", "repeats of a layer"),
    "layers.txt": (f"{GEMM}\n" * MANY, "layers in a workload"),
    "layers.csv": ("a,1,1,1\n" * MANY, "layers in a workload"),
    "layers": (("ic1oc1 " * 1000 + "\n") * 201, "layers in a workload"),
    "arrays.toml": ("a = " + "[" * 5000, "levels of nesting"),
    "keys.toml": ("a." * 4000 + "a = 1", "levels of nesting"),
    "deep.json": ("[" * 100_000, "levels of nesting"),
    "closed.json": ("[" * 65 + "]" * 65, "levels of nesting"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_beyond_a_limit(tmp_path, name):
    text, message = TEXTS[name]
    (path := tmp_path / name).write_text(text)
    functions = {".toml": ridgebench.devices, ".json": ridgebench.load}
    refused(functions.get(path.suffix, ridgebench.describe), path, message)


@pytest.mark.parametrize(
    ("depth", "width", "message"), [(70, 1, "levels of nesting"), (9, 60, "layers in a workload")]
)
def test_lists_of_lists(tmp_path, depth, width, message):
    for level in range(depth):
        (tmp_path / f"{level}.txt").write_text(f"{level + 1}.txt\n" * width)
    (tmp_path / f"{depth}.txt").write_text(GEMM)
    refused(ridgebench.describe, tmp_path / "0.txt", message)


@contextlib.contextmanager
def pipe(path, chunks):
    def feed():
        with contextlib.suppress(BrokenPipeError), path.open("wb", buffering=0) as file:
            file.writelines(chunks)

    os.mkfifo(path)
    (feeder := threading.Thread(target=feed, daemon=True)).start()
    yield path
    feeder.join()


def test_a_pipe_is_read_once_and_an_endless_one_is_refused(tmp_path):
    with pipe(tmp_path / "net.csv", [b"Layer,M,N,K\n", b"a,2,3,4\n"]) as path:
        assert ridgebench.describe(path)["macs"] == 24
    with pipe(tmp_path / "chip.toml", iter(lambda: b"# more\n" * 10_000, None)) as path:
        refused(ridgebench.devices, path, "bytes in a file of settings")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.mkdir(), "is a directory"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.write_bytes(bytes(range(256))), "not a text file"),
        (lambda path: path.write_bytes(b"PK\3\4\24\0"), "save the sheet as CSV"),
    ],
)
def test_what_is_no_text_is_named(tmp_path, make, message):
    make(tmp_path / "net")
    (tmp_path / "list.txt").write_text("./net\n")
    refused(ridgebench.describe, tmp_path / "list.txt", message)


def calls(depth, width):
    """Functions that each call the next `width` times."""
    own = '<domain: "own", opset_import: ["": 19, "own": 1]>'
    text = "g (float[4] x) => (float[] y) { y = own.F0(x) }"
    for level in range(depth):
        nodes = " ".join(f"t{i + 1} = own.F{level + 1}(t{i})" for i in range(width))
        text += f"{own} F{level} (t0) => (t{width}) {{ {nodes} }}"
    return text + f"{own} F{depth} (x) => (y) {{ y = Relu(x) }}"


def growing_loop(trips, inner="w = Concat<axis = 0>(v, x)"):
    body = f"b (int64 i, bool c, float[] v) => (bool d, float[] w) {{ d = Identity(c)  {inner} }}"
    return f"Loop({trips}, go, x) <body = {body}>"


LOOPS = """g (float[4] x) => (float[] y)
           <int64 some = {{200}}, int64 many = {{9000}}, int64 more = {{20000}}, bool go = {{1}}>
           {{ y = {} }}"""
GRAPHS = {
    "wide calls": (calls(30, 2), "ONNX nodes"),
    "deep calls": (calls(70, 1), "levels of nesting"),
    "trips": (LOOPS.format(growing_loop("more")), "trips of a Loop"),
    "loops in loops": (
        LOOPS.format(growing_loop("many", f"u = {growing_loop('some')} w = Concat<axis=0>(v, u)")),
        "ONNX nodes",
    ),
    "items": ("g (float[99999999999] x) => (float[] y) { y = SplitToSequence(x) }", "items of a"),
    "rank": (
        "g (int64[1, 1] x0) => (int64[] x40) {"
        + " ".join(f"x{i + 1} = Gather(x{i}, x{i})" for i in range(40))
        + "}",
        "axes of a tensor",
    ),
    "scans": (
        """g (float[4] x) => (float[] y) { y = Scan(x)
        <num_scan_inputs = 99999999999, body = b (float[] s) => (float[] o) { o = Tanh(s) }> }""",
        "scans 99999999999 of its 1 inputs",
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_small_graph_that_would_expand_hugely(tmp_path, name):
    text, message = GRAPHS[name]
    head = '<ir_version: 9, opset_import: ["": 19, "own": 1]>'
    onnx.save(onnx.parser.parse_model(head + text), tmp_path / "net.onnx")
    refused(ridgebench.describe, tmp_path / "net.onnx", message)


def test_unknown_operators_that_hand_on_every_source(tmp_path):
    nodes = []
    for i in range(2400):
        nodes.append(helper.make_node("Relu", [f"x{i}"], [f"r{i}"]))
        nodes.append(helper.make_node("Odd", [f"x{i}", f"r{i}"], [f"x{i + 1}"], domain="own"))
    first, *rest = (helper.make_tensor_value_info(f"x{i}", 1, [4]) for i in range(2401))
    graph = helper.make_graph(nodes, "g", [first], rest[-1:], value_info=rest[:-1])
    onnx.save(helper.make_model(graph), tmp_path / "net.onnx")
    refused(ridgebench.describe, tmp_path / "net.onnx", "edges in a workload")
