import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ridgebench
from ridgebench.engine.schedule import Schedule

STENCIL = "stencil:shape=star,radius=1,size=8x8x8"
SCRIPTS = Path(__file__).parents[3] / "scripts"


def test_ctrl_c_ends_a_timing_and_keeps_the_finished_records(tmp_path):
    """The signal comes from a timer, inside a timing that would take an hour."""
    program = f"""
import os, signal, threading, ridgebench
def tell(done, total, what):
    if what.endswith("on cpu"):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
ridgebench.run({STENCIL!r}, device="v100,cpu", seconds=3600, out={str(tmp_path)!r}, progress=tell)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=200)
    assert done.returncode in (1, -signal.SIGINT)
    assert b"Interrupted" in done.stderr
    assert [record["device"] for record in ridgebench.load(tmp_path).records] == ["v100"]


def test_a_forked_child_runs_and_a_mask_of_one_core_gives_one_thread():
    program = """
import os, signal, sys, ridgebench
def passed():
    return ridgebench.verify(device="cpu", dtype="f32", filter="^elastic:size=9")["passed"]
assert passed() == 1
if os.fork() == 0:
    signal.alarm(60)
    os._exit(passed() - 1)
assert (os.wait()[1], passed()) == (0, 1)
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
again = "from ridgebench import _core; print(_core.open_device('cpu').threads(0))"
os.execv(sys.executable, [sys.executable, "-c", again])
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=200) == b"1\n"


def test_records_keep_the_workloads_order_and_the_context_explains_them():
    layers = [f"embedding:rows=9,dim={dim},lookups=2" for dim in range(1, 4)]
    results = ridgebench.run("mlp", *layers, device="v100,t4").to_dict()
    expected = [each["layer"] for each in ridgebench.describe("mlp", *layers)["layers"]]
    assert [(record["layer"], record["device"]) for record in results["records"]] == [
        (layer, device) for layer in expected for device in ("v100", "t4")
    ]
    assert "-O" in results["context"]["build"]["flags"]
    assert results["context"]["build"]["benchmark"].startswith("1.")


def test_a_low_precision_leaves_the_cpus_stencils_in_f32():
    record = ridgebench.run(STENCIL, device="cpu", precision=8, seconds=0.005).records[0]
    assert (record["status"], record["dtype"]) == ("ok", "f32")


@pytest.mark.parametrize("python", ["/nonexistent/python", sys.executable])
def test_a_missing_peer_is_named_and_skipped(python):
    if importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is installed")
    done = subprocess.run(
        [SCRIPTS / "compare-peers", "neural", "--python", python],
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "skipped in neural: torch: " in done.stderr
    assert "Traceback" not in done.stderr


def test_a_result_above_its_roof_places_all_records_under_the_new_roofs(monkeypatch):
    finished = Schedule.records

    def as_if_the_roofs_were_low(schedule):
        if not spoiled:
            spoiled.extend(record for record in finished(schedule) if record.device == "cpu")
            for record in spoiled:
                record.roof_fraction = 7
            spoiled[0].above_roof = True
        return finished(schedule)

    spoiled = []
    monkeypatch.setattr(Schedule, "records", as_if_the_roofs_were_low)
    results = ridgebench.run(STENCIL, "elastic:size=4x4x4", device="cpu,v100", seconds=0.005)
    peak = results.to_dict()["devices"][0]["roofs"]["compute"]["f32"]
    own = [record for record in results.records if record["device"] == "cpu"]
    assert len(own) == 2
    for record in own:
        assert not record["above_roof"] and record["roof_fraction"] < 1
        assert record["peak_fraction"] == pytest.approx(record["ops"] / record["time_s"] / peak)
