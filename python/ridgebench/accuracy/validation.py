"""Compares a device model's predictions with measured times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import asdict

from ridgebench import _core
from ridgebench._core import Backend, InputError
from ridgebench.accuracy.cases import Case, predict
from ridgebench.accuracy.overhead import fit_overheads
from ridgebench.base.arguments import Sources
from ridgebench.engine.devices import device_texts, open_device
from ridgebench.schema.accuracy import (
    ComparedLayer,
    GroupErrors,
    MeanError,
    RefusedLayer,
    Validation,
)
from ridgebench.schema.context import Context
from ridgebench.schema.devices import Device

_WORST_ROWS = 10


@dataclass(frozen=True)
class Experiment:
    """The timings that a device is held against, and what its documents say about them."""

    path: Path
    cases: Sequence[Case]
    overhead_dtypes: Sequence[str]
    """Those whose measurement overhead is fitted."""
    context: Context
    warnings: list[str]


def open_model(timings: Path, device: Sources | None) -> tuple[str, Backend]:
    """The device's name or file, by default that of the table, and its back end."""
    if device is None and timings.stem not in _core.device_names():
        raise InputError(f"name a device with --device, since none is called '{timings.stem}'")
    texts = [timings.stem] if device is None else device_texts(device)
    if len(texts) > 1:
        raise InputError(f"timings are of one device, not of {', '.join(texts)}")
    backend = open_device(texts[0])
    if Device.of(backend).provenance == "measured":
        raise InputError(f"'{backend.name}' is real hardware; --device takes a model of a device")
    return texts[0], backend


def _mean_error(rows: Sequence[ComparedLayer]) -> MeanError:
    errors = [row.error for row in rows]
    if not errors:
        return MeanError(0, None, None)
    return MeanError(len(errors), fmean(map(abs, errors)), fmean(errors))


def _group(dtype: str, kind: str, rows: Sequence[ComparedLayer]) -> GroupErrors:
    return GroupErrors(
        dtype=dtype,
        kind=kind,
        fitted=_mean_error([row for row in rows if not row.held_out]),
        held_out=_mean_error([row for row in rows if row.held_out]),
        error=_mean_error(rows).error,
    )


def compare(backend: Backend, experiment: Experiment) -> Validation:
    cases = experiment.cases
    answers = list(zip(cases, predict(backend, cases), strict=True))
    ran = [(case, time) for case, time in answers if not isinstance(time, str)]
    overheads, added = None, [0.0] * len(ran)
    if experiment.overhead_dtypes and ran:
        times = np.array([time for _, time in ran])
        overheads, seconds = fit_overheads([c for c, _ in ran], times, experiment.overhead_dtypes)
        added = seconds.tolist()
    rows = [
        ComparedLayer(
            **asdict(case.row),
            device_s=time,
            predicted_s=time + extra,
            error=(time + extra) / case.row.measured_s - 1,
        )
        for (case, time), extra in zip(ran, added, strict=True)
    ]
    groups: dict[tuple[str, str], list[ComparedLayer]] = {}
    for row in rows:
        groups.setdefault((row.dtype, row.kind), []).append(row)
    overall = _group("", "", rows)
    return Validation(
        context=experiment.context,
        warnings=experiment.warnings,
        device=backend.name,
        timings=str(experiment.path),
        cache=list(dict.fromkeys(case.row.cache for case in cases)),
        fitted=overall.fitted,
        held_out=overall.held_out,
        error=overall.error,
        groups=[_group(*key, groups[key]) for key in sorted(groups)],
        overheads=overheads,
        worst=sorted(rows, key=lambda row: -abs(row.error))[:_WORST_ROWS],
        unsupported=[
            RefusedLayer(**asdict(case.row), reason=answer)
            for case, answer in answers
            if isinstance(answer, str)
        ],
        rows=rows,
    )
