"""The reader of .pt2 files, on archives that are built here without PyTorch."""

import json
import pickle
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ridgebench
from ridgebench import InputError
from ridgebench.readers.pytorch.expressions import evaluate

FLOAT, LONG, BOOL = 7, 5, 12
LAYOUTS = ["model/models/model.json", "serialized_exported_program.json"]


class Name(str):
    """Of a tensor."""


def argument(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, Name):
        return {"as_tensor": {"name": value}}
    if isinstance(value, list) and value and isinstance(value[0], Name):
        return {"as_tensors": [{"name": each} for each in value]}
    kind = {bool: "bool", int: "int", float: "float", str: "string", list: "ints"}[type(value)]
    return {f"as_{kind}": value}


def dynamic(formula, example=None):
    return {"as_expr": {"expr_str": formula, "hint": example and {"as_int": example}}}


def symbol(name):
    return f"Symbol('{name}', positive=True, integer=True)"


class Program:
    """Writes the JSON of torch/_export/serde/schema.py."""

    def __init__(self):
        self.graph = {"inputs": [], "outputs": [], "nodes": [], "tensor_values": {}}
        self.specs, self.ranges = [], {}

    def tensor(self, name, shape, dtype):
        sizes = [size if isinstance(size, dict) else {"as_int": size} for size in shape]
        self.graph["tensor_values"][name] = {"dtype": dtype, "sizes": sizes}
        return Name(name)

    def input(self, name, *shape, dtype=FLOAT, role="user_input"):
        name = self.tensor(name, shape, dtype)
        self.graph["inputs"].append(argument(name))
        about = {"arg": argument(name)} if role == "user_input" else {f"{role}_name": name}
        self.specs.append({role: about})
        return name

    def weight(self, name, *shape):
        return self.input(name, *shape, role="parameter")

    def call(self, op, shape, /, dtype=FLOAT, **args):
        name = self.tensor(f"t{len(self.graph['nodes'])}", shape, dtype)
        self.graph["nodes"].append(
            {
                "target": f"torch.ops.{op}" if "." in op else f"torch.ops.aten.{op}.default",
                "inputs": [{"name": key, "arg": argument(each)} for key, each in args.items()],
                "outputs": [argument(name)],
                "metadata": {},
            }
        )
        return name

    def body(self, *outputs):
        return self.graph | {"outputs": [argument(each) for each in outputs]}

    def text(self, *outputs):
        specs = [{"user_output": {"arg": argument(each)}} for each in outputs]
        signature = {"input_specs": self.specs, "output_specs": specs}
        module = {"graph": self.body(*outputs), "signature": signature}
        return json.dumps({"graph_module": module, "range_constraints": self.ranges})


@pytest.fixture
def save(tmp_path):
    def write(text, entry=LAYOUTS[0], others=(), method=zipfile.ZIP_STORED):
        path = tmp_path / "net.pt2"
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, data in [*others, (entry, text)]:
                archive.writestr(name, data)
        return path

    return write


def perceptron(*rows):
    p = Program()
    w, b, x = p.weight("w", 32, 16), p.weight("b", 32), p.input("x", *rows, 16)
    y = p.call("linear", [*rows, 32], input=x, weight=w, bias=b)
    return p, p.call("relu", [*rows, 32], self=y)


def simplest():
    p, y = perceptron(4)
    return p.text(y)


def layers(path, **options):
    return [each["layer"] for each in ridgebench.describe(path, **options)["layers"]]


def spelt(*texts):
    return [each["layer"] for each in ridgebench.describe(*texts)["layers"]]


@pytest.mark.parametrize("entry", LAYOUTS)
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_both_layouts_are_read(save, entry, method):
    path = save(simplest(), entry, method=method)
    assert layers(path) == spelt("gemm:m=4,n=32,k=16,bias=1,act=relu")


@pytest.mark.parametrize("infinity", [float("-inf"), "-Infinity"])
def test_infinity_is_read_as_old_and_new_versions_write_it(save, infinity):
    p, y = perceptron(4)
    y = p.call("add", [4, 32], self=y, other={"as_float": infinity})
    assert ridgebench.describe(save(p.text(y)))["complete"]


