"""`validate` and `calibrate`, on timings made by devices whose parameters are known."""

import itertools
import json
import random
import re
import zlib

import pytest

import ridgebench

_SIZES = random.Random(1)
SHAPES = [tuple(round(2 ** _SIZES.uniform(3, 12)) for _ in range(3)) for _ in range(48)]
LAYERS = [f"gemm:m={m},n={n},k={k}" for m, n, k in SHAPES]
HELD_OUT = [zlib.crc32(f"{n},{k}".encode()) % 4 == 0 for _, n, k in SHAPES]
TRUTH = {"clock_mhz": 510, "memory_bandwidth_gb_s": 90}
FIT = [*TRUTH, "memory_gib"]


def times_of(device, **options):
    return [record["time_s"] for record in ridgebench.run(LAYERS, device=device, **options).records]


def write_timings(path, seconds):
    rows = [f'"{layer}",{1e6 * time!r}\n' for layer, time in zip(LAYERS, seconds, strict=True)]
    path.write_text("layer,time_us\n" + "".join(rows))
    return path


def parameters_of(device):
    (described,) = ridgebench.devices(device)["devices"]
    return {parameter["key"]: parameter for parameter in described["figures"]}


def uncertainty_of(device):
    return ridgebench.run(LAYERS[0], device=device).records[0]["uncertainty"]


def test_errors_are_those_of_a_run_on_each_part(cli, tmp_path):
    times = times_of("v100", cache="warm")
    scaled = [
        time / (0.8 if held_out else 1.1) for time, held_out in zip(times, HELD_OUT, strict=True)
    ]
    path = write_timings(tmp_path / "v100.csv", scaled)
    with path.open("a") as file:
        file.write('"gemm:m=9999999,n=9999999,k=1",1\n')
    found = cli("validate", path, "--cache", "warm", "--json", "--out", tmp_path)
    (group,) = found["groups"]
    assert group["set_aside"] == pytest.approx({"rows": sum(HELD_OUT), "error": 0.2, "bias": -0.2})
    assert group["fitted"] == pytest.approx({"rows": 48 - sum(HELD_OUT), "error": 0.1, "bias": 0.1})
    assert all(row["set_aside"] for row in found["worst"][: sum(HELD_OUT)])
    assert [row["place"] for row in found["unsupported"]] == [f"{path}:50"]
    assert json.loads((tmp_path / "validation.json").read_text()) == found
    assert (tmp_path / "validation.png").read_bytes().startswith(b"\x89PNG")
    shown = cli("validate", path, "--cache", "warm")
    assert "-20.0%" in shown.stdout
    assert "v100.csv:50" in shown.stderr


def test_the_measurement_overhead_is_recovered_from_the_fitted_rows_alone(tmp_path):
    times = [
        (time + 1e-4 + 3e-12 * m * k + 7e-12 * m * n) * (2 if held_out else 1)
        for time, (m, n, k), held_out in zip(times_of("v100"), SHAPES, HELD_OUT, strict=True)
    ]
    found = ridgebench.validate(write_timings(tmp_path / "v100.csv", times), harness=True)
    terms = [found["harness"][0][key] for key in ("constant_s", "per_input_s", "per_output_s")]
    assert terms == pytest.approx([1e-4, 3e-12, 7e-12], rel=1e-5, abs=0)
    assert found["set_aside"]["error"] == pytest.approx(0.5)
    assert not ridgebench.validate(tmp_path / "v100.csv", harness="int8")["harness"]

    faster = write_timings(tmp_path / "v100.csv", [time / 2 for time in times_of("v100")])
    assert ridgebench.validate(faster, harness=True)["error"] == pytest.approx(1)


def write_rows(path, rows):
    """Each row is a layer, a dtype and seconds."""
    lines = [f'"{layer}",{dtype},{1e6 * time!r}\n' for layer, dtype, time in rows]
    path.write_text("layer,dtype,time_us\n" + "".join(lines))
    return path


def timed(layers, device, dtype):
    records = ridgebench.run(layers, device=device, dtype=dtype).records
    return [(layer, dtype, each["time_s"]) for layer, each in zip(layers, records, strict=True)]


