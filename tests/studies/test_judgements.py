"""Thresholds, margins and flip factors, and the numerical experiments behind the studies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ridgebench import InputError, _core
from ridgebench.engine.counts import counts_of

figures = st.floats(1e-3, 1e3)


def judged(value, least=None, most=None, margin=0.0, validated=False):
    return _core.judge({"value": value, "margin": margin, "validated": validated}, least, most)


@pytest.mark.parametrize(
    ("value", "outcome", "factor"),
    [(5, "fails", 2), (9, "tie", 10 / 9), (20, "holds", 2), (45, "tie", 1.125), (80, "fails", 2)],
)
def test_a_margin_that_reaches_across_a_threshold_is_a_tie(value, outcome, factor):
    found = judged(value, 10, 40, margin=0.25)
    assert (found["outcome"], found["flip_factor"]) == (outcome, pytest.approx(factor))


@given(figures, figures)
def test_an_error_of_the_flip_factor_just_flips_the_outcome(value, least):
    found = judged(value, least)
    step = -1 if found["met"] else 1
    assert judged(value * (found["flip_factor"] * 1.001) ** step, least)["met"] != found["met"]
    assert judged(value * (found["flip_factor"] * 0.999) ** step, least)["met"] == found["met"]


def test_margins_of_a_quotient_multiply_and_one_unvalidated_side_is_enough():
    above = {"value": 6, "margin": 0.1, "validated": True}
    below = {"value": 3, "margin": 0.2, "validated": False}
    assert _core.quotient(above, below) == {
        "value": 2,
        "margin": pytest.approx(0.32),
        "validated": False,
    }


@pytest.mark.parametrize(
    ("values", "verdict", "factor"),
    [
        ([], "needs-hardware", None),
        ([2, 8], "holds", 2),
        ([0.1, 0.25], "fails", 4),
        ([2, 8, 0.2, 0.5], "depends", 5),
    ],
)
def test_a_verdict_needs_all_of_its_evidence(values, verdict, factor):
    ruling = _core.rule([judged(value, 1) for value in values])
    assert (ruling["verdict"], ruling["flip_factor"]) == (verdict, factor)


def test_no_error_of_a_model_settles_what_measurements_dispute():
    sure = [judged(value, 1, validated=True) for value in (3, 0.2)]
    assert _core.rule(sure) == {"verdict": "depends", "provisional": False, "flip_factor": None}
    assert _core.rule([*sure, judged(1.1, 1)])["flip_factor"] is None


@pytest.mark.parametrize("case", [(float("nan"), 1), (-1, 1), (1, None), (1, 2, 1), (1, 0)])
def test_nonsense_is_not_judged(case):
    with pytest.raises(InputError):
        judged(*case)


def test_int8_error_is_that_of_quantised_operands_and_outputs():
    # Operands cut to 128 steps of their range err by 1/128 of their deviation each; the output's
    # steps of 1/32 add 1/32 / sqrt(12) against its deviation of 2/3.
    expected = np.hypot(2**0.5 / 128, 1 / 32 / 12**0.5 / (2 / 3))
    tpu, layer = _core.open_device("tpu-v1"), "gemm:m=32,n=256,k=1024"
    assert _core.output_error(tpu, layer, "int8", "", "f32") == pytest.approx(expected, rel=0.15)
    assert "no f32" in _core.output_error(tpu, layer, "f32", "", "f32")


def test_a_real_device_gives_its_error_too():
    cpu, layer = _core.open_device("cpu"), "stencil:shape=star,radius=1,size=8x8x32"
    assert 0 < _core.output_error(cpu, layer, "f32", cpu.implementations(layer)[0], "f32") < 1e-6


def test_paradnn_members_have_the_macs_of_their_definitions():
    dense = counts_of(_core.compile(_core.fc_member(8, 512, 64)))
    assert dense.macs == 64 * (2000 * 512 + 7 * 512**2 + 512 * 1000)
    stack = counts_of(_core.compile(_core.rnn_member("lstm", 5, 100, 16)))
    assert stack.macs == 16 * 50 * (5 * 8 * 100**2 + 100 * 1024)
    resnet18 = counts_of(_core.compile(_core.cnn_member(False, 2, 64, 1)))
    assert resnet18.macs == pytest.approx(1.814e9, rel=0.001)
