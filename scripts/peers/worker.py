"""Runs in the peers' environment, and times one package's kernels: a line of JSON for each."""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

Launch = Callable[[], object]
"""Runs a kernel once. A float that it returns is its time by the peer's own clock."""


def once(launch: Launch) -> float:
    start = time.perf_counter()
    result = launch()
    return result if type(result) is float else time.perf_counter() - start


def median_time(launch: Launch, seconds: float) -> float:
    """As ridgebench does: a warm-up, then at least three repetitions."""

    def repeat(span: float, least: int) -> list[float]:
        end = time.perf_counter() + span
        times: list[float] = []
        while len(times) < least or time.perf_counter() < end:
            times.append(once(launch))
        return times

    repeat(seconds / 5, 1)
    return statistics.median(repeat(seconds, 3))


def serve(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a peer prints must not mix with the replies.

    def reply(**fields: Any) -> None:
        print(json.dumps(fields), file=replies)

    try:
        package = importlib.import_module(name)
    except ImportError as error:
        reply(error=str(error))
        return
    reply(version=str(package.__version__))

    launches: dict[str, Launch] = {}  # Only the latest, which keeps its tuning between rounds.
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if line not in launches:
                launches.clear()
                prepare = getattr(importlib.import_module(request["module"]), request["function"])
                launches[line] = prepare(package, **request["arguments"])
            reply(time_s=median_time(launches[line], request["seconds"]))
        except Exception as error:
            reply(error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    serve(sys.argv[1])
