"""The `allreduce` layer on each kind of links."""

from itertools import pairwise

import pytest

import ridgebench

GIB = 2**30


def record(size, chips, device, **options):
    (only,) = ridgebench.run(
        f"allreduce:size={size},chips={chips}", device=device, **options
    ).records
    return only


def bus_gb_s(chips, device):
    """What nccl-tests calls the bus bandwidth, of 2 GiB in 16 bits."""
    return 2 * GIB * 2 * (chips - 1) / chips / record(GIB, chips, device)["time_s"] / 1e9


@pytest.mark.parametrize(
    ("device", "chips", "links_gb_s"),
    [
        ("a100", 2, 300),
        ("a100", 8, 300),
        ("mi300x", 2, 64),
        ("mi300x", 8, 7 * 64),
        ("ascend-910b", 4, 3 * 28),
        ("tpu-v5e", 16, 4 * 50),
        ("tpu-v5p", 64, 6 * 100),
        ("l40s", 2, 32),
    ],
)
def test_a_large_buffer_moves_at_most_of_the_rate_of_the_links_in_use(device, chips, links_gb_s):
    assert 0.55 * links_gb_s < bus_gb_s(chips, device) < links_gb_s


def test_cards_on_pcie_share_the_host():
    assert bus_gb_s(8, "t4") < bus_gb_s(2, "t4") / 2


@pytest.mark.parametrize("device", ["h100", "mi300x", "tpu-v6e", "ascend-910b", "l4"])
def test_time_rises_with_the_size_and_a_small_one_with_the_chips(device):
    times = [record(8**power, 4, device)["time_s"] for power in range(10)]
    assert all(a <= b for a, b in pairwise(times))
    assert record(8, 2, device)["time_s"] < times[1] < record(8, 8, device)["time_s"] < 50e-6


def test_it_is_modelled_on_an_emulator_and_stays_in_16_bits_under_fp8():
    assert record(4096, 4, "tpu-v4")["provenance"] == "modelled"
    assert record(4096, 4, "h100", dtype="fp8")["bytes"] == 2 * 2 * 4096


@pytest.mark.parametrize(
    ("device", "chips", "reason"),
    [("cpu", 2, "only one is measured"), ("haswell", 2, "no link"), ("h100", 16, "at most 8")],
)
def test_a_device_that_cannot_join_the_chips_says_why(device, chips, reason):
    found = record(4096, chips, device)
    assert found["status"] == "unsupported"
    assert reason in found["reason"]


def test_one_chip_is_refused():
    with pytest.raises(ridgebench.InputError, match="'chips' must be at least 2"):
        record(4096, 1, "h100")
