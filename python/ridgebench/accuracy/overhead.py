"""Measurement overhead: what timings include beyond the device, such as a call from the host."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case, places_by_group
from ridgebench.base.arguments import DTYPES
from ridgebench.schema.accuracy import Overhead

Vector = NDArray[np.float64]

TERMS = ("constant", "input", "output", "kv")
"""What each counts is in `_amounts`."""
_QUANTISED_ON_THE_WAY_IN = ("fp8", "nvfp4", "mxfp4")


def _amounts(case: Case) -> tuple[int, ...]:
    return (1, case.layer.inputs, case.layer.outputs, case.layer.new_keys_and_values)


def _listed(option: str, what: str, text: str, known: Sequence[str]) -> tuple[str, ...]:
    words = tuple(dict.fromkeys(word.strip() for word in text.split(",")))
    for word in words:
        if word not in known:
            raise InputError(f"{option}: " + unknown_name(what, word, list(known)))
    return words


@dataclass(frozen=True)
class OverheadChoice:
    dtypes: Sequence[str] = ()
    """Those whose overhead is fitted."""
    terms: Sequence[str] = ()
    """If empty, each kind of layer has its usual ones."""

    @staticmethod
    def of(harness: bool | str, terms: str | None) -> "OverheadChoice":
        """`harness` is for all dtypes, for none, or lists them. Naming terms asks for it too."""
        chosen = () if terms is None else _listed("--harness-terms", "term", terms, TERMS)
        if isinstance(harness, str) and harness:
            return OverheadChoice(_listed("--harness-for", "dtype", harness, DTYPES), chosen)
        return OverheadChoice(tuple(DTYPES) if harness or chosen else (), chosen)

    def terms_for(self, dtype: str, kind: str) -> Sequence[str]:
        if dtype not in self.dtypes:
            return ()
        if self.terms:
            return self.terms
        if kind == "gemm":
            return TERMS[:2] if dtype in _QUANTISED_ON_THE_WAY_IN else TERMS[:3]
        return ("constant", "kv") if kind == "attention" else ("constant",)


def amounts_of(cases: Sequence[Case], terms: Sequence[str]) -> Vector:
    """A row for each case, and a column for each term."""
    every = np.array([_amounts(case) for case in cases], dtype=float)
    return every[:, [TERMS.index(term) for term in terms]]


def _least_absolute(terms: Vector, wanted: Vector) -> Vector:
    """The c >= 0 with the least sum of |terms c - wanted|. The dual linear program has only a
    constraint for each term, and their multipliers are c."""
    from scipy.optimize import linprog  # SciPy is slow to import.

    scale = np.maximum(terms.max(axis=0), np.finfo(float).tiny)
    dual = linprog(-wanted, A_ub=(terms / scale).T, b_ub=np.zeros(len(scale)), bounds=(-1, 1))
    if not dual.success:
        raise RuntimeError(f"the measurement overhead could not be fitted: {dual.message}")
    return np.asarray(np.abs(dual.ineqlin.marginals) / scale)


def fit_overheads(
    cases: Sequence[Case], predicted: Vector, choice: OverheadChoice
) -> tuple[list[Overhead], Vector]:
    """The terms of each dtype and kind, at the least mean relative error of the rows that are not
    held out; and the seconds that they add to every case."""
    overheads, added = [], np.zeros(len(cases))
    for (dtype, kind), places in places_by_group(cases).items():
        if not (terms := choice.terms_for(dtype, kind)):
            continue
        own = [cases[place] for place in places]
        amounts = amounts_of(own, terms)
        fitted = np.array([not case.row.held_out for case in own])
        factors = np.zeros(len(terms))
        if fitted.any():
            times = np.array([case.row.measured_s for case in own])[fitted]
            missing = 1 - predicted[places][fitted] / times
            factors = _least_absolute(amounts[fitted] / times[:, None], missing)
        added[places] = amounts @ factors
        seconds = dict(zip(terms, factors.tolist(), strict=True))
        overheads.append(Overhead(dtype, kind, list(terms), *(seconds.get(t, 0.0) for t in TERMS)))
    return overheads, added
