"""Files that earlier versions wrote. Every later version must open them: never write them anew."""

import json
import tomllib
from pathlib import Path

import pytest

import ridgebench

HERE = Path(__file__).parent
JOINED = HERE / "results-joined-format-1.json"


def assert_kept(old, new):
    """Objects may gain fields, at any depth."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert old == (pytest.approx(new, rel=1e-12) if isinstance(new, float) else new)


@pytest.mark.parametrize("path", [HERE / "results-format-1.json", JOINED], ids=["run", "joined"])
def test_stored_results_open_whole(path):
    stored = json.loads(path.read_text())
    loaded = ridgebench.load(path).to_dict()
    for key in ("context", "devices", "workloads", "records", "totals"):
        assert_kept(stored[key], loaded[key])


def test_the_stored_results_have_every_part_of_the_format():
    records = ridgebench.load(JOINED).records
    for key, values in {
        "provenance": {"measured", "emulated", "modelled"},
        "status": {"ok", "unsupported", "failed"},
        "phase": {"forward", "data-gradient", "weight-gradient"},
        "chips": {1, 2},
    }.items():
        assert {record[key] for record in records} == values
    assert all(any(r[key] for r in records) for key in ("host_time_s", "all_reduce_s", "samples_s"))


def test_the_stored_graph_still_gives_a_plan():
    stored = json.loads(JOINED.read_text())
    assert stored["workloads"][0]["graph"]["edges"]
    advice = ridgebench.recommend(JOINED, device="v100", filter="fc")
    assert [layer["name"] for layer in advice["layers"]] == ["fc1", "fc2"]


@pytest.mark.parametrize("name", ["device-format-1.toml", "device-calibrated-format-1.toml"])
def test_a_stored_device_has_its_figures(name):
    stored = tomllib.loads((HERE / name).read_text())
    (device,) = ridgebench.devices(HERE / name)["devices"]
    figures = {figure["key"]: figure["value"] for figure in device["figures"]}
    wanted = {key: value for key, value in stored.items() if key not in ("base", "calibration")}
    assert wanted
    assert {key: figures[key] for key in wanted} == wanted


def test_a_stored_calibration_keeps_its_error():
    device = HERE / "device-calibrated-format-1.toml"
    (record,) = ridgebench.run("gemm:m=8,n=1024,k=512", device=device).records
    assert (record["status"], record["uncertainty"]) == ("ok", 0.0189)
