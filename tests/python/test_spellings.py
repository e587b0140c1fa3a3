"""One function is one kernel however an exporter spells it, and what only looks like it is not."""

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import ridgebench

INTEGERS = {
    "zero": [0],
    "one": [1],
    "two": [2],
    "three": [3],
    "four": [4],
    "eight": [8],
    "last": [-1],
    "index0": 0,
    "index1": 1,
    "index2": 2,
    "not_rows": [0, 2, 3],
    "as_image": [1, 12, 8, 1],
    "as_rows": [2, 6, 8],
    "as_pairs": [2, 6, 4, 2],
    "as_heads": [2, 6, 4, 8],
    "as_packed": [2, 6, 3, 4, 8],
    "as_tokens": [2, 6, 32],
    "as_merged": [8, 6, 8],
    "as_groups": [2, 2, 2, -1, 8],
    "repeated": [1, 1, 2, 1, 1],
    "as_all_heads": [2, 4, -1, 8],
    "as_folded": [2, 2, 2, 8],
}
FLOATS = {
    "c1": 1.0,
    "c2": 2.0,
    "c3": 3.0,
    "c0": 0.0,
    "c8": 8.0,
    "half": 0.5,
    "minus_half": -0.5,
    "root2": 2**0.5,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
    "eps": 1e-5,
    "scale": 8**-0.5,
    "gamma": np.linspace(1, 2, 8),
    "beta": np.linspace(-1, 1, 8),
    "ones": np.ones(12),
    "zeros": np.zeros(12),
    "cos": np.cos(np.arange(48).reshape(6, 8)),
    "sin": np.sin(np.arange(48).reshape(6, 8)),
    "cos4": np.cos(np.arange(24).reshape(6, 4)),
    "sin4": np.sin(np.arange(24).reshape(6, 4)),
    "w": np.eye(8),
}


def model(inputs, body, outputs="y"):
    results = ", ".join(f"float[] {name}" for name in outputs.split())
    net = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 23]> g ({inputs}) => ({results}) {{ {body} }}'
    )
    read = {name for node in net.graph.node for name in node.input}
    for values, dtype in ((INTEGERS, np.int64), (FLOATS, np.float32)):
        for name in sorted(read & set(values)):
            value = np.array(values[name], dtype)
            net.graph.initializer.append(numpy_helper.from_array(value, name))
    return net


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("spellings") / "net.onnx"

    def save(*parts):
        onnx.save(model(*parts), path)
        return path

    return save


@pytest.fixture(scope="module")
def layers(saved):
    def call(*parts, **options):
        return [each["layer"] for each in ridgebench.describe(saved(*parts), **options)["layers"]]

    return call


def result(inputs, body):
    net, rng = model(inputs, body), np.random.default_rng(0)
    shapes = {x.name: [d.dim_value for d in x.type.tensor_type.shape.dim] for x in net.graph.input}
    feeds = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    return ReferenceEvaluator(net).run(["y"], feeds)[0]


def is_joined(found, kind):
    return any(kind in layer for layer in found)


