"""Fused attention on the modelled GPUs and CPUs."""

import pytest

import ridgebench

DEVICES = ["v100", "a100", "l40s", "h100", "b200", "mi300x", "sapphire-rapids"]


def record(device, q, kv, heads=32, kv_heads=8, **keys):
    rest = "".join(f",{key}={value}" for key, value in keys.items())
    layer = f"attention:heads={heads},kv_heads={kv_heads},q={q},kv={kv},dim=128{rest}"
    return ridgebench.run(layer, device=device).records[0]


@pytest.mark.parametrize("device", DEVICES)
def test_blocks_that_the_mask_or_the_window_empties_cost_nothing(device):
    whole, causal, windowed = (
        record(device, 32768, 32768, **keys)
        for keys in ({}, {"causal": 1}, {"causal": 1, "window": 2048})
    )
    # A half and a sixteenth of the pairs. On Ampere the causal kernel also has smaller tiles.
    assert 0.48 < causal["time_s"] / whole["time_s"] < 2 / 3
    assert 0.06 < windowed["time_s"] / whole["time_s"] < 1 / 8
    scores = 2 * 32 * 32768**2
    assert causal["details"]["bytes_dram"] < scores / 20


@pytest.mark.parametrize("device", DEVICES)
def test_decoding_reads_a_groups_keys_once(device):
    grouped, alone = (record(device, 1, 8192, heads=heads, batch=64) for heads in (32, 8))
    assert grouped["time_s"] < 1.1 * alone["time_s"]


@pytest.mark.parametrize("device", DEVICES)
def test_one_long_sequence_is_split_among_the_cores(device):
    found = record(device, 1, 131072, heads=8, kv_heads=2)
    assert found["details"]["k_splits"] > 8
    assert found["roof_fraction"] > 0.2
