"""Equal work in different forms takes about equally long: a few draws of scripts/cliffs.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/cliffs.py"))
LAYER_KINDS = [kind for kind in SCRIPT["KINDS"] if kind != "training"]


def cliffs(device, kinds):
    findings = SCRIPT["sweep"](str(device), kinds, seed=0, draws=3)
    assert findings
    return [str(finding) for finding in findings if finding.is_cliff]


@pytest.mark.parametrize(
    "device", ["tpu-v1", "tpu-v4", "tpu-v7", "ascend-310p", "ascend-910b", "t4", "h100", "skylake"]
)
def test_no_form_of_a_layer_is_far_slower_than_another(device):
    assert not cliffs(device, LAYER_KINDS)


def test_the_sweep_finds_a_planted_cliff(tmp_path):
    (tmp_path / "slow.toml").write_text('base = "tpu-v5e"\nint8_speedup = 0.05')
    assert cliffs(tmp_path / "slow.toml", ["dtypes"])
