"""Takes a run's workloads through its devices, and keeps whatever has finished."""

from functools import partial

from ridgebench.base.arguments import Progress
from ridgebench.engine.evaluation import Evaluator
from ridgebench.engine.workloads import Selection
from ridgebench.schema.records import Record


class Schedule:
    def __init__(self, selections: list[Selection], devices: int, tell: Progress) -> None:
        self.steps = devices * sum(len(each.layers) for each in selections)
        self._selections = selections
        self._tell = tell
        self._finished: dict[tuple[int, int, int], list[Record]] = {}
        """By workload, layer and device."""

    def run(self, evaluators: list[Evaluator]) -> None:
        for workload, (plan, layers) in enumerate(self._selections):
            for device, evaluator in enumerate(evaluators):
                pending = {
                    i: f"{each.name} on {evaluator.backend.name}" for i, each in layers.items()
                }
                self._announce(pending)
                evaluator.evaluate(
                    plan, list(layers), partial(self._keep, pending, workload, device)
                )

    def records(self) -> list[Record]:
        """In the workloads' order."""
        return [record for key in sorted(self._finished) for record in self._finished[key]]

    def _keep(
        self, pending: dict[int, str], workload: int, device: int, layer: int, records: list[Record]
    ) -> None:
        self._finished[workload, layer, device] = records
        del pending[layer]
        self._announce(pending)

    def _announce(self, pending: dict[int, str]) -> None:
        if pending:
            self._tell(len(self._finished), self.steps, next(iter(pending.values())))