def test_each_dtype_and_kind_has_its_own_overhead(cli, tmp_path):
    written = {}
    for batch, kv in itertools.product((1, 3, 8, 20), (128, 512, 1024)):
        for q, causal, cached in ((kv, 1, True), (1, 0, True), (kv, 0, False)):
            layer = (
                f"attention:batch={batch},heads=8,kv_heads=2,q={q},kv={kv},dim=64,causal={causal}"
            )
            written[layer] = cached * 2 * batch * 2 * q * 64
    extra = {layer: 2e-5 + 4e-12 * elements for layer, elements in written.items()}
    extra |= {layer: 7e-6 + 3e-12 * m * k for layer, (m, _, k) in zip(LAYERS, SHAPES, strict=True)}
    rows = timed(list(written), "h100", "bf16") + timed(LAYERS, "h100", "fp8")
    path = write_rows(tmp_path / "h100.mixed.csv", [(x, d, t + extra[x]) for x, d, t in rows])

    found = ridgebench.validate(path, harness=True)
    attention, gemm = found["harness"]
    assert (found["device"], found["error"]) == ("h100", pytest.approx(0, abs=1e-6))
    assert (attention["terms"], gemm["terms"]) == (["constant", "kv"], ["constant", "input"])
    terms = [
        attention["constant_s"],
        attention["per_kv_s"],
        gemm["constant_s"],
        gemm["per_input_s"],
    ]
    assert terms == pytest.approx([2e-5, 4e-12, 7e-6, 3e-12], rel=1e-4, abs=0)

    constant = cli("validate", path, "--harness-terms", "constant", "--json")
    assert [each["per_kv_s"] + each["per_input_s"] for each in constant["harness"]] == [0, 0]
    assert constant["error"] > 0.01
    with pytest.raises(ridgebench.InputError, match="unknown term 'inputs'"):
        ridgebench.validate(path, harness_terms="constant,inputs")


@pytest.mark.parametrize("device", ["h100", "tpu-v6e", "ascend-910b"])
def test_a_row_of_any_kind_takes_the_time_that_run_gives(tmp_path, device):
    layers = [
        "gemm:m=64,n=512,k=512,bias=1,act=relu",
        "attention:batch=8,heads=8,kv_heads=2,q=1,kv=1024,dim=64",
        "attention:batch=1,heads=8,q=256,kv=256,dim=64,causal=1",
        "moe:tokens=16,hidden=256,intermediate=128,experts=4,top_k=2",
        "norm:op=layer,rows=64,width=512",
    ]
    path = write_rows(tmp_path / "t.csv", timed(layers, device, "bf16"))
    assert [row["error"] for row in ridgebench.validate(path, device=device)["rows"]] == (
        pytest.approx([0] * len(layers), abs=1e-9)
    )


def test_attention_is_fitted_without_moving_the_gemms_of_its_base(tmp_path):
    sizes = itertools.product((1, 4, 16), (8, 32), (256, 1024, 4096))
    layers = [f"attention:batch={b},heads={h},q={q},kv={q},dim=128,causal=1" for b, h, q in sizes]
    rows = [(layer, dtype, 1.3 * time) for layer, dtype, time in timed(layers, "h100", "bf16")]
    path, out = write_rows(tmp_path / "h100.attention.csv", rows), tmp_path / "mine.toml"
    found = ridgebench.calibrate(path, out=out, evaluations=40)
    assert found["fitted"]["error"] < found["before"]["fitted"]["error"] / 2
    assert (times_of(out), uncertainty_of(out)) == (times_of("h100"), uncertainty_of("h100"))


def test_the_roofline_is_fitted_to_the_rows_that_are_not_held_out(tmp_path):
    times = [
        (
            4e-6
            + ((2 * m * n * k / 8e13) ** 3 + (2 * (m * k + n * k + m * n) / 6e11) ** 3) ** (1 / 3)
        )
        * (1.25 if held_out else 1)
        for (m, n, k), held_out in zip(SHAPES, HELD_OUT, strict=True)
    ]
    roofline = ridgebench.validate(write_timings(tmp_path / "v100.csv", times))["roofline"]
    assert roofline["fitted"]["error"] < 1e-3
    assert roofline["set_aside"]["bias"] == pytest.approx(-0.2, abs=2e-3)


