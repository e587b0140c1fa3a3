"""From what a user names to workloads, and the `describe` verb."""

from collections.abc import Mapping
from pathlib import Path

from ridgebench import _core
from ridgebench._core import InputError, Workload
from ridgebench.base.arguments import Json, Sources, matcher, positive, texts_of, unique
from ridgebench.base.checked import checked
from ridgebench.engine.job import Job
from ridgebench.readers import Choices, read_workload
from ridgebench.readers.layers import QUANTISED
from ridgebench.readers.text import is_file


def names_file(text: str) -> bool:
    if any(text in (entry["name"], entry["suite"]) for entry in _core.catalog()):
        return False
    path = Path(text)
    if "/" in text or (path.suffix[1:].isalpha() and "=" not in text):
        return True
    return is_file(path)


def resolve(
    sources: list[str],
    batch: int | None = None,
    dim: Mapping[str, int] | None = None,
    cell: str | None = None,
) -> list[Workload]:
    """Every workload, with a name of its own. All are read before any is run."""
    positive("the batch", batch)
    choices = Choices(batch, dim or {}, cell and cell.lower())
    workloads: dict[str, Workload] = {}
    for text in sources:
        if names_file(text):
            found = [read_workload(Path(text), choices)]
        else:
            found = _core.find_workloads(text, batch)
        for workload in found:
            workload.name = unique(workload.name, workloads)
            workloads[workload.name] = workload
    if workloads and (unused := sorted(choices.dim.keys() - choices.used)):
        next(iter(workloads.values())).warnings += [
            f"--dim {name} is ignored: no file asks for it" for name in unused
        ]
    return list(workloads.values())


def selected(workloads: list[Workload], pattern: str | None) -> list[tuple[Workload, int, Json]]:
    """The layers whose name or text form the filter matches, each with its place."""
    matches = matcher(pattern)
    chosen = [
        (workload, index, layer)
        for workload in workloads
        for index, layer in enumerate(workload.describe()["layers"])
        if matches(layer["name"], layer["layer"])
    ]
    if pattern and not chosen:
        raise InputError(f"the filter '{pattern}' matches no layer's name or text form")
    return chosen


def warnings_of(workloads: list[Workload]) -> list[str]:
    return [f"{each.name}: {warning}" for each in workloads for warning in each.warnings]


def _catalog() -> Json:
    entries = []
    for entry in _core.catalog():
        counts = _core.find_workloads(entry["name"])[0].describe()
        totals = {key: counts[key] for key in ("macs", "ops", "weights")}
        entries.append(entry | {"layers": len(counts["layers"])} | totals)
    return {"catalog": entries}


@checked
def describe(
    *workloads: Sources,
    batch: int | None = None,
    dim: Mapping[str, int] | None = None,
    cell: str | None = None,
    filter: str | None = None,
    pass_: str = "forward",
) -> Json:
    """List the layers of workloads with their counts, running nothing.

    Args:
        *workloads: Catalog names, suites, layers in their text form, or files. With none, the
            result is `{"catalog": [...]}`, which lists the built-in networks.
        batch: The batch of catalog networks and ONNX files. It multiplies that of other layers.
        dim: Values for what an ONNX file leaves open, by name: `{"sequence": 128}`.
        cell: "rnn", "lstm" or "gru", for the recurrent shapes in a benchdnn file.
        filter: A regular expression. Only the layers whose name or text form it matches are
            listed; the totals still cover the whole workloads.
        pass_: "forward", or "training" to add the gradients as further layers.

    Returns:
        A dict. `layers` has a row for each layer: its `workload`, `name`, `layer`, `kind` and
        `count`, and the `macs`, `ops` and elements of `inputs`, `weights` and `outputs` of one
        execution. `macs`, `ops`, `weights` and `embedding_weights` are totals. `complete` is false
        if a file holds work that is not counted, which `warnings` then names. `workloads` has
        each workload's own totals and its `edges`.

    Raises:
        InputError: A workload is unknown, faulty or beyond a limit, or the filter matches nothing.

    Example:
        >>> ridgebench.describe("gemm:m=1,n=512,k=784")["macs"]
        401408
    """
    found = Job(pass_).lowered(resolve(texts_of(*workloads), batch, dim, cell))
    if not found:
        return _catalog()
    for workload in found:  # Nothing runs here, so no dtype matters.
        workload.warnings = [each for each in workload.warnings if not each.endswith(QUANTISED)]
    networks = [workload.describe() for workload in found]
    totals = ("macs", "ops", "weights", "embedding_weights")
    return {
        "layers": [layer for _, _, layer in selected(found, filter)],
        **{key: sum(network[key] for network in networks) for key in totals},
        "complete": all(workload.complete for workload in found),
        "warnings": warnings_of(found),
        "workloads": [network | {"layers": len(network["layers"])} for network in networks],
    }
