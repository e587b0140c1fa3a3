"""What an ONNX file holds on the device: weights in their own formats, and KV caches."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_text import graph

import ridgebench

K, N = 256, 64


def absent(kind, *dims):
    """A stored tensor whose data is not at hand."""
    tensor = TensorProto(data_type=getattr(TensorProto, kind), dims=dims, data_location=1)
    tensor.external_data.add(key="location", value="absent.bin")
    return tensor


@pytest.fixture
def save(tmp_path):
    def call(net):
        onnx.save(net, tmp_path / "net.onnx")
        return tmp_path / "net.onnx"

    return call


SCALE = {"s": np.array(0.5, np.float32), "z": np.array(0, np.int8)}
QDQ = "q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z) "
BLOCKS = "f = DequantizeLinear<axis = 0, block_size = 32>(w, b{})  y = MatMul(x, f)"


@pytest.mark.parametrize(
    ("nodes", "stored", "math", "weights", "width"),
    [
        ("f = DequantizeLinear(w, s)  y = MatMul(x, f)", {"w": absent("INT8", K, N)},
         "bf16", "int8", 1),
        ("c = Cast<to = 1>(w)  f = Mul(c, s)  y = MatMul(x, f)", {"w": absent("INT8", K, N)},
         "bf16", "int8", 1),
        (QDQ + "f = DequantizeLinear(w, s)  y = MatMul(a, f)", {"w": absent("INT8", K, N)},
         "int8", "int8", 1),
        (QDQ + "i = QuantizeLinear(w, s, z)  f = DequantizeLinear(i, s, z)  y = MatMul(a, f)",
         {"w": absent("FLOAT", K, N)}, "int8", "int8", 1),
        (QDQ + "y = QLinearMatMul(q, s, z, w, s, z, s, z)", {"w": absent("INT8", K, N)},
         "int8", "int8", 1),
        ("y = com.microsoft.DynamicQuantizeMatMul(x, w, s)", {"w": absent("UINT8", K, N)},
         "int8", "int8", 1),
        (QDQ.replace("z)", "z8)") + "f = DequantizeLinear(w, s)  y = MatMul(a, f)",
         {"w": absent("FLOAT8E4M3FN", K, N), "z8": absent("FLOAT8E4M3FN")}, "fp8", "fp8", 1),
        (BLOCKS.format(", p"),
         {"w": absent("INT4", K, N), "b": absent("FLOAT16", 8, N), "p": absent("INT4", 8, N)},
         "bf16", "int4", 0.5 + 2.5 / 32),
        ("y = com.microsoft.MatMulNBits<K = 256, N = 64, bits = 2, block_size = 64>(x, w, b)",
         {"w": absent("UINT8", N, 4, 16), "b": absent("FLOAT", N * 4)},
         "bf16", "int4", 0.25 + 4 / 64),
        ("y = com.microsoft.MatMulBnb4<K = 256, N = 64, block_size = 64, quant_type = 1>(x, w, b)",
         {"w": absent("UINT8", K * N // 2), "b": absent("FLOAT16", N * 4)},
         "bf16", "int4", 0.5 + 2 / 64),
        ("a = qonnx.custom_op.general.Quant(x, s, s, n)"
         " f = qonnx.custom_op.general.Quant(w, s, s, n)  y = MatMul(a, f)",
         {"w": absent("FLOAT", K, N), "n": np.array(3, np.float32)}, "int8", "int4", 3 / 8),
    ],
)  # fmt: skip
def test_a_quantised_file_runs_in_its_own_formats(save, nodes, stored, math, weights, width):
    path = save(graph(f"float[1, {K}] x", nodes, opset=21, **SCALE, **stored))
    (record,) = ridgebench.run(path, device="h100").records
    assert (record["dtype"], record["weights_dtype"] or math) == (math, weights)
    assert 0 < record["bytes"] - K * N * width <= 2 * (K + N)


B, H, T, D = 4, 2, 1024, 8
PAST = f"float[B, {H}, {T - 1}, {D}]"
BUFFER = f"float[B, {H}, {T}, {D}]"
SPELT = (
    "t = Transpose<perm = [0, 1, 3, 2]>(nk)  s = MatMul(q, t)  p = Softmax(s)  y = MatMul(p, nv)"
)
GROWN = "nk = Concat<axis = 2>(pk, k)  nv = Concat<axis = 2>(pv, v) "
STACK = "pk = Gather(past, zero)  pv = Gather(past, one) {} a = Unsqueeze(nk, first)"
STACK += " b = Unsqueeze(nv, first)  present = Concat<axis = 0>(a, b)"
FUSED = 'y, nk, nv = Attention(q, k, v, "", pk, pv)'


@pytest.mark.parametrize(
    ("pasts", "nodes", "outputs"),
    [
        (f"{PAST} pk, {PAST} pv", GROWN + SPELT, "nk nv"),
        (f"{PAST} pk, {PAST} pv", FUSED, "nk nv"),
        (f"{PAST.replace('[', '[2, ')} past", STACK.format(GROWN + SPELT), "present"),
        (f"{PAST.replace('[', '[2, ')} past", STACK.format(FUSED), "present"),
        (f"{BUFFER} pk, {BUFFER} pv",
         "nk = TensorScatter(pk, k)  nv = TensorScatter(pv, v)  y = Attention(q, nk, nv)", "nk nv"),
        (f"{BUFFER} pk, {BUFFER} pv, int64[B, {H}, 1, 3] at",
         "nk = ScatterND(pk, at, k)  nv = ScatterND(pv, at, v) " + SPELT, "nk nv"),
    ],
)  # fmt: skip
def test_a_cache_is_held_once_and_never_copied(save, tmp_path, pasts, nodes, outputs):
    new = ", ".join(f"float[B, {H}, 1, {D}] {name}" for name in "qkv")
    stored = {"zero": np.array(0), "one": np.array(1), "first": np.array([0])}
    path = save(graph(f"{new}, {pasts}", nodes, f"y {outputs}", opset=24, **stored))
    cache = 2 * 2 * B * H * T * D
    (total,) = ridgebench.run(path, device="a100", batch=B).totals
    assert total["macs"] == 2 * B * H * T * D
    assert cache <= total["memory_bytes"] < 1.02 * cache
    assert cache <= total["bytes"] < 1.02 * cache

    chip = tmp_path / "chip.toml"
    chip.write_text('base = "a100"\nhost_bandwidth_gb_s = 1e-6\n')  # A byte a millisecond.
    entries = ridgebench.recommend(path, device=chip, batch=B)["networks"][0]["shortlist"][
        "entries"
    ]
    (entry,) = (each for each in entries if each["device"] == "chip")
    indices = B * H * 3 if "ScatterND" in nodes else 0
    crossing = 2 * (4 * B * H * D + indices)  # With the new q, k and v, and the output.
    assert 1000 * entry["performance"]["transfer_s"] == pytest.approx(crossing, abs=1)


def test_an_input_that_is_only_joined_to_an_output_is_no_cache(save):
    net = graph("float[1, 8, 64] x", "h = Relu(x)  y = Concat<axis = 1>(x, h)")
    assert ridgebench.describe(save(net))["layers"][-1]["outputs"] == 2 * 8 * 64