X = "float[2, 6, 8] x"
NORM = "norm:op=layer,rows=12,width=8"
CENTRED = "m = ReduceMean(x, last)  d = Sub(x, m)  s = Mul(d, d)  v = ReduceMean(s, last)"
RMS = "s = Pow(x, c2)  v = ReduceMean(s, last)  e = Add(v, eps)"
GELU = "a = Div(x, root2)  b = Erf(a)  c = Add(b, c1)  d = Mul(x, c)  y = Mul(d, half)"
SPELT = {
    ("y = LayerNormalization(x, gamma, beta)", NORM): {
        "torch": CENTRED + " e = Add(v, eps)  r = Sqrt(e)  u = Div(d, r)  g = Mul(u, gamma)"
        " y = Add(g, beta)",
        "tf2onnx": CENTRED + " e = Add(v, eps)  r = Sqrt(e)  i = Reciprocal(r)  g = Mul(i, gamma)"
        " a = Mul(x, g)  b = Mul(m, g)  c = Sub(beta, b)  y = Add(a, c)",
        "keras": "i = Reshape(x, as_image)  m = ReduceMean(i, not_rows)  d = Sub(i, m)"
        " s = ReduceSumSquare<keepdims = 0>(d, not_rows)  v = Div(s, c8)  f = Squeeze(m)"
        " n = BatchNormalization(i, ones, zeros, f, v)  u = Reshape(n, as_rows)"
        " g = Mul(u, gamma)  y = Add(g, beta)",
        "mean of squares": "m = ReduceMean(x, last)  s = Mul(x, x)  t = ReduceMean(s, last)"
        " n = Mul(m, m)  u = Sub(t, n)  v = Max(u, c0)  e = Add(v, eps)  r = Pow(e, minus_half)"
        " d = Sub(x, m)  g = Mul(r, gamma)  a = Mul(d, g)  y = Add(a, beta)",
    },
    ("y = RMSNormalization(x, gamma)", NORM): {
        "torchscript": RMS + " r = Sqrt(e)  i = Div(c1, r)  u = Mul(x, i)  f = Cast<to = 1>(u)"
        " y = Mul(gamma, f)",
        "dynamo": RMS + " r = Sqrt(e)  i = Reciprocal(r)  u = Mul(x, i)  y = Mul(gamma, u)",
        "scaled apart": "k = Div(gamma, gamma)  u = RMSNormalization(x, k)  y = Mul(u, gamma)",
    },
    ("y = Gelu(x)", "eltwise:size=96,act=gelu"): {
        "torch": GELU,
        "tf2onnx": "h = Mul(half, x)  n = Neg(x)  a = Div(n, root2)  b = Erf(a)  c = Sub(c1, b)"
        " y = Mul(h, c)",
    },
    ('y = Gelu<approximate = "tanh">(x)', "eltwise:size=96,act=gelu"): {
        "gpt2": "h = Mul(x, half)  p = Pow(x, c3)  a = Mul(p, cubic)  b = Add(x, a)"
        " c = Mul(b, slope)  t = Tanh(c)  d = Add(t, c1)  y = Mul(h, d)",
        "bloom": "h = Mul(x, half)  a = Mul(x, slope)  b = Mul(x, cubic)  c = Mul(b, x)"
        " d = Add(c, c1)  e = Mul(a, d)  t = Tanh(e)  f = Add(t, c1)  y = Mul(h, f)",
    },
}


@pytest.mark.parametrize(
    ("fused", "layer", "body"),
    [
        pytest.param(*key, body, id=f"{key[0][4:8]} {name}")
        for key, bodies in SPELT.items()
        for name, body in bodies.items()
    ],
)
def test_a_spelling_is_the_layer_of_the_operator_that_it_equals(layers, fused, layer, body):
    np.testing.assert_allclose(result(X, body), result(X, fused), atol=1e-4)
    assert layers(X, body) == layers(X, fused) == [layer]


def test_patterns_may_be_interleaved_with_each_other(layers):
    body = """s = Pow(x, c2)  t = Sigmoid(x)  a = Div(x, root2)  v = ReduceMean(s, last)  b = Erf(a)
              o = MatMul(x, w)  r = Sqrt(v)  c = Add(b, c1)  silu = Mul(t, x)  y = Div(x, r)
              gelu = Mul(c, x)"""
    assert layers(X, body, "y silu gelu o") == [
        "gemm:m=12,n=8,k=8",
        "eltwise:size=96,act=silu",
        NORM,
        "eltwise:size=96,act=gelu",
    ]


def test_a_norm_over_the_channels_of_an_image(layers):
    body = SPELT["y = LayerNormalization(x, gamma, beta)", NORM]["torch"].replace("last", "one")
    body = body[: body.index("g = ")].replace("u = ", "y = ")
    assert layers("float[2, 8, 3, 2] x", body) == [NORM]


