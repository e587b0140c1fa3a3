"""Computed shapes, control flow, functions and fused operators, in ONNX's text syntax."""

import re
import tracemalloc

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx_text import layers, model

import ridgebench


@pytest.fixture(scope="session")
def describe(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "net.onnx"

    def call(net, **options):
        path.write_bytes(net if isinstance(net, bytes) else net.SerializeToString())
        return ridgebench.describe(path, **options)

    return call


def edges(found):
    return [tuple(edge.values()) for edge in found["workloads"][0]["edges"]]


def macs_when_run(net, **inputs):
    """ONNX's own interpreter runs the model, and counts the products that it meets."""
    counted = []

    class MatMul(OpRun):
        def _run(self, a, b):
            counted.append((a @ b).size * a.shape[-1])
            return (a @ b,)

    ReferenceEvaluator(net, new_ops=[MatMul]).run(None, inputs)
    return sum(counted)


def zeros(*shape):
    return np.zeros(shape, np.float32)


@given(st.integers(1, 3), st.integers(2, 9))
def test_shapes_that_the_graph_computes(describe, batch, tokens):
    net = model(
        """g (float[batch, tokens, 8] x) => (float[] y)
           <int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1}, int64[1] zero = {0}> {
             s = Shape(x)  t = Gather(s, one)  half = Div(t, two)
             front = Slice(x, zero, half, one)
             wanted = Concat<axis = 0>(two, rest, one, rest)
             open = Equal(wanted, rest)  sizes = Where(open, one, wanted)
             wide = Expand(front, sizes)
             heads = Concat<axis = 0>(rest, half, two, two, two)  h = Reshape(wide, heads)
             y = MatMul(h, w) }""",
        w=[2, 5],
    )
    found = describe(net, batch=batch, dim={"tokens": tokens})
    assert found["complete"]
    assert found["macs"] == macs_when_run(net, x=zeros(batch, tokens, 8))


def test_every_missing_dimension_is_asked_for_at_once(describe):
    net = model("g (float[seq_len, 8] x, float[1, ?, past, 8] c) => (float[] y) { y = Add(x, c) }")
    with pytest.raises(ridgebench.InputError, match="--dim seq_len=N --dim c:1=N --dim past=N"):
        describe(net)
    found = describe(net, dim={"seq_len": 3, "c:1": 2, "past": 3, "typo": 1})
    assert layers(found) == ["eltwise:op=add,size=48,other=24"]
    assert "--dim typo is ignored" in found["warnings"][0]


def test_a_leading_axis_is_no_batch_beside_one_that_is_named_so(describe):
    net = model(
        "g (float[batch, 8] x, float[boxes, 8] b) => (float[] y) { y = Gemm<transB = 1>(x, b) }"
    )
    with pytest.raises(ridgebench.InputError, match="--dim boxes=N"):
        describe(net)
    assert describe(net, batch=2, dim={"boxes": 5})["macs"] == 80


def test_a_dimension_may_be_a_formula_or_empty(describe):
    net = model(
        """g (float[batch, past, 8] c, float[batch, 1, 8] x, float[batch, 1, all] p) => (float[] y)
           { v = Concat<axis = 1>(c, x)  y = MatMul(p, v) }"""
    )
    net.graph.input[2].type.tensor_type.shape.dim[2].dim_param = "past + 1"
    assert [describe(net, dim={"past": past})["macs"] for past in (0, 6)] == [8, 56]


def test_a_size_that_depends_on_the_data_is_asked_for(describe):
    net = model(
        """g (float[9, 8] x, bool[9] keep) => (float[] y)
           { kept = Compress<axis = 0>(x, keep)  y = MatMul(kept, w) }""",
        w=[8, 3],
    )
    found = describe(net)
    assert (found["complete"], found["macs"], found["weights"]) == (False, 0, 24)
    assert "--dim kept:0=N" in found["warnings"][0]
    found = describe(net, dim={"kept:0": 4})
    assert (found["complete"], found["macs"], found["warnings"]) == (True, 4 * 24, [])
    assert describe(net, dim={"Compress": 5})["macs"] == 5 * 24


IF = """g (float[2, 4] x, bool cached) => (float[] y) {{ {}
          y = If({}) <then_branch = a () => (float[] p) {{ p = MatMul(x, w) }},
                      else_branch = b () => (float[] q) {{ q = MatMul(x, v) }}> }}"""


def test_a_branch_is_asked_for_unless_the_shapes_decide_it(describe):
    net = model(IF.format("", "cached"), w=[4, 3], v=[4, 5])
    with pytest.raises(ridgebench.InputError, match="--dim cached=1 for 'then'"):
        describe(net)
    assert [describe(net, dim={"cached": taken})["macs"] for taken in (1, 0)] == [24, 40]
    test = "n = Size(x)  nine = Constant<value_int = 9>()  large = Greater(n, nine)"
    assert describe(model(IF.format(test, "large"), w=[4, 3], v=[4, 5]))["macs"] == 40


LOOP = """g (float[2, 4] x, int64 asked) => (float[] y)
          <int64 five = {{5}}, int64 two = {{2}}, bool yes = {{1}}, float small = {{0.1}}> {{
            last, all = Loop({}, x) <body = b (int64 i, bool c, float[] h)
                                           => (bool go, float[] next, float[] kept) {{
              p = MatMul(h, w)  kept = ReduceMax<keepdims = 0>(p)  {} }}>
            y = MatMul(last, w) }}"""
SAME, GROWS = "next = Relu(p) ", "next = Concat<axis = 0>(p, x) "


@pytest.mark.parametrize(
    ("head", "body", "products"),
    [
        ("five, yes", SAME + "go = Identity(c)", [5, 1]),
        ("five, yes", GROWS + "go = Identity(c)", [1] * 6),
        ("five, yes", SAME + "go = Less(i, two)", [1] * 4),
        ('"", yes', GROWS + "go = Less(i, two)", [1] * 4),
    ],
)
def test_a_loop_counts_what_running_it_does(describe, head, body, products):
    net = model(LOOP.format(head, body), w=[4, 4])
    found = describe(net)
    assert found["macs"] == macs_when_run(net, x=zeros(2, 4), asked=np.array(0))
    assert [layer["count"] for layer in found["layers"] if layer["macs"]] == products
    assert (found["weights"], found["complete"]) == (16, True)


@pytest.mark.parametrize(
    ("head", "body"),
    [("asked, yes", "go = Identity(c)"), ("five, yes", "go = Less(small, kept)")],
)
def test_an_unknown_trip_count_is_asked_for(describe, head, body):
    net = model(LOOP.format(head, SAME + body), w=[4, 4])
    with pytest.raises(ridgebench.InputError, match="--dim Loop_0=N"):
        describe(net)
    assert describe(net, dim={"Loop_0": 3})["macs"] == (3 + 1) * 32


def test_a_scan_over_stacked_weights(describe):
    net = model(
        """g (float[2, 4] x) => (float[] y) {
             last, all = Scan<num_scan_inputs = 1, body = b (float[] h, float[] one)
               => (float[] next, float[] kept) {
                 next = MatMul(h, one)  kept = Identity(next) }>(x, w)
             y = MatMul(all, v) }""",
        w=[6, 4, 4],
        v=[4, 3],
    )
    found = describe(net)
    assert (found["macs"], found["weights"]) == (macs_when_run(net, x=zeros(2, 4)), 96 + 12)
    assert edges(found) == [(0, 1, 6 * 8)]


def test_functions_take_their_callers_attributes(describe):
    text = """g (float[3, 4] x) => (float[] y)
                { h = own.Dense<flip = 1>(x, w)  y = own.Dense(h, w) }
              <domain: "own", opset_import: ["": 19]>
              Dense<flip>(a, b) => (c) { p = Gemm<transB: int = @flip>(a, b)  c = %s(p) }"""
    found = describe(model(text % "Relu", w=[5, 4]))
    assert layers(found) == ["gemm:m=3,n=5,k=4,act=relu", "gemm:m=3,n=4,k=5,act=relu"]
    assert found["weights"] == 20
    with pytest.raises(ridgebench.InputError, match="calls itself"):
        describe(model(text.replace("Gemm", "own.Dense") % "Relu", w=[5, 4]))


def test_edges_carry_what_is_read(describe):
    net = model(
        """g (float[2, 4] x) => (float[] y) {
             p = MatMul(x, w)  a, b, c = Split<axis = 1, num_outputs = 3>(p)
             s = Mul(a, a)  t = Mul(b, c)  y = Add(s, t) }""",
        w=[4, 9],
    )
    assert edges(describe(net)) == [(0, 1, 18), (1, 2, 6), (1, 3, 12), (2, 4, 6), (3, 4, 6)]


def test_a_tied_table_counts_once_among_the_weights(describe):
    net = model(
        "g (int64[1, 3] i) => (float[] y) { e = Gather(w, i) t = Transpose(w) y = MatMul(e, t) }",
        w=[10, 4],
    )
    found = describe(net)
    assert (found["macs"], found["weights"], found["embedding_weights"]) == (120, 40, 0)


def test_spelt_out_norms_and_activations_are_joined_unless_a_part_is_read(describe):
    text = """g (float[3, 4] x) => (float[] y%s) <float c = {2}> {
                m = ReduceMean<axes = [-1]>(x)  d = Sub(x, m)  q = Pow(d, c)
                v = ReduceMean<axes = [-1]>(q)  e = Add(v, c)  s = Sqrt(e)  n = Div(d, s)
                o = Mul(n, b)  h = Add(o, b)  p = MatMul(h, w)
                r = Div(p, c)  f = Erf(r)  a = Add(f, c)  k = Mul(p, a)  y = Mul(k, c) }"""
    found = describe(model(text % "", 13, w=[4, 5], b=[4]))
    assert layers(found) == ["norm:op=layer,rows=3,width=4", "gemm:m=3,n=5,k=4,act=gelu"]
    assert len(layers(describe(model(text % ", float[] f", 13, w=[4, 5], b=[4])))) > 2


X = "float[2, 5, 12] x"
SCORES = 2 * 2 * 5 * 12  # MACs of attention on x for each key.


@pytest.mark.parametrize(
    ("inputs", "node", "weights", "macs", "stored", "outputs"),
    [
        (X, "Attention<num_heads = 3>(x, w, b)", {"w": [12, 36], "b": [36]},
         10 * 432 + 5 * SCORES, 432, 120),
        (X, "Attention<num_heads = 3, qkv_hidden_sizes = [12, 12, 6]>(x, w)", {"w": [12, 30]},
         10 * 360 + 50 * (12 + 6), 360, 60),
        (X + ", float[2, 7, 12] k", "MultiHeadAttention<num_heads = 3>(x, k, k)", {},
         7 * SCORES, 0, 120),
        (X + ", float[2, 5, 4] k, float[2, 1, 6, 4] p",
         "GroupQueryAttention<num_heads = 3, kv_num_heads = 1>(x, k, k, p, p)", {},
         9 * SCORES, 0, 120),  # It is causal: the queries see 7 to 11 keys.
        (X, "MatMulNBits<K = 12, N = 7, bits = 4, block_size = 16>(x, w, s)",
         {"w": [7, 1, 8], "s": [7]}, 840, 84, 70),
        (X, "FusedMatMul<transA = 1, transB = 1>(x, w)", {"w": [7, 5]}, 24 * 35, 35, 168),
        (X, "DynamicQuantizeMatMul(x, w, s)", {"w": [12, 7], "s": [1]}, 840, 84, 70),
        (X, "SkipLayerNormalization(x, x, b)", {"b": [12]}, 0, 0, 120),
        (X, "BiasSplitGelu(x, b)", {"b": [12]}, 0, 0, 60),
        (X, 'FusedConv<activation = "Relu">(x, w)', {"w": [4, 5, 3]}, 20 * 60, 60, 80),
        (X, "NhwcConv(x, w)", {"w": [4, 12, 3]}, 6 * 144, 144, 24),
        ("float[5, 2, 6] x", "DynamicQuantizeLSTM<hidden_size = 3>(x, w, r)",
         {"w": [1, 6, 12], "r": [1, 3, 12]}, 10 * 108, 108, 30),
    ],
)  # fmt: skip
def test_onnx_runtimes_operators(describe, inputs, node, weights, macs, stored, outputs):
    text = f"g ({inputs}) => (float[] y) {{ h = com.microsoft.{node}  y = Max(h, h) }}"
    found = describe(model(text, **weights))
    assert (found["macs"], found["weights"], found["warnings"]) == (macs, stored, [])
    assert found["layers"][-1]["outputs"] == outputs


def test_standard_attention_with_a_cache(describe):
    net = model(
        """g (float[2, 6, 1, 8] q, float[2, 2, 1, 8] k, float[2, 2, 9, 8] p) => (float[] y)
           { y = Attention<is_causal = 1>(q, k, k, "", p, p) }""",
        23,
    )
    assert layers(describe(net)) == [
        "attention:batch=2,heads=6,q=1,kv=10,dim=8,kv_heads=2,causal=1"
    ]


@pytest.mark.parametrize(
    ("equation", "macs"),
    [("ij,jk,kl->il", 2 * 3 * 4 + 2 * 4 * 5), ("...j,jk", 2 * 3 * 4), ("ij->j", 0)],
)
def test_einsum_of_any_number_of_operands(describe, equation, macs):
    operands = ", ".join("xvw"[: equation.count(",") + 1])
    text = f'g (float[2, 3] x) => (float[] y) {{ y = Einsum<equation = "{equation}">({operands}) }}'
    found = describe(model(text, v=[3, 4], w=[4, 5]))
    assert (found["macs"], found["complete"]) == (macs, True)


@pytest.mark.parametrize("signal", ["1, 128, 1", "1, 128"])
def test_a_fourier_transform_has_work_but_no_macs(describe, signal):
    net = model(
        f"""g (float[{signal}] x) => (float[] y) <int64 hop = {{8}}>
            {{ y = STFT<onesided = 0>(x, hop, w) }}""",
        w=[16],
    )
    found = describe(net)
    assert (found["macs"], found["ops"]) == (0, 15 * 5 * 16 * 4)  # 15 frames of 5 N log2 N.


def test_an_unknown_operator_in_a_subgraph_reaches_the_report(tmp_path):
    text = LOOP.format("five, yes", SAME + "go = Identity(c)  z = own.Mystery(w)")
    onnx.save(model(text, w=[4, 4]), tmp_path / "net.onnx")
    results = ridgebench.run(tmp_path / "net.onnx", device="v100", out=tmp_path)
    assert not results.totals[0]["complete"]
    assert "Mystery is not counted" in (tmp_path / "report.html").read_text()


def test_embedded_weights_are_stepped_over(tmp_path):
    net = model("g (float[1, 2048] x) => (float[] y) { y = MatMul(x, w) }", w=[2048, 2048])
    data = net.SerializeToString()
    path = tmp_path / "net.onnx"
    path.write_bytes(data)
    assert ridgebench.describe(path)["weights"] == 2048**2
    tracemalloc.start()
    ridgebench.describe(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(data) / 10
    for broken in (data[: len(data) // 2], b"PK\3\4" + data):
        path.write_bytes(broken)
        with pytest.raises(ridgebench.InputError, match="not an ONNX model, or a truncated"):
            ridgebench.describe(path)


DAMAGED = model(LOOP.format("five, yes", GROWS + "go = Less(i, two)"), w=[4, 4]).SerializeToString()


@given(st.integers(0, len(DAMAGED) - 1), st.integers(0, 255))
def test_a_damaged_file_is_read_or_refused_by_name(describe, place, byte):
    try:
        assert describe(DAMAGED[:place] + bytes([byte]) + DAMAGED[place + 1 :])["macs"] >= 0
    except ridgebench.InputError as error:
        assert re.search(r"net\.onnx: ", str(error))
