"""Google Benchmark's JSON, as a run of the history."""

import math
import re
import statistics
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from ridgebench._core import InputError
from ridgebench.base.arguments import DTYPES
from ridgebench.schema.codec import decode
from ridgebench.schema.runs import Fact, Run, StoredContext, checked_name, utc
from ridgebench.schema.series import Entry, Point, Series, Work, digest

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_NOT_FACTS = ("date", "host_name", "machine", "mhz_per_cpu", "executable")
# The label that ridgebench-bench and `export` write. It keeps a prediction from being imported as
# a measurement.
_OUR_LABEL = re.compile(rf"(measured|emulated|modelled|published) ({'|'.join(DTYPES)}) (\S+) (\S+)")


class _Row(Struct):
    """A user's counters are keys of the row too, so some of these may hold any number."""

    name: str
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    real_time: float | UnsetType | None = UNSET
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    repetitions: float | None = None
    threads: float | None = None
    label: str | float | None = None
    error_occurred: bool | float | None = None
    error_message: str | None = None
    skipped: bool | float | None = None
    skip_message: str | None = None
    big_o: str | None = None
    rms: float | UnsetType | None = UNSET

    @property
    def seconds(self) -> float | None:
        time = self.real_time
        return time * _SECONDS[self.time_unit] if time and 1e-100 < time < 1e100 else None


class _Cache(Struct):
    size: float | None = None


class _Context(Struct):
    date: str | None = None
    machine: str | None = None
    executable: str = "benchmarks"
    num_cpus: float | None = None
    caches: list[_Cache] | None = None


class _File(Struct):
    benchmarks: list[_Row]
    context: dict[str, object] = {}


def _count(value: float | None) -> int:
    """0 if it is not a count. A tool that rewrites JSON may have turned 2 into 2.0."""
    return int(value) if value and 0 < value < 2**31 else 0


def _entry(work: Work, rows: list[_Row]) -> Entry:
    """One benchmark's repetitions; or, if the file has only those, their aggregates."""
    from scipy.special import stdtrit

    for row in rows:
        if row.error_occurred:
            return Entry(work, Point("failed", row.error_message or "an error occurred"))
        if row.skipped:
            return Entry(work, Point("unsupported", row.skip_message or "skipped"))
    samples = tuple(row.seconds for row in rows if row.run_type != "aggregate" and row.seconds)
    if samples:
        time: float | None = statistics.median(samples)
        count, deviation = len(samples), statistics.stdev(samples) if len(samples) > 1 else None
    else:
        aggregates = {row.aggregate_name: row.seconds for row in rows}
        time = aggregates.get("median") or aggregates.get("mean")
        count, deviation = _count(rows[0].repetitions), aggregates.get("stddev")
    if time is None:
        return Entry(work, Point("failed", "it has no positive, finite time"))
    uncertainty = None
    if deviation is not None and count > 1:
        uncertainty = float(stdtrit(count - 1, 0.975)) * deviation / math.sqrt(count) / time
    return Entry(work, Point("ok", time_s=time, uncertainty=uncertainty), samples)


def _series(name: str, row: _Row, machine: str, program: str) -> Series:
    threads = _count(row.threads)
    series = Series(
        machine, "cpu", program, name, "", 1, "", "", "", threads, 1, "", "measured", "library", 1
    )
    ours = _OUR_LABEL.fullmatch(str(row.label))
    if not ours or name.count("/") < 2:
        return series
    device, workload, rest = name.removesuffix("/manual_time").split("/", 2)
    provenance, dtype, cache, layer = ours.groups()
    series = replace(series, device=device, workload=workload, name=rest, layer=layer, threads=0)
    return replace(series, provenance=provenance, dtype=dtype, cache=cache)


def _fingerprint(context: _Context) -> str:
    sizes = [_count(cache.size) for cache in context.caches or []]
    return f"host-{digest([_count(context.num_cpus), sizes], 6)}"


def is_google_benchmark(parsed: object) -> bool:
    return isinstance(parsed, dict) and "benchmarks" in parsed


def decode_google_benchmark(parsed: object, machine: str | None, modified: float) -> Run:
    """`modified` is the file's timestamp, which is the run's date if the file gives none."""
    file = decode(parsed, _File)
    context = decode(file.context, _Context, "context")
    name = checked_name("the machine's name", machine or context.machine or _fingerprint(context))

    benchmarks: dict[str, list[_Row]] = {}
    for number, row in enumerate(file.benchmarks):
        if row.real_time is not UNSET or row.error_occurred or row.skipped:
            benchmarks.setdefault(row.run_name or row.name, []).append(row)
        elif row.big_o is None and row.rms is UNSET:
            raise InputError(f"benchmarks[{number}] has no 'real_time'")
    entries = {}
    for title, rows in benchmarks.items():
        series = _series(title, rows[0], name, PurePath(context.executable).name)
        entries[series] = _entry(Work(series.layer.partition(":")[0]), rows)

    facts: dict[str, Fact] = {
        key: value
        for key, value in file.context.items()
        if key not in _NOT_FACTS and isinstance(value, str | int)
    }
    date = datetime.fromtimestamp(modified, UTC) if context.date is None else context.date
    return Run("", name, utc(date, "context.date"), StoredContext(facts, {}, []), entries)
