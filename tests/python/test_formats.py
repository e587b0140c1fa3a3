"""Which formats each layer runs in, and the bytes that follow. Every figure is worked by hand."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import ridgebench

M, N, K = 8, 512, 1024
GEMM = f"gemm:m={M},n={N},k={K}"
STEP = "attention:batch=2,heads=8,kv_heads=2,q=1,kv=1000,dim=64"
QUERIES, CACHE = 2 * 8 * 64, 2 * 2 * 2 * 1000 * 64


def record(workload, device, **options):
    (found,) = ridgebench.run(workload, device=device, seconds=0.001, **options).records
    assert found["status"] == "ok", found["reason"]
    return found


def formats(row):
    return row["dtype"], row["weights_dtype"], row["kv_dtype"]


@pytest.mark.parametrize(
    ("device", "options", "dtype", "stored", "widths"),
    [
        ("h100", {"dtype": "fp8"}, "fp8", "fp8", (1, 1, 2)),
        ("a100", {"dtype": "tf32"}, "tf32", "tf32", (4, 4, 4)),
        ("a100", {"dtype": "fp8"}, "bf16", "fp8", (2, 1, 2)),
        ("h100", {"dtype": "mxfp4"}, "bf16", "mxfp4", (2, 17 / 32, 2)),
        ("h100", {"weights": "int4"}, "bf16", "int4", (2, 66 / 128, 2)),
        ("h100", {"dtype": "fp8", "weights": "int4"}, "fp8", "int4", (1, 66 / 128, 2)),
        ("tpu-v5e", {"weights": "int8"}, "bf16", "int8", (2, 1, 2)),
    ],
)
def test_a_product_has_the_bytes_of_its_formats(device, options, dtype, stored, widths):
    found = record(GEMM, device, **options)
    assert formats(found) == (dtype, stored, None)
    assert found["bytes"] == np.dot(widths, (M * K, K * N, M * N))
    assert any("widened" in note for note in found["notes"]) == (stored != dtype)


def test_a_dtypes_validated_error_does_not_cover_narrower_weights():
    assert record(GEMM, "h100")["uncertainty"] is not None
    assert record(GEMM, "h100", weights="int4")["uncertainty"] is None


def test_a_real_device_says_that_it_is_timed_on_widened_weights():
    found = record(GEMM, "cpu", weights="int4")
    assert formats(found) == ("f32", "f32", None)
    assert found["bytes"] == 4 * (M * K + K * N + M * N)
    assert any("cannot read weights in int4" in note for note in found["notes"])
    assert found["memory_bytes"] == 4 * (M * K + M * N) + K * N * 66 / 128


@pytest.mark.parametrize(
    ("options", "stored", "width"),
    [
        ({}, "bf16", 2),
        ({"weights": "int4"}, "bf16", 2),
        ({"kv_dtype": "int8"}, "int8", 1),
        ({"dtype": "fp8"}, "fp8", 1),
        ({"dtype": "nvfp4"}, "fp8", 1),
        ({"dtype": "fp8", "kv_dtype": "bf16"}, "bf16", 2),
    ],
)
def test_the_format_of_a_cache(options, stored, width):
    found = record(STEP, "h100", **options)
    assert formats(found) == ("bf16", None, stored)
    assert found["bytes"] == found["memory_bytes"] == 2 * 2 * QUERIES + width * CACHE


def test_only_products_are_narrow_and_tables_and_an_encoders_keys_stay_wide():
    kinds = {}
    for each in ridgebench.run("bert-base", device="h100", dtype="fp8").records:
        kinds.setdefault(each["kind"], set()).add(formats(each))
    assert ("fp8", "fp8", None) in kinds["gemm"]
    assert kinds["embedding"] == {("bf16", "bf16", None)}
    assert kinds["attention"] == {("bf16", None, "bf16")}
    assert kinds["norm"] == {("bf16", None, None)}
    records = ridgebench.run("gpt2", device="h100", weights="int4").records
    *blocks, tied_head = (each["weights_dtype"] for each in records if each["kind"] == "gemm")
    assert (set(blocks), tied_head) == ({"int4"}, "bf16")


def test_a_precision_never_takes_tf32_or_four_bits(tmp_path):
    chip = tmp_path / "fp4.toml"
    whole = ridgebench.device_toml("h100", whole=True).replace("dtypes = [", 'dtypes = ["nvfp4", ')
    chip.write_text(f"nvfp4_macs_per_sm_cycle = 8192\n{whole}")
    assert record(GEMM, chip, dtype="nvfp4")["bytes"] == (M * K + K * N) * 9 / 16 + 2 * M * N
    large = "gemm:m=8192,n=8192,k=8192"
    assert record(large, "a100", precision=32)["dtype"] in ("f32", "f64")
    assert record(large, chip, precision=8)["dtype"] in ("int8", "fp8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "int4"}, "--weights int4"),
        ({"weights": "tf32"}, "only arithmetic"),
        ({"dtype": "fp8", "weights": "bf16"}, "wider"),
        ({"kv_dtype": "fp9"}, "fp9"),
    ],
)
def test_a_format_that_cannot_serve_is_refused(options, message):
    for command in (ridgebench.run, ridgebench.recommend):
        with pytest.raises(ridgebench.InputError, match=message):
            command(GEMM, device="h100", **options)


@pytest.fixture
def int8_file(tmp_path):
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "int8",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [M, K])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [M, N])],
        [numpy_helper.from_array(np.zeros((K, N), np.int8), "w")],
    )
    onnx.save(helper.make_model(graph), tmp_path / "int8.onnx")
    return tmp_path / "int8.onnx"


def test_a_quantised_file_runs_in_its_own_types_unless_told_otherwise(int8_file):
    assert formats(record(int8_file, "a100")) == ("int8", "int8", None)
    assert formats(record(int8_file, "k80")) == ("f32", "int8", None)
    assert formats(record(int8_file, "a100", dtype="bf16")) == ("bf16", "bf16", None)
    assert not ridgebench.run(int8_file, device="a100").context["warnings"]


def test_advice_keeps_a_files_own_types_also_from_its_results(int8_file, tmp_path):
    devices = "a100,tpu-v1"
    stored = tmp_path / "results.json"
    stored.write_text(
        json.dumps(ridgebench.run(int8_file, device=devices, runtime="compiled").to_dict())
    )
    live = ridgebench.recommend(int8_file, device=devices)
    (network,) = live["networks"]
    assert {entry["dtype"] for entry in network["shortlist"]["entries"]} == {"int8"}
    assert (live["goal"]["precision"], network["quantised"]) == (None, None)
    assert None not in live["single_device_time_s"].values()
    again = ridgebench.recommend(stored, device=devices)
    assert again["single_device_time_s"] == live["single_device_time_s"]


def test_runs_in_other_formats_stay_apart(tmp_path):
    paths = [tmp_path / "plain.json", tmp_path / "int4.json"]
    for path, weights in zip(paths, (None, "int4"), strict=True):
        path.write_text(json.dumps(ridgebench.run(GEMM, device="h100", weights=weights).to_dict()))
    plain, narrow = ridgebench.report(paths).totals
    assert (plain["device"], narrow["device"]) == ("h100", "h100 (bf16 w:int4)")
    assert (plain["weights_dtype"], narrow["weights_dtype"]) == (None, "int4")

    def advised(**options):
        found = ridgebench.recommend(paths[1], device="h100", batch=1, **options)
        return found["layers"][0]["time_s"]

    assert (advised(), advised(weights="int4")) == (None, narrow["time_s"])
    (row,) = ridgebench.compare(*map(str, paths))["rows"]
    assert (row["a"]["dtype"], row["b"]["dtype"]) == ("bf16", "bf16 w:int4")


def test_formats_are_axes_of_a_sweep():
    found = ridgebench.sweep(GEMM, device="h100", weights="f16,fp8,int4")
    activations = 2 * (M * K + M * N)
    assert [point["bytes"] - activations for point in found["points"]] == [
        K * N * width for width in (2, 1, 66 / 128)
    ]
