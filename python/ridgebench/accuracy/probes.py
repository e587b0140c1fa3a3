"""What a device file keeps of a validation: its errors, and the layers that guard them."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ridgebench.accuracy.cases import describe
from ridgebench.schema.accuracy import ComparedLayer
from ridgebench.schema.device_spec import CalibratedError, Group, ProbeLayer, pooled_kind

_PROBES = 8


def _by_group(rows: Sequence[ComparedLayer]) -> dict[Group, list[ComparedLayer]]:
    groups: dict[Group, list[ComparedLayer]] = {}
    for row in rows:
        groups.setdefault((row.dtype, pooled_kind(row.kind)), []).append(row)
    return groups


def held_out_errors(rows: Sequence[ComparedLayer], source: str) -> list[CalibratedError]:
    """One for each dtype and kind. Kinds that are pooled all get the error of their pool."""
    errors = []
    for (dtype, _), own in _by_group(rows).items():
        if sizes := [abs(row.error) for row in own if row.held_out]:
            error = float(f"{fmean(sizes):.3g}")
            kinds = sorted({row.kind for row in own})
            errors += [CalibratedError(dtype, kind, error, len(sizes), source) for kind in kinds]
    return errors


def _least_alike(rows: Sequence[ComparedLayer]) -> list[ComparedLayer]:
    """The quickest row, then each time the one furthest from those taken, in time and in size. So
    they reach the corners of the table, where different parameters set the time."""
    facts = [describe(row.layer) for row in rows]
    sizes = [(each.ops, each.inputs, each.weights, each.outputs) for each in facts]
    points = np.column_stack([np.log([row.device_s for row in rows]), np.log1p(np.array(sizes))])
    taken = [int(points[:, 0].argmin())]
    distance = np.full(len(rows), np.inf)
    while len(taken) < _PROBES:
        distance = np.minimum(distance, np.linalg.norm(points - points[taken[-1]], axis=1))
        if not distance.any():
            break
        taken.append(int(distance.argmax()))
    return sorted((rows[place] for place in taken), key=lambda row: row.device_s)


def probe_layers(rows: Sequence[ComparedLayer]) -> list[ProbeLayer]:
    """A few rows of each dtype and kind, with the device's times."""
    return [
        ProbeLayer(row.layer, row.dtype, row.cache, float(f"{1e6 * row.device_s:.5g}"))
        for own in _by_group(rows).values()
        for row in _least_alike(own)
    ]
