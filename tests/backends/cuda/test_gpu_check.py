"""scripts/gpu-check from end to end, with the shim for a GPU and scripts for the sanitizer."""

import csv
import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ridgebench

SCRIPT = Path(__file__).parents[3] / "scripts/gpu-check"
LAYERS = "^gemm:m=1,n=1,|^eltwise:size=1$"
RUN_IT = 'shift 4; "$@"'

# All that torch_attention.py asks of PyTorch. Each call takes 2 s, and 1 s with a mask.
TORCH = """
import sys
from types import SimpleNamespace as Names

float16 = "f16"
def randn(shape, dtype, device):
    assert (dtype, device) == ("f16", "cuda")
    return shape
def attend(q, k, v, is_causal):
    assert q == k == v == (1, 1, 4, 8)
    return Names(median=1.0 if is_causal else 2.0)
def Timer(call, globals):
    return Names(blocked_autorange=lambda: eval(call, globals))
nn = Names(functional=Names(scaled_dot_product_attention=attend))
sys.modules["torch.utils.benchmark"] = Names(Timer=Timer)
"""


@pytest.fixture(scope="module")
def worker(built):
    return built("shim/shim_worker", "the C++ tests")


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def check(folder, worker, *options, sanitizer=RUN_IT, torch=TORCH):
    (folder / "torch.py").write_text(torch)
    script(folder / "compute-sanitizer", sanitizer)
    settings = {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "RIDGEBENCH_CACHE": str(folder),
        "PYTHON": sys.executable,
        "PYTHONPATH": str(folder),
    }
    command = [SCRIPT, "--worker", worker, "--out", folder, "--quick", "--filter", LAYERS, *options]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    results = ridgebench.load(folder)
    return done.returncode, results, results.context["gpu_check"]["stages"]


def statuses(stages):
    return {name: stage["status"] for name, stage in stages.items()}


@pytest.fixture(scope="module")
def sound(tmp_path_factory, worker):
    folder = tmp_path_factory.mktemp("sound")
    return folder, *check(folder, worker)


def test_a_sound_gpu_passes_and_its_file_makes_a_report(tmp_path, worker, sound):
    folder, status, results, stages = sound
    assert status == 0
    names = "device verify ceilings speed table watts curves pytorch memcheck racecheck"
    assert statuses(stages) == dict.fromkeys(names.split(), "passed")
    assert stages["racecheck"]["summary"] == "6 of 6 layers"
    assert "metered" in {record["power_basis"] for record in results.records}

    ratios = {row["case"]: row["ratio"] for row in results.context["gpu_check"]["ratios"]}
    star = next(record for record in results.records if record["workload"] == "star-7")
    copy = next(r["value"] for r in results.devices[0]["readings"] if r["kernel"] == "copy")
    assert ratios["star-7"] == pytest.approx(4**3 * 8 / star["time_s"] / copy)
    for case, pytorch_s in (("attention", 2), ("attention-causal", 1)):
        ours = next(record for record in results.records if record["workload"] == case)
        assert ratios[case] == pytest.approx(pytorch_s / ours["time_s"])
    if (worker.parent / "libridgebench_cublas.so").exists():  # The shim's clock: 0.5 s, 5.1 ms.
        assert ratios["gemm-4096"] == pytest.approx(0.5 / 5.1e-3, rel=1e-4)

    assert "curves-cuda" in results.figure_names()
    ridgebench.report(folder, out=tmp_path / "report")
    assert "Characterisation of cuda" in (tmp_path / "report/report.html").read_text()


def test_every_kind_of_layer_is_timed_warm_and_cold(worker, sound):
    reply = subprocess.check_output([worker], input="describe\n", text=True)
    kinds = {layer.partition(":")[0] for layer in json.loads(reply)["answer"]["awkward"]}
    timed = {(r["kind"], r["cache"]) for r in sound[2].records if r["checked"]}
    kinds.remove("moe")  # It has no CUDA kernel.
    assert len(kinds) >= 13
    assert timed == {(kind, cache) for kind in kinds for cache in ("warm", "cold")}


