"""An attention layer counts the pairs that its mask lets through, however the file builds it."""

import numpy as np
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import ridgebench

HEADS, DIM = 2, 4
ADDED = "z = Add(s, mask)  p = Softmax(z)  y = MatMul(p, v)"
RANGES = """keys = Range(i0, kv, i1)  first = Sub(kv, n)  own = Range(first, kv, i1)
            rows = Unsqueeze(own, axis1)"""
FILLED = " mask = Where(seen, f0, low) "
BUILT = {
    "ranges": RANGES + " seen = LessOrEqual(keys, rows)" + FILLED,
    "trilu": """full = ConstantOfShape<value = float[1] {-10000}>(shape)  past = Sub(kv, n)
                above = Add(past, i1)  mask = Trilu(full, above)""",
    "window": RANGES + """ before = LessOrEqual(keys, rows)  edge = Sub(rows, span)
              near = Greater(keys, edge)  seen = And(before, near)""" + FILLED,
    "padding": """real = Cast<to = 1>(attention_mask)  pad = Sub(f1, real)
                  mask = Mul(pad, low)""",
    "gathered padding": RANGES + """ before = LessOrEqual(keys, rows)
        flags = Cast<to = 9>(attention_mask)  real = Gather<axis = 1>(flags, keys)
        seen = And(before, real)""" + FILLED,
    "optimum": """square = ConstantOfShape<value = float[1] {1}>(own_shape)
        lower = Trilu<upper = 0>(square)  hidden = Equal(lower, f0)  new = Where(hidden, low, f0)
        old = ConstantOfShape(past_shape)  causal = Concat<axis = -1>(old, new)
        wide = Expand(attention_mask, shape)  real = Cast<to = 1>(wide)  pad = Sub(f1, real)
        flags = Cast<to = 9>(pad)  padding = Where(flags, low, pad)  mask = Add(padding, causal)""",
}  # fmt: skip


def model(q, kv, body, span=3, inputs="", **stored):
    net = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 23]>
        g (float[1, {HEADS}, {q}, {DIM}] q, float[1, {HEADS}, {kv}, {DIM}] k,
           float[1, {HEADS}, {kv}, {DIM}] v, int64[1, {kv}] attention_mask{inputs}) => (float[] y)
          <int64 i0 = {{0}}, int64 i1 = {{1}}, int64 n = {{{q}}}, int64 kv = {{{kv}}},
           int64 span = {{{span}}}, int64[1] axis1 = {{1}}, int64[2] shape = {{{q}, {kv}}},
           int64[2] own_shape = {{{q}, {q}}}, int64[2] past_shape = {{{q}, {kv - q}}},
           float f0 = {{0}}, float f1 = {{1}}, float low = {{-1e30}}>
        {{ {body} }}"""
    )
    net.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in stored.items())
    return net


def spelt(mask, masking=ADDED):
    return f"{mask} kt = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, kt)  {masking}"


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    def call(net, **saving):
        path = tmp_path_factory.mktemp("masks") / "net.onnx"
        onnx.save(net, path, **saving)
        return ridgebench.describe(path)

    return call


def pairs(found):
    return found["macs"] // (2 * HEADS * DIM)


def pairs_when_run(net, q, kv):
    """The probabilities that are not zero in ONNX's own interpreter."""
    keys = np.zeros((1, HEADS, kv, DIM), np.float32)
    feeds = {"q": keys[:, :, :q], "k": keys, "v": keys, "attention_mask": np.ones((1, kv), int)}
    return np.count_nonzero(ReferenceEvaluator(net).run(["p"], feeds)[0]) // HEADS


@pytest.mark.parametrize("way", BUILT)
@settings(max_examples=6, derandomize=True)
@given(q=st.sampled_from([1, 2, 7, 150]), past=st.integers(1, 90), span=st.integers(1, 99))
def test_a_built_mask_counts_its_pairs_and_costs_nothing(describe, way, q, past, span):
    net = model(q, q + past, spelt(BUILT[way]), span)
    fused = model(q, q + past, BUILT[way] + " y = Attention(q, k, v, mask)", span)
    for found in map(describe, (net, fused)):
        assert [each["kind"] for each in found["layers"]] == ["attention"]
        assert pairs(found) == pairs_when_run(net, q, q + past)


def test_the_mask_of_a_long_prompt_is_never_built(describe):
    tokens, span = 65536, 4096
    found = describe(model(tokens, tokens, spelt(BUILT["window"]), span))
    assert pairs(found) == sum(min(i + 1, span) for i in range(tokens))


@pytest.mark.parametrize(
    "saving", [{}, {"save_as_external_data": True, "location": "net.data"}], ids=["in", "beside"]
)
def test_a_slice_of_a_large_stored_mask(describe, saving):
    cut = "starts = Sub(shape, shape)  seen = Slice(lower, starts, shape)"
    masking = "z = Where(seen, s, low)  p = Softmax(z)  y = MatMul(p, v)"
    net = model(100, 100, spelt(cut, masking), lower=np.tri(1024, dtype=bool))
    assert pairs(describe(net, **saving)) == 100 * 101 // 2


def test_a_mask_whose_data_is_absent_counts_as_none(tmp_path):
    net = model(100, 100, spelt(""), mask=-1e9 * (1 - np.tri(100, dtype=np.float32)))
    onnx.save(net, tmp_path / "net.onnx", save_as_external_data=True, location="net.data")
    assert pairs(ridgebench.describe(tmp_path / "net.onnx")) == 100 * 101 // 2
    (tmp_path / "net.data").unlink()
    assert pairs(ridgebench.describe(tmp_path / "net.onnx")) == 100 * 100


@pytest.mark.parametrize(
    "seen",
    [
        np.tri(12)[::-1],
        np.tri(12, k=1),
        np.kron(np.tri(4), np.ones((3, 3))),
        np.kron(np.eye(2), np.tri(6)),
        np.tri(12, k=2) - np.tri(12, k=-3),
        np.stack([np.tri(12), np.ones((12, 12))]),
        np.arange(12) >= 4,
    ],
    ids=[
        "upside down",
        "ahead",
        "blocks",
        "two sequences",
        "both sides",
        "one head",
        "left padding",
    ],
)
def test_a_mask_of_another_pattern_counts_as_none(describe, seen):
    found = describe(model(12, 12, spelt(""), mask=np.where(seen, 0, -np.inf).astype(np.float32)))
    assert [each["layer"] for each in found["layers"]] == [
        f"attention:batch=1,heads={HEADS},q=12,kv=12,dim={DIM}"
    ]


def test_a_window_may_leave_the_future_open(describe):
    seen = 1 - np.tri(12, k=-3)
    found = describe(model(12, 12, spelt(""), mask=np.where(seen, 0, -np.inf).astype(np.float32)))
    assert pairs(found) == seen.sum()


def test_a_mask_that_depends_on_the_data_keeps_its_work(describe):
    body = spelt("seen = Greater(given, f0)" + FILLED)
    found = describe(model(12, 12, body, inputs=", float[12, 12] given"))
    assert [each["kind"] for each in found["layers"]] == ["eltwise", "eltwise", "attention"]
    assert pairs(found) == 144


def test_a_causal_mask_shows_under_a_bias(describe):
    body = spelt(BUILT["ranges"].replace("mask", "causal") + "mask = Add(bias, causal)")
    assert pairs(describe(model(12, 12, body, inputs=", float[2, 12, 12] bias"))) == 12 * 13 // 2