@pytest.mark.parametrize(
    ("body", "outputs", "kind"),
    [
        (GELU, "y b", "gelu"),
        (GELU.replace("Mul(x, c)", "Mul(z, c)"), "y", "gelu"),
        (GELU.replace("Add(b, c1)", "Add(b, beta)"), "y", "gelu"),
        ("t = Tanh(x)  y = Add(x, t)", "y", "gelu"),
        ("m = ReduceMean(x, last)  t = Sigmoid(m)  y = Mul(x, t)", "y", "silu"),
        (RMS + " r = Sqrt(e)  y = Div(x, r)", "y v", "norm"),
        (RMS + " r = Sqrt(e)  y = Div(z, r)", "y", "norm"),
        (RMS + " y = Div(x, e)", "y", "norm"),
        ("v = ReduceMean(x, last)  r = Sqrt(v)  y = Div(x, r)", "y", "norm"),
    ],
)
def test_near_misses_of_norms_and_activations(layers, body, outputs, kind):
    assert not is_joined(layers(X + ", float[2, 6, 8] z", body, outputs), kind)


HALVES = "a = Slice(x, zero, four, last)  b = Slice(x, four, eight, last)"
TURNED = "n = Neg(b)  t = Concat<axis = -1>(n, a)  p = Mul(x, cos)  r = Mul(t, sin)  y = Add(p, r)"
PAIRS = "ac = Mul(a, cos4)  bs = Mul(b, sin4)  bc = Mul(cos4, b)  as = Mul(a, sin4)"
PAIRS += " f = Sub(ac, bs)  g = Add(bc, as)  y = Concat<axis = -1>(f, g)"
ROTARY = "eltwise:op=mul,size=96"


@pytest.mark.parametrize(
    "body",
    [
        f"{HALVES} {TURNED}",
        f"a, b = Split<axis = -1, num_outputs = 2>(x) {TURNED}",
        f"{HALVES} {PAIRS}",
        """a = Slice(x, zero, eight, last, two)  b = Slice(x, one, eight, last, two)  n = Neg(b)
           f = Unsqueeze(n, last)  g = Unsqueeze(a, last)  s = Concat<axis = -1>(f, g)
           t = Reshape(s, as_rows)  r = Mul(sin, t)  p = Mul(cos, x)  y = Add(r, p)""",
        "p = Reshape(x, as_pairs)  a = Gather<axis = 3>(p, index0)"
        f" b = Gather<axis = 3>(p, index1) {PAIRS}",
    ],
)
def test_a_rotary_embedding_is_one_product(layers, body):
    assert layers(X, body) == [ROTARY]


def test_rotary_tables_cost_only_their_product_unless_something_else_reads_them(layers):
    inputs = X + ", float[6, 1] positions, float[1, 4] speeds"
    body = "o = MatMul(positions, speeds)  e = Concat<axis = 1>(o, o)  c = Cos(e)  s = Sin(e) "
    body += f"{HALVES} {TURNED}".replace("cos", "c").replace("sin", "s")
    assert layers(inputs, body) == ["gemm:m=6,n=4,k=1", ROTARY]
    assert len(layers(inputs, body, "y e")) == 3


@pytest.mark.parametrize(
    ("body", "outputs"),
    [
        (f"{HALVES} {TURNED}", "y t"),
        (f"{HALVES} {TURNED}".replace("Mul(x, cos)", "Mul(z, cos)"), "y"),
        (f"{HALVES} {TURNED}".replace("Slice(x, four", "Slice(z, four"), "y"),
        (f"{HALVES} {PAIRS}".replace("Mul(cos4, b)", "Mul(cos4, a)"), "y"),
    ],
)
def test_near_misses_of_a_rotary_embedding(layers, body, outputs):
    assert len(layers(X + ", float[2, 6, 8] z", body, outputs)) >= 6


