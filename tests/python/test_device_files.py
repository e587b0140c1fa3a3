"""Device files that describe a whole chip, and the built-in chips' files, which have that form."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ridgebench

BUILT_IN = sorted((Path(__file__).parents[2] / "backends/chips").glob("*.toml"))
GEMM = "gemm:m=2048,n=2048,k=2048"

GPU = """
family = "gpu"
dtypes = ["f32", "bf16"]
native_dtype = "bf16"
generation = "ampere"
tensor_dtypes = ["bf16"]
clock_mhz = 2000
sms = { value = 100, basis = "published", source = "its datasheet" }
f32_macs_per_sm_cycle = 128
bf16_macs_per_sm_cycle = 1000
shared_memory_kib = 128
l2_mib = 64
l2_bandwidth_gb_s = 9000
memory_gib = 64
memory_bandwidth_gb_s = 3000
"""
CPU = """
family = "cpu"
dtypes = ["f32"]
native_dtype = "f32"
clock_mhz = 3000
cores = 8
vector_bytes = 32
f32_macs_per_core_cycle = 16
l2_kib = 512
l3_mib = 32
memory_gib = 64
memory_bandwidth_gb_s = 50
"""
FIRST_TPU = """
family = "tpu-v1"
dtypes = ["int8"]
native_dtype = "int8"
clock_mhz = 500
array_side = 128
unified_buffer_mib = 16
accumulators_mib = 2
memory_gib = 4
memory_bandwidth_gb_s = 100
dispatch_cycles = 10
activate_latency_cycles = 50
"""
TPU = """
family = "tpu"
dtypes = ["bf16"]
native_dtype = "bf16"
clock_mhz = 2000
cores = 2
mxus = 8
vmem_mib = 64
memory_gib = 64
memory_bandwidth_gb_s = 6000
"""
ASCEND = """
family = "ascend"
dtypes = ["f16"]
native_dtype = "f16"
split_cores = true
clock_mhz = 1000
cores = 10
vector_cores = 20
memory_gib = 64
memory_bandwidth_gb_s = 800
"""
ARRAY = """
family = "systolic"
dtypes = ["int8"]
native_dtype = "int8"
dataflow = "os"
array_rows = 64
"""
# Each with its MACs a second, from the numbers above.
CHIPS = {
    "gpu": (GPU, 2e9 * 100 * 1000),
    "cpu": (CPU, 3e9 * 8 * 16),
    "tpu-v1": (FIRST_TPU, 5e8 * 128**2),
    "tpu": (TPU, 2e9 * 2 * 8 * 128**2),
    "ascend": (ASCEND, 1e9 * 10 * 16**3),
    "systolic": (ARRAY, 1e9 * 64 * 32),
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="mine.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def described(device):
    (found,) = ridgebench.devices(device)["devices"]
    return found


def parameters(device):
    return {each["key"]: each for each in described(device)["figures"]}


def predicted(device):
    (record,) = ridgebench.run(GEMM, device=device).records
    return record["time_s"], record["energy_j"], record["uncertainty"]


@pytest.mark.parametrize("family", CHIPS)
def test_a_whole_chip_of_each_family_runs_below_its_own_peak(file, family):
    text, macs_per_s = CHIPS[family]
    device = described(file(text))
    assert (device["name"], device["family"]) == ("mine", family)
    assert device["roofs"]["compute"][device["native_dtype"]] == pytest.approx(2 * macs_per_s)
    time_s, _, uncertainty = predicted(file(text))
    assert 1 <= time_s * macs_per_s / 2048**3 < 10
    assert (uncertainty is None) == (family not in ("gpu", "tpu", "ascend"))
    records = ridgebench.run("resnet50", "stencil", device=file(text), filter="conv1|star").records
    assert "failed" not in {record["status"] for record in records}


@pytest.mark.parametrize("family", CHIPS)
def test_a_chip_without_one_of_its_lines_is_refused_or_still_runs(file, family):
    lines = CHIPS[family][0].strip().split("\n")
    for line in lines:
        try:
            assert predicted(file("\n".join(each for each in lines if each != line)))[0] > 0
        except ridgebench.InputError as error:
            assert line.split()[0] in str(error) or "unknown key" in str(error)


def test_what_a_file_leaves_out_is_an_assumption_from_a_fitted_chip(file):
    for sibling, line in (("a100", ""), ("h100", 'tuned_like = "h200"')):
        own = parameters(file(GPU + line))
        assert own["launch_us"]["value"] == parameters(sibling)["launch_us"]["value"]
        assert own["launch_us"]["basis"] == "assumed"
        assert own["launch_us"]["source"].endswith(f"as fitted on {sibling}")
    assert (own["sms"]["basis"], own["sms"]["source"]) == ("published", "its datasheet")
    assert own["clock_mhz"]["basis"] == "user"


@pytest.mark.parametrize("path", BUILT_IN, ids=lambda path: path.stem)
def test_a_built_in_file_is_a_valid_file_of_a_user(file, path):
    table = tomllib.loads(path.read_text())
    built_in = described(path.stem)
    warnings = ridgebench.devices(file(path.read_text()))["warnings"]
    assert not warnings, "its times have moved: run scripts/refit"
    assert described(file(path.read_text())) == built_in | {"name": "mine"}
    for each in built_in["figures"]:
        assert each["basis"] != "user", f"{each['key']} needs a basis"
        assert each["value"] == table.get(each["key"], each)["value"]

    whole = described(file(ridgebench.device_toml(path.stem, whole=True)))
    assert all(whole[key] == built_in[key] for key in ("figures", "roofs", "interconnect"))
    assert not whole["errors"]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("value = 80,", "value = 96,", True),
        ("tdp_w = { value = 700", "tdp_w = { value = 300", False),
        ("year = 2022", "year = 2030", True),
        ("value = 132", "value = 144", False),
        ('generation = "hopper"', 'generation = "ampere"', False),
    ],
)
def test_a_copy_of_a_built_in_file_keeps_its_errors_only_at_its_speed(file, old, new, kept):
    text = next(path for path in BUILT_IN if path.stem == "h100").read_text()
    assert old in text
    found = ridgebench.devices(file(text.replace(old, new)))
    errors = {(each["dtype"], each["kind"]) for each in found["devices"][0]["errors"]}
    assert (("bf16", "gemm") in errors) == kept
    assert ("edited since calibration" in str(found["warnings"])) != kept


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('family = "gpu"', "", "either 'base'.*or 'family'"),
        ('family = "gpu"', 'family = "gpu"\nbase = "t4"', "either 'base'.*or 'family'"),
        ('"gpu"', '"gpus"', "unknown family 'gpus'.*'gpu'"),
        ("clock_mhz", "clok_mhz", "unknown key 'clok_mhz'.*'clock_mhz'"),
        ("l2_mib = 64\nl2_bandwidth_gb_s = 9000", "", "missing: 'l2_mib' .*'l2_bandwidth_gb_s'"),
        ("2000", '"2 GHz"', "'clock_mhz' must be a number, not '2 GHz'"),
        ("2000", "true", "'clock_mhz' must be a number, not true"),
        ("2000", "[1, 2]", "'clock_mhz' must be a number, not a list"),
        ("2000", "nan", "'clock_mhz' must be positive"),
        ("2000", "2000\nfma_efficiency = 1.5", "'fma_efficiency' must be at most 1"),
        ("value = 100", "value = 99.5", "'sms' must be a whole number"),
        ("value = 100, ", "", "'sms.value' is missing"),
        ("basis =", "bases =", "'bases'.*'basis'"),
        ('"published"', '"guessed"', "sms.basis 'guessed'"),
        ("value = 100", "value = 100, range = [9, 1]", "'sms.range' must be"),
        ('generation = "ampere"', "", "'generation' is missing.*hopper"),
        ('"ampere"', "8", "'generation' must be text"),
        ('"ampere"', '"volta"', "unknown key 'shared_memory_kib'"),
        ('["f32", "bf16"]', '["bf16"]', "'dtypes' must hold f32"),
        ('["f32", "bf16"]', '["f32", "bf16", "f16"]', "missing: 'f16_macs_per_sm_cycle'"),
        ('["bf16"]', '["f16"]', "'tensor_dtypes' may hold f32, bf16, not f16"),
        ('native_dtype = "bf16"', 'native_dtype = "f16"', "'native_dtype' must be one of"),
        (
            "2000",
            '2000\ntuned_like = "tpu-v4"',
            "'tuned_like' must name a built-in chip of the family",
        ),
        ("2000", '2000\ntuned_like = "nothing"', "'tuned_like'.*nothing"),
        ("2000", '2000\ninterconnect = "torus"', "missing: 'link_bandwidth_gb_s'.*'torus_axes'"),
        ("2000", "2000\nyear = 20.5", "'year' must be a whole number"),
        ("2000", '2000\nname = "h100"', "built-in device's name"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(file, old, new, message):
    assert old in GPU
    with pytest.raises(ridgebench.InputError, match=f"mine.toml: .*{message}"):
        described(file(GPU.replace(old, new, 1)))


def test_a_file_with_a_base_cannot_change_the_design(file):
    with pytest.raises(ridgebench.InputError, match=r"'generation' cannot be changed.*--whole"):
        described(file('base = "a100"\ngeneration = "volta"'))


_VALUES = [
    "0",
    "1",
    "1e-6",
    "1e6",
    "3.5",
    "true",
    '""',
    '"f16"',
    '["int8"]',
    "[]",
    "{}",
    "07:32:00",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(list(CHIPS)), st.integers(0, 20), st.sampled_from(_VALUES))
def test_any_value_is_refused_or_gives_a_finite_time(tmp_path_factory, family, line, value):
    lines = CHIPS[family][0].strip().split("\n")
    line %= len(lines)
    lines[line] = re.sub("=.*", f"= {value}", lines[line], count=1)
    path = tmp_path_factory.getbasetemp() / "odd.toml"
    path.write_text("\n".join(lines))
    try:
        (record,) = ridgebench.run("gemm:m=64,n=64,k=64", device=path).records
    except ridgebench.InputError as error:
        assert "odd.toml" in str(error)
    else:
        assert record["status"] == "unsupported" or 0 < record["time_s"] < 1e30


def test_a_whole_chip_is_swept_and_calibrated(file, tmp_path):
    chip, truth = file(GPU), file(GPU + "launch_us = 9", "truth.toml")
    points = ridgebench.sweep(GEMM, device=chip, vary={"launch_us": [9]})["points"]
    assert points[0]["time_s"] == predicted(truth)[0]

    layers = [f"gemm:m=64,n={64 * i},k=128" for i in range(1, 17)]
    records = ridgebench.run(layers, device=truth).records
    rows = "".join(f'"{each["layer"]}",{each["time_s"]}\n' for each in records)
    table, out = file("layer,time_s\n" + rows, "times.csv"), tmp_path / "fitted.toml"
    for _ in range(2):  # The second replaces the file that the first wrote.
        ridgebench.calibrate(table, device=chip, fit="launch_us", out=out, evaluations=40)
    fitted = parameters(out)
    assert fitted["launch_us"]["value"] == pytest.approx(9, rel=0.01)
    assert fitted["launch_us"]["basis"] == "fitted"
    assert fitted["sms"] == parameters(chip)["sms"]
    assert predicted(out)[2] < 0.01
    with pytest.raises(ridgebench.InputError, match=r"mine\.toml"):
        ridgebench.calibrate(table, device=chip, fit="launch_us", out=chip, evaluations=40)
    assert chip.read_text() == GPU
