"""Faults that users have reported in other simulators: one test for each."""

import onnx
import pytest

import ridgebench

PREDICTED = [d["name"] for d in ridgebench.devices()["devices"] if d["provenance"] != "measured"]


def record_on(path, text, layer):
    path.write_text(text)
    return ridgebench.run(layer, device=path).records[0]


def array(dataflow, sram_kib):
    srams = "".join(f"{name}SramSzkB: {sram_kib}\n" for name in ("Ifmap", "Filter", "Ofmap"))
    return f"[architecture_presets]\nArrayHeight: 4\nArrayWidth: 4\nDataflow: {dataflow}\n{srams}"


def test_one_full_tile_lasts_ten_cycles_of_which_scalesim_names_the_last(tmp_path):
    record = record_on(tmp_path / "a.cfg", array("os", 64), "gemm:m=4,n=4,k=4")
    # The far corner's first operands arrive after 3 + 3 cycles, and it then sums for 4.
    assert record["details"]["elapsed_cycles"] == 10
    assert record["cycles"] == 9


def test_a_smaller_buffer_costs_cycles_unless_the_record_says_compute_only(tmp_path):
    layer = "gemm:m=1024,n=1024,k=1024"
    small, large = (record_on(tmp_path / "a.cfg", array("ws", kib), layer) for kib in (64, 2048))
    assert small["cycles"] == large["cycles"]
    assert "compute only" in small["notes"][0]
    assert small["details"]["bytes_dram"] > large["details"]["bytes_dram"]

    small, large = (
        record_on(tmp_path / "a.toml", f'base = "ascend-910"\nl1_kib = {kib}', layer)
        for kib in (32, 1024)
    )
    assert small["cycles"] > large["cycles"]


def test_buffers_that_cannot_hold_a_tile_are_refused_and_tight_ones_lose_no_mac(tmp_path):
    layer = "conv:in=16,out=16,size=14x14,kernel=3x3"
    with pytest.raises(ridgebench.InputError, match="l0a_kib"):
        record_on(tmp_path / "a.toml", 'base = "ascend-310"\nl0a_kib = 0.25', layer)
    (tmp_path / "a.toml").write_text('base = "ascend-310"\nl0a_kib = 4\nl0b_kib = 4\nl1_kib = 12')
    (record,) = ridgebench.run(layer, device=tmp_path / "a.toml", check=True).records
    assert record["checked"]
    assert record["details"]["issued_macs"] >= record["macs"] == 12 * 12 * 16 * 16 * 9


def test_a_configured_energy_is_used_and_shown_and_one_that_is_not_is_refused(tmp_path):
    layer = "gemm:m=1,n=2048,k=2048"
    low, high = (
        record_on(tmp_path / "a.toml", f'base = "tpu-v3"\ndram_pj_per_byte = {pj}', layer)
        for pj in (10, 30)
    )
    assert high["details"]["joules_dram"] == pytest.approx(2048 * 2048 * 2 * 30e-12, rel=0.01)
    assert high["energy_j"] > low["energy_j"]
    assert "dram_pj_per_byte = 30" in ridgebench.device_toml(tmp_path / "a.toml")
    with pytest.raises(ridgebench.InputError, match="mac_pj"):
        record_on(tmp_path / "a.toml", 'base = "tpu-v1"\nmac_pj = 5', layer)


def test_no_term_of_a_time_is_negative():
    records = ridgebench.run("gemm:m=12544,k=27,n=32", device=PREDICTED).records
    assert any(record["details"] for record in records)
    for record in records:
        assert record["time_s"] > 0
        assert all(value >= 0 for value in record["details"].values()), record


def test_height_and_width_keep_their_places(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        net (float[1, 3, 20, 50] x, float[8, 3, 3, 5] w) => (float[1, 8, 9, 16] y) {
          y = Conv<strides = [2, 3]>(x, w)
        }""")
    onnx.save(model, tmp_path / "net.onnx")
    (layer,) = ridgebench.describe(tmp_path / "net.onnx")["layers"]
    assert "size=20x50,kernel=3x5,stride=2x3" in layer["layer"]
    assert layer["macs"] == 9 * 16 * 8 * 3 * 3 * 5
