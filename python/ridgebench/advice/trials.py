"""Every device's times at every batch, on all cores."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import NamedTuple

from ridgebench._core import Estimates, WorkloadAtBatch
from ridgebench.advice.sources import Pause, Source
from ridgebench.base.arguments import Progress, cores


class Task(NamedTuple):
    source: Source
    batch: int
    quantised: bool


def run_all(
    tasks: list[Task], workloads: dict[int, WorkloadAtBatch], tell: Progress
) -> dict[Task, Estimates | None]:
    asked = next(iter(workloads))
    columns: dict[Task, Estimates | None] = {}
    stopped = threading.Event()

    def run(task: Task, pause: Pause) -> Estimates | None:
        return task.source.column(workloads[task.batch], task.batch == asked, task.quantised, pause)

    def stop_if_told(layer: str) -> None:
        if stopped.is_set():
            raise CancelledError

    with ThreadPoolExecutor(cores()) as pool:
        try:
            futures = {t: pool.submit(run, t, stop_if_told) for t in tasks if not t.source.measures}
            for task, future in futures.items():
                tell(len(columns), len(tasks), f"{task.source.name} at batch {task.batch}")
                columns[task] = future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)

    def measure(task: Task) -> Estimates | None:
        what = f"on {task.source.name}" + " in int8" * task.quantised
        return run(task, lambda layer: tell(len(columns), len(tasks), f"{layer} {what}"))

    for task in tasks:
        if task.source.measures:
            columns[task] = measure(task)
    return columns
