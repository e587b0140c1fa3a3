"""ridgebench-bench, called without the launcher that puts it on the PATH."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from ridgebench import _core

GEMM = "gemm:m=64,n=64,k=64"
STENCIL = "stencil:shape=star,radius=1,size=32x32x32"


PROGRAM = Path(_core.__file__).with_name("ridgebench-bench")


def bench(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--device=", "unknown device ''"),
        ("--devise=cpu", "Did you mean '--device'"),
        ("-x", "unknown flag '-x'"),
        ("--impl=nope", "unknown implementation 'nope'"),
        ("--threads=0", "positive number"),
        ("--benchmark_format=xml", "--benchmark_format=xml"),
        ("--benchmark_repetitions=-1", "at least 1"),
        ("--benchmark_repetitions=x", "refuses --benchmark_repetitions=x"),
        ("--benchmark_filter=zzz", "zzz"),
        ("--benchmark_filter=([a-z0-9]+.?)+zz$", "no benchmark matches"),
        ("--benchmark_filter=(", "no POSIX regular expression"),
        ("gemm:m=0,n=1,k=1", "'m' must be at least 1"),
        (__file__, "only `ridgebench run` reads"),
    ],
)
def test_bad_usage_names_the_cause(flag, message):
    done = bench(GEMM, "--device=v100", flag)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_status_says_whether_anything_could_run():
    assert bench(GEMM, "--device=tpu-v1", "--dtype=f64").returncode == 1
    assert bench(GEMM, "--device=tpu-v1,v100", "--dtype=f64").returncode == 0
    listed = bench(GEMM, "--device=v100,v100", "--benchmark_list_tests")
    assert (listed.returncode, len(listed.stdout.splitlines())) == (0, 1)
    assert "Example" in bench("--help").stdout


def test_rates_use_the_wall_time_and_an_endless_layer_is_refused():
    endless = f"{STENCIL},steps={10**12}"
    flags = ["--device=cpu", "--benchmark_format=json", "--benchmark_min_time=0.01"]
    timed, refused = json.loads(bench(STENCIL, endless, *flags).stdout)["benchmarks"]
    assert timed["ops_per_second"] == pytest.approx(8 * 32**3 / (timed["real_time"] * 1e-6))
    assert "unsupported: too slow" in refused["error_message"]


def test_the_filter_is_google_benchmarks(monkeypatch):
    def listed(*flags):
        return bench("mlp0", "--device=v100", "--benchmark_list_tests", *flags).stdout.split()

    names = listed()
    assert listed(f"--benchmark_filter=^{names[1]}$") == [names[1]]
    assert listed("--benchmark_filter=-fc[1-3]") == names[3:]
    monkeypatch.setenv("BENCHMARK_FILTER", "fc1")
    assert listed() == names[:1]


def test_a_signal_leaves_the_finished_benchmarks_in_whole_json():
    flags = ["--benchmark_format=json", "--benchmark_min_time=0.02", "--benchmark_repetitions=5"]
    command = [PROGRAM, *[STENCIL] * 100, "--device=cpu", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = ""
        while "real_time" not in output and (line := process.stdout.readline()):
            output += line
        process.send_signal(signal.SIGTERM)
        rows = json.loads(output + process.stdout.read())["benchmarks"]
    assert process.returncode == 143
    assert [row.get("error_message") for row in (rows[0], rows[-1])] == [None, "interrupted"]
