"""Kinds of ONNX files that are easily miscounted. Shapes called ONNX Runtime's are from 1.32."""

import csv
import re

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from onnx_text import graph, layers

import ridgebench


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "net.onnx"

    def call(net, **options):
        onnx.save(net, path)
        return ridgebench.describe(path, **options)

    return call


def counts(found):
    assert found["complete"], found["warnings"]
    return found["macs"], found["weights"]


def ints(*values):
    return np.array(values, np.int64)


def test_the_shared_examples(onnx_data):
    folder = onnx_data / "faults"
    with (folder / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        dim = {k: int(v) for k, v in re.findall(r"--dim (\w+)=(\d+)", row["options"])}
        batch = next(map(int, re.findall(r"--batch (\d+)", row["options"])), None)
        found = ridgebench.describe(folder / row["file"], batch=batch, dim=dim)
        assert counts(found) == (int(row["macs"]), int(row["weights"])), row
        if row["must_ask"]:
            with pytest.raises(ridgebench.InputError, match=f"--dim {row['must_ask']}=N"):
                ridgebench.describe(folder / row["file"])
    for name, expected in {
        "conv_ort_nhwc": (35_426_304, 32 * 32 * 9),
        "moe_gathernd": (4096 * 65536, 128 * 4096 * 65536),
        "att_window": (2 * 8 * 129 * 64, 0),
        "att_nonpad": (2 * 8 * 16 * 128 * 64, 0),
    }.items():
        assert counts(ridgebench.describe(folder / f"{name}.onnx")) == expected, name


# Axes


@pytest.mark.parametrize("name", ["n_nodes", "num_points", "boxes", "E", "seq"])
def test_an_axis_whose_name_says_otherwise_is_no_batch(describe, name):
    net = graph(f"float[{name}, 4] x", "y = MatMul(x, w)", w=[4, 3])
    with pytest.raises(ridgebench.InputError, match=f"--dim {name}=N"):
        describe(net, batch=2)
    assert describe(net, dim={name: 5}, batch=2)["macs"] == 2 * 5 * 12


@pytest.mark.parametrize("name", ["N", "batch_size", "unk__12", "s77", "n_samples", "?", "0"])
def test_an_open_batch(describe, name):
    net = graph(f"float[{name}, 4] x", "y = MatMul(x, w)", w=[4, 3])
    assert [describe(net, batch=batch)["macs"] for batch in (None, 7)] == [12, 84]


def test_one_message_asks_for_all_that_is_missing(describe):
    net = graph(
        "float[s0, s1, 4] x, float[s1, s1] mask, float[1, 3, 0, 0] image, bool fast",
        """y = If(fast) <then_branch = a () => (float[] p) { p = Relu(x) },
                         else_branch = b () => (float[] q) { q = Neg(x) }>""",
    )
    with pytest.raises(ridgebench.InputError) as raised:
        describe(net)
    first, *lines = str(raised.value).split("\n")
    assert first.endswith("give --dim s1=N --dim image:2=N --dim image:3=N --dim fast=N")
    assert lines[0] == "  s1: axis 1 of 'x' [s0, s1, 4], axis 0 of 'mask' [s1, s1], and 1 more"
    assert lines[1] == "  image:2: axis 2 of 'image' [1, 3, ?, ?]"
    assert "the branch that 'If_0' takes" in lines[3]


@pytest.mark.parametrize(
    ("images", "dim"),
    [
        ("image_batch", {"text_batch": 100}),
        ("image_batch", {"text_batch": 100, "image_batch": 4}),
        ("N", {"text_batch": 100}),
        ("1", {"text_batch": 100}),
    ],
)
def test_dim_takes_an_axis_out_of_the_batch(describe, images, dim):
    net = graph(
        f"float[text_batch, 3] text, float[{images}, 5] image",
        "t = MatMul(text, v)  i = MatMul(image, w)  y = Gemm<transB = 1>(i, t)",
        v=[3, 2],
        w=[5, 2],
    )
    found = describe(net, batch=4, dim=dim)
    assert (found["macs"], found["warnings"]) == (100 * 6 + 4 * 10 + 4 * 100 * 2, [])


def test_a_dim_that_contradicts_the_only_batch_is_named(describe):
    net = graph("float[batch, 4] x", "y = MatMul(x, w)", w=[4, 3])
    found = describe(net, batch=2, dim={"batch": 5})
    assert found["macs"] == 24
    assert "--dim batch is ignored" in found["warnings"][0]


GRU = "y = GRU<hidden_size = 2>(e, w, r)"
SCAN = """y = Scan<num_scan_inputs = 1, body = b (float[2, 2] h, float[2, 4] s) => (float[] n)
            { a = MatMul(s, u)  n = Add(a, h) }>(h0, e)"""


@pytest.mark.parametrize(
    ("inputs", "nodes", "step"),
    [
        ("float[7, 2, 4] x", "t = Tanh(x)  e = MatMul(t, p) " + GRU, 16 + 36),
        ("int64[7, 2] x", "e = Gather(p, x) " + GRU, 36),
        ("float[2, 7, 4] x", "e = Transpose<perm = [1, 0, 2]>(x) " + GRU, 36),
        ("float[7, 2, 4] x", "e = Relu(x) " + SCAN, 8),
    ],
)
def test_a_recurrence_shows_which_axis_is_time(describe, inputs, nodes, step):
    net = graph(inputs, nodes, p=[4, 4], w=[1, 6, 4], r=[1, 6, 2], u=[4, 2], h0=[2, 2])
    assert describe(net, batch=6)["macs"] == 6 * 7 * step


@pytest.mark.parametrize("batch", ["1", "N"])
def test_products_of_constants_run_once_even_in_the_shape_of_a_sample(describe, batch):
    net = graph(
        f"float[{batch}, 9, 8] x",
        "h = MatMul(c, u)  b = Tanh(h)  p = MatMul(x, w)  y = Add(p, b)",
        c=[1, 9, 2],
        u=[2, 8],
        w=[8, 8],
    )
    assert describe(net, batch=16)["macs"] == 16 * 9 * 64 + 9 * 16


# Weights


def loop(body, state="x", carried=""):
    more, after = (", z", ", float[] v2") if carried else ("", "")
    return f"""five = Constant<value_int = 5>()
        y{more} = Loop(five, "", {state}) <body = b (int64 i, bool c, float[] h{carried})
          => (bool go, float[] next{after}) {{ go = Identity(c)  {body} }}>"""


GROWS = "t = MatMul(h, m)  next = Concat<axis = 0>(t, x)"  # Its trips have 2, 4, ... 10 rows.
SLICE = """at = Unsqueeze(i, zero)  end = Add(at, one)  part = Slice(stack, at, end)
           m = Squeeze(part, zero)  next = MatMul(h, m)"""


@pytest.mark.parametrize(
    ("nodes", "macs", "weights"),
    [
        (loop("m = Gather(stack, i)  next = MatMul(h, m)"), 5 * 32, 80),
        (loop(SLICE), 5 * 32, 80),
        (loop("m = Gather(stack, i) " + GROWS), 30 * 16, 80),
        (loop("f = Cast<to = 1>(i)  m = Mul(w, f) " + GROWS), 30 * 16, 16),
        (loop("m = Add(w, w2) " + GROWS), 30 * 16, 16),
        (loop("next = MatMul(h, v)  v2 = Mul(v, s)", "x, w", ", float[] v"), 5 * 32, 16),
        ("p = MatMul(x, w)  m = Div(w, s)  y = MatMul(p, m)", 64, 16),
        ("p = MatMul(x, w)  m = Slice(w, zero, one, one)  y = MatMul(p, m)", 40, 16),
        ("d = MatMul(a, b)  e = Mul(d, s)  m = Sub(w, e)  y = MatMul(x, m)", 16 + 32, 8 + 16),
        ("m = Gemm(a, b, w)  y = MatMul(x, m)", 16 + 32, 8 + 16),
        ("g = ReduceMax<axes = [0]>(x)  m = Mul(w, g)  y = MatMul(x, m)", 32, 16),
        ("m = Gather(stack, pick)  y = MatMul(x, m)", 32, 80),
        ("g = GatherND(stack, pick)  t = Transpose(g)  m = Mul(t, s)  y = MatMul(x, m)", 32, 80),
        ("g = Gather(rows, pick)  m = Reshape(g, square)  y = MatMul(x, m)", 32, 80),
        ("g = Gather(w, pick)  y = Gemm<transB = 1>(x, g)", 8, 0),  # A row is an embedding.
    ],
)
def test_weights_are_what_is_stored(describe, nodes, macs, weights):
    stored = {"w": [4, 4], "w2": [4, 4], "s": [4], "a": [4, 1], "b": [1, 4], "stack": [5, 4, 4]}
    stored |= {"rows": [5, 16], "zero": ints(0), "one": ints(1), "square": ints(4, 4)}
    net = graph("float[2, 4] x, int64[1] pick", nodes, opset=17, **stored)
    assert counts(describe(net)) == (macs, weights)


# Shapes


@pytest.mark.parametrize(
    ("node", "opset", "size"),
    [
        ("AveragePool<kernel_shape = [2, 2], strides = [3, 1], pads = [1, 0, 1, 1], ceil_mode = 1>"
         "(x)", 11, (7, 10)),
        ("MaxPool<kernel_shape = [1, 2], strides = [4, 5], ceil_mode = 1>(x)", 17, (5, 2)),
        ("MaxPool<kernel_shape = [2, 3], strides = [3, 3], pads = [1, 2, 1, 2], ceil_mode = 1>(x)",
         12, (7, 4)),
        ('ConvTranspose<auto_pad = "SAME_LOWER", strides = [3, 2], output_padding = [2, 1]>(x, w)',
         11, (60, 20)),
        ('Resize(x, "", scales)', 13, (14, 9)),
        ("Resize(x, scales)", 10, (14, 9)),
        ('Resize<axes = [3, 2]>(x, "", two)', 19, (14, 9)),
    ],
)  # fmt: skip
def test_shapes_are_onnx_runtimes(describe, node, opset, size):
    stored = {"scales": np.float32([1, 1, 0.7, 0.9]), "two": np.float32([0.9, 0.7])}
    nodes = f"t = {node}  y = Conv(t, v)"
    net = graph(
        "float[1, 1, 20, 10] x", nodes, opset=opset, w=[1, 1, 3, 3], v=[1, 1, 1, 1], **stored
    )
    assert "size={}x{},".format(*size) in layers(describe(net))[-1]


def test_small_external_tensors_are_read_from_the_models_folder_alone(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (folder, tmp_path):
        (place / "sizes.bin").write_bytes(b"pad" + ints(6, 2).tobytes())
    (folder / "link.bin").symlink_to(tmp_path / "sizes.bin")
    (folder / "short.bin").write_bytes(b"pad" + ints(6).tobytes())

    def read(location):
        sizes = onnx.TensorProto(data_type=7, dims=[2], data_location=1)
        sizes.external_data.add(key="location", value=location)
        sizes.external_data.add(key="offset", value="3")
        net = graph("float[1, 12] x", "h = Reshape(x, s)  y = MatMul(h, w)", s=sizes, w=[2, 5])
        (folder / "net.onnx").write_bytes(net.SerializeToString())
        return ridgebench.describe(folder / "net.onnx")

    assert counts(read("sizes.bin")) == (60, 10)
    for location in ("../sizes.bin", str(tmp_path / "sizes.bin"), "link.bin", "short.bin", "none"):
        found = read(location)
        assert not found["complete"]
        assert f"some sizes are in '{location}'" in found["warnings"][0]


# Attention


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 25, reason="needs opset 25")
@given(st.data(), st.integers(1, 5), st.integers(0, 4), st.integers(-1, 4), st.integers(-2, 3))
def test_attention_counts_the_pairs_that_onnx_computes(describe, data, queries, past, left, right):
    """With values that are rows of the identity, the output shows which keys each query saw."""
    values = np.tile(np.eye(10, dtype=np.float32), (2, 1, 1, 1))
    new = queries if past else 9
    feeds = {"q": values[:, :, :queries] * 0, "v": values[:, :, past : past + new]}
    stored, rest = {}, ""
    if past:
        feeds["p"], rest = values[:, :, :past], ', "", p, p'
    elif data.draw(st.booleans()):
        stored["n"] = ints(*(data.draw(st.integers(queries, new)) for _ in range(2)))
        rest = ', "", "", "", n'
    side = "is_causal = 1" if right == -2 else f"right_window_size = {right}"
    net = graph(
        ", ".join(f"float{list(x.shape)} {name}" for name, x in feeds.items()),
        f"y = Attention<left_window_size = {left}, {side}>(q, v, v{rest})",
        opset=25,
        **stored,
    )
    pairs = (ReferenceEvaluator(net).run(None, feeds)[0] > 1e-6).sum()
    assert describe(net)["macs"] == 2 * 10 * pairs


TOKEN = "float[1, 1, 8] x, float[1, 2, 64, 4] p, int32[1] n"


@pytest.mark.parametrize(
    ("node", "keys"),
    [
        ('MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", p, p, n)', 20),
        ("DecoderMaskedMultiHeadAttention<num_heads = 2, past_present_share_buffer = 1>"
         '(x, x, x, "", "", p, p, n)', 20),
        ("GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(x, x, x, p, p, n)", 20),
        ("GroupQueryAttention<num_heads = 2, kv_num_heads = 2, local_window_size = 7>"
         "(x, x, x, p, p, n)", 7),
    ],
)  # fmt: skip
def test_a_shared_buffer_is_read_as_far_as_it_is_used(describe, node, keys):
    net = graph(TOKEN, f"y, k, v = com.microsoft.{node}")
    assert counts(describe(net, dim={"n": 19})) == (2 * 8 * keys, 0)
    if "Group" not in node:
        with pytest.raises(ridgebench.InputError, match="n: the earlier tokens in the cache"):
            describe(net)
        with pytest.raises(ridgebench.InputError, match="cache of 64 tokens has no room"):
            describe(net, dim={"n": 64})


# Other domains


def blocked(op):
    return "com.microsoft.nchwc." + op


@pytest.mark.parametrize(
    ("inputs", "nodes", "stored", "macs", "weights", "outputs"),
    [
        ("float[1, 6, 5, 4] x", "h = com.microsoft.NhwcConv<group = 2>(x, w)",
         {"w": [6, 3, 2, 2]}, 16 * 72, 72, 96),
        ("float[1, 6, 5, 4] x", "h = com.microsoft.NhwcFusedConv(x, w, b, z)",
         {"w": [6, 4, 3, 2], "b": [6], "z": [1, 4, 4, 6]}, 16 * 144, 144, 96),
        ("float[1, 6, 5, 4] x", "c = com.ms.internal.nhwc.Conv(x, w)"
         " h = com.ms.internal.nhwc.GlobalAveragePool(c)", {"w": [6, 4, 3, 2]}, 16 * 144, 144, 6),
        # 20 -> 24 -> 10 channels, padded to blocks of 16.
        ("float[1, 20, 2, 2] x",
         f"r = {blocked('ReorderInput')}(x)  c = {blocked('Conv')}(r, w, b)"
         f" u = {blocked('Upsample')}<scales = [1, 1, 2, 2]>(c)  d = {blocked('Conv')}(u, v)"
         f" h = {blocked('ReorderOutput')}<channels = 10>(d)",
         {"w": [32, 32, 1, 1], "b": np.float32([1] * 24 + [0] * 8), "v": [16, 32, 1, 1]},
         4 * 480 + 16 * 240, 720, 160),
        ("float[7, 8] x, float[7, 4] r", "h = com.microsoft.MoE<k = 3>(x, r, a, \"\", b)",
         {"a": [4, 8, 6], "b": [4, 6, 8]}, 7 * 3 * 2 * 48, 4 * 2 * 48, 56),
        ("float[7, 8] x, float[7, 4] r", 'h = com.microsoft.MoE<k = 2>(x, r, a, "", b, "", c)',
         {"a": [4, 6, 8], "b": [4, 8, 6], "c": [4, 6, 8]}, 7 * 2 * 3 * 48, 4 * 3 * 48, 56),
        ("float[1, 7, 8] x, float[7, 4] r",
         'h = com.microsoft.QMoE<k = 2, activation_type = "swiglu">(x, r, a, s, "", b, t)',
         {"a": np.ones((4, 12, 4), np.uint8), "s": [4, 12], "b": np.ones((4, 8, 3), np.uint8),
          "t": [4, 8]}, 7 * 2 * 3 * 48, 4 * 3 * 48, 56),
        ("float[2, 5, 8] x, int32[2] n",
         "r, o, c, m = com.microsoft.RemovePadding(x, n)"
         " a = com.microsoft.PackedAttention<num_heads = 2>(r, w, b, o, c)"
         " h = com.microsoft.RestorePadding(a, o)",
         {"w": [8, 24], "b": [24]}, 10 * 192 + 2 * 2 * 25 * 8, 192, 80),
        ("float[1, 3, 8] x",
         'h, k, v = com.microsoft.MatMulNBitsQkv<K = 8, Nq = 8, Nkv = 4>(x, "", g, q, s, "", a, s,'
         ' "", b, s)', {"g": [8], "q": [1], "a": [1], "b": [1], "s": [8]}, 3 * 128, 128, 24),
        ("float[1, 4, 9] x", "h = com.microsoft.CausalConvWithState(x, w)",
         {"w": [4, 1, 3]}, 9 * 12, 12, 36),
        ("float[2, 4] x", "a = onnx.brevitas.BipolarQuant(w, s)"
         " b = qonnx.custom_op.general.Trunc(x, s, s, s, s)  h = MatMul(b, a)",
         {"w": [4, 3], "s": []}, 24, 12, 6),
        ("float[5, 2] x", "n = ai.onnx.ml.Normalizer(x)"
         " o = ai.onnx.ml.OneHotEncoder<cats_int64s = [0, 1, 2]>(n)  h = MatMul(o, w)",
         {"w": [3, 4]}, 10 * 12, 12, 40),
        ("float[5, 2] x", "l, h = ai.onnx.ml.LinearClassifier<coefficients = [1.0, 2.0],"
         " intercepts = [0.5], classlabels_ints = [0, 1]>(x)", {}, 10, 2, 10),
    ],
)  # fmt: skip
def test_operators_of_other_domains(describe, inputs, nodes, stored, macs, weights, outputs):
    found = describe(graph(inputs, nodes + " y = Max(h, h)", **stored))
    assert (*counts(found), found["layers"][-1]["outputs"]) == (macs, weights, outputs)


def test_trees_are_named_and_what_follows_is_counted(describe):
    nodes = "h = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 3>(x)  y = MatMul(h, w)"
    found = describe(graph("float[5, 2] x", nodes, w=[3, 4]))
    assert (found["macs"], found["complete"]) == (60, False)
    assert "TreeEnsembleRegressor is not counted" in found["warnings"][0]
