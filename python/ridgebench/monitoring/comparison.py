"""The `compare` verb: two runs, or two devices, layer by layer."""

import math
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ridgebench._arguments import Json, Source, Sources, matcher
from ridgebench._checked import checked
from ridgebench._core import UNVALIDATED_MARGIN, InputError
from ridgebench.monitoring.conditions import Conditions, differences
from ridgebench.monitoring.database import is_history
from ridgebench.monitoring.defaults import DEFAULT_HISTORY
from ridgebench.monitoring.findings import edges_of
from ridgebench.monitoring.references import devices_among, load_run, no_such_run, runs_of
from ridgebench.monitoring.runs import Point, Run, Series
from ridgebench.monitoring.store import open_history
from ridgebench.monitoring.suspects import noise_of
from ridgebench.reports.alerts import setting

_DRIFT = 0.03  # Between runs, where no history says; an interval may cover only its own run.
_FALSE_DISCOVERIES = 0.05
_SMALLEST = math.log(1.02)
_SETTINGS = ("dtype", "cache", "threads", "chips", "requested_impl")
Pair = tuple[Series, Series]


def _part(run: Run, kept: Callable[[Series], bool]) -> Run:
    return replace(run, entries={series: e for series, e in run.entries.items() if kept(series)})


def _device_side(text: str, results: Source | None, history: Source, machine: str | None) -> Run:
    """A device's part of the results, or of the latest run that has it."""
    if results is not None:
        run = load_run(os.fspath(results), history, machine)
        if run is None:
            raise no_such_run(os.fspath(results), history)
        if not (side := _part(run, lambda series: series.device == text)).entries:
            names = ", ".join(sorted({series.device for series in run.entries}))
            raise InputError(f"{results} has no device '{text}', only {names}")
        return side
    device, _, named = text.partition("@")
    if Path(history).exists():
        with open_history(history) as store:
            for run in reversed(runs_of(store, named or machine)):
                if device not in run.context["devices"]:
                    continue
                if (side := _part(store.whole(run), lambda s: s.device == device)).entries:
                    return side
    raise InputError(
        f"'{text}' is no file, and no run or device in {history}; "
        "`history list` shows the runs, and for two devices of one file add --results FILE"
    )


def _pairs(a: Run, b: Run) -> list[Pair]:
    """Like with like first; what is left pairs up if only its settings or its device differ."""
    left, right = list(a.entries), list(b.entries)
    pairs: list[Pair] = []
    ignored = [("machine",), ("machine", *_SETTINGS)]
    if all(len({series.device for series in side}) == 1 for side in (left, right)):
        ignored += [(*fields, "device", "provenance") for fields in ignored]
    for fields in ignored:
        kept = [i for i, name in enumerate(Series._fields) if name not in fields]
        keys = [
            {series: tuple(series[i] for i in kept) for series in side} for side in (left, right)
        ]
        ours, theirs = (Counter(side.values()) for side in keys)
        partners = {key: s for s, key in keys[1].items() if ours[key] == theirs[key] == 1}
        pairs += [(series, partners[key]) for series, key in keys[0].items() if key in partners]
        left, right = ([s for s, key in side.items() if key not in partners] for side in keys)
    order = {series: number for number, series in enumerate(a.entries)}
    return sorted(pairs, key=lambda pair: order[pair[0]])


def _drifts(history: Source, sides: list[Run]) -> dict[Series, float]:
    """Each series' noise from night to night, about its levels, where the history has enough."""
    drifts: dict[Series, float] = {}
    if not is_history(Path(history)):
        return drifts
    with open_history(history) as store:
        for machine in {side.machine for side in sides}:
            conditions, stored = Conditions(store.runs(machine)), store.findings(machine)
            wanted = {series for side in sides for series in side.entries if not series.exact}
            for track in store.tracks(machine, wanted):
                if "time" in track.curves and len(times := track.curves["time"].values) >= 10:
                    edges = edges_of(track, "time", stored.get(track.series, []), conditions)
                    levels = np.split(times, sorted({edge.at for edge in edges}))
                    flat = np.concatenate([level / np.median(level) for level in levels])
                    drifts[track.series] = noise_of(flat, assumed=_DRIFT)
    return drifts


