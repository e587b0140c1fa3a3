"""Measurement overhead: what timings include beyond the device, such as a call from the host."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case
from ridgebench.base.arguments import DTYPES
from ridgebench.schema.accuracy import Overhead

Vector = NDArray[np.float64]


def _least_absolute(terms: Vector, wanted: Vector) -> Vector:
    """The c >= 0 with the least sum of |terms c - wanted|. The dual linear program has only a
    constraint for each term, and their multipliers are c."""
    from scipy.optimize import linprog  # SciPy is slow to import.

    scale = np.maximum(terms.max(axis=0), np.finfo(float).tiny)
    dual = linprog(-wanted, A_ub=(terms / scale).T, b_ub=np.zeros(len(scale)), bounds=(-1, 1))
    if not dual.success:
        raise RuntimeError(f"the measurement overhead could not be fitted: {dual.message}")
    return np.asarray(np.abs(dual.ineqlin.marginals) / scale)


def overhead_dtypes(harness: bool | str) -> tuple[str, ...]:
    """The dtypes that --harness asks for: all, none, or those listed with commas."""
    if isinstance(harness, bool) or not harness:
        return tuple(DTYPES) if harness else ()
    dtypes = tuple(dtype.strip() for dtype in harness.split(","))
    for dtype in dtypes:
        if dtype not in DTYPES:
            raise InputError("--harness-for: " + unknown_name("dtype", dtype, DTYPES))
    return dtypes


def fit_overheads(
    cases: Sequence[Case], predicted: Vector, dtypes: Sequence[str]
) -> tuple[list[Overhead], Vector]:
    """Each dtype's terms, at the least mean relative error of the rows that are not held out;
    and the seconds that they add to every case. A gemm has m k inputs and m n outputs."""
    terms = np.array([(1, case.inputs, case.outputs) for case in cases], dtype=float)
    measured = np.array([case.row.measured_s for case in cases])
    overheads, added = [], np.zeros(len(cases))
    for dtype in dict.fromkeys(case.row.dtype for case in cases if case.row.dtype in dtypes):
        own = np.array([case.row.dtype == dtype for case in cases])
        fitted = own & np.array([not case.row.held_out for case in cases])
        factors = np.zeros(terms.shape[1])
        if fitted.any():
            times = measured[fitted]
            factors = _least_absolute(terms[fitted] / times[:, None], 1 - predicted[fitted] / times)
        added[own] = terms[own] @ factors
        overheads.append(Overhead(dtype, *factors.tolist()))
    return overheads, added
