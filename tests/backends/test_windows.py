"""Attention's window on every kind of predicted device."""

import pytest

import ridgebench


@pytest.mark.parametrize("device", ["h100", "skylake", "tpu-v5e", "ascend-310", "systolic-ws"])
def test_a_decoding_step_reads_only_its_window(device):
    step = "attention:heads=32,q=1,dim=128,causal=1,"
    layers = [step + "kv=32768,window=4096", step + "kv=4096"]
    windowed, short = (ridgebench.run(each, device=device).records[0]["time_s"] for each in layers)
    assert windowed == pytest.approx(short, rel=0.05)
