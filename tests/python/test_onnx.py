import csv
import math

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import ridgebench


def model(nodes, inputs, constants=()):
    def tensor(name, shape):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [tensor(*each) for each in inputs.items()],
        [tensor(nodes[-1].output[0], None)],
        [
            numpy_helper.from_array(np.ones(shape, np.float32), name)
            for name, shape in dict(constants).items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])


@pytest.fixture(scope="session")
def describe(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "net.onnx"

    def call(net, **options):
        path.write_bytes(net if isinstance(net, bytes) else net.SerializeToString())
        return ridgebench.describe(path, **options)

    return call


@pytest.mark.parametrize("folder", [".", "edge"])
def test_counts_equal_the_expected_ones(onnx_data, folder):
    with (onnx_data / folder / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        found = ridgebench.describe(onnx_data / folder / row["file"])
        assert (found["macs"], found["weights"]) == (int(row["macs"]), int(row["weights"])), row
        unknown = row.get("warning_names", "")
        assert found["complete"] == (not unknown)
        assert unknown in " ".join(found["warnings"])


def test_resnet50_runs_on_every_predicted_device(onnx_data):
    path = onnx_data / "light_resnet50.onnx"
    results = ridgebench.run(path, device="tpu-v1,ascend-910,v100")
    assert [(t["macs"], t["complete"]) for t in results.totals] == [(4_089_184_256, True)] * 3
    kinds = [layer["kind"] for layer in ridgebench.describe(path)["layers"]]
    assert (kinds.count("conv"), kinds.count("eltwise"), kinds.count("norm")) == (53, 16, 1)
    assert ridgebench.describe(path, batch=4)["macs"] == 4 * 4_089_184_256


def pair(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(
    pair(7, 12),
    pair(1, 3),
    pair(1, 3),
    pair(1, 2),
    pair(0, 2),
    st.sampled_from(["NOTSET", "SAME_UPPER", "VALID"]),
)
def test_a_convolution_has_the_output_that_onnx_computes(
    describe, size, kernel, strides, dilations, pads, mode
):
    padding = {"pads": [pads[0], 0, 1, pads[1]]} if mode == "NOTSET" else {"auto_pad": mode}
    dilations = dilations if mode == "NOTSET" else (1, 1)
    node = helper.make_node(
        "Conv", ["x", "w"], ["y"], strides=strides, dilations=dilations, **padding
    )
    net = model([node], {"x": [2, 3, *size]}, {"w": [4, 3, *kernel]})
    if mode == "NOTSET":
        shape = (
            ReferenceEvaluator(net).run(None, {"x": np.ones([2, 3, *size], np.float32)})[0].shape
        )
    else:
        inferred = onnx.shape_inference.infer_shapes(net).graph.output[0]
        shape = [dim.dim_value for dim in inferred.type.tensor_type.shape.dim]
    assert describe(net)["macs"] == math.prod(shape) * 3 * math.prod(kernel)


def test_a_bias_folds_and_an_addition_along_another_axis_does_not(describe):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["a"]),
        helper.make_node("Add", ["a", "b"], ["c"]),
        helper.make_node("Relu", ["c"], ["y"]),
    ]

    def layers(bias):
        found = describe(model(nodes, {"x": [5, 8]}, {"w": [8, 6], "b": bias}))
        return [layer["layer"] for layer in found["layers"]]

    assert layers([6]) == ["gemm:m=5,n=6,k=8,bias=1,act=relu"]
    assert layers([5, 1]) == ["gemm:m=5,n=6,k=8", "eltwise:op=add,size=30,other=5,act=relu"]


def test_symbolic_dimensions(describe):
    net = model(
        [helper.make_node("MatMul", ["x", "w"], ["y"])], {"x": ["N", "T", 8]}, {"w": [8, 6]}
    )
    assert describe(net, batch=3, dim={"T": 5})["macs"] == 3 * 5 * 8 * 6
    with pytest.raises(ridgebench.InputError, match="--dim T=N"):
        describe(net)


def test_bad_files_name_the_cause(describe):
    conv = helper.make_node("Conv", ["x", "w"], ["y"], name="first")
    channels_last = model([conv], {"x": [1, 16, 16, 3]}, {"w": [4, 3, 3, 3]})
    cycle = [helper.make_node("Add", ["x", "b"], ["a"]), helper.make_node("Relu", ["a"], ["b"])]
    for net, message in [
        (channels_last, "node 'first'.*3 channels"),
        (channels_last.SerializeToString()[:90], "truncated"),
        (channels_last.SerializeToString().replace(b"first", b"f\xffrst"), "not valid UTF-8"),
        (b"", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (model(cycle, {"x": [1, 4]}), "cycle"),
    ]:
        with pytest.raises(ridgebench.InputError, match=message):
            describe(net)
