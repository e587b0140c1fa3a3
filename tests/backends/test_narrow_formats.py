"""The chips' tf32, fp8 and fp4 arithmetic."""

import re
from pathlib import Path

import pytest

import ridgebench

CHIPS = Path(__file__).parents[2] / "backends/chips"
LARGE = "gemm:m=8192,n=8192,k=8192"

# The makers' dense peaks, in TFLOP/s.
PEAKS = {
    ("a100", "tf32"): 156,
    ("l4", "tf32"): 60.6,
    ("l4", "fp8"): 242,
    ("h100", "tf32"): 494.7,
    ("h100", "fp8"): 1978.9,
    ("h200", "tf32"): 494.7,
    ("h200", "fp8"): 1978.9,
    ("tpu-v5p", "fp8"): 459,
    ("tpu-v6e", "fp8"): 918,
    ("tpu-v7", "fp8"): 4614 / 2,
}


def record(layer, device, **options):
    (only,) = ridgebench.run(layer, device=device, **options).records
    return only


def with_dtype(folder, chip, dtype, rate):
    text = (CHIPS / f"{chip}.toml").read_text()
    text = re.sub(r"^((tensor_)?dtypes = \[)", rf'\1"{dtype}", ', text, flags=re.MULTILINE)
    path = folder / "mine.toml"
    path.write_text(f"{rate.format(dtype)}\n{text}")
    return path


@pytest.mark.parametrize(("device", "dtype"), PEAKS)
def test_a_large_product_comes_near_the_published_peak_at_the_clock_that_it_holds(device, dtype):
    found = record(LARGE, device, dtype=dtype)
    peak = PEAKS[device, dtype] * 1e12 * found["details"].get("clock_share", 1)
    assert 0.5 < found["ops"] / found["time_s"] / peak < 1


@pytest.mark.parametrize("dtype", ["nvfp4", "mxfp4"])
@pytest.mark.parametrize(
    ("chip", "rate"),
    [("h100", "{}_macs_per_sm_cycle = 8192"), ("tpu-v5e", "{}_speedup = 4"), ("ascend-910b", "")],
)
def test_a_chip_file_may_add_fp4_and_keeps_its_errors(tmp_path, chip, rate, dtype):
    path = with_dtype(tmp_path, chip, dtype, rate)
    wide = record(LARGE, path, dtype="bf16")
    assert wide["uncertainty"] == record(LARGE, chip, dtype="bf16")["uncertainty"]
    assert 2 < wide["time_s"] / record(LARGE, path, dtype=dtype, check=True)["time_s"] < 4.5


def test_an_emulator_checks_the_values_of_fp8():
    layers = ["gemm:m=9,n=300,k=70", "moe:tokens=9,hidden=40,intermediate=24,experts=4,top_k=2"]
    for found in ridgebench.run(layers, device="tpu-v7", dtype="fp8", check=True).records:
        assert (found["dtype"], found["checked"]) == ("fp8", True)


def test_no_chip_computes_in_a_storage_format(tmp_path):
    with pytest.raises(ridgebench.InputError, match="int4, which is only for storage"):
        record(LARGE, with_dtype(tmp_path, "h100", "int4", ""))


def test_verify_lists_only_the_dtypes_that_have_values():
    checks = ridgebench.verify(device="tpu-v6e", filter="^gemm:m=1,n=1,")["checks"]
    assert {check["dtype"] for check in checks} == {"f64", "f32", "f16", "bf16", "int8"}
