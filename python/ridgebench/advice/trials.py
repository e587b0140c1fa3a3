"""Runs the trials that a question needs, on all cores, and has the extension answer it."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

import msgspec

from ridgebench._core import Estimates, Question, WorkloadAtBatch
from ridgebench.advice.batches import Batches
from ridgebench.advice.sources import DeviceSource, LiveDevice, OnLayer
from ridgebench.base.arguments import Progress, cores
from ridgebench.schema.advice import Advice, Goal


@dataclass(frozen=True)
class _Trial:
    source: LiveDevice
    batch: int
    workload: WorkloadAtBatch
    int8: bool

    def run(self, on_layer: OnLayer) -> Estimates:
        return self.source.run(self.workload, self.int8, on_layer)


def _run_all(trials: list[_Trial], tell: Progress) -> list[Estimates]:
    """Predictions run in parallel. Real hardware is timed afterwards, one trial at a time."""
    results: dict[int, Estimates] = {}
    stopped = threading.Event()

    def stop_if_told(layer: str) -> None:
        if stopped.is_set():
            raise CancelledError

    with ThreadPoolExecutor(cores()) as pool:
        try:
            futures = {
                index: pool.submit(trial.run, stop_if_told)
                for index, trial in enumerate(trials)
                if not trial.source.measures
            }
            for index, future in futures.items():
                what = f"{trials[index].source.device.name} at batch {trials[index].batch}"
                tell(len(results), len(trials), what)
                results[index] = future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)

    def measure(trial: _Trial) -> Estimates:
        where = f"on {trial.source.device.name}" + " in int8" * trial.int8
        return trial.run(lambda layer: tell(len(results), len(trials), f"{layer} {where}"))

    for index, trial in enumerate(trials):
        if trial.source.measures:
            results[index] = measure(trial)
    return [results[index] for index in range(len(trials))]


def advise(
    goal: Goal,
    sources: Sequence[DeviceSource],
    batches: Batches,
    *,
    free_batch: bool = False,
    tell: Progress = lambda done, total, what: None,
) -> Advice:
    """`free_batch` lets the advice name another batch than the first of `batches`."""
    question = Question(
        msgspec.to_builtins(goal),
        [source.candidate for source in sources],
        [(batch, workload.network) for batch, workload in batches.workloads.items()],
        free_batch,
        batches.notes,
    )
    live = {index: each for index, each in enumerate(sources) if isinstance(each, LiveDevice)}
    trials = [
        _Trial(live[index], batch, batches.workloads[batch], int8)
        for index, batch, int8 in question.trials_needed()
    ]
    return msgspec.convert(question.advise(_run_all(trials, tell)), Advice)
