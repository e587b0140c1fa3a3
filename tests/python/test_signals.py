"""A signal loses no finished work, whenever it comes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ridgebench
from ridgebench.monitoring.nightly import runner
from ridgebench.reports.pages import results as page

# Sends itself a signal twice on one call of a method.
PROGRAM = """
import os, signal, sys
from ridgebench import cli
from {module} import {owner} as owner

signal.signal(signal.SIGINT, signal.default_int_handler)
calls, real = [], owner.{function}

def signalling(*arguments):
    calls.append(0)
    if len(calls) == {call}:
        try:
            signal.raise_signal({number})
        finally:
            signal.raise_signal({number})
    return real(*arguments)

owner.{function} = signalling
{main}
"""
RUN = ["run", "mlp", "--device", "v100", "--out", "out", "--json"]
KEEP = {"module": "ridgebench.engine.schedule", "owner": "Schedule", "function": "_keep", "call": 3}


def signalled(folder, number, *arguments, main="cli.main()", **place):
    command = [sys.executable, "-c", PROGRAM.format(number=int(number), main=main, **place)]
    done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture
def ctrl_c():
    """A test runner may have been started with it ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_the_command_saves_and_prints_the_finished_records(number, status, tmp_path):
    done = signalled(tmp_path, number, *RUN, **KEEP)
    assert done.returncode == status
    records = ridgebench.load(tmp_path / "out").records
    assert (len(records), records) == (2, json.loads(done.stdout)["records"])
    assert "interrupted" in (tmp_path / "out/report.html").read_text()


def test_a_script_saves_before_sigterm_ends_it(tmp_path):
    main = "import ridgebench; ridgebench.run('mlp', device='v100', out='out')"
    assert signalled(tmp_path, signal.SIGTERM, main=main, **KEEP).returncode == -signal.SIGTERM
    assert len(ridgebench.load(tmp_path / "out").records) == 2


def test_ctrl_c_waits_for_the_saving(tmp_path, monkeypatch, ctrl_c):
    monkeypatch.setattr(page, "render", lambda *_: ctrl_c() or "whole")
    with pytest.raises(ridgebench.Interrupted) as caught:
        ridgebench.run("mlp", device="v100", out=tmp_path)
    assert caught.value.results.totals[0]["complete"]
    assert (tmp_path / "report.html").read_text() == "whole"


def test_a_sweep_saves_its_finished_points_and_goes_on_later(tmp_path, ctrl_c):
    def sweep(progress):
        return ridgebench.sweep("gemm:m=1..9,n=k=8", device="v100", out=tmp_path, progress=progress)

    with pytest.raises(KeyboardInterrupt):
        sweep(lambda done, *_: ctrl_c() if done == 4 else None)
    assert len(json.loads((tmp_path / "sweep.json").read_text())["points"]) == 4
    assert sweep(None)["context"]["resumed"] == 4


def test_a_night_stores_its_finished_parts(tmp_path, monkeypatch, ctrl_c):
    monkeypatch.chdir(tmp_path)
    parts = '[[run]]\nworkloads = "mlp0"\n[[run]]\nworkloads = "mlp1"'
    Path("suite.toml").write_text(f'device = "v100"\n{parts}')
    real = runner.run_child
    monkeypatch.setattr(runner, "run_child", lambda *given: (real(*given), ctrl_c())[0])
    with pytest.raises(KeyboardInterrupt):
        ridgebench.nightly("suite.toml", out="site")
    document = json.loads(Path("site/alerts.json").read_text())
    assert (document["run"]["timed"], document["run"]["whole"], document["alerts"]) == (
        5,
        False,
        [],
    )
    assert [run["id"] for run in ridgebench.history("list")["runs"]] == [document["run"]["id"]]


def test_benchmark_variables_do_not_reach_a_run(tmp_path):
    (mine := tmp_path / "mine.json").write_text("mine")
    variables = {"OUT": str(mine), "OUT_FORMAT": "xml", "LIST_TESTS": "true", "TIME_UNIT": "h"}
    script = (
        "import ridgebench; "
        "print(ridgebench.run('gemm:m=8,n=8,k=8', device='cpu', seconds=0.01).records[0]['status'])"
    )
    environment = os.environ | {f"BENCHMARK_{key}": value for key, value in variables.items()}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.stdout, done.stderr, mine.read_text()) == (b"ok\n", b"", "mine")