def test_kinds_are_fitted_in_turn_and_a_later_one_undoes_nothing(tmp_path):
    cells = [
        f"lstm:batch={b},input=0,hidden={h},steps={s}"
        for b, h, s in itertools.product((4, 64), (256, 1024), (2, 9, 40))
    ]
    (tmp_path / "a.toml").write_text('base = "v100"\nlaunch_us = 8')
    (tmp_path / "b.toml").write_text('base = "v100"\nlaunch_us = 2\nrecurrent_step_us = 25')
    gemms, steps = (
        timed(LAYERS, tmp_path / "a.toml", "f16"),
        timed(cells, tmp_path / "b.toml", "f16"),
    )

    def calibrate(name, rows, device):
        path = write_rows(tmp_path / f"{name}.csv", rows)
        out = tmp_path / f"{name}.toml"
        found = ridgebench.calibrate(path, device=device, out=out, evaluations=60)
        return out, {each["key"]: each["value"] for each in found["figures"]}

    first, of_gemms = calibrate("first", gemms, "v100")
    second, of_cells = calibrate("second", steps, first)
    _, together = calibrate("together", steps + gemms, "v100")
    errors = [
        ridgebench.validate(tmp_path / "first.csv", device=d)["error"] for d in (first, "v100")
    ]
    assert errors[0] < errors[1] / 5
    assert len(of_gemms) <= 10
    assert "fma_efficiency" not in of_gemms, "it moves no product on tensor cores"
    assert "recurrent_step_us" in of_cells.keys() - of_gemms.keys()
    assert together == of_gemms | of_cells
    assert times_of(second) == times_of(first)
    (device,) = ridgebench.devices(second)["devices"]
    sources = {each["kind"]: each["source"] for each in device["errors"] if each["dtype"] == "f16"}
    assert (sources["gemm"], sources["lstm"]) == ("first.csv, cache cold", "second.csv, cache cold")


@pytest.mark.parametrize(
    "text",
    [
        'layer,dtype,pass,time_us\r\n"gemm:m=1,n=2,k=3",f16,forward,1500.5\r\n',
        "\ufeffMy GPU\n\nTime (ms);DType;LAYER\n1,5005;FP16;gemm:m=1,n=2,k=3\n;;\n",
        "layer\ttime [\xb5s]\n# first\ngemm:m=1,n=2,k=3\t1,500.5\n",
        "layer, time_s, note\ngemm:m=1,n=2,k=3, 1.5005e-3, unquoted,\n",
        "layer time\ngemm:m=1,n=2,k=3   1500500ns\n",
    ],
)
def test_timings_read_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    (row,) = ridgebench.validate(tmp_path / "t.csv", device="v100")["rows"]
    assert (row["layer"], row["dtype"]) == ("gemm:m=1,n=2,k=3", "f16")
    assert row["measured_s"] == pytest.approx(1.5005e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "no header names a layer and a time"),
        ("layer,time_us\n", "no measured time"),
        ("layer,time\neltwise:size=8,5", r"csv:2: the time '5' has no unit"),
        ("layer,time_us,time_ms\neltwise:size=8,5,5", "csv:1: two columns"),
        ("layer,time_us\neltwise:size=8,5\neltwise:size=8,0", "csv:3: .* positive number"),
        ("layer,time_us\neltwise:size=8,nan", "csv:2: .* positive number"),
        ("layer,time_us\neltwise:size=8,1e-320", "csv:2: .* positive number"),
        ("layer,time_us\neltwise:size=8,5,25", "csv:2: it has more cells"),
        ("layer;time_us\neltwise:size=8;1,234", "csv:2: .* decimals or thousands"),
        ("layer,time_us\nresnet50,5", "csv:2: .*resnet50"),
    ],
)
def test_bad_timings_name_the_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ridgebench.InputError, match=message):
        ridgebench.validate(tmp_path / "t.csv", device="v100")


