"""Which error a record carries: its chip's while the times stay the same, or else its family's."""

import json
import tomllib
from pathlib import Path
from statistics import fmean

import pytest

import ridgebench
from ridgebench.schema.device_spec import pooled_kind

HERE = Path(__file__).parent
CHIPS = HERE.parents[1] / "backends/chips"
FIRST_RELEASE = json.loads((HERE / "devices-calibrated-0.1.0.json").read_text())
"""Files that version 0.1.0 calibrated, and the times that it then predicted for their rows."""
GEMM = "gemm:m=512,n=1024,k=1024"
LSTM = "lstm:batch=16,input=0,hidden=512,steps=10"


def records(device, layers=(GEMM, LSTM), **options):
    return ridgebench.run(layers, device=device, **options).records


def borrows(record):
    return any("other chips of its family" in note for note in record["notes"])


def written(folder, text):
    (folder / "mine.toml").write_text(text)
    return folder / "mine.toml"


@pytest.mark.parametrize(
    ("device", "dtype"),
    [("h200", "bf16"), ("h100", "f16"), ("tpu-v5p", "bf16"), ("tpu-v4", "bf16")],
)
def test_without_timings_a_chip_takes_the_mean_error_of_those_left_out(device, dtype):
    files = [tomllib.loads(path.read_text()) for path in CHIPS.glob("*.toml")]
    results = ridgebench.run(GEMM, device=device, dtype=dtype)
    seen = [
        each["error"]
        for file in files
        if file["family"] == results.devices[0]["family"]
        for each in file.get("calibration", {}).get("left_out", [])
        if each["kind"] == "gemm"
    ]
    assert results.records[0]["uncertainty"] == pytest.approx(fmean(seen), abs=6e-4)
    assert borrows(results.records[0])
    assert results.totals[0]["margin"] == pytest.approx(results.records[0]["uncertainty"])


@pytest.mark.parametrize(
    ("device", "layer"), [("haswell", GEMM), ("h100", "stencil:shape=star,radius=1,size=64x64x64")]
)
def test_what_no_chip_of_the_family_has_timings_of_stays_unvalidated(device, layer):
    results = ridgebench.run(layer, device=device)
    assert results.records[0]["uncertainty"] is None
    devices = ridgebench.devices()["devices"]
    seen = {
        (d["family"], pooled_kind(e["kind"])): e["error"]
        for d in devices
        for e in d["family_errors"]
    }
    assert results.totals[0]["margin"] >= fmean(seen.values())


@pytest.mark.parametrize(
    ("change", "borrowed"),
    [
        ("link_bandwidth_gb_s = 900", [False, False]),
        ("recurrent_step_us = 1", [False, True]),
        ("launch_us = 1", [True, True]),
    ],
)
def test_a_derived_file_keeps_the_errors_of_the_kinds_that_it_does_not_move(
    tmp_path, change, borrowed
):
    own = records(written(tmp_path, f'base = "v100"\n{change}'))
    assert list(map(borrows, own)) == borrowed
    for record, of_base in zip(own, records("v100"), strict=True):
        assert (record["uncertainty"] == of_base["uncertainty"]) != borrows(record)


@pytest.mark.parametrize("points", [3, 100])
def test_a_sweep_keeps_the_errors_that_its_axis_does_not_move(points):
    vary = {"recurrent_step_us": [1 + step / 100 for step in range(points)]}
    found = ridgebench.sweep([GEMM, LSTM], device="v100", vary=vary)
    gemm, lstm = records("v100")[0], records("k80", dtype="f32")[1]
    assert {(point["workload"], round(point["uncertainty"], 6)) for point in found["points"]} == {
        (GEMM, gemm["uncertainty"]),
        (LSTM, lstm["uncertainty"]),
    }


@pytest.mark.parametrize("name", FIRST_RELEASE["files"])
def test_a_calibration_of_the_first_release_lapses_where_its_times_have_moved(tmp_path, name):
    stored = FIRST_RELEASE["files"][name]
    path = written(tmp_path, stored["text"])
    now = records(path, FIRST_RELEASE["layers"])
    warnings = str(ridgebench.devices(path)["warnings"])
    for error in tomllib.loads(stored["text"])["calibration"]["errors"]:
        rows = zip(now, stored["times_us"], strict=True)
        own = [(record, then) for record, then in rows if record["kind"] == error["kind"]]
        moves = [abs(1e6 * record["time_s"] / then - 1) for record, then in own]
        kept = own[0][0]["uncertainty"] == error["error"]
        assert (f"{error['dtype']} {error['kind']}" in warnings) != kept
        if fmean(moves) > 5e-3:
            assert not kept, error
        # A convolution's error also lapses with a network's first layer, which these rows lack.
        elif max(moves) < 1e-3 and error["kind"] != "conv":
            assert kept, error


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [("tdp_w = 60", "tdp_w = 90", True), ("_gb_s = 50 ", "_gb_s = 60 ", False)],
)
def test_an_edit_of_its_speed_ends_a_calibration_of_the_first_release(tmp_path, old, new, kept):
    text = (HERE / "device-calibrated-format-1.toml").read_text()
    assert old in text
    path = written(tmp_path, text.replace(old, new))
    assert (records(path)[0]["uncertainty"] == 0.0189) == kept
    assert bool(ridgebench.devices(path)["warnings"]) != kept


def test_a_file_of_the_first_release_is_printed_with_probes(tmp_path):
    text = ridgebench.device_toml(HERE / "device-calibrated-format-1.toml")
    assert tomllib.loads(text)["calibration"]["probes"]
    assert records(written(tmp_path, text))[0]["uncertainty"] == 0.0189


def test_a_value_that_is_no_number_is_named_in_a_calibrated_file_too(tmp_path):
    text = "clock_mhz = nan\n" + (HERE / "device-calibrated-format-1.toml").read_text()
    with pytest.raises(ridgebench.InputError, match="'clock_mhz' must be positive"):
        records(written(tmp_path, text))
