"""A chip as it would be without its own timings: its datasheet, and its relatives' parameters."""

import math
import re
from collections.abc import Sequence

from msgspec.structs import replace

from refitting.chips import completed
from refitting.listing import Listing, kind_of
from ridgebench import InputError
from ridgebench.schema.device_spec import DeviceSpec


def _distance(one: DeviceSpec, other: DeviceSpec) -> float:
    """Twice the memory bandwidth is as far as two years."""
    ratio = one.changes["memory_bandwidth_gb_s"] / other.changes["memory_bandwidth_gb_s"]
    years = int(str(one.settings["year"])) - int(str(other.settings["year"]))
    return abs(math.log2(ratio)) + abs(years) / 2


def _maker(chip: DeviceSpec) -> str:
    return str(chip.settings.get("description", chip.name)).split()[0]


def _relatives(
    chip: DeviceSpec, table: str, family: Sequence[DeviceSpec], listing: Listing
) -> list[DeviceSpec]:
    """The family's other chips with timings, the nearest first. Before the rest come those with a
    table like this one, and among them its maker's, whose libraries it shares."""

    def order(other: DeviceSpec) -> tuple[bool, bool, bool, float]:
        tables = listing.tables_of(other.name)
        return (
            table.replace(chip.name, other.name, 1) not in tables,
            kind_of(table) not in map(kind_of, tables),
            _maker(other) != _maker(chip),
            _distance(chip, other),
        )

    return sorted(
        (each for each in family if each != chip and listing.tables_of(each.name)), key=order
    )


def _fitted(chip: DeviceSpec) -> dict[str, float]:
    return {each.key: each.value for each in chip.parameters if each.basis == "fitted"}


def _untuned(
    chip: DeviceSpec, family: Sequence[DeviceSpec], relatives: Sequence[DeviceSpec]
) -> DeviceSpec:
    """Each fitted value becomes that of the nearest relative that fitted it too, or else the middle
    of its range, on the scale of the search."""
    resolved = chip.resolve(family)
    ranges = {rule.key: rule for rule in resolved.rules}
    values = {}
    for each in resolved.parameters:
        if each.key in _fitted(chip):
            least, most = each.range or ranges[each.key].range or (each.value, each.value)
            middle = math.sqrt(least * most)
            values[each.key] = round(middle) if ranges[each.key].kind == "count" else middle
    for relative in reversed(relatives):
        values |= {key: value for key, value in _fitted(relative).items() if key in values}
    return chip.changed(values)


def _without_copies(relative: DeviceSpec, untuned: DeviceSpec) -> DeviceSpec:
    """A relative's file may repeat values that were fitted to the chip that is left out."""
    copied = re.compile(rf"fitted on {re.escape(untuned.name)}(?![\w-])")
    keys = [each.key for each in relative.parameters if copied.search(each.source or "")]
    return relative.changed({key: untuned.changes[key] for key in keys if key in untuned.changes})


def left_out(
    chip: DeviceSpec, table: str, family: Sequence[DeviceSpec], listing: Listing
) -> tuple[DeviceSpec, str]:
    """The chip with no value from its own timings, and the relative that it is tuned like.
    That is empty unless the relative has timings of the table's kind."""
    relatives = _relatives(chip, table, family, listing)
    untuned = _untuned(chip, family, relatives)
    family = [untuned if each == chip else _without_copies(each, untuned) for each in family]
    nearest = relatives[0].name if relatives else ""
    settings = chip.settings | {"tuned_like": nearest or chip.name}
    stranger = replace(untuned, settings=settings, calibration=None)
    for key in _fitted(chip):
        without = replace(stranger, parameters=[p for p in stranger.parameters if p.key != key])
        try:
            without.resolve(family)
        except InputError:  # Every file of its family must give it.
            continue
        stranger = without
    has_kind = kind_of(table) in map(kind_of, listing.tables_of(nearest))
    return completed(stranger, family), nearest if has_kind else ""