def test_results_give_their_measured_records_in_their_own_cache_mode(tmp_path):
    layers = [LAYERS[0], *LAYERS[:5]]
    document = ridgebench.run(layers, device="v100,tpu-v1,ascend-910", cache=6).to_dict()
    for item in document["records"] + document["devices"]:
        if "ascend-910" not in (item.get("device"), item["name"]):
            item["provenance"] = "measured"
    (tmp_path / "results.json").write_text(json.dumps(document))
    with pytest.raises(ridgebench.InputError, match="v100, tpu-v1; choose one with --measured"):
        ridgebench.validate(tmp_path, device="v100")
    found = ridgebench.validate(tmp_path, device="v100", measured="v100")
    assert (len(found["rows"]), found["cache"], found["error"]) == (5, ["6"], 0)
    with pytest.raises(ridgebench.InputError, match="matches --cache warm"):
        ridgebench.validate(tmp_path, device="v100", measured="v100", cache="warm")


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """The rows that are held out are 25% slower, which a fit must not see."""
    folder = tmp_path_factory.mktemp("calibrated")
    parameters = "".join(f"{key} = {value}\n" for key, value in TRUTH.items())
    (folder / "truth.toml").write_text(f'base = "tpu-v1"\n{parameters}')
    times = zip(times_of(folder / "truth.toml"), HELD_OUT, strict=True)
    path = write_timings(
        folder / "t.csv", [time * (1.25 if held_out else 1) for time, held_out in times]
    )
    out = folder / "mine.toml"
    return out, ridgebench.calibrate(path, device="tpu-v1", fit=FIT, out=out, evaluations=80)


def test_calibration_recovers_known_parameters(calibrated):
    path, found = calibrated
    parameters = parameters_of(path)
    for key, value in TRUTH.items():
        assert parameters[key]["value"] == pytest.approx(value, rel=0.01)
        assert parameters[key]["basis"] == "fitted"
    assert [parameter["state"] for parameter in found["figures"]] == [
        "fitted",
        "fitted",
        "unconstrained",
    ]
    assert parameters["memory_gib"] == parameters_of("tpu-v1")["memory_gib"]
    assert uncertainty_of(path) == pytest.approx(0.2, abs=0.005)
    assert ridgebench.validate(path.with_name("t.csv"), device=path)["rows"] == found["rows"]


def test_a_narrow_range_ends_at_its_bound_and_repeats(calibrated):
    timings = calibrated[0].with_name("t.csv")
    first, second = (
        ridgebench.calibrate(timings, device="tpu-v1", fit=FIT[1] + "=20:50", evaluations=24)
        for _ in range(2)
    )
    assert first | {"context": None} == second | {"context": None}
    assert (first["figures"][0]["value"], first["figures"][0]["state"]) == (50, "at upper bound")


def test_calibration_never_ends_worse_than_it_began(cli, tmp_path):
    path = write_timings(tmp_path / "v100.csv", times_of("v100"))
    out = tmp_path / "v100.toml"
    found = cli("calibrate", path, "--fit", "clock_mhz=100:200", "--out", out, "--json")
    assert found["fitted"]["error"] < 1e-12
    assert parameters_of(out)["clock_mhz"]["value"] == parameters_of("v100")["clock_mhz"]["value"]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("# name.*", 'name = "x"\ntdp_w = 10\nbusy_w = 9\nidle_w = 1\nhost_latency_us = 9', True),
        ("# name.*", "memory_gib = 9", True),
        ("# name.*", "array_side = 128", False),
        (r"clock_mhz = [\d.]+", "clock_mhz = 600", False),
        (r"(?m)^clock_mhz.*", "", False),
        (r"error = [\d.]+", "error = 0.001", False),
        (r"(?s)probes = .*", "", False),
    ],
)
def test_an_edited_file_keeps_only_errors_that_it_has_earned(calibrated, tmp_path, old, new, kept):
    path = tmp_path / "edited.toml"
    path.write_text(re.sub(old, new, calibrated[0].read_text()))
    assert (uncertainty_of(path) is not None) == kept
    assert bool(ridgebench.devices(path)["warnings"]) != kept


def test_every_device_survives_being_printed_as_a_file(calibrated, tmp_path):
    devices = ridgebench.devices()["devices"]
    for source in [calibrated[0], *(d["name"] for d in devices if d["provenance"] != "measured")]:
        (tmp_path / "copy.toml").write_text(ridgebench.device_toml(source))
        old, new = ridgebench.devices([source, tmp_path / "copy.toml"])["devices"]
        assert all(old[key] == new[key] for key in ("figures", "errors", "roofs")), source


def test_a_range_beyond_what_a_parameter_can_be_is_refused(tmp_path):
    with pytest.raises(ridgebench.InputError, match="from 1e-6 to 1e6"):
        ridgebench.calibrate(tmp_path / "v100.csv", fit="launch_us=1e-300:1e300")
