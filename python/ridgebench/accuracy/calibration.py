"""The `calibrate` verb."""

import math
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import InputError, unknown_name
from ridgebench.accuracy.cases import Case, predict, read_cases
from ridgebench.accuracy.harness import Vector, fit_harness, harnessed
from ridgebench.accuracy.search import Parameter, Search, Values
from ridgebench.accuracy.validation import chosen_device, compare, header
from ridgebench.base.arguments import Json, Progress, Source, Sources, positive, texts_of
from ridgebench.base.checked import checked
from ridgebench.base.files import prepare_folder, write_atomically
from ridgebench.engine.devices import spec_of
from ridgebench.reports.device_file import device_file
from ridgebench.schema.device_spec import CalibratedError, Calibration, DeviceSpec

_MOST_FIGURES = 10


def _limits(figure: Json, text: str) -> tuple[float, float]:
    """Those given as LEAST:MOST, or the figure's own, or a factor of four each way."""
    key, value = figure["key"], figure["value"]
    if not text:
        most = 1 if key.endswith(("_efficiency", "_share")) and value <= 1 else 4 * value
        least, most = figure["range"] or (value / 4, most)
        return least or most / 1000, most
    try:
        least, most = map(float, text.split(":"))
    except ValueError:
        least = most = 0
    if not 1e-6 <= least < most <= 1e6:
        raise InputError(
            f"--fit {key}={text}: a range is LEAST:MOST, both positive, from 1e-6 to 1e6"
        )
    return least, most


def _is_whole(recipe: DeviceSpec, figure: Json) -> bool:
    """Only its back end knows that a figure counts something, and says so by refusing a part."""
    try:
        recipe.changed({figure["key"]: figure["value"] + 0.5}).open()
    except InputError as error:
        return "whole number" in str(error)
    return False


def _parameters(
    recipe: DeviceSpec, device: Json, fit: str | Iterable[str] | None
) -> list[Parameter]:
    figures = {figure["key"]: figure for figure in device["figures"]}
    wanted = {key: "" for key, figure in figures.items() if figure["range"]}
    if fit is not None:
        items = (item.partition("=") for text in texts_of(fit) for item in text.split(","))
        wanted = {key.strip(): limits for key, _, limits in items if key.strip()}
    if not wanted:
        raise InputError(f"name the figures of {device['name']} to fit with --fit KEY,KEY")
    if len(wanted) > _MOST_FIGURES:
        raise InputError(f"at most {_MOST_FIGURES} figures are fitted, not {len(wanted)}")
    parameters = []
    for key, text in wanted.items():
        if key not in figures:
            raise InputError("--fit: " + unknown_name("key", key, list(figures)))
        least, most = _limits(figures[key], text)
        if whole := _is_whole(recipe, figures[key]):
            least, most = float(math.ceil(least)), float(math.floor(most))
        if not least < most:
            raise InputError(f"--fit {key}: its range leaves no choice; give one as KEY=LEAST:MOST")
        parameters.append(Parameter(key, figures[key]["value"], least, most, whole))
    return parameters


def _errors(recipe: DeviceSpec, cases: list[Case], harness: bool | str) -> Vector | None:
    try:
        answers = predict(recipe.open(), cases)
    except InputError:
        return None
    if any(isinstance(answer, str) for answer in answers):
        return None
    times = np.array(answers, dtype=float)
    if harness:
        times += fit_harness(cases, times, harnessed(harness))[1]
    return np.asarray(times / np.array([case.measured_s for case in cases]) - 1)


def _checked_target(out: Source, timings: Path) -> Path:
    path = Path(out)
    if path.suffix.lower() != ".toml" or path.is_dir() or path.resolve() == timings.resolve():
        raise InputError(f"--out is the device file to write, and ends in .toml: not {path}")
    prepare_folder(path.parent, path.name)
    return path


