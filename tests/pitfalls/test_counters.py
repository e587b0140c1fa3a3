"""Faults that users have reported in counters of MACs and FLOPs, each on its reported input."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

import ridgebench


@pytest.fixture
def describe(tmp_path):
    def call(inputs, nodes, **weights):
        head = '<ir_version: 9, opset_import: ["": 19, "own": 1]>'
        net = onnx.parser.parse_model(f"{head} g ({inputs}) => (float[] y) {{ {nodes} }}")
        for name, shape in weights.items():
            net.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), name))
        onnx.save(net, tmp_path / "net.onnx")
        return ridgebench.describe(tmp_path / "net.onnx")

    return call


def test_a_recurrent_layer_counts_every_step(describe):
    """Reported of onnx-tool."""
    weights = {"w": (1, 256, 64), "r": (1, 256, 64)}
    found = describe("float[100, 1, 64] x", "y = LSTM<hidden_size = 64>(x, w, r)", **weights)
    typed = ridgebench.describe("lstm:input=64,hidden=64,steps=100")
    assert found["macs"] == typed["macs"] == 3_276_800


def test_a_bias_is_shown_and_is_no_mac(describe):
    """Reported of onnx-tool."""
    found = describe("float[1, 3, 8, 8] x", "y = Conv(x, w, b)", w=(4, 3, 3, 3), b=(4,))
    assert found["macs"] == 4 * 6 * 6 * 3 * 3 * 3
    assert "bias=1" in found["layers"][0]["layer"]


def test_an_input_in_the_wrong_layout_is_refused_with_its_layer(describe):
    """Reported of onnx-tool."""
    nodes = "t = Transpose<perm = [0, 3, 1, 2]>(x)  y = Conv(t, w)"
    with pytest.raises(ridgebench.InputError, match=r"node 'Conv_1': .* need 3 channels"):
        describe("float[1, 3, 160, 160] x", nodes, w=(8, 3, 3, 3))


def test_a_shared_layer_counts_its_work_twice_and_its_weights_once(describe):
    """Reported of pytorch-OpCounter."""
    found = describe("float[1, 10] x", "h = MatMul(x, w)  y = MatMul(h, w)", w=(10, 10))
    assert (found["macs"], found["weights"]) == (200, 100)


def test_a_transposed_convolution_counts_by_its_input(describe):
    """Reported of pytorch-OpCounter."""
    nodes = "y = ConvTranspose<strides = [2, 2]>(x, w)"
    typed = ridgebench.describe("deconv:in=3,out=1,size=2x2,kernel=2,stride=2")
    assert describe("float[1, 3, 2, 2] x", nodes, w=(3, 1, 2, 2))["macs"] == typed["macs"] == 48


def test_macs_and_ops_are_each_named():
    """Reported of fvcore."""
    found = ridgebench.describe("gemm:m=1,n=512,k=784")
    assert (found["macs"], found["ops"]) == (401_408, 802_816)


def test_an_operator_is_counted_or_the_total_is_incomplete(describe):
    """Reported of fvcore."""
    weights = {"w": (1, 80, 10), "r": (1, 80, 20)}
    known = describe("float[5, 3, 10] x", "y = LSTM<hidden_size = 20>(x, w, r)", **weights)
    assert (known["macs"], known["complete"]) == (36_000, True)
    unknown = describe("float[5, 3, 10] x", "y = own.MyLSTM(x, w, r)", **weights)
    assert not unknown["complete"]
    assert "MyLSTM is not counted" in unknown["warnings"][0]


def test_counts_pass_32_bits_and_are_refused_past_64():
    """Reported of flops-counter.pytorch."""
    assert ridgebench.describe("gemm:m=4096,n=2304,k=768")["macs"] == 7_247_757_312
    with pytest.raises(ridgebench.InputError, match="overflows 64 bits"):
        ridgebench.describe("gemm:m=4096,n=2304,k=768", batch=2**30)