def test_validate_and_calibrate_read_every_row_of_the_table(tmp_path, sound):
    table = sound[0] / "timings.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    kinds = {"conv", "lstm", "gru", "rnn", "stencil", "elastic", "norm", "eltwise"}
    assert {row["layer"].partition(":")[0] for row in rows} == kinds
    for row in rows:
        if row["cache"] == "warm":  # The shim's board draws 250 W, and never slows down.
            assert float(row["power_w"]) == pytest.approx(250, rel=0.5)
            assert float(row["sustained_us"]) == pytest.approx(float(row["time_us"]))
        else:
            assert row["power_w"] == ""
    one_block = next(row for row in rows if row["layer"].startswith("eltwise"))
    assert float(one_block["time_us"]) == pytest.approx(5100)

    read = ridgebench.validate(table, device="h100")["rows"]
    assert [(r["layer"], r["dtype"], r["cache"], r["measured_s"]) for r in read] == [
        (r["layer"], r["dtype"], r["cache"], pytest.approx(float(r["time_us"]) / 1e6)) for r in rows
    ]
    fitted = tmp_path / "fitted.toml"
    ridgebench.calibrate(table, device="h100", fit="launch_us=1:10000", evaluations=30, out=fitted)
    [record] = ridgebench.run(one_block["layer"], device=str(fitted)).records
    assert record["time_s"] == pytest.approx(5100e-6, rel=0.1)


def test_the_full_size_layers_are_valid_and_fit_a_small_gpu(cases):
    layers = [case.source for case in cases.CASES if ":" in case.source]
    layers += cases.table_layers(quick=False)
    records = ridgebench.run(layers, device="t4", dtype="f32").records
    assert [r["status"] for r in records] == ["ok"] * len(layers)
    assert max(r["bytes"] for r in records) < (16 << 30) / 4, "a quarter of a T4"


def test_a_crash_a_missing_peer_and_a_refused_sanitizer_stop_nothing_else(
    tmp_path, worker, monkeypatch
):
    for file in (worker, worker.parent / "libridgebench_gpu.so"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))  # Or the original would be loaded too.
    crashing = script(
        tmp_path / "crashing", f"sed -u '/^verify gemm.* f32/Q' | {tmp_path / worker.name} \"$@\""
    )
    refusal = 'echo "========= Error: Device not supported"; exit 1'
    status, results, stages = check(tmp_path, crashing, sanitizer=refusal, torch="import absent")
    assert status == 1
    assert [name for name, word in statuses(stages).items() if word != "passed"] == [
        "verify",
        "pytorch",
        "memcheck",
        "racecheck",
    ]
    [remark] = stages["verify"]["remarks"]
    assert "gemm:m=1,n=1,k=1 in f32" in remark and "died" in remark
    assert stages["verify"]["summary"].startswith("10 ok, 1 failed")
    assert stages["memcheck"]["status"] == stages["pytorch"]["status"] == "refused"

    ours, theirs = (
        r for r in results.records if r["workload"] == "gemm-4096" and r["cache"] == "cold"
    )
    assert ours["checked"]
    assert theirs["status"] == "unsupported" and "cublas is missing" in theirs["reason"]


@pytest.fixture
def correctness(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module("gpu_check.correctness")


@pytest.fixture
def cases(correctness):
    return importlib.import_module("gpu_check.cases")


@pytest.mark.parametrize("tool", ["ninja", "make"])
def test_either_build_tool_is_enough(tmp_path, monkeypatch, correctness, tool):
    build = importlib.import_module("gpu_check.build")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(tiny NONE)\n"
        "foreach(name ridgebench_gpu ridgebench-gpu-worker ridgebench_cublas ridgebench_cudnn)\n"
        "  add_custom_target(${name} ${CMAKE_COMMAND} -E touch ${name}.built)\nendforeach()\n"
    )
    monkeypatch.setattr(build, "ROOT", tmp_path)
    programs = {name: shutil.which(name) for name in ("cmake", tool)}
    if None in programs.values():
        pytest.skip(f"it needs cmake and {tool}")
    monkeypatch.setenv("PATH", str(tmp_path))
    folder = tmp_path / "build"
    folder.mkdir()
    (folder / "CMakeCache.txt").write_text("CMAKE_GENERATOR:INTERNAL=Another\n")

    (tmp_path / "cmake").symlink_to(programs["cmake"])
    with pytest.raises(build.CheckError, match="neither ninja nor make"):
        build.build(folder, None, [], time.monotonic() + 600)
    (tmp_path / tool).symlink_to(programs[tool])
    assert build.build(folder, None, [], time.monotonic() + 600) == []
    assert len(list(folder.glob("*.built"))) == 4