def _judge(pair: Pair, points: tuple[Point, Point], drift: Callable[[Series], float]) -> Json:
    """The ratio of B's time to A's, its margin as a factor, and the chance if both are measured."""
    a, b = points
    if not a.time_s or not b.time_s:
        verdict = "not run" if not a.time_s and not b.time_s else "gained" if b.time_s else "lost"
        return {"ratio": None, "margin": None, "p": None, "verdict": verdict}
    size, chance = math.log(b.time_s / a.time_s), None
    if all(series.exact for series in pair) and pair[0].device == pair[1].device:
        margin, least = 0.0, 1e-9
    else:
        margins = [
            math.log1p(UNVALIDATED_MARGIN if point.uncertainty is None else point.uncertainty)
            if series.exact
            else max(math.log1p(point.uncertainty or 0), 1.96 * drift(series))
            for series, point in zip(pair, points, strict=True)
        ]
        # A model's error is a bias, which does not average out against the other side's.
        margin = sum(margins) if any(series.exact for series in pair) else math.hypot(*margins)
        least = max(margin, _SMALLEST)
        if not any(series.exact for series in pair):
            chance = math.erfc(abs(size) / (margin / 1.96) / math.sqrt(2))
    verdict = "same" if abs(size) <= least else "slower" if size > 0 else "faster"
    return {"ratio": math.exp(size), "margin": math.expm1(margin), "p": chance, "verdict": verdict}


def _control_discoveries(rows: list[Json]) -> None:
    """Among hundreds of layers, some differ at 95% by chance alone."""
    if tested := [row for row in rows if row["p"] is not None]:
        from scipy.stats import false_discovery_control

        for row, chance in zip(
            tested, false_discovery_control([r["p"] for r in tested]), strict=True
        ):
            row["p"] = float(chance)
            if chance > _FALSE_DISCOVERIES:
                row["verdict"] = "same"


def _caveats(a: Run, b: Run, pairs: list[Pair]) -> list[str]:
    caveats = {
        f"{field.replace('_', ' ')}: {old or 'default'} against {new or 'default'}": None
        for field in ("machine", "provenance", *_SETTINGS)
        for old, new in ((getattr(x, field), getattr(y, field)) for x, y in pairs)
        if old != new and (field != "threads" or (old and new))
    }
    for device in dict.fromkeys(x.device for x, y in pairs if x.device == y.device):
        for each in differences(a, b, device):
            old, new = (setting(each["what"], each[side]) for side in ("before", "after"))
            caveats[f"{each['what']}: {old} against {new}"] = None
    for name, side in (("A", a), ("B", b)):
        if alone := len(side.entries) - len(pairs):
            caveats[f"left out: {alone} results that only {name} has"] = None
    return list(caveats)


@checked
def compare(
    a: Source,
    b: Source,
    *,
    history: Source = DEFAULT_HISTORY,
    results: Source | None = None,
    machine: str | None = None,
    device: Sources | None = None,
    filter: str | None = None,
) -> Json:
    """B against A, layer by layer, and which of the differences are real.

    Args:
        a, b: Each a results file; a run of the history (`latest`, `previous`, an id, a commit or
            a day); or a device in its latest run (`cpu`, `cpu@MACHINE`).
        history: Where runs are looked for. It also tells each layer's noise from night to night.
        results: A results file or a run. `a` and `b` are then two of its devices.
        machine: Only this machine's runs.
        device: Only these devices.
        filter: As for `run`.

    Returns:
        The two runs `a` and `b`; `rows` (each with both sides, B's time as a `ratio` of A's, its
        `margin`, `p` and `verdict`); the geometric mean `ratio`; a count of the `verdicts`; and
        `caveats`, which say how the sides are unlike.

    Raises:
        InputError: A side cannot be found, or the two have no layer in common.

    Example:
        ridgebench.compare("previous", "latest", history="history.db")["verdicts"]
    """
    matches, names = matcher(filter), [os.fspath(a), os.fspath(b)]
    runs = [
        (load_run(text, history, machine) if results is None else None)
        or _device_side(text, results, history, machine)
        for text in names
    ]
    devices = devices_among(device, {series.device for run in runs for series in run.entries})
    sides = [_part(run, lambda s: s.device in devices and matches(s.name, s.layer)) for run in runs]
    first, second = sides
    if not (pairs := _pairs(first, second)):
        raise InputError(f"'{a}' and '{b}' have no layer in common")

    drifts = _drifts(history, sides)
    rows = []
    for pair in pairs:
        points = first.entries[pair[0]].point, second.entries[pair[1]].point
        row = {key: getattr(pair[0], key) for key in ("workload", "name", "layer")}
        for side, series, point in zip("ab", pair, points, strict=True):
            row[side] = {key: getattr(series, key) for key in ("device", "dtype", "provenance")}
            row[side] |= {key: getattr(point, key) for key in ("status", "time_s", "uncertainty")}
        rows.append(row | _judge(pair, points, lambda series: drifts.get(series, _DRIFT)))
    _control_discoveries(rows)
    sizes = [math.log(row["ratio"]) for row in rows if row["ratio"]]
    return {
        "a": first.summary() | {"name": names[0]},
        "b": second.summary() | {"name": names[1]},
        "ratio": math.exp(sum(sizes) / len(sizes)) if sizes else None,
        "verdicts": dict(Counter(row["verdict"] for row in rows)),
        "caveats": _caveats(first, second, pairs),
        "rows": rows,
    }
