"""The `compare` verb: two runs, or two devices, layer by layer."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ridgebench._core import CALM_SHARE, UNVALIDATED_MARGIN, InputError
from ridgebench.base.arguments import Json, Source, Sources, matcher
from ridgebench.base.checked import checked
from ridgebench.monitoring.conditions import Conditions, differences
from ridgebench.monitoring.database import is_history
from ridgebench.monitoring.defaults import DEFAULT_HISTORY
from ridgebench.monitoring.findings import edges_of
from ridgebench.monitoring.references import devices_among
from ridgebench.monitoring.runs import Point, Series
from ridgebench.monitoring.sides import Side, sides_of
from ridgebench.monitoring.store import open_history
from ridgebench.monitoring.suspects import noise_of
from ridgebench.reports.alerts import counted, layer_name, setting
from ridgebench.reports.formatting import few

_DRIFT = 0.03  # Between runs, where no history says; an interval may cover only its own run.
_FALSE_DISCOVERIES = 0.05
_SMALLEST = math.log(1.02)
_SETTINGS = ("dtype", "cache", "threads", "chips", "requested_impl")
Pair = tuple[Series, Series]


def _pairs(a: Side, b: Side) -> list[Pair]:
    """Like with like first; what is left pairs up if only its settings or its device differ."""
    left, right = list(a.timings), list(b.timings)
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
    order = {series: number for number, series in enumerate(a.timings)}
    return sorted(pairs, key=lambda pair: order[pair[0]])


def _drifts(history: Source, sides: list[Side]) -> dict[Series, float]:
    """Each series' noise from night to night, about its levels, where the history has enough."""
    drifts: dict[Series, float] = {}
    if not is_history(Path(history)):
        return drifts
    with open_history(history) as store:
        for machine in {side.run.machine for side in sides}:
            conditions, stored = Conditions(store.runs(machine)), store.findings(machine)
            wanted = {series for side in sides for series in side.timings if not series.exact}
            for track in store.tracks(machine, wanted):
                if (curve := track.curves.get("time")) is None:
                    continue
                if len(calm := conditions.calm_points(track.series.device, curve)) >= 10:
                    edges = edges_of(track, "time", stored.get(track.series, []), conditions)
                    starts = np.searchsorted(calm, sorted(edge.at for edge in edges))
                    levels = filter(len, np.split(curve.values[calm], starts))
                    flat = np.concatenate([level / np.median(level) for level in levels])
                    drifts[track.series] = noise_of(flat, assumed=_DRIFT)
    return drifts


def _judge(
    pair: Pair, points: list[Point], calms: list[float], drift: Callable[[Series], float]
) -> Json:
    """The ratio of B's time to A's, its margin as a factor, and the chance if both are measured.
    `calms` are the machine's shares of its speed on the two sides."""
    a, b = points
    if not a.time_s or not b.time_s:
        verdict = "not run" if not a.time_s and not b.time_s else "gained" if b.time_s else "lost"
        return {"ratio": None, "margin": None, "p": None, "verdict": verdict}
    size, chance = math.log(b.time_s / a.time_s), None
    # A busy machine may explain the slower side's time, by up to the square of its own slowdown:
    # a thread that waits holds up its team at every barrier.
    slower = calms[size > 0]
    certain = max(0, abs(size) + 2 * math.log(slower)) if slower < CALM_SHARE else abs(size)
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
            chance = math.erfc(certain / (margin / 1.96) / math.sqrt(2))
    verdict = "same" if certain <= least else "slower" if size > 0 else "faster"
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


def _row(a: Side, b: Side, pair: Pair, drift: Callable[[Series], float]) -> Json:
    timings = a.timings[pair[0]], b.timings[pair[1]]
    alike = len({(series.machine, series.device, series.threads) for series in pair}) == 1
    calms = [
        1.0 if series.exact else timing.calm(series.device, *(timings if alike else ()))
        for series, timing in zip(pair, timings, strict=True)
    ]
    row = {key: getattr(pair[0], key) for key in ("workload", "name", "layer")}
    for side, series, (point, run), calm in zip("ab", pair, timings, calms, strict=True):
        row[side] = {k: getattr(series, k) for k in ("machine", "device", "dtype", "provenance")}
        row[side] |= {key: getattr(point, key) for key in ("status", "time_s", "uncertainty")}
        row[side] |= {"run": run.id, "busy": calm < CALM_SHARE}
    return row | _judge(pair, [timing.point for timing in timings], calms, drift)


