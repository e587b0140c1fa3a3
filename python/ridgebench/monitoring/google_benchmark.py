"""Google Benchmark's JSON as a run of the history."""

import math
import re
import statistics
from datetime import UTC, datetime
from pathlib import PurePath

from ridgebench._core import InputError
from ridgebench.base.arguments import DTYPES, Json
from ridgebench.monitoring.runs import Entry, Point, Run, Series, Work, checked_name, digest, utc

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_LOAD = ("date", "host_name", "machine", "mhz_per_cpu", "executable")  # Not causes of a change.
# What ridgebench-bench and `export` say of a row, so that a prediction stays one.
_OUR_LABEL = re.compile(rf"(measured|emulated|modelled|published) ({'|'.join(DTYPES)}) (\S+) (\S+)")


def _count(value: object) -> int:
    """0 if it is none. A tool that rewrites JSON may have made 2 into 2.0."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0


def _seconds(row: Json) -> float | None:
    value, unit = row["real_time"], row.get("time_unit", "ns")
    if not isinstance(unit, str) or unit not in _SECONDS:
        raise InputError(f"'{row['name']}' has the time_unit {unit!r}, not ns, us, ms or s")
    if isinstance(value, bool) or not isinstance(value, int | float | None):
        raise InputError(f"'{row['name']}' has the real_time {value!r}, which is no number")
    return value * _SECONDS[unit] if value and 1e-100 < value < 1e100 else None


def _point(rows: list[Json]) -> tuple[Point, tuple[float, ...]]:
    from scipy.special import stdtrit

    for row in rows:
        if row.get("error_occurred"):
            return Point("failed", str(row.get("error_message", "an error occurred"))), ()
        if row.get("skipped"):
            return Point("unsupported", str(row.get("skip_message", "skipped"))), ()
    plain = [row for row in rows if row.get("run_type") != "aggregate"]
    samples = tuple(filter(None, map(_seconds, plain)))
    if samples:
        time: float | None = statistics.median(samples)
        count, deviation = len(samples), statistics.stdev(samples) if len(samples) > 1 else None
    else:
        totals = {str(row.get("aggregate_name")): _seconds(row) for row in rows}
        time, deviation = totals.get("median") or totals.get("mean"), totals.get("stddev")
        count = _count(rows[0].get("repetitions"))
    if time is None:
        return Point("failed", "it has no positive, finite time"), ()
    uncertainty = None
    if deviation is not None and count > 1:
        uncertainty = float(stdtrit(count - 1, 0.975)) * deviation / math.sqrt(count) / time
    return Point("ok", time_s=time, uncertainty=uncertainty), samples


def _series(name: str, row: Json, machine: str, program: str) -> tuple[Series, Work]:
    threads = _count(row.get("threads"))
    series = Series(machine, "cpu", program, name, "", 1, "", "", "", threads, 1, "", "measured")
    ours = _OUR_LABEL.fullmatch(str(row.get("label")))
    if not ours or name.count("/") < 2:
        return series, Work("")
    device, workload, rest = name.removesuffix("/manual_time").split("/", 2)
    provenance, dtype, cache, layer = ours.groups()
    series = series._replace(device=device, workload=workload, name=rest, layer=layer, threads=0)
    work = Work(layer.partition(":")[0])
    return series._replace(provenance=provenance, dtype=dtype, cache=cache), work


def _hardware(context: Json) -> str:
    caches = context["caches"] if isinstance(context.get("caches"), list) else []
    sizes = [_count(cache.get("size")) for cache in caches if isinstance(cache, dict)]
    return f"host-{digest([_count(context.get('num_cpus')), sizes], 6)}"


def to_run(document: Json, machine: str | None, modified: float) -> Run:
    """`modified` dates a file that has no date."""
    context, rows = document.get("context", {}), document["benchmarks"]
    if not isinstance(context, dict) or not isinstance(rows, list):
        raise InputError("'context' must be an object, and 'benchmarks' a list")
    name = checked_name(
        "the machine's name", machine or context.get("machine") or _hardware(context)
    )
    program = PurePath(str(context.get("executable", "benchmarks"))).name

    groups: dict[str, list[Json]] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, dict) or not isinstance(row.get("name"), str):
            raise InputError(f"benchmarks[{number}] has no 'name'")
        if "real_time" in row or row.get("error_occurred") or row.get("skipped"):
            groups.setdefault(str(row.get("run_name", row["name"])), []).append(row)
        elif "big_o" not in row and "rms" not in row:
            raise InputError(f"benchmarks[{number}] has no 'real_time'")
    entries = {}
    for title, group in groups.items():
        series, work = _series(title, group[0], name, program)
        entries[series] = Entry(work, *_point(group))

    facts = {k: v for k, v in context.items() if k not in _LOAD and isinstance(v, str | int)}
    date = utc(context.get("date", datetime.fromtimestamp(modified, UTC)), "context.date")
    return Run("", name, date, {"facts": facts, "devices": {}, "troubles": []}, entries)
