"""What a table's harness adds to a device's time: a call, and work on inputs and results."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case
from ridgebench.base.arguments import DTYPES, Json

Vector = NDArray[np.float64]
TERMS = ("constant_s", "per_input_s", "per_output_s")


def _least_absolute(terms: Vector, wanted: Vector) -> Vector:
    """The c >= 0 with the least sum of |terms c - wanted|. The dual linear program has only a
    constraint for each term, and their multipliers are c."""
    from scipy.optimize import linprog  # SciPy is slow to import.

    scale = np.maximum(terms.max(axis=0), np.finfo(float).tiny)
    dual = linprog(-wanted, A_ub=(terms / scale).T, b_ub=np.zeros(len(scale)), bounds=(-1, 1))
    if not dual.success:
        raise RuntimeError(f"the harness could not be fitted: {dual.message}")
    return np.asarray(np.abs(dual.ineqlin.marginals) / scale)


def harnessed(harness: bool | str) -> tuple[str, ...]:
    """The dtypes that have a harness: all, none, or those listed with commas."""
    if isinstance(harness, bool):
        return DTYPES if harness else ()
    dtypes = tuple(dtype.strip() for dtype in harness.split(","))
    for dtype in dtypes:
        if dtype not in DTYPES:
            raise InputError("--harness-for: " + unknown_name("dtype", dtype, DTYPES))
    return dtypes


def fit_harness(
    cases: Sequence[Case], predicted: Vector, dtypes: Sequence[str]
) -> tuple[list[Json], Vector]:
    """Each dtype's terms, at the least mean relative error of the rows that are not set aside;
    and the seconds that they add to every case. A gemm has m k inputs and m n outputs."""
    terms = np.array([(1, case.inputs, case.outputs) for case in cases], dtype=float)
    measured = np.array([case.measured_s for case in cases])
    harness, added = [], np.zeros(len(cases))
    for dtype in dict.fromkeys(case.dtype for case in cases if case.dtype in dtypes):
        own = np.array([case.dtype == dtype for case in cases])
        fitted = own & np.array([not case.set_aside for case in cases])
        factors = np.zeros(len(TERMS))
        if fitted.any():
            times = measured[fitted]
            factors = _least_absolute(terms[fitted] / times[:, None], 1 - predicted[fitted] / times)
        added[own] = terms[own] @ factors
        harness.append({"dtype": dtype} | dict(zip(TERMS, factors.tolist(), strict=True)))
    return harness, added
