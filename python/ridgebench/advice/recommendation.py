"""The `recommend` verb."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.advice.field import field_of
from ridgebench.advice.goal import checked_prices, goal_of, unit_warnings
from ridgebench.advice.network import Inquiry, advise
from ridgebench.advice.origins import held_workloads, named_workloads
from ridgebench.advice.sources import Settings
from ridgebench.base.arguments import (
    DTYPES,
    Json,
    Progress,
    Source,
    Sources,
    matcher,
    positive,
    texts_of,
)
from ridgebench.base.checked import checked
from ridgebench.base.files import prepare_folder, save_together, to_json
from ridgebench.base.precision import PRECISION, STENCIL_PRECISION
from ridgebench.engine.context import current_context
from ridgebench.engine.workloads import selected, warnings_of
from ridgebench.readers.results_file import load
from ridgebench.readers.text import is_file
from ridgebench.reports.advice import words


def _is_results(text: str) -> bool:
    return text.lower().endswith(".json") or is_file(Path(text, "results.json"))


def _settings(dtype: str | None, precision: int | None, cache: str | int) -> Settings:
    if dtype is not None and precision is not None:
        raise InputError("give a dtype or a precision, not both")
    if dtype not in (None, *DTYPES):
        raise InputError(_core.unknown_name("dtype", str(dtype), DTYPES))
    if precision not in (None, 32, 16, 8):
        raise InputError(f"the precision is 32, 16 or 8, not {precision}")
    mode = _core.cache_name(str(cache))
    if dtype:
        return Settings(dtype, cache=mode)
    return Settings(None, precision or PRECISION, precision or STENCIL_PRECISION, mode)


def _total(times: Iterable[float | None]) -> float | None:
    known = list(times)
    return None if None in known else math.fsum(time or 0 for time in known)


def page_path(out: Source) -> Path:
    """A run's own report is not overwritten."""
    return Path(out, "advice.html" if is_file(Path(out, "results.json")) else "report.html")


def _save(document: Json, rows: list[Json], listed: Callable[..., bool], folder: Path) -> None:
    from ridgebench.reports import page

    def stale() -> Iterator[str]:  # Lazy, so that the page's name is chosen under the lock.
        yield from ("advice.html", page_path(folder).name)

    def views() -> Iterator[tuple[str, str]]:
        yield page_path(folder).name, page.render_advice(document | {"layers": rows}, listed)

    save_together(folder, {"advice.json": to_json(document)}, stale(), views())


@checked
def recommend(
    *workloads: Sources,
    device: Sources | None = None,
    results: Sources = (),
    objective: str = "latency",
    price: Mapping[str, float] | None = None,
    max_latency: float | str | None = None,
    max_power: float | str | None = None,
    accelerators: int = 1,
    mixed: bool = False,
    dtype: str | None = None,
    precision: int | None = None,
    cache: str | int = "cold",
    batch: int | None = None,
    dim: Mapping[str, int] | None = None,
    cell: str | None = None,
    threads: int | None = None,
    filter: str | None = None,
    tdp: Mapping[str, float] | None = None,
    out: Source | None = None,
    progress: Progress | None = None,
) -> Json:
    """Which device to run each workload on, at what batch, and where to put each layer.

    Args:
        *workloads: ONNX files, anything else that `run` takes, or stored results.
        device: Names or device files. The default, which "all" also names, is every emulated and
            modelled chip and the devices of `results`. "all,cpu" measures this machine too.
        results: Stored results, whose devices join the comparison.
        objective: "latency" of one batch; or "throughput", "energy" or "cost" for each sample,
            with each device at its best batch.
        price: The price of an hour on each device, in any one currency.
        max_latency: For one batch: seconds, or text such as "5ms".
        max_power: For the rated watts of the chips in use.
        accelerators: How many chips of one kind a placement may use.
        mixed: Whether a placement may use one of every accelerator at once.
        dtype, precision: As for `run`, but the default is a precision of 16, and of 32 for a
            stencil.
        batch: Fixes the batch. Without it, powers of two are tried.
        cache, dim, cell, threads, tdp, progress: As for `run`.
        filter: A regular expression for the layers to list. The totals still cover all.
        out: A folder for advice.json and a page.

    Returns:
        `networks`, with each workload's `answer` in words, the `best` machine found, its
        `shortlist` of single devices, its `profile` and its `plan`; `layers`, with each layer's
        best `device` and `why`; `plan_time_s` and `single_device_time_s`; and `goal`, `devices`,
        `warnings` and `context`. If no single device meets the limits, `shortlist["winners"]` is
        empty.

    Raises:
        InputError: A workload, device or option is wrong, or `out` cannot be written.

    Example:
        advice = recommend("model.onnx", objective="throughput", max_latency="5ms")
        print(advice["networks"][0]["answer"])
    """
    goal = goal_of(objective, max_latency, max_power, accelerators, mixed)
    settings = _settings(dtype, precision, cache)
    positive("the batch", batch)
    matches = matcher(filter)
    texts = texts_of(*workloads)
    runs = [load(text) for text in [*(t for t in texts if _is_results(t)), *texts_of(results)]]
    named = [text for text in texts if not _is_results(text)]
    if not named and not runs:
        raise InputError("no workload is named; `ridgebench describe` lists the catalog")
    if named:
        found = named_workloads(named, batch, dim, cell)
    else:
        found = held_workloads([run.to_dict() for run in runs], batch)
    surveys = [each.workloads[each.asked] for each in found]
    if filter:
        selected([survey.workload for survey in surveys], filter)
    folder = None if out is None else prepare_folder(out, "advice.json", page_path(out).name)
    tell = progress or (lambda done, total, what: None)

    tell(0, 1, "the devices' roofs")
    layers = {layer for survey in surveys for layer in survey.network.layers} if named else None
    sources, warnings = field_of(
        device, runs, layers, settings, positive("the thread count", threads) or 0, tdp
    )
    prices = checked_prices(price, [source.name for source in sources], objective)
    inquiry = Inquiry(goal, sources, prices, batch is None, not settings.is_quantised)
    warnings += unit_warnings(max_latency) + warnings_of([survey.workload for survey in surveys])
    networks, rows = [], []
    for each in found:
        network, own = advise(inquiry, each, tell)
        network["answer"] = " ".join(words.answer(network, goal))
        networks.append(network)
        rows += own
        remarks = [text for source in sources for text in source.remarks(each.workloads)]
        warnings += [f"{network['name']}: {text}" for text in remarks + network["failures"]]

    if all(network["stencils"] == network["layers"] for network in networks):
        settings = replace(settings, precision=settings.stencil_precision)
    document = {
        "context": current_context(),
        "goal": goal | vars(settings) | {"prices": prices, "dim": dict(dim or {})},
        "plan_time_s": _total(network["plan_time_s"] for network in networks),
        "single_device_time_s": {
            source.name: _total(n["single_device_time_s"][source.name] for n in networks)
            for source in sources
        },
        "networks": networks,
        "layers": [row for row in rows if matches(row["name"], row["layer"])],
        "devices": [
            {key: source.device[key] for key in ("name", "description", "provenance", "class")}
            for source in sources
        ],
        "warnings": warnings,
    }
    if folder is not None:
        tell(1, 1, "the report")
        _save(document, rows, matches, folder)
    return document
