"""Results as a run of the history."""

import json
import re
from collections import Counter
from pathlib import Path

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Source
from ridgebench.monitoring import google_benchmark
from ridgebench.monitoring.database import is_history
from ridgebench.monitoring.runs import Entry, Point, Run, Series, Work, checked_name, digest, utc
from ridgebench.readers.documents import read_json
from ridgebench.readers.results_file import results_of
from ridgebench.readers.text import naming

_NO_FACTS = ("date", "machine", "load_average", "impl")  # They differ nightly, or are in a series.


def facts_of(context: Json) -> Json:
    build = context.get("build")
    built = (
        {f"build.{key}": value for key, value in build.items()} if isinstance(build, dict) else {}
    )
    return {
        key: value
        for key, value in (context | built).items()
        if key not in _NO_FACTS and isinstance(value, str | int | float)
    }


def _device(device: Json) -> Json:
    facts = {"description": device.get("description")} | device["context"]
    facts |= {figure["key"]: figure["value"] for figure in device.get("figures", [])}
    return {"facts": facts_of(facts), "roofs": device["roofs"]}


def devices_of(results: Json) -> Json:
    return {each["name"]: _device(each) for each in results["devices"] if each["available"]}


def _entry(record: Json) -> Entry:
    failures = [note for note in record["notes"] if re.match(r"\S+ failed: ", note)]
    ran = record["status"] == "ok"
    point = Point(
        status=record["status"],
        reason="; ".join(failures) or None if ran else record["reason"],
        time_s=record["time_s"] if ran else None,
        uncertainty=record["uncertainty"],
        energy_j=record["energy_j"] if ran and (record["energy_j"] or 0) > 0 else None,
        power_basis=record["power_basis"],
        roof_fraction=record["roof_fraction"],
        impl=record["impl"],
        speed=speed if (speed := record["details"].get("machine_speed") or 0) > 0 else None,
    )
    traffic = record["traffic_bytes"] if record["traffic_bytes"] != record["bytes"] else None
    work = Work(record["kind"], float(record["ops"]), float(record["bytes"]), traffic)
    return Entry(work, point, tuple(record["samples_s"]))


def _lasting_name(record: Json) -> str:
    """Readers name a layer that has no name by its line, which moves when the file is edited."""
    return re.sub(r"^line\d+\b", lambda _: record["layer"], record["name"])


def entries_of(results: Json, machine: str, impl: str | None) -> dict[Series, Entry]:
    """`impl` is the implementation that was asked for. Under `all`, each has its own series."""
    available = devices_of(results)
    seen: Counter[Series] = Counter()
    entries = {}
    for record in results["records"]:
        if record["device"] not in available:
            continue
        series = Series(
            machine=machine,
            **{key: record[key] for key in ("device", "workload", "layer", "dtype")},
            name=_lasting_name(record),
            occurrence=0,
            pass_=record["pass"],
            cache=record["cache"],
            threads=record["threads"] or 0,
            chips=record["chips"],
            requested_impl=(record["impl"] or "").partition(":")[0]
            if impl == "all"
            else impl or "",
            provenance=record["provenance"],
        )
        seen[series] += 1
        entries[series._replace(occurrence=seen[series])] = _entry(record)
    return entries


def _from_results(results: Json, machine: str | None, impl: str | None) -> Run:
    context = results["context"]
    if machine is None:
        raise InputError("it names no single machine; give --machine NAME")
    name = checked_name("the machine's name", machine)
    entries = entries_of(results, name, impl or str(context.get("impl") or ""))
    stored = {"facts": facts_of(context), "devices": devices_of(results), "troubles": []}
    run = Run("", name, utc(context.get("date"), "context.date"), stored, entries)
    if isinstance(seconds := context.get("seconds"), int | float) and 0 < seconds < 1e9:
        for series in entries:
            run.ask_seconds(series, seconds)
    return run


def identified(run: Run) -> Run:
    """With an id from its contents, so that the same run is never stored twice."""
    times = [(s.device, s.layer, e.point.status, e.point.time_s) for s, e in run.entries.items()]
    run.id = digest([run.machine, run.date, times], 16)
    return run


def _plausible(entry: Entry) -> bool:
    """Beyond these bounds, the ratio of two points could overflow."""
    point = entry.point
    sizes = (point.time_s, point.energy_j, point.speed, *entry.samples_s)
    return (
        all(size is None or 1e-100 <= size <= 1e100 for size in sizes)
        and 0 <= (point.uncertainty or 0) <= 1e100
        and abs(point.roof_fraction or 0) <= 1e100
    )


def _check(run: Run) -> None:
    if not run.entries:
        raise InputError("it holds no result")
    try:
        json.dumps(run.context, allow_nan=False)
    except ValueError:
        raise InputError("its context or a device holds NaN or Infinity") from None
    for series, entry in run.entries.items():
        if not _plausible(entry):
            raise InputError(f"'{series.name}' has an impossible time, energy or uncertainty")
        try:
            "".join(map(str, (*series, *entry.point))).encode()
        except UnicodeEncodeError:
            raise InputError("a name or a message in it is not valid Unicode") from None


def read_run(
    source: Source,
    machine: str | None = None,
    impl: str | None = None,
    commit: str | None = None,
    unnamed: str | None = None,
) -> Run:
    """A results file, a folder that holds one, or Google Benchmark's JSON. `unnamed` is the
    machine of results that name none."""
    path = Path(source)
    if is_history(path):
        raise InputError(f"{path}: a history, not results; `history merge` takes those")
    if path.is_dir():
        path /= "results.json"
    document = read_json(path, allow_nan=True)
    theirs = isinstance(document, dict) and "benchmarks" in document
    results = {} if theirs else results_of(document, path).to_dict()
    with naming(path):
        if theirs:
            run = google_benchmark.to_run(document, machine, path.stat().st_mtime)
        else:
            name = machine or results["context"].get("machine") or unnamed
            run = _from_results(results, name, impl)
        _check(run)
    if commit:
        run.context["facts"]["commit"] = commit
    return identified(run)
