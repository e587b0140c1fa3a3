"""Runs the list's fits: on the rows that are not held out, or also without one chip's."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refitting.networks.listing import (
    Address,
    FitParameter,
    Group,
    NetworkFit,
    NetworkListing,
    is_of_chip,
    owner_of,
)
from refitting.networks.models import Changes, Models, spread
from ridgebench import InputError
from ridgebench.accuracy.fitting import parse_range, search_axes
from ridgebench.accuracy.overhead import Vector
from ridgebench.accuracy.search import Search, SearchAxis, Values

_LEFT_OUT_ROWS = 8
_LEFT_OUT_EVALUATIONS = 5
"""For each parameter."""


def _axis(models: Models, parameter: FitParameter, changes: Changes) -> SearchAxis:
    """A key that its section lacks starts at what the chip inherits, if anything."""
    first = parameter.addresses[0]
    if is_of_chip(first):
        (axis,) = search_axes(models.spec(first[0], changes), [f"{first[1]}={parameter.bounds}"])
        return replace(axis, key=parameter.name)
    least, most = parse_range(parameter.name, parameter.bounds)
    runtime, section, table, key = first
    inherits = section in models.chips.specs
    addresses = [
        (runtime, s, table, key) for s in (models.lineage(section) if inherits else [section])
    ]
    given = [changes.get(each, models.runtimes.value(each)) for each in reversed(addresses)]
    is_factor = table == "scale" or key.endswith("_time")
    otherwise = 1 if is_factor else float(f"{math.sqrt(least * most):.4g}")
    start = next((value for value in given if value is not None), otherwise)
    return SearchAxis(parameter.name, float(start), least, most, whole=False)


class _Problem:
    """Some parameters, and a sample of the rows that they may be fitted to."""

    def __init__(
        self,
        models: Models,
        parameters: Sequence[FitParameter],
        parts: Sequence[tuple[Group, str]],
        rows: int,
        changes: Changes,
    ) -> None:
        self._models, self._parameters, self._changes = models, parameters, changes
        self._samples = [
            (chip, spread([c for c in models.cases(group, chip) if not c.row.held_out], rows))
            for group, chip in parts
        ]
        self.axes = [_axis(models, parameter, changes) for parameter in parameters]
        self._start = tuple(axis.start for axis in self.axes)

    def by_address(self, values: Values) -> dict[Address, float]:
        pairs = zip(self._parameters, values, strict=True)
        return {address: value for parameter, value in pairs for address in parameter.addresses}

    def errors(self, values: Values) -> Vector | None:
        """None for values that are invalid, unless they are those to start from."""
        changes = {**self._changes, **self.by_address(values)}
        try:
            parts = [self._models.compare(chip, cases, changes) for chip, cases in self._samples]
        except InputError:
            if values == self._start:
                raise
            return None
        return np.array([row.error for rows in parts for row in rows])


def run_fit(
    models: Models,
    listing: NetworkListing,
    fit: NetworkFit,
    rows: int | None,
    evaluations: int | None,
) -> None:
    """Writes the values that it finds."""
    parts = listing.parts_of(fit)
    problem = _Problem(models, fit.parsed, parts, rows or fit.rows, {})
    search = Search(problem.axes, problem.errors)
    values = search.minimise(evaluations or fit.evaluations)
    chips = dict.fromkeys(chip for _, chip in parts)
    print(f"fitted to {', '.join(fit.groups)} on {', '.join(chips)}:")
    for axis, value, state in zip(problem.axes, values, search.states(values), strict=True):
        print(f"  {axis.key:52} {axis.start:10g} -> {value:<10g} {state}", flush=True)
    models.write(problem.by_address(values))


def _applies(address: Address, chip: str, models: Models) -> bool:
    """Whether the chip takes the value, and no nearer section replaces it."""
    lineage, owner = models.lineage(chip), owner_of(address)
    if owner not in lineage or is_of_chip(address):
        return owner in lineage
    nearer = lineage[lineage.index(owner) + 1 :]
    return all(models.runtimes.value((address[0], name, *address[2:])) is None for name in nearer)


def without_rows_of(chip: str, models: Models, listing: NetworkListing) -> Changes:
    """What the fitted values would be if the chip had no timings of networks. Those that only its
    rows set are taken out, and those that it shares are fitted again to the other chips' rows."""
    unlisted = set(models.runtimes.addresses()).difference(listing.fitted_addresses())
    changes: dict[Address, float | None] = {a: None for a in unlisted if owner_of(a) == chip}
    lineage = models.lineage(chip)
    for fit in listing.fit:
        parts = [(group, name) for group, name in listing.parts_of(fit) if not group.watts]
        others = [(group, name) for group, name in parts if name != chip]
        if len(others) == len(parts):
            continue
        shared = []
        for parameter in fit.parsed:
            kept = [
                address
                for address in parameter.addresses
                if owner_of(address) != chip
                and any(_applies(address, name, models) for _, name in others)
            ]
            shared += [replace(parameter, addresses=kept)] * bool(kept)
            # A family's values stay, since without them a runtime would not be itself.
            own = (a for a in parameter.addresses if owner_of(a) in lineage[1:] and a not in kept)
            changes |= dict.fromkeys(own)
        if any(owner_of(address) in lineage for each in shared for address in each.addresses):
            problem = _Problem(models, shared, others, _LEFT_OUT_ROWS, dict(changes))
            search = Search(problem.axes, problem.errors)
            changes |= problem.by_address(search.refine(_LEFT_OUT_EVALUATIONS * len(shared)))
    return changes
