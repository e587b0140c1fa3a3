"""Faults that users have reported in other dashboards, one to a test."""

import csv
import io
import json
import math

import numpy as np
import pytest

import ridgebench


@pytest.fixture
def benchmarked(tmp_path):
    """Google Benchmark's JSON for a day in January, with a row for each time."""

    def write(day, *times, unit="us", **counters):
        rows = [{"name": "a", "real_time": time, "time_unit": unit} | counters for time in times]
        path = tmp_path / f"{day}.json"
        path.write_text(json.dumps({"context": {"date": f"2026-01-{day:02}"}, "benchmarks": rows}))
        return path

    return write


def kinds(changes):
    return sorted(change["kind"] for change in changes)


def test_a_change_of_unit_is_no_change_of_time(add, history, benchmarked):
    """github-action-benchmark, 122."""
    add(*(benchmarked(day, 1.1) for day in range(1, 9)))
    add(*(benchmarked(day, 990, unit="ns") for day in range(9, 17)))
    (change,) = ridgebench.changes(history)["changes"]
    assert (change["kind"], change["relative"]) == ("faster", pytest.approx(-0.1))
    (row,) = json.loads(ridgebench.export(history=history, format="github-action-benchmark"))
    assert (row["value"], row["unit"]) == (pytest.approx(0.99), "us")


def test_each_metric_has_its_own_direction_and_threshold(add, history, benchmarked, tonight):
    """github-action-benchmark, 183."""
    add(*(benchmarked(day, 2, items_per_second=5e5) for day in range(1, 9)))
    add(*(benchmarked(day, 1, items_per_second=1e6) for day in range(9, 17)))
    assert kinds(ridgebench.changes(history)["changes"]) == ["faster"]

    own = {"settings": "threshold = {time = 0.9, energy = 0.05}", "power_basis": "metered"}
    tonight({"a": 1}, energy_j=1, **own)
    assert kinds(tonight({"a": 1.7}, energy_j=1.7, **own)["alerts"]) == ["more-energy"]


def test_a_change_of_sampling_starts_a_new_level_and_is_no_regression(tonight, history):
    """asv, as newton's 3992 reports it."""
    for _ in range(5):
        tonight({"a": 1})
    first, *later = (tonight({"a": 2}, settings="seconds = 0.001") for _ in range(5))
    assert (kinds(first["alerts"]), kinds(first["changes"])) == ([], ["method-changed"])
    assert first["changes"][0]["causes"] == [{"what": "seconds", "before": 0.1, "after": 0.001}]
    assert not any(night["alerts"] for night in later)
    assert kinds(ridgebench.changes(history)["changes"]) == ["method-changed"]

    (alert,) = tonight({"a": 4}, settings="seconds = 0.001")["alerts"]
    assert (alert["kind"], alert["relative"]) == ("slower", 1)


def test_the_variance_of_9_and_11_is_2(benchmarked):
    """Bencher, 794."""
    ((variant,),) = json.loads(ridgebench.export(benchmarked(1, 9, 11), format="bencher")).values()
    measures = variant["measures"]
    half = 12.706 * math.sqrt(2 / 2)  # Student's t for one degree of freedom.
    assert measures["latency"]["upper_value"] == pytest.approx(1000 * (10 + half), rel=1e-4)


def test_an_old_step_hides_no_new_one(add, history, write_night, tonight):
    """conbench, 383."""
    times = np.repeat([100, 200], 15) * np.random.default_rng(2).normal(1, 0.005, 30)
    add(*(write_night(30 - day, {"a": time}) for day, time in enumerate(times)))
    alerts = [alert for _ in range(6) for alert in tonight({"a": 220})["alerts"]]
    assert [round(alert["relative"], 1) for alert in alerts].count(0.1) == 1
    sizes = [change["relative"] for change in ridgebench.changes(history)["changes"]]
    assert sizes == pytest.approx([0.1, 1], abs=0.02)


def test_the_spread_of_one_sample_is_unknown_and_not_0(add, history, benchmarked, tmp_path):
    """conbench, 802."""
    add(benchmarked(1, 5))
    (row,) = csv.DictReader(io.StringIO(ridgebench.export(history=history)))
    assert row["uncertainty"] == ""
    assert "lower_value" not in ridgebench.export(history=history, format="bencher")
    ridgebench.dashboard(history=history, out=tmp_path)
    for path in (tmp_path / "data").iterdir():
        assert '"uncertainty":[null]' in path.read_text()
