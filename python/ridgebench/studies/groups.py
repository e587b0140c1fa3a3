"""Peer groups: the devices among which a claim is judged."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from ridgebench import _core
from ridgebench.api.results import Results
from ridgebench.base.arguments import Json
from ridgebench.base.precision import STENCIL_PRECISION
from ridgebench.studies.chip import Chip

PEERS = {
    "2017": ("tpu-v1", "k80", "haswell"),
    "paradnn": ("tpu-v2", "tpu-v3", "v100", "skylake"),
    "today": ("tpu-v4", "tpu-v6e", "h100", "ascend-910b", "sapphire-rapids"),
}
OWN = "yours"


@dataclass(frozen=True)
class Grid:
    """One layer of a family, over its size and its batch."""

    layer: str
    size: str
    sizes: tuple[int, ...]
    batches: tuple[int, ...]


GRIDS = {
    "cnn": Grid(
        "conv:batch={batch},in={size},out={size},size=14x14,kernel=3x3,pad=1",
        "channels",
        (64, 128, 256, 512),
        (1, 4, 16, 64),
    ),
    "fc": Grid(
        "gemm:m={batch},n={size},k={size}", "width", (256, 1024, 2048, 4096), (1, 16, 256, 2048)
    ),
    "rnn": Grid(
        "lstm:batch={batch},input={size},hidden={size},steps=10",
        "hidden",
        (128, 512, 1024, 2048),
        (1, 8, 32, 128),
    ),
}


@dataclass
class Group:
    name: str
    chips: list[Chip]
    precision: int | None
    batch: int | None
    stored: Results | None = None
    stencil_precision: int = STENCIL_PRECISION
    _verdicts: dict[str, dict[str, Json]] = field(default_factory=dict)

    def grid(self, family: str) -> Grid:
        return replace(GRIDS[family], batches=(self.batch,)) if self.batch else GRIDS[family]

    def summary(self) -> Json:
        keys = ("name", "chip", "provenance", "year", "class")
        return {
            "name": self.name,
            "precision": self.precision,
            "stored": self.stored is not None,
            "devices": [{key: device[key] for key in keys} for device in self.devices],
        }

    def of_kind(self, kind: str) -> list[Chip]:
        return [chip for chip in self.chips if chip.info["chip"] == kind and chip.available]

    @cached_property
    def devices(self) -> list[Json]:
        known: list[Json] = self.stored.to_dict()["devices"] if self.stored else []
        names = {device["name"] for device in known}
        return known + [chip.info for chip in self.chips if chip.name not in names]

    @cached_property
    def _stored_layers(self) -> dict[str, list[Json]]:
        """A layer that occurs several times counts once."""
        layers: dict[str, list[Json]] = {}
        for record in self.stored.to_dict()["records"] if self.stored else []:
            if record["pass"] == "forward" or not self.chips:
                layers.setdefault(record["layer"], []).append(record | {"workload": "", "index": 0})
        return layers

    def _analysed(self, layer: str, known: list[Json]) -> list[Json]:
        present = {record["device"] for record in known}
        records = list(known)
        for chip in self.chips:
            if chip.name not in present:
                fresh = chip.attempt(layer, precision=self.precision).records
                records += [record | {"workload": ""} for record in fresh]
        verdicts: list[Json] = _core.analyse(records, self.devices, [])["verdicts"]
        return verdicts

    def verdicts(self, family: str) -> dict[str, Json]:
        """The rankings on each layer of the family: those that are stored, or else its grid's."""
        if family not in self._verdicts:
            grid = self.grid(family)
            cells = product(grid.sizes, grid.batches)
            layers: dict[str, list[Json]] = (
                {
                    text: records
                    for text, records in self._stored_layers.items()
                    if _core.family_of(records[0]["gradient_of"] or records[0]["kind"]) == family
                }
                if self.stored
                else {grid.layer.format(size=size, batch=batch): [] for size, batch in cells}
            )
            self._verdicts[family] = {
                text: verdict
                for text, known in layers.items()
                for verdict in self._analysed(text, known)
            }
        return self._verdicts[family]
