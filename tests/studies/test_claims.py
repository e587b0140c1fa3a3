"""`claims`: verdicts follow the evidence."""

import json

import pytest

import ridgebench


def by_id(document):
    return {claim["id"]: claim for claim in document["claims"]}


def verdict(name, *results, **options):
    return by_id(ridgebench.claims(*results, filter=name, **options))[name]


@pytest.fixture(scope="module")
def paper_group():
    return by_id(ridgebench.claims(group="2017"))


def test_every_claim_has_a_threshold_and_evidence(paper_group):
    json.dumps(paper_group, allow_nan=False)
    decided = [claim for claim in paper_group.values() if claim["verdict"] != "needs-hardware"]
    assert len(decided) >= 25
    for claim in decided:
        assert claim["threshold"]
        assert claim["reason"] is None
        outcomes = {item["outcome"] for item in claim["evidence"]} - {None}
        agreed = outcomes in ({"holds"}, {"fails"})
        assert claim["verdict"] == (outcomes.pop() if agreed else "depends")


def test_what_is_known_of_the_chips_comes_out(paper_group):
    known = {
        "tpus-suit-cnns-speed": "holds",
        "cpus-suit-rnns-perf-per-watt": "fails",
        "tpu-8-bit": "holds",
        "tpu-v1-array": "holds",
        "systolic-reads-once": "depends",
        "nvlink-2-two-links": "fails",
        "cube-4096-macs-a-second": "fails",
    }
    assert {name: paper_group[name]["verdict"] for name in known} == known
    filled = paper_group["nvlink-2-two-links"]["evidence"][0]["value"]
    assert 0.7 * 6 < filled < 0.8 * 6  # NCCL reaches about three quarters of the six links' rate.
    errors = [item for item in paper_group["tpu-8-bit"]["evidence"] if "error" in item["what"]]
    assert [item["what"].partition(":")[0] for item in errors] == ["CNN", "FC", "RNN", "stencil"]


def test_ten_times_the_bandwidth_changes_a_verdict(tmp_path):
    file = tmp_path / "wide.toml"
    before = verdict("gpus-suit-fc-speed", device="k80,haswell", precision=32)
    assert before["verdict"] == "holds"
    file.write_text('base = "haswell"\nmemory_bandwidth_gb_s = 510\n')
    after = verdict("gpus-suit-fc-speed", device=f"k80,{file}", precision=32)
    assert after["verdict"] != "holds"
    assert before["provisional"]
    assert before["flip_factor"] > 1


def test_stored_results_form_a_group_that_devices_can_join(tmp_path):
    layer = "gemm:m=1024,n=1024,k=1024"
    stored = ridgebench.run(layer, device="haswell,k80")
    (tmp_path / "results.json").write_text(json.dumps(stored.to_dict()))
    cpu, gpu = (record["time_s"] for record in stored.records)
    claim = verdict("gpus-suit-fc-speed", tmp_path)
    assert list(claim["groups"]) == ["yours"]
    assert claim["evidence"][0]["value"] == pytest.approx(cpu / gpu)
    assert verdict("gpus-suit-fc-speed", tmp_path, device="tpu-v4")["verdict"] == "fails"
    assert verdict("tpus-suit-cnns-speed", tmp_path)["verdict"] == "needs-hardware"


@pytest.mark.parametrize(("slowest", "expected"), [(1e11, "holds"), (9e11, "fails")])
def test_a_stored_curve_stands_for_a_real_gpu(tmp_path, slowest, expected):
    curve = {"study": "stride", "series": "s", "x_label": "stride", "unit": "B/s"}
    curves = [curve | {"x": [1, 64], "y": [1e12, slowest]}]
    ceilings = {"device": "cuda", "bandwidth": {}, "curves": curves}
    (tmp_path / "ceilings.json").write_text(json.dumps(ceilings))
    options = {"device": "cuda=v100"}  # Whatever GPU this machine has stays out of it.
    claim = verdict("gpu-scattered-access", tmp_path, **options)
    assert (claim["verdict"], claim["provisional"]) == (expected, False)
    assert verdict("gpu-divergence", tmp_path, **options)["verdict"] == "needs-hardware"


def test_a_damaged_curve_is_refused_with_its_file_and_key(tmp_path):
    curve = {"study": "stride", "series": "s", "x_label": "stride", "unit": "B/s", "x": [1]}
    file = tmp_path / "ceilings.json"
    file.write_text(json.dumps({"bandwidth": {}, "curves": [curve | {"y": ["fast"]}]}))
    with pytest.raises(ridgebench.InputError, match=r"ceilings\.json: curves\[0\]\.y\[0\]"):
        ridgebench.claims(file, filter="scattered")


def test_the_command_prints_evidence_and_writes_its_page(cli, tmp_path):
    done = cli("claims", "--filter", "cnns-speed", "--device", "tpu-v1,v100", "--out", tmp_path)
    assert "needs-hardware" in done.stdout
    assert "tpu-v1 is not ranked" in done.stderr
    done = cli("claims", "--filter", "cnns-speed", "--group", "2017", "--out", tmp_path)
    assert "lower quartile: tpu-v1 (int8) over k80 (f32)" in done.stdout
    assert (tmp_path / "claims.html").read_text().count("<img") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "2018"}, "peer group '2018'"),
        ({"precision": 12}, "not 12"),
        ({"filter": "zzz"}, "matches no claim"),
        ({"device": "tpu-v9"}, "tpu-v9"),
        ({"tdp": {"h101": 5}}, "h101"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ridgebench.InputError, match=message):
        ridgebench.claims(**options)
