"""What `describe` returns: the layers of workloads with their counts, or the catalog."""

from msgspec import Struct, field


class LayerCounts(Struct):
    """The counts are of one execution; `inputs`, `weights` and `outputs` are in elements."""

    workload: str
    name: str
    layer: str
    kind: str
    count: int
    macs: int
    ops: int
    inputs: int
    weights: int
    outputs: int


class Transfer(Struct):
    """The elements that pass from one layer to another, each given by its index."""

    producer: int = field(name="from")
    consumer: int = field(name="to")
    elements: int


class WorkloadCounts(Struct):
    name: str
    layers: int
    edges: list[Transfer]
    macs: int
    ops: int
    weights: int
    embedding_weights: int
    warnings: list[str]
    complete: bool


class Description(Struct):
    layers: list[LayerCounts]
    macs: int
    ops: int
    weights: int
    embedding_weights: int
    complete: bool
    warnings: list[str]
    workloads: list[WorkloadCounts]


class CatalogEntry(Struct):
    name: str
    suite: str
    description: str
    batch: int
    layers: int
    macs: int
    ops: int
    weights: int


class Catalog(Struct):
    catalog: list[CatalogEntry]