def test_a_file_is_a_workload_in_every_command(save, cli, tmp_path):
    path = save(simplest())
    assert ridgebench.run(path, device="h100").totals[0]["workload"] == "net"
    assert ridgebench.recommend(path, device="h100,t4")["networks"][0]["name"] == "net"
    (tmp_path / "list.txt").write_text("net.pt2 * 3\n")
    assert ridgebench.describe(tmp_path / "list.txt")["macs"] == 3 * 4 * 32 * 16
    cli("sweep", path, "--device", "h100", "--vary", "sms=66,132")


def test_reading_a_file_does_not_import_torch(save):
    code = "import ridgebench, sys; ridgebench.describe(sys.argv[1]); print('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, save(simplest())], capture_output=True)
    assert done.stdout == b"False\n", done.stderr


class Writes:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


@pytest.mark.parametrize("entry", LAYOUTS)
def test_no_pickle_or_guard_in_a_file_is_run(save, tmp_path, entry):
    marker = tmp_path / "marker"
    payload = pickle.dumps(Writes(marker))
    places = ["serialized_state_dict.pt", "serialized_constants.pt"]
    places += [f"model/data/{x}" for x in ("sample_inputs/model.pt", "weights/weight_0")]
    document = json.loads(simplest()) | {"guards_code": [f"open({str(marker)!r}, 'w')"]}
    path = save(json.dumps(document), entry, [(each, payload) for each in places])
    assert ridgebench.describe(path)["macs"] == 4 * 32 * 16
    for suffix in (".pt", ".pth"):
        path.with_suffix(suffix).write_bytes(payload)
        with pytest.raises(InputError, match=r"torch\.export\.save"):
            ridgebench.describe(path.with_suffix(suffix))
    assert not marker.exists()
    pickle.loads(payload)
    assert marker.exists()


@pytest.mark.parametrize("form", ["{}", "Integer({})", "Symbol({})", "1 + {}"])
def test_no_formula_in_a_file_is_run(save, tmp_path, form):
    marker = tmp_path / "marker"
    code = f"__import__('pathlib').Path({str(marker)!r}).touch()"
    p, y = perceptron(dynamic(form.format(code), 4))
    with pytest.raises(InputError, match="is no formula of sizes"):
        ridgebench.describe(save(p.text(y)))
    assert not marker.exists()
    eval(code)
    assert marker.exists()


@given(st.integers(1, 10**6), st.integers(1, 1000))
def test_formulas_agree_with_python(a, b):
    values = {"s0": a, "s1": b}.__getitem__
    s0, s1 = symbol("s0"), symbol("s1")
    assert evaluate(f"Add(FloorDiv(Add({s0}, Integer(-1)), {s1}), Integer(1))", values) == -(
        -a // b
    )
    assert evaluate(f"Mul(Integer(9), Pow({s0}, Integer(2)))", values) == 9 * a * a
    assert evaluate("((s0 - 1)//s1) + Max(2, Mod(s0, s1))", values) == (a - 1) // b + max(2, a % b)


@pytest.mark.parametrize(
    "text", ["9**9**9", "Pow(2, 64)", "1//0", "'a' * 9", "(" * 500, "-" * 9999]
)
def test_a_formula_that_is_too_much_work_is_refused(text):
    with pytest.raises(InputError):
        evaluate(text, len)


def test_dynamic_sizes_default_to_the_example_and_follow_the_options(save):
    p, y = perceptron(dynamic(symbol("s7"), 2), dynamic(f"Mul(Integer(2), {symbol('s3')})", 10))
    p.ranges = {"s7": {"min_val": 2, "max_val": None}, "s3": {"min_val": 3, "max_val": 50}}
    path = save(p.text(y))

    def rows(**options):
        return ridgebench.describe(path, **options)["macs"] // (32 * 16)

    assert (rows(), rows(batch=1), rows(batch=7)) == (20, 10, 70)
    assert (rows(dim={"x:1": 100}), rows(batch=3, dim={"s3": 4})) == (200, 24)
    for size, cause in [(102, "at most 100"), (4, "at least 6"), (7, "multiple of 2")]:
        with pytest.raises(InputError, match=cause):
            rows(dim={"x:1": size})
    assert "--dim x:1=10" in ridgebench.describe(path, dim={"sequence": 8})["warnings"][0]


