"""The narrow formats' rounding, against ml_dtypes and NumPy."""

import ml_dtypes
import numpy as np
import pytest

from ridgebench import _core

FLOATS = {
    "fp8": ml_dtypes.float8_e4m3fn,
    "nvfp4": ml_dtypes.float4_e2m1fn,
    "mxfp4": ml_dtypes.float4_e2m1fn,
}


def rounded(name, values):
    return np.array(_core.round_to_format(name, values.tolist()))


def around(held):
    """Each value, each tie between two, and the floats on either side of both."""
    held = np.unique(held[np.isfinite(held)]).astype(np.float64)
    points = np.concatenate([held, (held[1:] + held[:-1]) / 2]).astype(np.float32)
    return np.concatenate([points, *(np.nextafter(points, np.float32(to)) for to in (-1e38, 1e38))])


@pytest.mark.parametrize("name", FLOATS)
def test_every_value_and_tie_rounds_as_in_ml_dtypes(name):
    kind = FLOATS[name]
    codes = np.arange(2 ** ml_dtypes.finfo(kind).bits, dtype=np.uint8)
    values = around(codes.view(kind).astype(np.float32))
    assert len(values) > 80
    np.testing.assert_array_equal(rounded(name, values), values.astype(kind).astype(np.float64))


@pytest.mark.parametrize("name", FLOATS)
def test_a_narrow_float_saturates_and_keeps_nan(name):
    most = float(ml_dtypes.finfo(FLOATS[name]).max)
    values = np.array([1.2 * most, -1e9, np.inf, np.nan])
    np.testing.assert_array_equal(rounded(name, values), [most, -most, most, np.nan])


def test_int4_holds_the_values_of_ml_dtypes_and_rounds_to_even():
    held = np.arange(16, dtype=np.uint8).view(ml_dtypes.int4).astype(np.float64)
    values = np.concatenate([around(held), [-100, 100]])
    expected = np.clip(np.rint(values), held.min(), held.max())
    assert set(expected) == set(held)
    np.testing.assert_array_equal(rounded("int4", values), expected)


@pytest.mark.parametrize("exponent", [-112, -30, 0, 112])
def test_tf32_has_the_precision_of_f16_over_the_range_of_f32(exponent):
    """Neither library has tf32. Scaled by 2^-112, f16's subnormals are those of tf32."""
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = around(every[np.isfinite(every)].astype(np.float32))
    if exponent != -112:
        values = values[np.abs(values) >= np.finfo(np.float16).smallest_normal]
    expected = values.astype(np.float16).astype(np.float64) * 2.0**exponent
    scaled = values.astype(np.float64) * 2.0**exponent
    np.testing.assert_array_equal(rounded("tf32", scaled), expected)


def test_tf32_overflows_to_infinity():
    most = float(np.finfo(np.float32).max)
    np.testing.assert_array_equal(rounded("tf32", np.array([most, -most])), [np.inf, -np.inf])
