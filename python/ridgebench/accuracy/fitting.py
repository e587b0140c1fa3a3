"""Fits a set of parameters to the rows of one device, or of several that share them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case, predict
from ridgebench.accuracy.overhead import OverheadChoice, Vector, fit_overheads
from ridgebench.accuracy.search import Search, SearchAxis, Values
from ridgebench.schema.accuracy import FittedParameter
from ridgebench.schema.device_spec import DeviceSpec
from ridgebench.schema.devices import Parameter

MOST_PARAMETERS = 10
"""For one device and kind of layer."""


@dataclass(frozen=True)
class FitTarget:
    """A device, and rows that it can run. None of them is held out."""

    spec: DeviceSpec
    cases: Sequence[Case]
    overhead: OverheadChoice

    def times(self, changes: Mapping[str, float]) -> Vector | None:
        """None if the changes make the device invalid, or make it refuse a row."""
        try:
            answers = predict(self.spec.changed(changes).open(), self.cases)
        except InputError:
            return None
        if any(isinstance(answer, str) for answer in answers):
            return None
        return np.array(answers, dtype=float)

    def errors(self, changes: Mapping[str, float]) -> Vector | None:
        times = self.times(changes)
        if times is None:
            return None
        times += fit_overheads(self.cases, times, self.overhead)[1]
        return np.asarray(times / np.array([case.row.measured_s for case in self.cases]) - 1)


def parse_range(key: str, text: str) -> tuple[float, float]:
    try:
        least, most = map(float, text.split(":"))
    except ValueError:
        least = most = 0
    if not 1e-6 <= least < most <= 1e6:
        raise InputError(
            f"--fit {key}={text}: a range is LEAST:MOST, both positive, from 1e-6 to 1e6"
        )
    return least, most


def _bounds(parameter: Parameter, text: str, *, is_share: bool) -> tuple[float, float]:
    """Those given as LEAST:MOST, or the parameter's own, or a factor of four each way."""
    if text:
        return parse_range(parameter.key, text)
    value = parameter.value
    least, most = parameter.range or (value / 4, 1 if is_share else 4 * value)
    return least, most


def search_axes(spec: DeviceSpec, wanted: Iterable[str]) -> list[SearchAxis]:
    """Each of `wanted` is KEY or KEY=LEAST:MOST."""
    chip = spec.resolve()
    parameters = {parameter.key: parameter for parameter in chip.parameters}
    kinds = {rule.key: rule.kind for rule in chip.rules}
    parts = (item.partition("=") for item in wanted)
    axes = []
    for key, text in {key.strip(): text for key, _, text in parts if key.strip()}.items():
        if key not in parameters:
            raise InputError("--fit: " + unknown_name("key", key, list(parameters)))
        least, most = _bounds(parameters[key], text, is_share=kinds[key] == "share")
        if whole := kinds[key] == "count":
            least, most = float(math.ceil(least)), float(math.floor(most))
        if not least < most:
            raise InputError(f"--fit {key}: its range leaves no choice; give one as KEY=LEAST:MOST")
        axes.append(SearchAxis(key, parameters[key].value, least, most, whole))
    return axes


def fit(
    targets: Sequence[FitTarget],
    axes: Sequence[SearchAxis],
    evaluations: int,
    on_evaluation: Callable[[], None] = lambda: None,
) -> list[FittedParameter]:
    """The values with the least mean error over all the targets' rows."""

    def errors(values: Values) -> Vector | None:
        on_evaluation()
        changes = {axis.key: value for axis, value in zip(axes, values, strict=True)}
        parts = [target.errors(changes) for target in targets]
        found = [part for part in parts if part is not None]
        return np.concatenate(found) if len(found) == len(parts) else None

    search = Search(axes, errors)
    values = search.minimise(evaluations)
    return [
        FittedParameter(axis.key, axis.start, value, [axis.least, axis.most], state)
        for axis, value, state in zip(axes, values, search.states(values), strict=True)
    ]


def settled_values(parameters: Iterable[FittedParameter]) -> dict[str, float]:
    """Without those that the rows say nothing about."""
    return {p.key: p.value for p in parameters if p.state != "unconstrained" or p.value != p.before}