def test_a_fixed_batch_is_multiplied(save):
    path = save(simplest())
    assert layers(path, batch=12) == spelt("gemm:m=12,n=32,k=16,bias=1,act=relu")
    with pytest.raises(InputError, match="fixed at 4"):
        ridgebench.describe(path, batch=6)


def test_a_size_that_depends_on_the_data_is_asked_for(save):
    p, rows = Program(), dynamic(symbol("u0"))
    w, x, keep = p.weight("w", 16, 8), p.input("x", 9, 16), p.input("keep", 9, dtype=BOOL)
    chosen = p.call("index", [rows, 16], self=x, indices=[keep])
    path = save(p.text(p.call("mm", [rows, 8], self=chosen, mat2=w)))
    unsized = ridgebench.describe(path)
    assert not unsized["complete"]
    assert "--dim u0=N" in unsized["warnings"][0]
    assert ridgebench.describe(path, dim={"u0": 5})["macs"] == 5 * 16 * 8


def test_an_unknown_operator_is_named_and_the_rest_counted(save):
    p, y = perceptron(4)
    y = p.call("mylib.scan.default", [4, 32], x=y)
    found = ridgebench.describe(save(p.text(p.call("mm", [4, 16], self=y, mat2=Name("w")))))
    assert not found["complete"]
    assert "mylib.scan is not counted" in found["warnings"][0]
    assert (found["macs"], found["weights"]) == (2 * 4 * 32 * 16, 32 * 16)


def test_work_on_constants_and_unused_work_make_no_layer(save):
    p = Program()
    w, x = p.weight("w", 32, 16), p.input("x", 4, 16)
    p.call("exp", [4, 16], self=x)
    scaled = p.call("t", [16, 32], self=p.call("mul", [32, 16], self=w, other=0.5))
    path = save(p.text(p.call("mm", [4, 32], self=x, mat2=scaled)))
    assert layers(path) == spelt("gemm:m=4,n=32,k=16")


def test_a_write_through_a_view_reaches_later_readers(save):
    p = Program()
    x, buffer = p.input("x", 4, 8), p.call("zeros", [4, 16], size=[4, 16])
    part = p.call("slice", [4, 8], self=buffer, dim=1, start=0, end=8)
    p.call("copy_", [4, 8], self=part, src=x)
    path = save(p.text(p.call("softmax", [4, 16], self=buffer, dim=-1)))
    assert layers(path)[-1] == spelt("norm:op=softmax,rows=4,width=16")[0]


def test_a_mask_is_told_under_a_bias_of_positions(save):
    p, square = Program(), [8, 8]
    q, k, v = (p.input(name, 1, 2, 8, 4) for name in "qkv")
    table = p.weight("table", 1, 2, 8, 8)
    seen = p.call("tril", square, BOOL, self=p.call("ones", square, BOOL, size=square))
    mask = p.call("where", [1, 2, 8, 8], condition=seen, self=table, other=-3e38)
    y = p.call(
        "scaled_dot_product_attention", [1, 2, 8, 4], query=q, key=k, value=v, attn_mask=mask
    )
    assert layers(save(p.text(y))) == spelt("attention:batch=1,heads=2,q=8,kv=8,dim=4,causal=1")


def test_a_buffer_that_attention_reads_in_part_is_one_cache(save):
    p, token = Program(), [1, 2, 1, 4]
    q, k, v = (p.input(name, *token) for name in "qkv")
    read = {}
    for name, new in [("key", k), ("value", v)]:
        cache = p.input(name, 1, 2, 64, 4, role="buffer")
        p.call("copy_", token, self=p.call("slice", token, self=cache, dim=2, start=9), src=new)
        read[name] = p.call("slice", [1, 2, 10, 4], self=cache, dim=2, start=0, end=10)
    path = save(p.text(p.call("scaled_dot_product_attention", token, query=q, **read)))
    assert layers(path) == spelt("attention:batch=1,heads=2,q=1,kv=10,dim=4")
    assert ridgebench.describe(path)["kv_cache_bytes"] == 2 * (2 * 64 * 4) * 2


