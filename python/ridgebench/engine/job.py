"""Which pass a run takes, and on how many chips."""

from ridgebench import _core
from ridgebench._core import Backend, InputError, Workload
from ridgebench.api.results import Results, analysed
from ridgebench.base.arguments import Json, positive

PASSES = ("forward", "training")


class Job:
    """Turns networks into what one chip runs, and that chip's records into those of all."""

    def __init__(self, pass_: str = "forward", chips: int = 1) -> None:
        if pass_ not in PASSES:
            raise InputError(_core.unknown_name("pass", pass_, PASSES))
        positive("the chip count", chips)
        self.pass_ = pass_
        self.chips = chips
        self._steps: dict[str, _core.Step] = {}
        self._clusters: dict[str, _core.Cluster] = {}

    @property
    def _plain(self) -> bool:
        return self.pass_ == "forward" and self.chips == 1

    def lowered(self, networks: list[Workload]) -> list[Workload]:
        if self._plain:
            return networks
        self._steps = {each.name: _core.Step(each, self.pass_, self.chips) for each in networks}
        return [step.share for step in self._steps.values()]

    def check(self, backends: list[Backend]) -> None:
        self._clusters = {each.name: _core.Cluster(each, self.chips) for each in backends}

    def results(
        self, context: Json, devices: list[Json], summaries: list[Json], records: list[Json]
    ) -> Results:
        if not self._plain:
            records = [
                each | self._steps[each["workload"]].finish(each, self._clusters[each["device"]])
                for each in records
            ]
            devices = [self._together(device) for device in devices]
        if narrow := {
            each["device"]: None
            for each in records
            if (each["pass"], each["dtype"], each["status"]) == ("training", "int8", "ok")
        }:
            context["warnings"].append(
                f"{', '.join(narrow)}: the gradients are timed in int8, too coarse to train with"
            )
        return analysed(context, devices, summaries, records)

    def _together(self, device: Json) -> Json:
        """The device with the roofs of all its chips, under which their records lie."""
        if self.chips == 1 or device["roofs"] is None:
            return device
        roofs = device["roofs"] | {
            table: {key: value * self.chips for key, value in device["roofs"][table].items()}
            for table in ("compute", "bandwidth", "capacity")
        }
        topology = self._clusters[device["name"]].topology
        return device | {"roofs": roofs, "chips": self.chips, "topology": topology}
