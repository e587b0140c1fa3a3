"""`--runtime` in the commands, results with fused layers, and the times of a model's replies."""

import csv
import json

import pytest

import ridgebench
from ridgebench import InputError

REPLY = {"device": "h100", "input_len": 64, "output_len": 5}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.json"
    sizes = {"hidden_size": 256, "intermediate_size": 512, "vocab_size": 1000}
    path.write_text(json.dumps({"model_type": "llama", "num_hidden_layers": 2, **sizes}))
    return path


def saved(results, path):
    path.write_text(json.dumps(results.to_dict()))
    return path


def test_only_a_config_is_compiled_by_default(model):
    totals = ridgebench.run(model, "mlp", device="h100", output_len=2).totals
    assert [total["runtime"] for total in totals] == ["compiled", "library"]
    assert totals[1]["ttft_s"] is totals[1]["tpot_s"] is totals[1]["tokens_per_s"] is None


@pytest.mark.parametrize(
    "options", [{}, {"runtime": "eager"}, {"runtime": "library"}, {"tensor_parallel": 2}]
)
@pytest.mark.parametrize("batch", [1, 6])
def test_the_first_token_is_one_prompts_prefill(model, tmp_path, options, batch):
    alone = ridgebench.run(model, **REPLY | options | {"output_len": 1}).totals[0]
    assert alone["ttft_s"] == alone["time_s"]
    assert alone["tpot_s"] is None
    results = ridgebench.run(model, batch=batch, **REPLY | options)
    (total,) = results.totals
    assert total["ttft_s"] == pytest.approx(alone["time_s"])
    assert total["tpot_s"] == pytest.approx((total["time_s"] - alone["time_s"]) / 4)
    assert total["tokens_per_s"] == pytest.approx(batch * 5 / total["time_s"])
    assert ridgebench.load(saved(results, tmp_path / "results.json")).totals == [total]


@pytest.mark.parametrize("options", [{"filter": "prefill"}, {"pass_": "training"}])
def test_a_part_or_training_has_no_reply_times(model, options):
    (total,) = ridgebench.run(model, batch=2, **REPLY | options).totals
    assert total["ttft_s"] is total["tpot_s"] is total["tokens_per_s"] is None


def test_a_runtime_file_derives_from_a_built_in_one(model, tmp_path):
    path = tmp_path / "unfused.toml"
    path.write_bytes('base = "compiled"\r\nfusions = []\r\n'.encode("utf-16"))
    records = ridgebench.run(model, runtime=path, **REPLY).records
    assert {(r["runtime"], r["fused_into"]) for r in records} == {("unfused", None)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fusion = []", "mine.toml: .*'fusion'"),
        ("base = ", "mine.toml"),
        ("", "mine.toml: it is empty"),
        ('name = ""', "mine.toml: its `name` is empty"),
        ('name = "eager"', "mine.toml: 'eager' is a built-in runtime's name"),
    ],
)
def test_a_faulty_runtime_file_is_named(tmp_path, text, words):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        ridgebench.describe("mlp", runtime=tmp_path / "mine.toml")


def test_a_sweep_has_runtimes_and_shardings_as_axes(model):
    points = ridgebench.sweep(model, runtime="compiled,eager", tensor_parallel="2,3", **REPLY)[
        "points"
    ]
    assert [point["status"] for point in points] == ["ok", "ok", "invalid", "invalid"]
    for point, runtime in zip(points, ("compiled", "eager"), strict=False):
        (total,) = ridgebench.run(model, runtime=runtime, tensor_parallel=2, **REPLY).totals
        for key in ("runtime", "tensor_parallel", "time_s", "ttft_s", "tpot_s", "tokens_per_s"):
            assert point[key] == total[key]


def test_runtimes_and_shardings_of_one_network_stay_apart(model, tmp_path):
    choices = [{}, {"runtime": "eager"}, {"tensor_parallel": 2}]
    runs = [ridgebench.run(model, batch=2, **REPLY | options) for options in choices]
    totals = ridgebench.report(runs).totals
    assert [(total["workload"], total["device"]) for total in totals] == [
        ("small", "h100"),
        ("small", "h100 (eager)"),
        ("small (tensor parallel 2)", "h100 (2 chips)"),
    ]
    for key in ("time_s", "ttft_s", "energy_j"):
        assert [total[key] for total in totals] == [run.totals[0][key] for run in runs]

    history = tmp_path / "history.db"
    files = [saved(run, tmp_path / f"{number}.json") for number, run in enumerate(runs)]
    ridgebench.history("import", files, history=history)
    rows = ridgebench.export(history=history, format="csv").splitlines()[1:]
    assert len(rows) == sum(not record["fused_into"] for run in runs for record in run.records)


def test_fused_layers_are_in_every_view(model, tmp_path):
    options = REPLY | {"device": "h100,tpu-v5e", "output_len": 1}
    results = ridgebench.run(model, out=tmp_path, trace=True, **options)
    fused = [record for record in results.records if record["fused_into"]]
    page = (tmp_path / "report.html").read_text()
    assert all(f"in {record['fused_into']}" in page for record in fused)
    assert "TTFT" in page
    assert "No advice" not in page
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum("layer" in e.get("args", {}) for e in events) == len(results.records) - len(fused)

    rated = ridgebench.report(results, tdp={"h100": 100})
    assert rated.totals[0]["energy_j"] == pytest.approx(100 * results.totals[0]["time_s"])
    json.dumps(rated.to_dict(), allow_nan=False)


def test_layers_that_are_all_fused_are_not_ranked(model):
    results = ridgebench.run(model, filter="block1.key$", **REPLY | {"device": "h100,a100"})
    assert {record["time_s"] for record in results.records} == {0}
    assert not any(ranking["winners"] for ranking in results.verdicts[0]["rankings"])
    results.figure("matrix")


def test_a_suite_finds_its_runtime_file_beside_it(model, tmp_path):
    (tmp_path / "mine.toml").write_text('base = "compiled"')
    keys = 'runtime = "mine.toml"\ntensor-parallel = 2\ndevice = "h100"\noutput_len = 1'
    (tmp_path / "suite.toml").write_text(f'workloads = "{model}"\n{keys}')
    history = tmp_path / "history.db"
    ridgebench.nightly(tmp_path / "suite.toml", history=history, out=tmp_path / "site")
    rows = list(csv.DictReader(ridgebench.export(history=history, format="csv").splitlines()))
    assert {(row["runtime"], row["tensor_parallel"]) for row in rows} == {("mine", "2")}
    assert all(float(row["time_s"]) > 0 for row in rows)
