"""The fitted roofline that an error is held against: what four parameters reach on the same rows.

Its time is a constant plus a soft maximum of ops / rate and bytes / bandwidth. A recurrent layer
pays that at every step."""

from collections.abc import Sequence

import numpy as np

from ridgebench import _core
from ridgebench.accuracy.cases import Case, places_by_group
from ridgebench.accuracy.overhead import OverheadChoice, Vector, amounts_of

_PARAMETERS = 4
_SOFTNESS_STARTS = (1.5, 6.0)


def _moved_bytes(case: Case) -> float:
    layer, dtype = case.layer, case.row.dtype
    once = _core.layer_bytes(layer.layer, dtype)
    if layer.kind == "allreduce":
        return once * (1 - 1 / layer.number("chips"))
    return once + (layer.steps - 1) * layer.weights * _core.BYTES_PER_ELEMENT[dtype]


def _fitted_times(cases: Sequence[Case], terms: Sequence[str]) -> Vector | None:
    """None if the rows are too few."""
    fitted = np.array([not case.row.held_out for case in cases])
    if fitted.sum() < _PARAMETERS:
        return None
    from scipy.optimize import least_squares  # SciPy is slow to import.

    measured = np.array([case.row.measured_s for case in cases])

    def scaled(amounts: Vector) -> Vector:
        """In seconds, at the rate of the fastest row."""
        fastest = (amounts[fitted] / measured[fitted, None]).max(axis=0)
        return np.asarray(amounts / np.where(fastest > 0, fastest, 1))

    work = scaled(np.array([(max(c.layer.ops, 1), _moved_bytes(c)) for c in cases], dtype=float))
    steps = np.array([case.layer.steps for case in cases], dtype=float)
    others = amounts_of(cases, [term for term in terms if term != "constant"])
    overheads = scaled(np.column_stack([steps, others]))

    def times(x: Vector) -> Vector:
        """`x` has the logarithms of the two slowdowns, the exponent, and the overheads' factors."""
        powers = x[2] * (np.log(work) + x[:2])
        return np.asarray(np.exp(np.logaddexp(*powers.T) / x[2]) + overheads @ x[3:])

    def errors(x: Vector) -> Vector:
        return np.asarray((times(x) / measured - 1)[fitted])

    more = overheads.shape[1]
    bounds = ([-10, -10, 1, *[0] * more], [10, 10, 32, *[np.inf] * more])
    fits = (
        least_squares(
            errors,
            [0.1, 0.1, softness, 0.8, *[0.1] * (more - 1)],
            bounds=bounds,
            loss="soft_l1",
            f_scale=0.005,
            ftol=1e-5,
            max_nfev=60,
        ).x
        for softness in _SOFTNESS_STARTS
    )
    return times(min(fits, key=lambda x: np.abs(errors(x)).mean()))


def roofline_times(cases: Sequence[Case], overhead: OverheadChoice) -> list[float | None]:
    """Each case's seconds, from a fit to the rows of its dtype and kind that are not held out."""
    found: list[float | None] = [None] * len(cases)
    for group, places in places_by_group(cases).items():
        times = _fitted_times([cases[place] for place in places], overhead.terms_for(*group))
        if times is not None:
            for place, time in zip(places, times.tolist(), strict=True):
                found[place] = time
    return found