def test_a_gpu_without_a_meter_still_gives_its_times(tmp_path, worker, monkeypatch, correctness):
    monkeypatch.setenv("RIDGEBENCH_CACHE", str(tmp_path))
    module = importlib.import_module("gpu_check.table")
    monkeypatch.setattr(module, "table_layers", lambda quick: ["eltwise:size=1"])
    gpu = correctness.Worker(worker, "cuda:1", patience=60)
    table = module.Table(gpu, quick=True, energy_seconds=0.01)
    assert table.measure("f16", time.monotonic()).status == "incomplete"
    assert table.measure("f16", time.monotonic() + 600).summary == "2 of 2 rows"
    assert table.meter(time.monotonic() + 600).status == "refused"
    gpu.close()
    assert table.to_csv().splitlines()[1] == "eltwise:size=1,f16,forward,warm,simt:eltwise,5100,,"


@pytest.mark.parametrize(
    ("sanitizer", "seconds", "wanted"),
    [
        (f'{RUN_IT}; echo "========= RACECHECK SUMMARY: 0 hazards displayed"', 60, "passed"),
        (f'{RUN_IT}; echo "========= Warning: Race reported between Write access"', 60, "failed"),
        ('echo "========= Invalid __global__ read of size 16 bytes"; exit 9', 60, "failed"),
        (f"{RUN_IT}; exit 9", 60, "failed"),
        ("exit 126", 60, "refused"),
        ("sleep 600", 0.1, "incomplete"),
    ],
)
def test_what_the_sanitizer_says_is_understood(
    tmp_path, worker, monkeypatch, correctness, sanitizer, seconds, wanted
):
    script(tmp_path / "compute-sanitizer", sanitizer)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    gpu = correctness.Worker(worker, "cuda", patience=60)
    outcome = correctness.sanitize("racecheck", gpu, ["eltwise:size=1"], time.monotonic() + seconds)
    assert outcome.status == wanted


def test_a_hung_kernel_costs_only_its_layer(tmp_path, correctness):
    reply = json.dumps({"answer": [{"status": "ok"}]})
    hanging = script(
        tmp_path / "hanging",
        f"while read -r line; do case $line in *hang*f16) sleep 600;; esac; echo '{reply}'; done",
    )
    gpu = correctness.Worker(hanging, "cuda", patience=1)
    outcome = correctness.verify(gpu, ["hang", "fine"], time.monotonic() + 600)
    gpu.close()
    assert outcome.summary.startswith("8 ok, 2 failed")  # f16 and bf16


def test_no_gpu_is_a_failure_with_its_reason(tmp_path, worker):
    status, _, stages = check(tmp_path, worker, "--device", "cuda:7")
    assert status == 1
    assert list(stages) == ["device"] and "no GPU 7" in stages["device"]["summary"]


@pytest.mark.parametrize("options", [["--device", "tpu"], ["--minutes", "0"], ["--filter", "("]])
def test_bad_usage_names_the_option(options):
    done = subprocess.run([SCRIPT, *options], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"error: {options[0]}" in done.stderr


@pytest.mark.parametrize(
    "files",
    [
        {"results.json": '{"format": 1, "context": {}, "records": []}'},
        {"results.json": "[1]"},
        {"timings.csv": "layer,dtype,pass,cache,impl,time_us,power_w,sustained_us\n"},
        {"results.json": '{"context": {"gpu_check": {}}}', "timings.csv": "layer,time_us\n"},
    ],
)
def test_only_an_earlier_check_is_replaced(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [SCRIPT, "--worker", "/bin/false", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"{list(files)[-1]} is not from an earlier check" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files

    command[-1] = tmp_path / "new"
    assert [subprocess.run(command, capture_output=True).returncode for _ in range(2)] == [1, 1]
