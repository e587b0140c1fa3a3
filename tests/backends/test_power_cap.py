"""A chip whose watts would pass its cap lowers its clock."""

from itertools import pairwise

import pytest

import ridgebench

PRODUCT = "gemm:m=8192,n=8192,k=8192"
STREAM = "eltwise:size=200000000,op=add"


@pytest.fixture
def capped(tmp_path):
    def record(layer, base, watts):
        file = tmp_path / f"{base}-{watts}w.toml"
        file.write_text(f'base = "{base}"\ntdp_w = {watts}\n')
        return ridgebench.run(layer, device=file).records[0]

    return record


def test_a_t4_runs_a_large_product_at_its_cap_and_far_below_its_boost_clock(capped):
    (found,) = ridgebench.run(PRODUCT, device="t4").records
    assert found["power_w"] == pytest.approx(70, rel=1e-4)
    assert found["energy_j"] == pytest.approx(70 * found["time_s"], rel=1e-4)
    assert any(note.startswith("throttled") for note in found["notes"])
    free = capped(PRODUCT, "t4", 1000)
    assert "clock_share" not in free["details"]
    assert free["time_s"] / found["time_s"] == pytest.approx(
        found["details"]["clock_share"], rel=0.05
    )
    assert free["time_s"] < 0.75 * found["time_s"]
    assert free["energy_j"] > found["energy_j"]


@pytest.mark.parametrize(("base", "caps"), [("h100", (600, 450, 300)), ("tpu-v3", (240, 200, 160))])
def test_each_lower_cap_is_met_and_costs_time(capped, base, caps):
    records = [capped(PRODUCT, base, watts) for watts in caps]
    assert [each["power_w"] for each in records] == pytest.approx(caps, rel=1e-4)
    assert all(a["time_s"] < b["time_s"] for a, b in pairwise(records))


def test_a_layer_that_waits_for_dram_loses_far_less(capped):
    def slowdown(layer):
        return capped(layer, "h100", 400)["time_s"] / capped(layer, "h100", 700)["time_s"]

    assert slowdown(STREAM) < 1.03
    assert slowdown(PRODUCT) > 1.2


def test_a_tdp_given_for_perf_per_watt_changes_no_time():
    usual, given = (
        ridgebench.run(PRODUCT, device="h100", **o) for o in ({}, {"tdp": {"h100": 300}})
    )
    assert given.records[0]["time_s"] == usual.records[0]["time_s"]
