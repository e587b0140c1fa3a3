"""Compares the totals that a device model predicts with measurements of whole networks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median

import msgspec
import numpy as np
from msgspec.structs import asdict

from ridgebench._core import Backend
from ridgebench.accuracy.baseline import NetworkWork, network_roofline_times
from ridgebench.accuracy.network_cases import NetworkCase, Prediction, predict_networks
from ridgebench.accuracy.validation import WORST_ROWS, mean_error, roofline_errors
from ridgebench.schema.context import Context
from ridgebench.schema.network_accuracy import (
    ComparedNetwork,
    NetworkErrors,
    NetworkGroupErrors,
    NetworkValidation,
    Quantity,
    RefusedNetwork,
)
from ridgebench.schema.results import Generation


def _work(case: NetworkCase, prediction: Prediction) -> NetworkWork:
    """A TPOT covers the decoding and all prompts but one, for each further token."""
    prefill_layers, prefill_share, tokens = 0, 1.0, 1
    if case.row.quantity == "tpot_s":
        generation = msgspec.convert(case.plan.generation(), Generation)
        prefill_layers, tokens = generation.prefill_layers, generation.output_len - 1
        prefill_share = 1 - 1 / generation.prompts
    runs: dict[tuple[float, float], float] = defaultdict(float)
    for record in prediction.evaluation.records:
        share = prefill_share if record.index < prefill_layers else 1
        size = (max(record.ops, 1) / record.chips, max(record.bytes, 1) / record.chips)
        runs[size] += record.count * share / tokens
    sizes, counts = np.array(list(runs)), np.array(list(runs.values()))
    return NetworkWork(sizes, counts, case.row.measured, case.row.held_out)


def _rooflines(ran: Sequence[tuple[NetworkCase, Prediction]]) -> list[float | None]:
    """One roofline is fitted to the times of each runtime, dtype and kind of network."""
    groups: dict[tuple[str, str | None, str], list[int]] = {}
    for place, (case, _) in enumerate(ran):
        if case.row.quantity != "power_w":
            groups.setdefault((case.row.runtime, case.row.dtype, case.row.kind), []).append(place)
    found: dict[int, float] = {}
    for places in groups.values():
        if times := network_roofline_times([_work(*ran[place]) for place in places]):
            found.update(zip(places, times, strict=True))
    return [found.get(place) for place in range(len(ran))]


def compared_rows(
    backend: Backend, cases: Sequence[NetworkCase], *, baseline: bool, cache: str = "cold"
) -> tuple[list[ComparedNetwork], list[RefusedNetwork]]:
    """`baseline` also fits rooflines to the rows that the device can run."""
    answers = list(zip(cases, predict_networks(backend, cases, cache), strict=True))
    ran = [(case, answer) for case, answer in answers if not isinstance(answer, str)]
    rooflines = _rooflines(ran) if baseline else [None] * len(ran)
    rows = [
        ComparedNetwork(
            **asdict(case.row),
            predicted=answer.value,
            error=answer.value / case.row.measured - 1,
            margin=None if case.row.quantity == "power_w" else answer.evaluation.total.margin,
            roofline=roofline,
        )
        for (case, answer), roofline in zip(ran, rooflines, strict=True)
    ]
    refused = [
        RefusedNetwork(**asdict(case.row), reason=answer)
        for case, answer in answers
        if isinstance(answer, str)
    ]
    return rows, refused


def network_errors(rows: Sequence[ComparedNetwork]) -> NetworkErrors:
    timed = [row for row in rows if row.quantity != "power_w"]
    margins = [(abs(row.error), row.margin) for row in rows if row.margin is not None]
    return NetworkErrors(
        fitted=mean_error([row.error for row in rows if not row.held_out]),
        held_out=mean_error([row.error for row in rows if row.held_out]),
        error=mean_error([row.error for row in rows]).error,
        roofline=roofline_errors([(row.held_out, row.roofline, row.measured) for row in timed]),
        within_twice_margin=fmean(size <= 2 * most for size, most in margins) if margins else None,
        median_margin=median(margin for _, margin in margins) if margins else None,
    )


def compare_networks(
    backend: Backend,
    path: Path,
    cases: Sequence[NetworkCase],
    *,
    cache: str,
    context: Context,
    warnings: list[str],
) -> NetworkValidation:
    rows, refused = compared_rows(backend, cases, baseline=True, cache=cache)
    groups: dict[tuple[str, str, Quantity], list[ComparedNetwork]] = {}
    for row in rows:
        groups.setdefault((row.runtime, row.kind, row.quantity), []).append(row)
    return NetworkValidation(
        **asdict(network_errors(rows)),
        context=context,
        warnings=warnings,
        device=backend.name,
        timings=str(path),
        groups=[
            NetworkGroupErrors(**asdict(network_errors(own)), runtime=name, kind=kind, quantity=of)
            for (name, kind, of), own in sorted(groups.items())
        ],
        worst=sorted(rows, key=lambda row: -abs(row.error))[:WORST_ROWS],
        unsupported=refused,
        rows=rows,
    )