def branch(width):
    p = Program()
    x, w = p.input("x", 4, 16), p.input("w", 32, 16)
    w = p.call("slice", [width, 16], self=w, dim=0, start=0, end=width)
    y = p.call("sum", [], self=p.call("linear", [4, width], input=x, weight=w))
    return {"as_graph": {"name": "body", "graph": p.body(y)}}


def test_wrappers_and_branches_are_entered(save):
    p = Program()
    w, x, flag = p.weight("w", 32, 16), p.input("x", 4, 16), p.input("flag", dtype=BOOL)
    y = p.call("higher_order.wrap_with_set_grad_enabled", [], a=False, b=branch(2), c=x, d=w)
    z = p.call("higher_order.cond", [], a=flag, b=branch(8), c=branch(32), d=[x, w])
    path = save(p.text(y, z))
    with pytest.raises(InputError, match="--dim t1=1 for the true"):
        ridgebench.describe(path)
    macs = [ridgebench.describe(path, dim={"t1": taken})["macs"] for taken in (1, 0)]
    assert macs == [4 * 16 * (2 + 8), 4 * 16 * (2 + 32)]


@pytest.mark.parametrize(
    ("entry", "text", "cause"),
    [
        ("model/data.pkl", "", "no exported program"),
        ("model/data/aotinductor/model/a.so", "", "AOTInductor"),
        (LAYOUTS[0], simplest()[:-9], "damaged"),
        (LAYOUTS[0], "[]", "damaged"),
        (LAYOUTS[0], '{"a":' + "[" * 100_000, "damaged"),
        (LAYOUTS[0], simplest().replace('{"name": "t0"}', '{"name": "t9"}', 1), "t9"),
        (LAYOUTS[0], simplest().replace('"as_int": 4', '"as_int": -4'), r"shape \[-4"),
    ],
    ids=range(7),
)
def test_a_faulty_archive_is_refused_with_the_cause(save, entry, text, cause):
    with pytest.raises(InputError, match=f"net.pt2: .*{cause}"):
        ridgebench.describe(save(text, entry))


def test_a_file_that_is_no_archive_is_refused_with_the_cause(save):
    path = save(simplest())
    for data, cause in [(path.read_bytes()[:-40], "damaged"), (b"version https://git-lfs", "LFS")]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            ridgebench.describe(path)
    path.unlink()
    with pytest.raises(InputError, match="no such file"):
        ridgebench.describe(path)


@pytest.mark.parametrize(("stated", "cause"), [(2**28 + 1, "beyond the limit"), (10, "damaged")])
def test_no_more_is_unpacked_than_the_limit_or_the_stated_size(save, stated, cause):
    path = save(simplest() + " " * 10**6, method=zipfile.ZIP_DEFLATED)
    data = bytearray(path.read_bytes())
    at = data.rindex(b"PK\1\2") + 24  # The size, in the archive's directory.
    data[at : at + 4] = stated.to_bytes(4, "little")
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        ridgebench.describe(path)


def test_any_damage_to_the_graph_is_an_input_error(save):
    def damaged(tree):
        keys = tree if isinstance(tree, dict) else range(len(tree))
        for key in keys:
            inner = damaged(tree[key]) if isinstance(tree[key], dict | list) else ()
            for other in ({}, 2**62, "x", *inner):
                changed = tree.copy()
                changed[key] = other
                yield changed

    refused = 0
    for document in damaged(json.loads(simplest())):
        try:
            ridgebench.describe(save(json.dumps(document)))
        except InputError:
            refused += 1
    assert refused > 100


def test_a_module_without_torch_says_what_to_install(monkeypatch):
    class Module:
        def named_parameters(self):
            return []

    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"ridgebench\[torch\]"):
        ridgebench.run(Module(), example_inputs=(), device="h100")
    with pytest.raises(InputError, match="no workload is one"):
        ridgebench.describe("resnet50", example_inputs=())
