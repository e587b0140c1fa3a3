"""Values at the edge of an option's type, and outputs that cannot be written."""

import resource
import subprocess
import sys

import pytest

import ridgebench

GEMM = "gemm:m=8,n=8,k=8"


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(?a)(?u)x", "(" * 2000], ids=len)
def test_a_filter_that_python_cannot_take_is_named(pattern):
    with pytest.raises(ridgebench.InputError, match=r"no regular expression|counted repeats"):
        ridgebench.describe(GEMM, filter=pattern)


def test_a_filter_may_use_posix_classes():
    layers = ridgebench.describe(GEMM, "gemm:m=16,n=8,k=8", filter="m=[[:digit:]],")["layers"]
    assert [each["layer"] for each in layers] == [GEMM]


@pytest.mark.parametrize("watts", [1e-320, 1e308, float("nan")])
def test_watts_that_would_overflow_are_refused(watts):
    with pytest.raises(ridgebench.InputError, match="--tdp v100="):
        ridgebench.run(GEMM, device="v100", tdp={"v100": watts})


def test_any_positive_time_may_be_asked_for():
    assert ridgebench.run(GEMM, device="v100", seconds=1e-320).any_ran


@pytest.mark.parametrize(
    ("function", "name", "text"),
    [
        (ridgebench.run, "results.csv", "Layer,M,N,K\na,8,8,8\n"),
        (ridgebench.sweep, "sweep.csv", "Layer,M,N,K\na,8,8,8\n"),
        (ridgebench.validate, "validation.csv", f'layer,dtype,time_us\n"{GEMM}",f32,5\n'),
    ],
)
def test_an_output_does_not_replace_the_input(tmp_path, function, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(ridgebench.InputError, match="it is an input"):
        function(tmp_path / name, device="v100", out=tmp_path / "link")
    assert (tmp_path / name).read_text() == text


def test_a_sweep_that_fills_the_disk_names_the_file(tmp_path):
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "ridgebench",
            "sweep",
            GEMM,
            "--device=v100",
            "--out",
            tmp_path,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert ".journal: File too large" in done.stderr
