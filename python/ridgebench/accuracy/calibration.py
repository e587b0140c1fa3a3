"""Fits a device's parameters to measured times."""

import math
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from msgspec.structs import asdict, replace

from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case, predict
from ridgebench.accuracy.overhead import Vector, fit_overheads
from ridgebench.accuracy.search import Search, SearchAxis, Values
from ridgebench.accuracy.validation import Experiment, compare
from ridgebench.base.arguments import Progress, texts_of
from ridgebench.schema.accuracy import CalibrationReport, ErrorsBefore, FittedParameter, Validation
from ridgebench.schema.device_spec import CalibratedError, Calibration, DeviceSpec
from ridgebench.schema.devices import Parameter

_MOST_PARAMETERS = 10


def _bounds(parameter: Parameter, text: str, *, is_share: bool) -> tuple[float, float]:
    """Those given as LEAST:MOST, or the parameter's own, or a factor of four each way."""
    if not text:
        value = parameter.value
        least, most = parameter.range or (value / 4, 1 if is_share else 4 * value)
        return least, most
    try:
        least, most = map(float, text.split(":"))
    except ValueError:
        least = most = 0
    if not 1e-6 <= least < most <= 1e6:
        raise InputError(
            f"--fit {parameter.key}={text}: a range is LEAST:MOST, both positive, from 1e-6 to 1e6"
        )
    return least, most


def search_axes(spec: DeviceSpec, fit: str | Iterable[str] | None) -> list[SearchAxis]:
    """The parameters that --fit names, or by default those that have a range."""
    chip = spec.resolve()
    parameters = {parameter.key: parameter for parameter in chip.parameters}
    kinds = {rule.key: rule.kind for rule in chip.rules}
    wanted = {key: "" for key, parameter in parameters.items() if parameter.range}
    if fit is not None:
        items = (item.partition("=") for text in texts_of(fit) for item in text.split(","))
        wanted = {key.strip(): bounds for key, _, bounds in items if key.strip()}
    if not wanted:
        raise InputError(f"name the parameters of {spec.name} to fit with --fit KEY,KEY")
    if len(wanted) > _MOST_PARAMETERS:
        raise InputError(
            f"at most {_MOST_PARAMETERS} parameters are fitted, not {len(wanted)}; "
            "choose fewer with --fit"
        )
    axes = []
    for key, text in wanted.items():
        if key not in parameters:
            raise InputError("--fit: " + unknown_name("key", key, list(parameters)))
        least, most = _bounds(parameters[key], text, is_share=kinds[key] == "share")
        if whole := kinds[key] == "count":
            least, most = float(math.ceil(least)), float(math.floor(most))
        if not least < most:
            raise InputError(f"--fit {key}: its range leaves no choice; give one as KEY=LEAST:MOST")
        axes.append(SearchAxis(key, parameters[key].value, least, most, whole))
    return axes


def _errors(
    spec: DeviceSpec, cases: Sequence[Case], overhead_dtypes: Sequence[str]
) -> Vector | None:
    """None if the device is invalid, or refuses one of the cases."""
    try:
        answers = predict(spec.open(), cases)
    except InputError:
        return None
    if any(isinstance(answer, str) for answer in answers):
        return None
    times = np.array(answers, dtype=float)
    if overhead_dtypes:
        times += fit_overheads(cases, times, overhead_dtypes)[1]
    return np.asarray(times / np.array([case.row.measured_s for case in cases]) - 1)


def _calibration(table: str, validation: Validation, fitted: dict[str, float]) -> Calibration:
    source = f"{table}, cache {' and '.join(validation.cache)}"
    if validation.overheads:
        dtypes = " and ".join(overhead.dtype for overhead in validation.overheads)
        source += f", with measurement overhead for {dtypes}"
    errors = [
        CalibratedError(group.dtype, group.kind, float(f"{error:.3g}"), group.held_out.rows)
        for group in validation.groups
        if (error := group.held_out.error) is not None
    ]
    return Calibration(source, fitted, errors)


def fit_device(
    base: DeviceSpec,
    axes: Sequence[SearchAxis],
    experiment: Experiment,
    *,
    name: str,
    evaluations: int,
    progress: Progress | None,
) -> tuple[DeviceSpec, CalibrationReport]:
    """The fitted device, called `name`, and its errors before and after."""
    uncalibrated = replace(base, calibration=None)
    before = compare(uncalibrated.open(), experiment)
    if not before.rows:
        raise RuntimeError(f"no row can be run: {before.unsupported[0].reason}")
    places = {row.place for row in before.rows if not row.held_out}
    if len(places) < len(axes):
        raise InputError(
            f"{experiment.path}: {len(places)} rows can be fitted to, too few for {len(axes)} "
            "parameters; choose fewer with --fit"
        )
    cases = [case for case in experiment.cases if case.row.place in places]
    steps = count()

    def errors(values: Values) -> Vector | None:
        if progress:
            progress(next(steps), evaluations + 3 * len(axes), f"fitting {base.name}")
        changes = {axis.key: value for axis, value in zip(axes, values, strict=True)}
        return _errors(uncalibrated.changed(changes), cases, experiment.overhead_dtypes)

    search = Search(axes, errors)
    values = search.minimise(evaluations)
    parameters = [
        FittedParameter(axis.key, axis.start, value, [axis.least, axis.most], state)
        for axis, value, state in zip(axes, values, search.states(values), strict=True)
    ]
    fitted = {
        p.key: p.value for p in parameters if p.state != "unconstrained" or p.value != p.before
    }
    spec = replace(uncalibrated.changed(fitted), name=name)
    after = compare(spec.open(), experiment)
    earlier = base.calibration.fitted if base.calibration else {}
    report = CalibrationReport(
        **asdict(after),
        base=base.name,
        parameters=parameters,
        before=ErrorsBefore(
            fitted=before.fitted, held_out=before.held_out, error=before.error, groups=before.groups
        ),
        evaluations=search.evaluations,
    )
    return spec.calibrated(_calibration(experiment.path.name, after, earlier | fitted)), report
