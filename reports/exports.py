"""A run in other tools' formats. Those that would read a missing time as 0 get no such row."""

import hashlib
import json
from collections.abc import Callable, Iterator

from ridgebench.reports.formatting import Json
from ridgebench.reports.spreadsheet import to_csv

_LONGEST_NAME = 1024  # Bencher's limit.
_DEFAULTS = {"pass": "forward", "cache": "cold", "chips": 1, "occurrence": 1}


def _json(document: object) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _name(row: Json) -> str:
    """From the series alone, as these tools pair runs by name."""
    parts = [row[key] for key in ("device", "workload", "name", "dtype", "requested_impl")]
    parts += [
        f"{key}:{row[key]}" for key, usual in _DEFAULTS.items() if row[key] not in ("", usual)
    ]
    parts += [f"threads:{row['threads']}"] * bool(row["threads"])
    return "/".join(filter(None, parts))


def _timed(run: Json) -> Iterator[tuple[str, Json]]:
    taken: set[str] = set()
    for row in run["rows"]:
        if (name := _name(row)) in taken:
            name += f"/{row['layer']}"
        if len(encoded := name.encode()) > _LONGEST_NAME:
            start = encoded[: _LONGEST_NAME - 12].decode(errors="ignore")
            name = start + hashlib.sha256(encoded).hexdigest()[:12]
        taken.add(name)
        if row["time_s"]:
            yield name, row


def _label(row: Json) -> str:
    return " ".join(filter(None, (row[key] for key in ("provenance", "dtype", "cache", "layer"))))


def google_benchmark(run: Json) -> str:
    """A row for each repetition, which compare.py needs for its test."""
    rows = []
    for family, (name, row) in enumerate(_timed(run)):
        samples = row["samples_s"] or [row["time_s"]]
        for index, seconds in enumerate(samples):
            rows.append(
                {
                    "name": name,
                    "family_index": family,
                    "per_family_instance_index": 0,
                    "run_name": name,
                    "run_type": "iteration",
                    "repetitions": len(samples),
                    "repetition_index": index,
                    "threads": 1,
                    "iterations": 1,
                    "real_time": seconds * 1e9,
                    "cpu_time": seconds * 1e9,
                    "time_unit": "ns",
                    "label": _label(row),
                }
                | ({"ops_per_second": row["ops"] / seconds} if row["ops"] and seconds else {})
            )
    context = {key: str(value) for key, value in run["facts"].items()} | {
        "date": run["date"],
        "host_name": run["machine"],
        "machine": run["machine"],
        "executable": "ridgebench",
        "json_schema_version": 1,
    }
    return _json({"context": context, "benchmarks": rows})


def github_action_benchmark(run: Json) -> str:
    """For `customSmallerIsBetter`, and always in one unit, as that action ignores units."""
    rows = []
    for name, row in _timed(run):
        value = row["time_s"] * 1e6
        spread = (
            {} if row["uncertainty"] is None else {"range": f"± {value * row['uncertainty']:.3g}"}
        )
        rows.append({"name": name, "unit": "us", "value": value, **spread, "extra": _label(row)})
    return _json(rows)


def _bencher_measures(run: Json) -> Json:
    benchmarks = {}
    for name, row in _timed(run):
        latency = {"value": row["time_s"] * 1e9}
        if row["uncertainty"] is not None:
            latency["lower_value"] = latency["value"] * max(1 - row["uncertainty"], 0)
            latency["upper_value"] = latency["value"] * (1 + row["uncertainty"])
        benchmarks[name] = {"latency": latency}
        if row["ops"]:
            benchmarks[name]["throughput"] = {"value": row["ops"] / row["time_s"]}
    return benchmarks


def bencher(run: Json) -> str:
    """Version 1 of the Bencher Metric Format: a benchmark is a list of variants."""
    return _json({name: [{"measures": each}] for name, each in _bencher_measures(run).items()})


def bencher_v0(run: Json) -> str:
    """A project takes only the version that it is on."""
    return _json(_bencher_measures(run))


def flat_csv(run: Json) -> str:
    own = {"run": run["id"], "date": run["date"], "commit": run["commit"]}
    rows = [own | row for row in run["rows"]]
    for row in rows:
        row |= {key: int(row[key]) for key in ("ops", "bytes") if row[key] is not None}
        row |= {"threads": row["threads"] or None, "machine_speed": row.pop("speed")}
    return to_csv(rows)


FORMATS: dict[str, Callable[[Json], str]] = {
    "csv": flat_csv,
    "google-benchmark": google_benchmark,
    "github-action-benchmark": github_action_benchmark,
    "bencher": bencher,
    "bencher-v0": bencher_v0,
}