QKV = "float[2, 6, 32] q, float[2, 6, 32] k, float[2, 6, 32] v"
HEADS = " ".join(
    f"{x}4 = Reshape({x}, as_heads)  {x}h = Transpose<perm = [0, 2, 1, 3]>({x}4)" for x in "qkv"
)
MERGE = " t = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(t, as_tokens)"
SCORES = " kt = Transpose<perm = [0, 1, 3, 2]>(kh)  s = MatMul(qh, kt)  z = Mul(s, scale)"
EAGER = SCORES + " p = Softmax(z)  o = MatMul(p, vh)"
ATTENTION = "attention:batch=2,heads=4,q=6,kv=6,dim=8"


@pytest.mark.parametrize(
    "body",
    [
        HEADS + " o = Attention(qh, kh, vh)" + MERGE,
        HEADS + EAGER + MERGE,
        HEADS + " root = Sqrt(scale)  km = Reshape(kh, as_merged)"
        " kt = Transpose<perm = [0, 2, 1]>(km)  qm = Reshape(qh, as_merged)  a = Mul(qm, root)"
        " b = Mul(kt, root)  s = MatMul(a, b)  p = Softmax(s)  nan = IsNaN(p)"
        " g = Where(nan, c0, p)  vm = Reshape(vh, as_merged)  m = MatMul(g, vm)"
        " o = Reshape(m, as_all_heads)" + MERGE,
        " ".join(f"{x}4 = Reshape({x}, as_heads)" for x in "qkv") + " a = Mul(q4, scale)"
        ' s = Einsum<equation = "aecd,abcd->acbe">(k4, a)  p = Softmax(s)'
        ' o = Einsum<equation = "acbe,aecd->abcd">(p, v4)  y = Reshape(o, as_tokens)',
        HEADS + " qt = Transpose<perm = [0, 1, 3, 2]>(qh)  s = MatMul(kh, qt)  z = Mul(s, scale)"
        " p = Softmax<axis = 2>(z)  pt = Transpose<perm = [0, 1, 3, 2]>(p)  o = MatMul(pt, vh)"
        + MERGE,
    ],
    ids=["fused", "eager", "sdpa", "keras", "keys first"],
)
def test_attention_is_one_layer_with_the_layout_around_it(layers, body):
    fused = "y = Attention<q_num_heads = 4, kv_num_heads = 4>(q, k, v)"
    np.testing.assert_allclose(result(QKV, body), result(QKV, fused), atol=1e-4)
    assert layers(QKV, body) == layers(QKV, fused) == [ATTENTION]
    assert layers(QKV, body, batch=6) == [ATTENTION.replace("batch=2", "batch=6")]


@pytest.mark.parametrize(
    ("body", "outputs"),
    [
        (EAGER, "o p"),
        (EAGER, "o s"),
        (EAGER.replace("Softmax", "Softmax<axis = 2>"), "o"),
        (EAGER.replace("Softmax", "LogSoftmax"), "o"),
        (EAGER.replace("Softmax", "Relu"), "o"),
        (EAGER.replace("Mul(s, scale)", "Relu(s)"), "o"),
        (SCORES + " p = Softmax(z) t = Transpose<perm = [0, 1, 3, 2]>(p) o = MatMul(t, vh)", "o"),
        (" s = MatMul(qh, w)  p = Softmax(s)  o = MatMul(p, w)", "o"),
    ],
)
def test_near_misses_of_attention(layers, body, outputs):
    found = layers(QKV, HEADS + body, outputs)
    assert not is_joined(found, "attention")
    assert sum(layer.startswith("gemm") for layer in found) == 2


def test_a_change_of_layout_stays_for_its_other_reader(layers):
    body = HEADS + EAGER + MERGE + " other = Softmax(qh)"
    assert layers(QKV, body, "y other") == [
        "eltwise:size=384",
        ATTENTION,
        "norm:op=softmax,rows=48,width=8",
    ]


def test_the_parts_of_one_projection_are_read_where_they_lie(saved):
    body = """f = MatMul(x, u)  r = Reshape(f, as_packed)  a = Transpose<perm = [2, 0, 3, 1, 4]>(r)
              qh = Gather(a, index0)  kh = Gather(a, index1)  vh = Gather(a, index2)"""
    found = ridgebench.describe(saved(X + ", float[8, 96] u", body + EAGER + MERGE))
    assert [each["layer"] for each in found["layers"]] == ["gemm:m=12,n=96,k=8", ATTENTION]
    assert found["workloads"][0]["edges"] == [{"from": 0, "to": 1, "elements": 12 * 96}]


