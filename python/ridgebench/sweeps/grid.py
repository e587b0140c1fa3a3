"""What a sweep covers, as plain data that can be sent to another machine."""

import hashlib
import math
from pathlib import Path

import msgspec
from msgspec import Struct

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.engine.context import machine_name
from ridgebench.engine.runtimes import RuntimeSource
from ridgebench.readers.huggingface import is_hub_id, locate, names_config
from ridgebench.schema.device_spec import DeviceSpec
from ridgebench.schema.sweeps import AxisValue, SweepOptions, SweepPoint

LAYER_BATCH = "layer_batch"
"""The axis of a layer's own `batch` key. The axis named `batch` is that of --batch."""
Coordinates = dict[str, AxisValue]


def axis_of(key: str) -> str:
    return LAYER_BATCH if key == "batch" else key


def keys_for(device: str, axis: str) -> list[str]:
    """The parameters of a device that an axis varies. `DEVICE.KEY` varies only that device's."""
    parts = (key.rpartition(".") for key in axis.split("="))
    return [key for owner, _, key in parts if owner in ("", device)]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _workload_digest(source: str) -> str:
    paths = locate(source)[1:] if names_config(source) else (Path(source), None)
    return "".join(_digest(path) for path in paths if path)


class WorkloadFile(Struct, frozen=True):
    path: str
    digest: str

    @staticmethod
    def at(source: str) -> "WorkloadFile":
        if not is_hub_id(source):
            # In the Hub's cache, a config is a link to a file with neither its name nor its folder.
            path = Path(source)
            source = str(path.absolute() if names_config(source) else path.resolve())
        return WorkloadFile(source, _workload_digest(source))

    def is_unchanged(self) -> bool:
        try:
            return _workload_digest(self.path) == self.digest
        except (OSError, InputError):
            return False


class LayerTemplate(Struct, frozen=True):
    """A layer whose keys may have several values."""

    kind: str
    keys: dict[str, list[AxisValue]]

    def layer_at(self, at: Coordinates) -> str:
        parts = (
            f"{key}={at[axis_of(name)] if len(values) > 1 else values[0]}"
            for name, values in self.keys.items()
            for key in name.split("=")
        )
        return f"{self.kind}:{','.join(parts)}"


class SweepGrid(Struct, frozen=True, kw_only=True):
    axes: dict[str, list[AxisValue]]
    """From the one that varies slowest, which is `device`."""
    parameter_axes: list[str]
    """The axes that vary a device parameter."""
    template: LayerTemplate | None
    """Without one, `workload` is an axis."""
    specs: dict[str, DeviceSpec]
    measured: list[str]
    """The devices that are real hardware."""
    files: dict[str, WorkloadFile]
    """The workloads that are files."""
    runtimes: dict[str, RuntimeSource]
    """By the values of the `runtime` axis, if there is one."""
    options: SweepOptions
    version: str = _core.__version__

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def _coordinates(self, index: int) -> Coordinates:
        places = []
        for values in reversed(self.axes.values()):
            index, place = divmod(index, len(values))
            places.append(values[place])
        return dict(zip(self.axes, reversed(places), strict=True))

    def indices_of(self, device: str) -> range:
        each = len(self) // len(self.specs)
        first = each * self.axes["device"].index(device)
        return range(first, first + each)

    def point(self, index: int) -> SweepPoint:
        """The point before it has run."""
        at = self._coordinates(index)
        return SweepPoint(
            index=index,
            workload=self.template.layer_at(at) if self.template else str(at["workload"]),
            coordinates=at,
            pass_=self.options.pass_,
            chips=int(at.get("chips", 1)),
            tensor_parallel=int(at.get("tensor_parallel", 1)),
            runtime=str(at["runtime"]) if "runtime" in at else None,
            status="ok",
            dtype=str(at["dtype"]) if "dtype" in at else None,
        )

    def spec_with(self, device: str, values: tuple[AxisValue, ...]) -> DeviceSpec:
        """The device at these values of the `parameter_axes`."""
        pairs = zip(self.parameter_axes, values, strict=True)
        changes = {key: float(value) for axis, value in pairs for key in keys_for(device, axis)}
        return self.specs[device].changed(changes)

    def fingerprint(self) -> str:
        """A hash of all that the results depend on, including this build of the extension."""
        machine = machine_name() if self.measured else None
        text = repr(msgspec.to_builtins([self, machine, _digest(Path(_core.__file__))]))
        return hashlib.sha256(text.encode()).hexdigest()[:16]
