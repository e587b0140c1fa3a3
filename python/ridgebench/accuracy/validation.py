"""The `validate` verb."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from ridgebench import _core
from ridgebench._core import Backend, InputError
from ridgebench.accuracy.cases import Case, predict, read_cases
from ridgebench.accuracy.harness import fit_harness, harnessed
from ridgebench.api.outputs import prepare_outputs
from ridgebench.base.arguments import Json, Source, Sources
from ridgebench.base.checked import checked
from ridgebench.base.command_line import command_line
from ridgebench.base.files import save_together, to_json
from ridgebench.engine.context import current_context
from ridgebench.engine.devices import device_texts, file_warnings, open_device
from ridgebench.reports.spreadsheet import to_csv

_WORST = 10


def chosen_device(timings: Path, device: Sources | None) -> tuple[str, Backend]:
    if device is None and timings.stem not in _core.device_names():
        raise InputError(f"name a device with --device, since none is called '{timings.stem}'")
    texts = [timings.stem] if device is None else device_texts(device)
    if len(texts) > 1:
        raise InputError(f"timings are of one device, not of {', '.join(texts)}")
    backend = open_device(texts[0])
    if backend.describe()["provenance"] == "measured":
        raise InputError(f"'{backend.name}' is real hardware; --device takes a model of a device")
    return texts[0], backend


def _summary(rows: list[Json]) -> Json:
    summary = {}
    for part, aside in (("fitted", False), ("set_aside", True)):
        errors = [row["error"] for row in rows if row["set_aside"] == aside]
        summary[part] = {
            "rows": len(errors),
            "error": fmean(map(abs, errors)) if errors else None,
            "bias": fmean(errors) if errors else None,
        }
    return summary | {"error": fmean(abs(row["error"]) for row in rows) if rows else None}


def _row(case: Case) -> Json:
    keys = ("place", "layer", "kind", "dtype", "cache", "set_aside", "measured_s")
    return {key: getattr(case, key) for key in keys}


def compare(backend: Backend, cases: Sequence[Case], timings: Path, *, harness: bool | str) -> Json:
    answers = list(zip(cases, predict(backend, cases), strict=True))
    ran = [(case, time) for case, time in answers if not isinstance(time, str)]
    terms, added = None, [0.0] * len(ran)
    if harness and ran:
        times = np.array([time for _, time in ran])
        terms, seconds = fit_harness([case for case, _ in ran], times, harnessed(harness))
        added = seconds.tolist()
    rows: list[Json] = [
        _row(case)
        | {"device_s": time, "predicted_s": time + extra}
        | {"error": (time + extra) / case.measured_s - 1}
        for (case, time), extra in zip(ran, added, strict=True)
    ]
    groups: dict[tuple[str, str], list[Json]] = {}
    for row in rows:
        groups.setdefault((row["dtype"], row["kind"]), []).append(row)
    return {
        "device": backend.name,
        "timings": str(timings),
        "cache": list(dict.fromkeys(case.cache for case in cases)),
        **_summary(rows),
        "groups": [
            {"dtype": dtype, "kind": kind} | _summary(own)
            for (dtype, kind), own in sorted(groups.items())
        ],
        "harness": terms,
        "worst": sorted(rows, key=lambda row: -abs(row["error"]))[:_WORST],
        "unsupported": [_row(c) | {"reason": why} for c, why in answers if isinstance(why, str)],
        "rows": rows,
    }


def header(verb: str, timings: Path, device: str, harness: bool | str, **options: object) -> Json:
    """What both verbs' documents start with."""
    kept = {"harness" if harness is True else "harness-for": harness}
    command = command_line(verb, [str(timings)], {"device": device, **options, **kept})
    context = current_context() | {"command": command}
    return {"format": 1, "context": context, "warnings": file_warnings(device)}


def _save(document: Json, folder: Path, file_format: str) -> None:
    from ridgebench.reports import figures

    data = {"validation.json": to_json(document), "validation.csv": to_csv(document["rows"])}
    stale = [f"validation.{each}" for each in figures.FORMATS]
    save_together(folder, data, stale, figures.files(document, file_format))


@checked
def validate(
    timings: Source,
    *,
    device: Sources | None = None,
    cache: str | int | None = None,
    dtype: str | None = None,
    filter: str | None = None,
    measured: str | None = None,
    harness: bool | str = False,
    out: Source | None = None,
    figures: str | None = None,
) -> Json:
    """Find a device model's error on measured times.

    Args:
        timings: A table with the columns `layer` and `time_us`, or results with measured records.
        device: A model's name or a device file. By default, the one that `timings` is named after.
        cache, dtype: They choose among rows that give their own, and stand in where rows give none.
        filter: A regular expression. Only rows whose layer matches count.
        measured: Whose times to take from results of several real devices.
        harness: Whether to fit what the timings include beyond the device, or for which dtypes.
        out: A folder, which gets validation.json, validation.csv and a figure.
        figures: The figure's format: "png" (the default), "svg" or "pdf".

    Returns:
        What `--json` prints: the mean absolute `error`, the same by dtype and layer kind in
        `groups`, every one of the `rows`, and those that are `unsupported`.

    Raises:
        InputError: An argument or a file is at fault, or `out` cannot be written.

    Example:
        >>> ridgebench.validate("times.csv", device="v100", cache="warm")["error"]
    """
    path = Path(timings)
    text, backend = chosen_device(path, device)
    choice: Json = {"cache": cache, "dtype": dtype, "filter": filter, "measured": measured}
    cases, warnings = read_cases(path, backend.describe(), **choice)
    names = (f"validation.{each}" for each in ("json", "csv", figures or "png"))
    folder = prepare_outputs(out, figures, *names, inputs=[path])
    document = header("validate", path, text, harness, **choice)
    document["warnings"] += warnings
    document |= compare(backend, cases, path, harness=harness)
    if folder is not None and document["rows"]:
        _save(document, folder, figures or "png")
    return document
