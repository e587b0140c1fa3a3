"""A total's margin, against the errors in the runtimes' files."""

import json
import tomllib
from pathlib import Path

import pytest

import ridgebench

FILE = Path(__file__).parents[2] / "compiler/runtimes/compiled.toml"
ERRORS = {
    name: own.get("errors", {}) for name, own in tomllib.loads(FILE.read_text())["on"].items()
}
SIZES = {"num_hidden_layers": 2, "hidden_size": 512, "num_attention_heads": 8}
SIZES |= {"intermediate_size": 2048, "vocab_size": 1024}


def run(network, device, **options):
    return ridgebench.run(network, device=device, **{"runtime": "compiled", **options})


def margin(network, device, **options):
    return run(network, device, **options).totals[0]["margin"]


def layers_error(results):
    """Weighted by time. What is unvalidated counts with 25%."""
    known = [r for r in results.records if r["uncertainty"] is not None]
    seconds = [r["time_s"] * r["count"] for r in known]
    error = sum(time * r["uncertainty"] for time, r in zip(seconds, known, strict=True))
    whole = results.totals[0]["time_s"]
    return (error + 0.25 * (whole - sum(seconds))) / whole


def config(path, model_type):
    path.write_text(json.dumps({"model_type": model_type, **SIZES}))
    return path


def test_the_kind_of_network_comes_from_its_layers_and_not_its_name(tmp_path):
    encoder = config(tmp_path / "llama.json", "bert")
    decoder = config(tmp_path / "resnet50.json", "llama")
    found = {
        "encoder": margin(encoder, "h200"),
        "language_model": margin(decoder, "h200"),
        "sharded": margin(decoder, "h200", tensor_parallel=2),
        "convolutional": margin("resnet50", "h200"),
    }
    assert found == pytest.approx(ERRORS["h200"])
    assert len(set(found.values())) > 2
    assert margin(decoder, "h100") == pytest.approx(ERRORS["h100"]["language_model"])


def test_stored_results_give_the_same_totals(tmp_path):
    results = run("resnet50", "t4,mi300x", out=tmp_path)
    assert ridgebench.load(tmp_path).totals == results.totals


@pytest.mark.parametrize(
    ("network", "options"),
    [("resnet50", {"runtime": "library"}), ("gemm:m=512,n=512,k=512", {}), ("stencil", {})],
)
def test_without_like_networks_it_is_the_sum_of_the_layers_errors(network, options):
    results = run(network, "t4", **options)
    assert results.records[0]["network_margin"] is results.records[0]["least_margin"] is None
    if len(results.totals) == 1:
        assert results.totals[0]["margin"] == pytest.approx(layers_error(results))


def test_what_was_never_timed_takes_the_larger_figure(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "compiled"\n[on.l4.errors]\nconvolutional = 0.01')
    (tmp_path / "chip.toml").write_text('base = "t4"\nclock_mhz = 700')
    assert margin("resnet50", "l4", runtime=tmp_path / "mine.toml") == pytest.approx(0.01)
    for device, options in (
        ("mi300x", {}),
        ("t4", {"runtime": tmp_path / "mine.toml"}),
        (tmp_path / "chip.toml", {}),
        ("t4", {"pass_": "training"}),
    ):
        results = run("resnet50", device, **options)
        expected = max(layers_error(results), ERRORS["gpu"]["convolutional"])
        assert results.totals[0]["margin"] == pytest.approx(expected)
