"""What `describe` returns: the layers of workloads with their counts, or the catalog."""

from msgspec import UNSET, Struct, UnsetType, field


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
    chip_layer: str | UnsetType = UNSET
    """With several chips, what each runs."""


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
    runtime: str
    tensor_parallel: int
    parameters: int | UnsetType = UNSET
    """This and the next two are known for configs. Bytes are of 16 bits, unless quantised."""
    parameter_bytes: int | UnsetType = UNSET
    kv_cache_bytes: int | UnsetType = UNSET
    chip_parameter_bytes: int | UnsetType = UNSET
    """This and the next are what one chip holds, under tensor parallelism."""
    chip_kv_cache_bytes: int | UnsetType = UNSET


class Description(Struct):
    layers: list[LayerCounts]
    macs: int
    ops: int
    weights: int
    embedding_weights: int
    complete: bool
    warnings: list[str]
    workloads: list[WorkloadCounts]
    parameters: int | UnsetType = UNSET
    """This and the next two are sums over the workloads that have them."""
    parameter_bytes: int | UnsetType = UNSET
    kv_cache_bytes: int | UnsetType = UNSET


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
