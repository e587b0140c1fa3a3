"""The order in which a run's layers meet its devices."""

from functools import partial
from itertools import groupby

import msgspec

from ridgebench._core import Runner, Workload
from ridgebench.base.arguments import Json, Progress
from ridgebench.schema.records import Record

MOST_TOGETHER = 8
TOGETHER_S = 0.8
"""Of timing. Layers that take turns end together, and Ctrl-C loses those under way."""


class Schedule:
    """Hands a few layers at a time to each device, and keeps whatever has finished."""

    def __init__(
        self, layers: list[tuple[Workload, int, Json]], devices: list[str], tell: Progress
    ) -> None:
        self._layers = layers
        self._devices = devices
        self._tell = tell
        self._finished: dict[tuple[int, int], list[Record]] = {}

    def run(self, runners: list[Runner], seconds: float) -> None:
        size = max(1, int(min(MOST_TOGETHER, TOGETHER_S / seconds)))
        numbers = range(len(self._layers))
        for network, own in groupby(numbers, lambda n: self._layers[n][0]):
            in_its_dtypes: dict[int, Runner] = {}
            for _, group in groupby(own, lambda n: n // size):
                by_index = {self._layers[number][1]: number for number in group}
                for device, runner in enumerate(runners):
                    pending = dict(by_index)
                    self._announce(pending, device)
                    if device not in in_its_dtypes:
                        in_its_dtypes[device] = runner.for_workload(network)
                    keep = partial(self._keep, pending, device)
                    in_its_dtypes[device].run_together(network, list(pending), keep)

    def records(self) -> list[Record]:
        """In the workloads' order."""
        return [record for key in sorted(self._finished) for record in self._finished[key]]

    def _keep(self, pending: dict[int, int], device: int, index: int, records: list[Json]) -> None:
        self._finished[pending.pop(index), device] = msgspec.convert(records, list[Record])
        self._announce(pending, device)

    def _announce(self, pending: dict[int, int], device: int) -> None:
        if pending:
            name = self._layers[min(pending.values())][2]["name"]
            total = len(self._layers) * len(self._devices)
            self._tell(len(self._finished), total, f"{name} on {self._devices[device]}")
