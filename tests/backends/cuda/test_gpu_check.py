"""scripts/gpu-check from end to end, with the shim for a GPU and scripts for the sanitizer."""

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
from ridgebench.reports import figures

SCRIPT = Path(__file__).parents[3] / "scripts/gpu-check"
LAYERS = "^gemm:m=1,n=1,|^eltwise:size=1$"
RUN_IT = 'shift 4; "$@"'


@pytest.fixture(scope="module")
def worker(built):
    return built("shim/shim_worker", "the C++ tests")


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def check(folder, worker, *options, sanitizer=RUN_IT):
    script(folder / "compute-sanitizer", sanitizer)
    settings = {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "RIDGEBENCH_CACHE": str(folder),
        "PYTHON": sys.executable,
    }
    command = [SCRIPT, "--worker", worker, "--out", folder, "--quick", "--filter", LAYERS, *options]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    results = ridgebench.load(folder)
    return done.returncode, results, results.context["gpu_check"]["stages"]


def statuses(stages):
    return {name: stage["status"] for name, stage in stages.items()}


def test_a_sound_gpu_passes_and_its_file_makes_a_report(tmp_path, worker):
    status, results, stages = check(tmp_path, worker)
    assert status == 0
    names = ["device", "verify", "ceilings", "speed", "curves", "memcheck", "racecheck"]
    assert statuses(stages) == dict.fromkeys(names, "passed")
    assert stages["racecheck"]["summary"] == "6 of 6 layers"
    assert "metered" in {record["power_basis"] for record in results.records}

    ratios = {row["case"]: row["ratio"] for row in results.context["gpu_check"]["ratios"]}
    star = next(record for record in results.records if record["workload"] == "star-7")
    copy = next(r["value"] for r in results.devices[0]["readings"] if r["kernel"] == "copy")
    assert ratios["star-7"] == pytest.approx(4**3 * 8 / star["time_s"] / copy)
    if (worker.parent / "libridgebench_cublas.so").exists():  # The shim's clock: 0.5 s, 5.1 ms.
        assert ratios["gemm-4096"] == pytest.approx(0.5 / 5.1e-3, rel=1e-4)

    assert "curves-cuda" in figures.names(results.to_dict())
    ridgebench.report(tmp_path, out=tmp_path / "report")
    assert "Characterisation of cuda" in (tmp_path / "report/report.html").read_text()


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
    status, results, stages = check(tmp_path, crashing, sanitizer=refusal)
    assert status == 1
    assert [name for name, word in statuses(stages).items() if word != "passed"] == [
        "verify",
        "memcheck",
        "racecheck",
    ]
    [remark] = stages["verify"]["remarks"]
    assert "gemm:m=1,n=1,k=1 in f32" in remark and "died" in remark
    assert stages["verify"]["summary"].startswith("10 ok, 1 failed")
    assert stages["memcheck"]["status"] == "refused"

    ours, theirs = (r for r in results.records if r["workload"] == "gemm-4096")
    assert ours["checked"]
    assert theirs["status"] == "unsupported" and "cublas is missing" in theirs["reason"]


@pytest.fixture
def correctness(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module("gpu_check.correctness")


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
