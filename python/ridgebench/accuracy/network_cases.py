"""From a table of whole networks to plans, and from those to predictions, as `run` makes them."""

import tomllib
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ridgebench._core import Backend, Graph, InputError, Plan, unknown_name
from ridgebench.accuracy.cases import for_one_device
from ridgebench.base.arguments import DTYPES, cores, matcher
from ridgebench.engine.evaluation import Evaluation, Evaluator, RunOptions
from ridgebench.engine.runtimes import runtime_source
from ridgebench.engine.workloads import WorkloadOptions, compile_all, names_file, open_graphs
from ridgebench.readers.huggingface import is_hub_id
from ridgebench.readers.layer_list import catalog_names
from ridgebench.readers.network_timings import NetworkTiming, read_network_timings
from ridgebench.readers.text import names_path, naming
from ridgebench.schema.network_accuracy import MeasuredNetwork

_FEWEST_TO_HOLD_OUT_WHOLE = 3


@dataclass(frozen=True)
class NetworkChoice:
    """The options that choose rows. `runtime` and `dtype` also stand in where a row gives none."""

    runtime: str | None = None
    dtype: str | None = None
    filter: str | None = None
    measured: str | None = None


@dataclass(frozen=True)
class NetworkCase:
    row: MeasuredNetwork
    plan: Plan
    unseen: bool
    """Its network is held out at every batch."""


@dataclass(frozen=True)
class Prediction:
    value: float
    """Of the row's quantity."""
    evaluation: Evaluation


