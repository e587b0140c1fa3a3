"""From a file of timings to the cases that a device predicts."""

import re
import statistics
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ridgebench import _core
from ridgebench._core import Backend, InputError, unknown_name
from ridgebench.base.arguments import DTYPES, Json, cores, matcher
from ridgebench.readers.results_file import load
from ridgebench.readers.text import naming
from ridgebench.readers.timings import Timing, read_timings


@dataclass(frozen=True)
class Case:
    place: str
    layer: str
    kind: str
    dtype: str
    pass_: str
    cache: str
    measured_s: float
    set_aside: bool
    inputs: int
    outputs: int


def is_set_aside(text: str) -> bool:
    """One in four, by the weights' shape, so that no fitted row differs from one in `m` alone."""
    layer = _core.describe_layer(text)
    if layer["kind"] == "gemm":
        keys = dict(re.findall(r"(\w+)=(\w+)", layer["layer"]))
        text = f"{keys['n']},{keys['k']}"
    return zlib.crc32(text.encode()) % 4 == 0


def _stored(path: Path) -> list[Timing]:
    return [
        Timing(
            f"{path}: records[{number}]",
            record["layer"],
            record["time_s"],
            record["dtype"],
            record["pass"],
            record["cache"],
            record["device"],
            record["impl"] or "unknown",
        )
        for number, record in enumerate(load(path).to_dict()["records"])
        if record["provenance"] == "measured" and record["status"] == "ok"
    ]


def _of_one_device(timings: list[Timing], measured: str | None, path: Path) -> list[Timing]:
    names = list(dict.fromkeys(timing.device for timing in timings if timing.device))
    if measured is None:
        if len(names) > 1:
            raise InputError(f"{path} has times of {', '.join(names)}; choose one with --measured")
        return timings
    if measured not in names:
        raise InputError(f"{path}: " + unknown_name("measured device", measured, names))
    return [timing for timing in timings if timing.device == measured]


def _once_each(timings: list[Timing]) -> list[Timing]:
    """A run repeats layers and may try several implementations: the best median stands for all."""
    groups: dict[tuple[str, ...], dict[str, list[Timing]]] = {}
    for each in timings:
        impls = groups.setdefault((each.layer, each.dtype, each.pass_, each.cache), {})
        impls.setdefault(each.impl.partition(":")[0], []).append(each)
    return [
        min(
            (
                replace(same[0], time_s=statistics.median(each.time_s for each in same))
                for same in impls.values()
            ),
            key=lambda timing: timing.time_s,
        )
        for impls in groups.values()
    ]


def read_cases(
    path: Path,
    device: Json,
    *,
    cache: str | int | None,
    dtype: str | None,
    filter: str | None,
    measured: str | None,
) -> tuple[list[Case], list[str]]:
    """With warnings. `cache` and `dtype` choose among rows that give their own, and stand in where
    none is."""
    if dtype is not None and dtype not in DTYPES:
        raise InputError(unknown_name("dtype", dtype, DTYPES))
    mode = None if cache is None else _core.cache_name(str(cache))
    matches = matcher(filter)
    stored = path.is_dir() or path.suffix.lower() == ".json"
    timings, warnings = (_stored(path), []) if stored else read_timings(path)
    if not timings:
        raise InputError(f"{path}: it holds no measured time")
    timings = _of_one_device(timings, measured, path)
    if all(timing.impl for timing in timings):
        timings = _once_each(timings)

    cases = []
    for timing in timings:
        with naming(timing.place):
            layer = _core.describe_layer(timing.layer)
            own_mode = _core.cache_name(timing.cache or mode or "cold")
        native = device["grid_dtype" if layer["is_grid"] else "native_dtype"]
        case = Case(
            place=timing.place,
            layer=timing.layer,
            kind=layer["kind"],
            dtype=timing.dtype or dtype or native,
            pass_=timing.pass_ or "forward",
            cache=own_mode,
            measured_s=timing.time_s,
            set_aside=is_set_aside(timing.layer),
            inputs=layer["inputs"],
            outputs=layer["outputs"],
        )
        if dtype in (None, case.dtype) and mode in (None, case.cache) and matches(case.layer):
            cases.append(case)
    if not cases:
        given = {"--dtype": dtype, "--cache": cache, "--filter": filter}
        options = " ".join(f"{key} {value}" for key, value in given.items() if value is not None)
        raise InputError(f"{path}: none of its {len(timings)} rows matches {options}")
    return cases, warnings


def _objection(case: Case) -> str | None:
    if case.pass_ != "forward":
        return f"only the forward pass is predicted, not '{case.pass_}'"
    return None if case.dtype in DTYPES else unknown_name("dtype", case.dtype, DTYPES)


def predict(backend: Backend, cases: Sequence[Case]) -> list[float | str]:
    """Each case's seconds, or why there are none, on every core."""
    size = 16
    asked = [(case.layer, case.dtype, case.cache) for case in cases if not _objection(case)]
    with ThreadPoolExecutor(cores()) as pool:
        parts = pool.map(backend.predict, (asked[i : i + size] for i in range(0, len(asked), size)))
        answers = (answer for part in parts for answer in part)
        return [_objection(case) or next(answers) for case in cases]
