#!/usr/bin/env python3
"""What a long history costs: it generates one, then times the commands that append a night and
build the site. Usage: history_scale.py [--nights N] [--series N]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import ridgebench
from ridgebench.monitoring.history.importing import read_run
from ridgebench.monitoring.history.store import open_history
from ridgebench.schema.runs import Run, utc
from ridgebench.schema.series import Entry


def one_night(folder: Path, series: int) -> Path:
    """A results file that repeats real records, relabelled as measured, to give so many series."""
    document = ridgebench.run("resnet50", device="v100").to_dict()
    records = document["records"]
    document["devices"][0]["provenance"] = "measured"
    document["records"] = [
        records[i % len(records)]
        | {"workload": f"net{i // len(records)}", "provenance": "measured"}
        for i in range(series)
    ]
    (path := folder / "results.json").write_text(json.dumps(document | {"workloads": []}))
    return path


def scaled(entry: Entry, factor: float) -> Entry:
    time_s, energy_j = entry.point.time_s or 0, entry.point.energy_j or 0
    return Entry(
        entry.work, replace(entry.point, time_s=time_s * factor, energy_j=energy_j * factor)
    )


def fill(history: Path, template: Run, nights: int) -> None:
    """3% noise, 2% of outliers, and once a month a step in one series of twenty."""
    random = np.random.default_rng(0)
    levels = np.ones(count := len(template.entries))
    with open_history(history, create=True) as store, store.writing():
        for night in range(nights):
            if night % 30 == 15:
                levels[random.random(count) < 0.05] *= random.choice([0.85, 1.2])
            noise = random.normal(1, 0.03, count) * np.where(random.random(count) < 0.02, 1.5, 1)
            factors = zip(template.entries.items(), (levels * noise).tolist(), strict=True)
            entries = {series: scaled(entry, factor) for (series, entry), factor in factors}
            date = utc(datetime.now(UTC) - timedelta(days=nights - night), "the date")
            store.add(Run(f"{night:016x}", template.machine, date, template.context, entries))


def timed(*arguments: str | Path) -> None:
    start = time.monotonic()
    command = [sys.executable, "-m", "ridgebench", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    print(
        f"{arguments[0]}: {time.monotonic() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--series", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        history, site = Path(name, "history.db"), Path(name, "site")
        results = one_night(Path(name), arguments.series)
        fill(history, read_run(results), arguments.nights - 1)
        timed("history", "import", results, "--history", history)
        timed("dashboard", "--history", history, "--out", site)
        first = [site / file for file in ("index.html", "site.css", "common.js", "index.js")]
        for what, files in {
            "history": [history],
            "first page": first,
            "site": [*site.rglob("*")],
        }.items():
            print(f"{what}: {sum(file.stat().st_size for file in files) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