def _calibration(validation: Json, fitted: dict[str, float]) -> Calibration:
    source = f"{Path(validation['timings']).name}, cache {' and '.join(validation['cache'])}"
    errors = [
        {"dtype": group["dtype"], "kind": group["kind"]}
        | {"error": float(f"{group['set_aside']['error']:.3g}"), "rows": group["set_aside"]["rows"]}
        for group in validation["groups"]
        if group["set_aside"]["rows"]
    ]
    if terms := validation["harness"]:
        source += f", with a harness for {' and '.join(each['dtype'] for each in terms)}"
    return Calibration(source, fitted, [CalibratedError(**each) for each in errors])


@checked
def calibrate(
    timings: Source,
    *,
    device: Sources | None = None,
    out: Source | None = None,
    fit: str | Iterable[str] | None = None,
    cache: str | int | None = None,
    dtype: str | None = None,
    filter: str | None = None,
    measured: str | None = None,
    harness: bool | str = False,
    evaluations: int = 300,
    progress: Progress | None = None,
) -> Json:
    """Fit a device's figures to measured times. One row in four is set aside, to find the error.

    Args:
        timings, device, cache, dtype, filter, measured, harness: As for `validate`.
        out: The device file to write, which ends in ".toml".
        fit: Up to ten figures, each "KEY" or "KEY=LEAST:MOST". By default, those that have a range.
        evaluations: How often the search may predict the rows.
        progress: Called with the evaluations done, all of them, and what comes next.

    Returns:
        What `validate` gives for the fitted device, with its `figures`, the errors `before`, and
        the text of its file in `toml`.

    Raises:
        InputError: An argument or a file is at fault, the rows are too few, or `out` cannot be
            written.
        RuntimeError: The device can run none of the rows.

    Example:
        >>> ridgebench.calibrate("times.csv", device="v100", out="mine.toml")["set_aside"]["error"]
    """
    path = Path(timings)
    text, backend = chosen_device(path, device)
    base, described = spec_of(text), backend.describe()
    parameters = _parameters(base, described, fit)
    positive("the number of evaluations", evaluations)
    choice: Json = {"cache": cache, "dtype": dtype, "filter": filter, "measured": measured}
    cases, warnings = read_cases(path, described, **choice)
    target = None if out is None else _checked_target(out, path)
    start = header("calibrate", path, text, harness, fit=fit, evaluations=evaluations, **choice)
    start["warnings"] += warnings

    before = compare(backend, cases, path, harness=harness)
    if not before["rows"]:
        raise RuntimeError(f"no row can be run: {before['unsupported'][0]['reason']}")
    places = {row["place"] for row in before["rows"] if not row["set_aside"]}
    if len(places) < len(parameters):
        raise InputError(
            f"{path}: {len(places)} rows can be fitted to, too few for {len(parameters)} figures; "
            "choose fewer with --fit"
        )
    fitting = [case for case in cases if case.place in places]
    keys = [parameter.key for parameter in parameters]
    plain, steps = replace(base, calibration=None), count()

    def errors(values: Values) -> Vector | None:
        if progress:
            progress(next(steps), evaluations + 3 * len(keys), f"fitting {backend.name}")
        return _errors(plain.changed(dict(zip(keys, values, strict=True))), fitting, harness)

    search = Search(parameters, errors)
    values = search.minimise(evaluations)
    figures: list[Json] = [
        {
            "key": p.key,
            "before": p.start,
            "value": value,
            "range": [p.least, p.most],
            "state": state,
        }
        for p, value, state in zip(parameters, values, search.states(values), strict=True)
    ]
    fitted = {
        figure["key"]: figure["value"]
        for figure in figures
        if figure["state"] != "unconstrained" or figure["value"] != figure["before"]
    }
    name = target.stem if target else backend.name
    if name in _core.device_names():
        name += "-calibrated"
    recipe = replace(base.changed(fitted), name=name)
    document = compare(recipe.open(), cases, path, harness=harness)
    earlier = base.calibration.fitted if base.calibration else {}
    recipe = recipe.calibrated(_calibration(document, earlier | fitted))
    toml = device_file(recipe, every_parameter=False, named=target is None or name != target.stem)
    if target:
        write_atomically(target, toml)
    return (
        start
        | document
        | {
            "base": backend.name,
            "figures": figures,
            "before": {key: before[key] for key in ("fitted", "set_aside", "error", "groups")},
            "evaluations": search.evaluations,
            "toml": toml,
        }
    )