def test_keys_and_values_of_two_widths_keep_their_macs(saved):
    inputs = "float[2, 4, 6, 8] qh, float[2, 4, 5, 8] kh, float[2, 4, 5, 16] vh"
    found = ridgebench.describe(saved(inputs, EAGER, "o"))
    assert [each["kind"] for each in found["layers"]] == ["attention"]
    assert found["macs"] == 2 * 4 * 6 * 5 * (8 + 16)


def test_a_partial_rotary_embedding_and_a_norm_of_heads_need_no_copies(layers):
    body = HEADS.replace("qh", "all") + (
        " normed = RMSNormalization(all, gamma)  x, rest = Split<axis = 3, num_outputs = 2>(normed)"
        " a, b = Split<axis = 3, num_outputs = 2>(x)"
        f" {TURNED.replace('cos', 'cos4').replace('sin', 'sin4')}  qh = Concat<axis = 3>(y, rest)"
        " o = Attention(qh, kh, vh)"
    )
    assert layers(QKV, body, "o") == [
        "norm:op=layer,rows=48,width=8",
        "eltwise:op=mul,size=192",
        ATTENTION,
    ]


def test_the_empty_rest_of_a_rotary_embedding_keeps_no_copy(layers):
    body = HEADS.replace("qh", "x") + f" rest = Slice(x, eight, eight, last) {HALVES} {TURNED}"
    body += " qh = Concat<axis = 3>(y, rest)  o = Attention(qh, kh, vh)"
    assert layers(QKV, body, "o") == ["eltwise:op=mul,size=384", ATTENTION]


STEP = """float[2, 4, 1, 8] q, float[2, 2, 1, 8] k, float[2, 2, 1, 8] v,
          float[2, 2, 999, 8] a, float[2, 2, 999, 8] b"""
GROWN = "ka = Concat<axis = 2>(a, k)  va = Concat<axis = -2>(b, v) "
REPEATED = " ".join(
    f"{x}5 = Unsqueeze({x}a, two)  {x}e = Expand({x}5, repeated) {x}h = Reshape({x}e, as_all_heads)"
    for x in "kv"
)


@pytest.mark.parametrize(
    "body",
    [
        GROWN + REPEATED + EAGER.replace("qh", "q"),
        GROWN + REPEATED + " o = Attention(q, kh, vh)",
        GROWN
        + "n = Add(q, q)  qh = Reshape(n, as_folded)  kh = Identity(ka)  vh = Identity(va)"
        + EAGER,
    ],
    ids=["repeated", "repeated for the operator", "folded"],
)
def test_a_step_with_grouped_heads_grows_its_cache_in_place(saved, layers, body):
    def memory(text):
        path = saved(STEP, text, "o ka va")
        return ridgebench.run(path, device="h100", dtype="f16").totals[0]["memory_bytes"]

    found = [layer for layer in layers(STEP, body, "o ka va") if "op=add" not in layer]
    assert found == ["attention:batch=2,heads=4,q=1,kv=1000,dim=8,kv_heads=2"]
    cache = 2 * (2 * 2 * 1000 * 8) * 2
    assert cache <= memory(body) < cache + 1000
    assert cache <= memory("o, ka, va = Attention(q, k, v, , a, b)") < cache + 1000


def test_the_keys_and_values_that_a_prefill_returns_need_no_copy(layers):
    body = "k2 = Add(k, k)  v2 = Add(v, v) " + HEADS.replace("(k,", "(k2,").replace("(v,", "(v2,")
    body += EAGER + " present = Concat<axis = 0>(kh, vh)"
    assert layers(QKV, body, "o present") == ["eltwise:op=add,size=384"] * 2 + [ATTENTION]
