"""What a chip holds, and what crosses its link. Every figure is worked by hand."""

import json

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

import ridgebench

ROWS = 32


def saved(path, nodes, inputs, outputs, weights):
    graph = helper.make_graph(
        [helper.make_node(op, reads, [name], name) for name, op, *reads in nodes],
        "net",
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, [ROWS, n]) for x, n in inputs.items()],
        [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in outputs],
        [numpy_helper.from_array(np.zeros(shape, np.float32), w) for w, shape in weights.items()],
    )
    onnx.save(helper.make_model(graph), path)
    return path


@pytest.fixture
def residual(tmp_path):
    """x -> a -> b -> c, then c + a and + a second input. b is an output too."""
    nodes = [
        ("a", "MatMul", "x", "wa"),
        ("b", "MatMul", "a", "wb"),
        ("c", "MatMul", "b", "wc"),
        ("d", "Add", "c", "a"),
        ("e", "Add", "d", "late"),
        ("y", "Identity", "e"),
    ]
    weights = {"wa": (16, 64), "wb": (64, 256), "wc": (256, 64)}
    return saved(tmp_path / "net.onnx", nodes, {"x": 16, "late": 64}, ["y", "b"], weights)


WEIGHTS = 16 * 64 + 2 * 64 * 256


def test_each_record_has_the_weights_and_the_activations_that_are_live(residual):
    results = ridgebench.run(residual, device="a100", weights="int8")
    live = [16 + 64, 64 + 256, 64 + 256 + 64, 3 * 64, 3 * 64]
    assert [r["memory_bytes"] for r in results.records] == [WEIGHTS + 2 * ROWS * n for n in live]
    assert results.totals[0]["memory_bytes"] == WEIGHTS + 2 * ROWS * max(live)
    assert results.totals[0]["fits"] is True


def test_training_keeps_what_the_backward_pass_reads_and_the_gradients(tmp_path):
    nodes = [("a", "MatMul", "x", "wa"), ("b", "MatMul", "a", "wb"), ("c", "MatMul", "b", "wc")]
    weights = {"wa": (16, 64), "wb": (64, 256), "wc": (256, 64)}
    path = saved(tmp_path / "chain.onnx", nodes, {"x": 16}, ["c"], weights)
    (total,) = ridgebench.run(path, device="a100", pass_="training").totals
    # The peak: x, a and b are kept, and the gradient of c makes that of b.
    assert total["memory_bytes"] == 2 * (2 * WEIGHTS + ROWS * (16 + 64 + 256 + 64 + 256))


def test_every_input_and_output_crosses_once_also_in_advice_from_results(residual, tmp_path):
    chip = tmp_path / "chip.toml"
    chip.write_text('base = "a100"\nhost_bandwidth_gb_s = 1e-3\nhost_latency_us = 1\n')
    stored = tmp_path / "results.json"
    results = ridgebench.run(residual, device=chip)
    stored.write_text(json.dumps(results.to_dict()))
    for found in (ridgebench.recommend(residual, device=chip), ridgebench.recommend(stored)):
        entries = found["networks"][0]["shortlist"]["entries"]
        (entry,) = (each for each in entries if each["device"] == "chip")
        crossing = 2 * ROWS * (16 + 64 + 256 + 64)
        assert entry["performance"]["transfer_s"] == pytest.approx(crossing / 1e6 + 4 * 6e-6)
        assert entry["memory_bytes"] == results.totals[0]["memory_bytes"]


def test_repeats_in_a_list_have_their_own_weights_and_caches(tmp_path):
    path = tmp_path / "step.txt"
    path.write_text(
        "attention:batch=4,heads=8,kv_heads=2,q=1,kv=1000,dim=64 * 12\ngemm:m=4,n=64,k=512 * 12\n"
    )
    held = 12 * (4 * 2 * 2 * 1000 * 64 + 2 * 64 * 512) + 2 * 2 * 4 * 8 * 64
    (total,) = ridgebench.run(path, device="a100", kv_dtype="fp8").totals
    assert total["memory_bytes"] == held
    (shared,) = ridgebench.run(path, device="a100", kv_dtype="fp8", chips=2).totals
    assert shared["memory_bytes"] == (held + 12 * 2 * 64 * 512) / 2


def test_a_decoding_step_on_its_own_reads_its_cache_from_dram():
    step = "attention:heads=32,q=1,kv=4096,dim=128"  # 64 MiB, which this chip's L2 would hold.
    cold, warm = (
        ridgebench.run(step, device="sapphire-rapids", cache=cache).records[0]["roof_level"]
        for cache in ("cold", "warm")
    )
    assert (cold, warm) == ("dram", "l2")


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.integers(1, 3000)] * 3, st.integers(1, 5)), min_size=1, max_size=4),
    st.sampled_from([("f16", 2), ("fp8", 1), ("nvfp4", 9 / 16), ("int4", 66 / 128)]),
)
def test_advice_and_a_run_agree_with_a_sum_by_hand(tmp_path_factory, layers, stored):
    path = tmp_path_factory.mktemp("list") / "layers.txt"
    path.write_text("".join(f"gemm:m={m},n={n},k={k} * {count}\n" for m, n, k, count in layers))
    weights = sum(np.ceil(n * k * count * stored[1]) for _, n, k, count in layers)
    held = weights + 2 * max(m * (n + k) for m, n, k, _ in layers)
    options = {"device": "l4", "dtype": "f16", "weights": stored[0], "batch": 1}
    (network,) = ridgebench.recommend(path, **options)["networks"]
    assert network["shortlist"]["entries"][0]["memory_bytes"] == held
    assert ridgebench.run(path, **options).totals[0]["memory_bytes"] == held


def test_a_total_that_does_not_fit_is_warned_of_and_its_layers_still_count(cli, tmp_path):
    results = ridgebench.run("resnet50", pass_="training", batch=2048, device="t4,h100")
    (tmp_path / "results.json").write_text(json.dumps(results.to_dict()))
    warnings = cli("report", tmp_path).stderr
    assert "resnet50 does not fit on t4" in warnings
    assert "h100" not in warnings
    again = ridgebench.report(tmp_path)
    assert [total["fits"] for total in again.totals] == [False, True]
    speed = next(each for each in again.verdicts[0]["rankings"] if each["metric"] == "speed")
    assert [standing["unranked"] for standing in speed["standings"]] == [None, None]


def test_a_point_that_does_not_fit_is_on_no_pareto_front():
    points = ridgebench.sweep("vgg16", device="h100", vary={"memory_gib": [0.25, 80]})["points"]
    assert [(point["fits"], point["pareto"]) for point in points] == [(False, False), (True, True)]


def test_results_from_before_have_no_memory(root):
    totals = ridgebench.load(root / "tests/python/results-format-1.json").totals
    assert {(total["memory_bytes"], total["fits"]) for total in totals} == {(None, None)}