def _is_busy(row: Json) -> bool:
    return bool(row["a"]["busy"] or row["b"]["busy"])


def _tally(rows: list[Json]) -> Json:
    sizes = [math.log(row["ratio"]) for row in rows if row["ratio"] and not _is_busy(row)]
    return {
        "ratio": math.exp(sum(sizes) / len(sizes)) if sizes else None,
        "verdicts": dict(Counter(row["verdict"] for row in rows)),
    }


def _busy_caveats(rows: list[Json]) -> Iterator[str]:
    for side in "ab":
        names: dict[str, list[str]] = {}
        for row in rows:
            if row[side]["busy"]:
                names.setdefault(row[side]["machine"], []).append(layer_name(row))
        for machine, own in names.items():
            yield (
                f"{machine} was busy during {side.upper()}, which spoils the times of "
                f"{counted(len(own), 'row')}: {few(own)}"
            )


def _caveats(a: Side, b: Side, pairs: list[Pair]) -> list[str]:
    caveats = {
        f"{field.replace('_', ' ')}: {old or 'default'} against {new or 'default'}": None
        for field in ("machine", "provenance", *_SETTINGS)
        for old, new in ((getattr(x, field), getattr(y, field)) for x, y in pairs)
        if old != new and (field != "threads" or (old and new))
    }
    runs = (
        (a.timings[x].run, b.timings[y].run, x.device) for x, y in pairs if x.device == y.device
    )
    for first, second, device in {(x.id, y.id, d): (x, y, d) for x, y, d in runs}.values():
        for each in differences(first, second, device):
            old, new = (setting(each["what"], each[side]) for side in ("before", "after"))
            caveats[f"{each['what']}: {old} against {new}"] = None
    for name, side in (("A", a), ("B", b)):
        if alone := len(side.timings) - len(pairs):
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
            a day); or a device in its latest run (`cpu`, `cpu@MACHINE`). Commits and days are
            compared on each machine that ran both.
        history: Where runs are looked for. It also tells each layer's noise from night to night.
        results: A results file or a run. `a` and `b` are then two of its devices.
        machine: Only this machine's runs.
        device: Only these devices.
        filter: As for `run`.

    Returns:
        `rows` (each with both sides, B's time as a `ratio` of A's, its `margin`, `p` and
        `verdict`); the geometric mean `ratio`; a count of the `verdicts`; `machines`, each with its
        runs `a` and `b` and its own `ratio` and `verdicts`; the first machine's `a` and `b`; and
        `caveats`, which say how the sides are unlike.

    Raises:
        InputError: A side cannot be found, or the two have no machine or layer in common.

    Example:
        ridgebench.compare("previous", "latest", history="history.db")["verdicts"]
    """
    matches, names = matcher(filter), [os.fspath(a), os.fspath(b)]
    found, left_out = sides_of(names[0], names[1], results, history, machine)
    known = {series.device for both in found for side in both for series in side.timings}
    devices = devices_among(device, known)

    def wanted(series: Series) -> bool:
        return series.device in devices and bool(matches(series.name, series.layer))

    found = [(first.only(wanted), second.only(wanted)) for first, second in found]
    drifts = _drifts(history, [side for both in found for side in both])
    groups: list[tuple[Json, list[Json]]] = []
    unlike: dict[str, list[str]] = {}
    for first, second in found:
        if not (pairs := _pairs(first, second)):
            left_out.append(f"left out: on {first.run.machine} they have no layer in common")
            continue
        runs = {"a": first.run.summary(), "b": second.run.summary()}
        groups.append(
            (runs, [_row(first, second, p, lambda s: drifts.get(s, _DRIFT)) for p in pairs])
        )
        for text in _caveats(first, second, pairs):
            unlike.setdefault(text, []).append(first.run.machine)
    if not groups:
        raise InputError(f"'{a}' and '{b}' have no layer in common")

    rows = [row for _, own in groups for row in own]
    _control_discoveries(rows)
    for row in rows:
        if row["verdict"] == "same" and _is_busy(row):
            row["verdict"] = "spoiled"
    caveats = [
        text if len(machines) == len(groups) else f"{text} (on {', '.join(machines)})"
        for text, machines in unlike.items()
    ]
    return {
        **{side: groups[0][0][side] | {"name": n} for side, n in zip("ab", names, strict=True)},
        **_tally(rows),
        "machines": [runs | _tally(own) for runs, own in groups],
        "caveats": [*_busy_caveats(rows), *left_out, *caveats],
        "rows": rows,
    }
