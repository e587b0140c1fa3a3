"""Runs the trials that a question needs, on all cores, and has the extension answer it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

import msgspec
from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import Estimates, InputError, Network, Question
from ridgebench.advice.batches import Batches
from ridgebench.advice.sources import DeviceSource, LiveDevice, OnLayer
from ridgebench.base.arguments import Progress, cores
from ridgebench.schema.advice import Advice, Goal

Trial = tuple[int, int, bool, int, str]
"""As in roofline/advice/question.hpp: the device's position, the batch, whether it is in int8, the
chips, and another runtime than the goal's."""


class Trials:
    """Runs each trial once. The extension calls `network`, `run` and `for_each` as it searches."""

    def __init__(self, sources: Sequence[DeviceSource], batches: Batches, tell: Progress) -> None:
        self.runtimes = [n for n in _core.runtime_names() if n != batches.software.runtime.name]
        self._live = {i: each for i, each in enumerate(sources) if isinstance(each, LiveDevice)}
        self._batches = batches
        self._tell = tell
        self._results: dict[Trial, Estimates] = {}
        self._stopped = threading.Event()
        self._latest = "the devices"

    def network(self, batch: int, tensor_parallel: int) -> Network | None:
        """None if so many chips cannot share its layers, or the workload has no such batch."""
        try:
            return self._batches.at(batch, tensor_parallel).network
        except InputError:
            return None

    def run(self, trial: Trial, on_layer: OnLayer | None = None) -> Estimates:
        if trial not in self._results:
            index, batch, int8, tensor_parallel, runtime = trial
            source = self._live[index]
            self._latest = f"{source.device.name} at batch {batch}"
            self._stop_if_told("")
            workload = self._batches.at(batch, tensor_parallel, runtime)
            self._results[trial] = source.run(workload, int8, on_layer or self._stop_if_told)
        return self._results[trial]

    def for_each(self, count: int, task: Callable[[int], object]) -> None:
        with ThreadPoolExecutor(cores()) as pool:
            try:
                for done, future in enumerate([pool.submit(task, i) for i in range(count)]):
                    self._tell(done, count, self._latest)
                    future.result()
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise

    def run_all(self, trials: list[Trial]) -> list[Estimates]:
        """Predictions run in parallel. Real hardware is timed afterwards, one trial at a time."""
        predicted = [trial for trial in trials if not self._live[trial[0]].measures]
        self.for_each(len(predicted), lambda i: self.run(predicted[i]))

        def measure(trial: Trial) -> Estimates:
            where = f"on {self._live[trial[0]].device.name}" + " in int8" * trial[2]
            done = len(self._results)
            return self.run(trial, lambda layer: self._tell(done, len(trials), f"{layer} {where}"))

        return list(map(measure, trials))

    def _stop_if_told(self, layer: str) -> None:
        if self._stopped.is_set():
            raise CancelledError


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
        [(batch, batches.at(batch).network) for batch in batches.batches],
        free_batch,
        batches.notes,
    )
    trials = Trials(sources, batches, tell)
    results = trials.run_all(question.trials_needed())
    advice = msgspec.convert(question.advise(results, trials), Advice)
    advice.network.goal = replace(advice.network.goal, cache=goal.cache, dim=goal.dim)
    return advice
