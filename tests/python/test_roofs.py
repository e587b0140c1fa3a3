"""A layer of many steps lies on the roof of the traffic that its kernel has."""

import pytest

import ridgebench

PREDICTED = [d["name"] for d in ridgebench.devices()["devices"] if d["provenance"] != "measured"]
HEAT = "stencil:shape=star,radius=1,size=256x256x256"


@pytest.mark.parametrize(
    "layer",
    [
        HEAT,
        "stencil:shape=star,radius=1,size=100x100x100",  # Partly in some caches.
        "stencil:shape=star,radius=4,size=96x96x96,form=wave",
        "elastic:size=100x100x50",
    ],
)
def test_many_steps_at_the_same_rate_have_the_roof_of_one(layer):
    one, many = (ridgebench.run(f"{layer},steps={n}", device=PREDICTED).records for n in (1, 100))
    ran = [(a, b) for a, b in zip(one, many, strict=True) if a["status"] == "ok"]
    assert len(ran) > 15
    for a, b in ran:
        assert (b["bound"], b["bytes"], b["above_roof"]) == (a["bound"], a["bytes"], False)
        assert b["intensity"] == pytest.approx(100 * a["intensity"])
        assert b["traffic_bytes"] == 100 * a["bytes"]
        assert b["roof_fraction"] * b["time_s"] == pytest.approx(
            100 * a["roof_fraction"] * a["time_s"]
        )


def test_a_long_stencil_is_memory_bound_in_the_record_the_advice_and_the_figure():
    results = ridgebench.run(f"{HEAT},steps=100", device="v100")
    (record,) = results.records
    assert record["bound"] == "memory"
    assert record["roof_fraction"] == pytest.approx(100 * 8 * 256**3 / 900e9 / record["time_s"])
    (layer,) = ridgebench.recommend(f"{HEAT},steps=100", device="v100")["layers"]
    assert layer["why"].startswith("memory-bound: 1 ops/byte")
    (point,) = results.figure("roofline-v100").axes[0].collections[0].get_offsets()
    assert point[0] == 1


def test_recurrent_weights_that_cannot_stay_count_in_every_step():
    (record,) = ridgebench.run("lstm-1024", device="tpu-v1").records
    assert record["bound"] == "memory"
    assert record["traffic_bytes"] == record["bytes"] + 49 * 4 * 1024 * 1024
    assert record["traffic_bytes"] == pytest.approx(record["details"]["bytes_dram"], rel=0.02)
    (record,) = ridgebench.run("lstm-1024", device="h100").records
    assert record["traffic_bytes"] == record["bytes"]


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_no_prediction_of_a_recurrent_layer_beats_that_roof(cache):
    layers = [f"lstm:batch=1,input=64,hidden={n},steps=20" for n in (256, 1024, 2048, 4096, 6144)]
    records = ridgebench.run(layers, device=PREDICTED, cache=cache).records
    assert [(r["device"], r["layer"]) for r in records if r["above_roof"]] == []
