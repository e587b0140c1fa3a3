"""The `moe` layer on every kind of device."""

import pytest

import ridgebench

# Expected experts in use under even routing, E (1 - (1 - k/E)^T), by experts, top_k and tokens.
EVENLY_USED = {(8, 2, 1): 2, (8, 2, 16): 8, (128, 4, 16): 51, (128, 8, 4): 29, (256, 8, 64): 222}


def moe(tokens, experts, top_k, hidden=256, intermediate=128):
    sizes = f"tokens={tokens},hidden={hidden},intermediate={intermediate}"
    return f"moe:{sizes},experts={experts},top_k={top_k}"


def record(layer, device, **options):
    (only,) = ridgebench.run(layer, device=device, **options).records
    return only


@pytest.mark.parametrize(("experts", "top_k", "tokens"), EVENLY_USED)
def test_arithmetic_follows_the_tokens_and_traffic_the_experts_in_use(experts, top_k, tokens):
    found = record(moe(tokens, experts, top_k), "h100", dtype="bf16")
    expert = 3 * 256 * 128
    assert found["macs"] == tokens * top_k * expert
    used, rest = divmod(found["bytes"] // 2 - 2 * tokens * 256, expert)
    assert rest == 0
    assert max(top_k, 0.7 * EVENLY_USED[experts, top_k, tokens]) <= used
    assert used <= EVENLY_USED[experts, top_k, tokens]


@pytest.mark.parametrize("device", ["h100", "skylake", "tpu-v1", "tpu-v5e", "ascend-910b"])
def test_idle_experts_are_not_read(device):
    few, many = (record(moe(1, experts, 2, 1024, 512), device) for experts in (2, 64))
    assert many["time_s"] == few["time_s"]


@pytest.mark.parametrize("device", ["h100", "tpu-v5e", "ascend-910b"])
def test_memory_must_hold_the_idle_experts_too(device):
    assert record(moe(1, 8, 8, 7168, 2048), device)["status"] == "ok"
    assert "too large for the memory" in record(moe(1, 2048, 8, 7168, 2048), device)["reason"]


def test_values_agree_with_the_reference_on_each_family():
    devices = ["tpu-v1", "tpu-v4", "ascend-310", "ascend-910b", "systolic-os"]
    checks = ridgebench.verify(device=devices, filter="^moe:tokens=(1|7),")["checks"]
    assert not [check for check in checks if check["status"] == "failed"]
    assert {check["device"] for check in checks if check["status"] == "ok"} == set(devices)


def test_training_triples_the_arithmetic_when_the_experts_are_unevenly_filled():
    records = ridgebench.run(moe(7, 13, 2), device="h100", pass_="training").records
    assert sum(each["macs"] for each in records) == 3 * records[0]["macs"]


def test_the_batch_multiplies_the_tokens():
    assert record(moe(3, 8, 2), "h100", batch=5)["layer"] == moe(15, 8, 2)


def test_more_choices_than_experts_are_refused():
    with pytest.raises(ridgebench.InputError, match="top_k=3 is more than experts=2"):
        record(moe(1, 2, 3), "h100")
