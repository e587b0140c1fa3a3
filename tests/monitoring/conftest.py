import copy
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

import ridgebench
from ridgebench.monitoring.nightly import runner
from ridgebench.monitoring.nightly.process import ChildOutcome
from ridgebench.readers.results_file import read_results


@pytest.fixture(scope="session")
def write_night(root, tmp_path_factory):
    """Writes a CPU's results file from each layer's time by name; None is a failure."""
    stored = json.loads((root / "tests/python/results-format-1.json").read_text())
    folder, numbers = tmp_path_factory.mktemp("nights"), count()
    today = datetime.now(UTC)

    def write(days_ago, times, machine="lab", speed=1, onednn="3.2.0", context=None, **fields):
        device = copy.deepcopy(stored["devices"][0])
        device["context"]["onednn"] = onednn
        for table in ("compute", "bandwidth"):
            device["roofs"][table] = {k: v * speed for k, v in device["roofs"][table].items()}
        records = [
            stored["records"][0]
            | {"workload": "net", "index": index, "name": name, "time_s": time, "samples_s": []}
            | ({"status": "failed", "reason": "wrong value"} if time is None else {})
            | fields
            for index, (name, time) in enumerate(times.items())
        ]
        date = (today - timedelta(days=days_ago)).isoformat()
        own = stored["context"] | {"date": date, "machine": machine} | (context or {})
        path = folder / f"{next(numbers)}.json"
        path.write_text(
            json.dumps({"format": 1, "context": own, "devices": [device], "records": records})
        )
        return path

    return write


@pytest.fixture
def history(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def add(history):
    return lambda *files, **options: ridgebench.history("import", files, history=history, **options)


@pytest.fixture
def stored(history):
    """The history, filled from the file that every later version must open."""
    script = Path(__file__).with_name("history-format-1.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(history)) as database:
        database.executescript(f"BEGIN; {script} COMMIT;")
    return history


@pytest.fixture
def tonight(monkeypatch, write_night, history, tmp_path):
    """Runs a night whose child processes return the given times in turn, repeating the last."""

    def run(*rounds, waiting=0, crash=None, settings="", **conditions):
        queue = list(rounds)

        def fake(planned, is_over, cache):
            times = queue.pop(0) if len(queue) > 1 else queue[0]
            results = read_results(write_night(0, times, **conditions))
            return ChildOutcome(None if crash else results, crash=crash, waiting=waiting)

        monkeypatch.setattr(runner, "run_child", fake)
        (suite := tmp_path / "suite.toml").write_text(
            f'workloads = "mlp"\ndevice = "cpu"\n{settings}'
        )
        return ridgebench.nightly(suite, history=history, out=tmp_path / "site", machine="lab")

    return run
