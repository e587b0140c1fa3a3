"""A checkout's chips and runtimes, as they are or with other values, on tables of networks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace as with_fields
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from refitting.chips import ChipFiles, completed
from refitting.networks.listing import Address, Group, is_of_chip
from refitting.networks.runtimes import RuntimeFiles
from ridgebench import InputError, _core
from ridgebench.accuracy.network_cases import NetworkCase, read_network_cases
from ridgebench.accuracy.network_validation import compared_rows
from ridgebench.schema.device_spec import DeviceSpec
from ridgebench.schema.network_accuracy import ComparedNetwork

Changes = Mapping[Address, float | None]
"""None stands for the value that a chip would have without its own measurements."""


def spread(cases: Sequence[NetworkCase], most: int) -> list[NetworkCase]:
    """A sample that covers each dtype and number of chips, from its least value to its greatest."""
    ordered = sorted(cases, key=lambda c: (c.row.dtype, c.row.tensor_parallel, c.row.measured))
    size = min(most, len(cases))
    return [ordered[(2 * number + 1) * len(cases) // (2 * size)] for number in range(size)]


def _without(spec: DeviceSpec, key: str, family: Sequence[DeviceSpec]) -> DeviceSpec:
    """With its relative's value or its family's, or failing those the middle of its range."""
    without = replace(spec, parameters=[each for each in spec.parameters if each.key != key])
    try:
        without.resolve(family)
    except InputError:
        own = next(each for each in spec.resolve(family).parameters if each.key == key)
        return spec.changed({key: math.sqrt(math.prod(own.range)) if own.range else own.value})
    return without


class Models:
    def __init__(self, chips: ChipFiles, runtimes: RuntimeFiles, folder: Path) -> None:
        self.chips, self.runtimes = chips, runtimes
        self._table = cache(lambda chip: read_network_cases(folder / f"{chip}.csv")[0])
        self._last_opened: dict[str, tuple[DeviceSpec, _core.Backend]] = {}

    def cases(self, group: Group, chip: str) -> list[NetworkCase]:
        return [case for case in self._table(chip) if group.has(case.row)]

    def lineage(self, chip: str) -> list[str]:
        """As `Device::lineage`."""
        spec = self.chips.specs[chip]
        relative = str(spec.settings.get("tuned_like", chip))
        return [*([str(spec.family)] if relative == chip else self.lineage(relative)), chip]

    def spec(self, chip: str, changes: Changes) -> DeviceSpec:
        if chip not in self.chips.specs:
            raise InputError(f"{chip} is no chip in backends/chips")
        stored = self.chips.family_of(chip)
        family = {spec.name: spec for spec in stored}
        for address, value in changes.items():
            if is_of_chip(address) and (spec := family.get(address[0])):
                key = address[1]
                changed = (
                    _without(spec, key, stored) if value is None else spec.changed({key: value})
                )
                family[spec.name] = changed
        own = family[chip]
        whole = completed(own, list(family.values()))
        return replace(whole, settings=own.settings, calibration=own.calibration)

    def _backend(self, chip: str, changes: Changes) -> _core.Backend:
        """It stays open while the chip is unchanged, since an emulator keeps its tilings."""
        spec = self.spec(chip, changes)
        if chip not in self._last_opened or self._last_opened[chip][0] != spec:
            self._last_opened[chip] = (spec, spec.open())
        return self._last_opened[chip][1]

    def compare(
        self, chip: str, cases: Sequence[NetworkCase], changes: Changes, *, baseline: bool = False
    ) -> list[ComparedNetwork]:
        """Raises InputError if the changes are invalid, or the chip cannot run a row."""
        of_runtimes = {key: value for key, value in changes.items() if not is_of_chip(key)}
        names = {case.row.runtime for case in cases}
        runtimes = {name: self.runtimes.open(name, of_runtimes) for name in names}
        cases = [with_fields(c, plan=c.plan.under(runtimes[c.row.runtime])) for c in cases]
        rows, refused = compared_rows(self._backend(chip, changes), cases, baseline=baseline)
        if refused:
            raise InputError(f"{refused[0].place}: {refused[0].reason}")
        return rows

    def write(self, values: Mapping[Address, float]) -> None:
        for address, value in values.items():
            if is_of_chip(address):
                self.chips.write_values(address[0], {address[1]: value})
            else:
                self.runtimes.write_value(address, value)