class _Networks:
    """Reads each network once, unless its source must be read for each batch or length."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._graphs: dict[tuple[str, int | None, int | None], dict[int | None, Graph]] = {}

    def _source(self, text: str) -> str:
        if text in catalog_names() or is_hub_id(text):
            return text
        beside = self._folder.absolute() / text
        return str(self._folder / text) if names_file(text) or beside.is_dir() else text

    def _graph(self, timing: NetworkTiming) -> Graph:
        source, batch = self._source(timing.network), timing.batch
        known = self._graphs.setdefault((source, timing.input_len, timing.output_len), {})
        if batch in known:
            return known[batch]
        for other, graph in known.items():
            if batch and other and graph.fixed_batch and batch % other == 0:
                return graph.multiply_batch(batch // other)
        options = WorkloadOptions(batch, input_len=timing.input_len, output_len=timing.output_len)
        graphs = open_graphs([source], options)
        if len(graphs) != 1:
            raise InputError(f"'{timing.network}' is {len(graphs)} networks; name one of them")
        return known.setdefault(batch, graphs[0])

    def runtime(self, text: str) -> str | None:
        return str(self._folder / text) if names_path(text) else text.lower() or None

    def plan(self, timing: NetworkTiming, runtime: str | None) -> Plan:
        shards = timing.tensor_parallel or 1
        return compile_all([self._graph(timing)], runtime=runtime, tensor_parallel=shards)[0]


def _held_out_networks(rows: Sequence[MeasuredNetwork]) -> set[str]:
    """A quarter of them, rounded up; or none, if they are too few."""
    names = {row.network for row in rows}
    if len(names) < _FEWEST_TO_HOLD_OUT_WHOLE:
        return set()
    ordered = sorted(names, key=lambda name: (zlib.crc32(Path(name).stem.encode()), name))
    return set(ordered[: -(-len(names) // 4)])


def _held_out_sizes(rows: Sequence[MeasuredNetwork]) -> list[bool]:
    """Every third batch from the second. Of a single batch, every third pair of lengths."""
    sizes = [(row.batch or 1, 0) for row in rows]
    if len(set(sizes)) == 1:
        sizes = [(row.input_len or 0, row.output_len or 0) for row in rows]
    chosen = sorted(set(sizes))[1::3]
    return [size in chosen for size in sizes]


def hold_out(rows: Sequence[MeasuredNetwork]) -> set[str]:
    """Marks the rows of one table that no fit may see, and returns the places of those whose whole
    network is. Each runtime, dtype and kind of network has its own."""
    alike: dict[tuple[str, str | None, str], list[MeasuredNetwork]] = {}
    for row in rows:
        alike.setdefault((row.runtime, row.dtype, row.kind), []).append(row)
    unseen = set()
    for own in alike.values():
        networks = _held_out_networks(own)
        marks = [row.network in networks for row in own] if networks else _held_out_sizes(own)
        for row, mark in zip(own, marks, strict=True):
            row.held_out = mark
        unseen |= {row.place for row in own if row.network in networks}
    return unseen


def _runtime_replaced_by(option: str) -> str:
    """A file takes the rows of its base."""
    source = runtime_source(option)
    return str(tomllib.loads(source.text).get("base", "library")) if source.text else source.name


def _row(timing: NetworkTiming, plan: Plan, dtype: str | None) -> MeasuredNetwork:
    return MeasuredNetwork(
        place=timing.place,
        network=timing.network,
        kind=plan.kind,
        runtime=plan.runtime_name,
        dtype=timing.dtype or dtype,
        batch=timing.batch,
        input_len=timing.input_len,
        output_len=timing.output_len,
        tensor_parallel=timing.tensor_parallel or 1,
        quantity=timing.quantity,
        measured=timing.value,
    )


def read_network_cases(
    path: Path, choice: NetworkChoice | None = None
) -> tuple[list[NetworkCase], list[str]]:
    """The chosen rows, and the warnings. Which are held out does not depend on the filter."""
    choice = choice or NetworkChoice()
    if choice.dtype is not None and choice.dtype not in DTYPES:
        raise InputError(unknown_name("dtype", choice.dtype, DTYPES))
    matches = matcher(choice.filter)
    replaced = _runtime_replaced_by(choice.runtime) if choice.runtime else None
    timings, warnings = read_network_timings(path)
    networks = _Networks(path.parent)
    rows, plans = [], []
    for timing in for_one_device(timings, choice.measured, path):
        runtime = networks.runtime(timing.runtime)
        if replaced is not None and runtime not in (None, choice.runtime, replaced):
            continue
        if choice.dtype and timing.dtype not in ("", choice.dtype):
            continue
        with naming(timing.place):
            if timing.dtype and timing.dtype not in DTYPES:
                raise InputError(unknown_name("dtype", timing.dtype, DTYPES))
            plans.append(networks.plan(timing, choice.runtime or runtime))
        rows.append(_row(timing, plans[-1], choice.dtype))
    unseen = hold_out(rows)
    cases = [
        NetworkCase(row, plan, row.place in unseen)
        for row, plan in zip(rows, plans, strict=True)
        if matches(row.network)
    ]
    if not cases:
        given = {"--runtime": choice.runtime, "--dtype": choice.dtype, "--filter": choice.filter}
        options = " ".join(f"{key} {value}" for key, value in given.items() if value is not None)
        raise InputError(f"{path}: none of its {len(timings)} rows matches {options}")
    own = (f"{case.row.network}: {warning}" for case in cases for warning in case.plan.warnings)
    return cases, [*warnings, *dict.fromkeys(own)]


def _prediction(evaluator: Evaluator, case: NetworkCase) -> Prediction | str:
    try:
        evaluation = evaluator.evaluate(case.plan)
    except InputError as error:  # The device cannot join so many chips.
        return str(error)
    total = evaluation.total
    if not total.complete or total.time_s is None:
        return evaluation.worst.reason or "its file has work that is in no layer"
    if case.row.quantity == "time_s":
        return Prediction(total.time_s, evaluation)
    if case.row.quantity == "tpot_s":
        if total.tpot_s is None:
            return "only a language model with two output tokens or more has a TPOT"
        return Prediction(total.tpot_s, evaluation)
    if total.energy_j is None:
        return "the device has no watts"
    return Prediction(total.energy_j / total.time_s / total.chips, evaluation)


def predict_networks(
    backend: Backend, cases: Sequence[NetworkCase], cache_mode: str = "cold"
) -> list[Prediction | str]:
    """For each case, or why it has none. It uses every core."""

    @cache
    def evaluator(dtype: str | None) -> Evaluator:
        return Evaluator(backend, RunOptions(dtype=dtype, cache=cache_mode))

    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(_prediction, [evaluator(case.row.dtype) for case in cases], cases))
