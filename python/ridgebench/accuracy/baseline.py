"""The fitted roofline that an error is held against: what four parameters reach on the same rows.

Its time is a constant plus a soft maximum of ops / rate and bytes / bandwidth. A recurrent layer
pays that at every step, and a network for every layer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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


def _scaled(amounts: Vector, totals: Vector, measured: Vector) -> Vector:
    """In seconds, at the rate of the fastest of the rows with those totals."""
    fastest = (totals / measured[:, None]).max(axis=0)
    return np.asarray(amounts / np.where(fastest > 0, fastest, 1))


def _layer_times(x: Vector, work: Vector, overheads: Vector) -> Vector:
    """`x` has the logarithms of the two slowdowns, the exponent, and the overheads' factors."""
    powers = x[2] * (np.log(work) + x[:2])
    return np.asarray(np.exp(np.logaddexp(*powers.T) / x[2]) + overheads @ x[3:])


def _best_fit(errors: Callable[[Vector], Vector], overheads: int) -> Vector:
    from scipy.optimize import least_squares  # SciPy is slow to import.

    bounds = ([-10, -10, 1, *[0] * overheads], [10, 10, 32, *[np.inf] * overheads])
    fits = (
        least_squares(
            errors,
            [0.1, 0.1, softness, 0.8, *[0.1] * (overheads - 1)],
            bounds=bounds,
            loss="soft_l1",
            f_scale=0.005,
            ftol=1e-5,
            max_nfev=60,
        ).x
        for softness in _SOFTNESS_STARTS
    )
    return np.asarray(min(fits, key=lambda x: np.abs(errors(x)).mean()))


def _fitted_times(cases: Sequence[Case], terms: Sequence[str]) -> Vector | None:
    """None if the rows are too few."""
    fitted = np.array([not case.row.held_out for case in cases])
    if fitted.sum() < _PARAMETERS:
        return None
    measured = np.array([case.row.measured_s for case in cases])
    work = np.array([(max(c.layer.ops, 1), _moved_bytes(c)) for c in cases], dtype=float)
    steps = np.array([case.layer.steps for case in cases], dtype=float)
    others = amounts_of(cases, [term for term in terms if term != "constant"])
    overheads = np.column_stack([steps, others])
    work, overheads = (_scaled(each, each[fitted], measured[fitted]) for each in (work, overheads))

    def errors(x: Vector) -> Vector:
        return np.asarray((_layer_times(x, work, overheads) / measured - 1)[fitted])

    return _layer_times(_best_fit(errors, overheads.shape[1]), work, overheads)


def roofline_times(cases: Sequence[Case], overhead: OverheadChoice) -> list[float | None]:
    """Each case's seconds, from a fit to the rows of its dtype and kind that are not held out."""
    found: list[float | None] = [None] * len(cases)
    for group, places in places_by_group(cases).items():
        times = _fitted_times([cases[place] for place in places], overhead.terms_for(*group))
        if times is not None:
            for place, time in zip(places, times.tolist(), strict=True):
                found[place] = time
    return found


class NetworkWork(NamedTuple):
    sizes: Vector
    """The ops and the bytes of each distinct layer."""
    counts: Vector
    measured_s: float
    held_out: bool


def network_roofline_times(networks: Sequence[NetworkWork]) -> list[float] | None:
    """From a fit to those that are not held out. None if they are too few."""
    fitted = np.array([not each.held_out for each in networks])
    if fitted.sum() < _PARAMETERS:
        return None
    measured = np.array([each.measured_s for each in networks])
    counts = np.concatenate([each.counts for each in networks])
    starts = np.cumsum([0, *(len(each.counts) for each in networks[:-1])])
    amounts = np.column_stack([np.vstack([each.sizes for each in networks]), np.ones(len(counts))])
    totals = np.add.reduceat(amounts * counts[:, None], starts)
    amounts = _scaled(amounts, totals[fitted], measured[fitted])

    def times(x: Vector) -> Vector:
        return np.add.reduceat(_layer_times(x, amounts[:, :2], amounts[:, 2:]) * counts, starts)

    return list(map(float, times(_best_fit(lambda x: (times(x) / measured - 1)[fitted], 1))))
