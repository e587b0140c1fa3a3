"""The margins of totals, from the errors on the networks and chips that no fit has seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from refitting.chips import ChipFiles
from refitting.listing import Listing, kind_of
from refitting.networks.runtimes import Errors
from ridgebench.schema.network_accuracy import ComparedNetwork

_SILICON = ("clock_mhz", "sms", "cores")
_UNSEEN_BY_DEFAULT = 0.15
"""Stands for the error on unseen networks where no table holds out a whole one."""


@dataclass(frozen=True)
class ChipRows:
    """One chip's rows of one group."""

    chip: str
    rows: list[ComparedNetwork]
    unseen: set[str]
    """The networks that are held out whole."""
    left_out: list[ComparedNetwork]
    """Some of the rows, as they are predicted without the chip's. Empty for a group's only chip."""


def _mape(rows: Iterable[ComparedNetwork]) -> float:
    return fmean([abs(row.error) for row in rows] or [0])


def error_on_unseen_networks(parts: Sequence[ChipRows]) -> float:
    """Of any kind, under any runtime. Each network on each chip counts once."""
    errors = [
        _mape(row for row in part.rows if row.network == network)
        for part in parts
        for network in sorted(part.unseen)
    ]
    return fmean(errors) if errors else _UNSEEN_BY_DEFAULT


def _cautious(error: float, samples: int, usual: float) -> float:
    """A low error on few networks or chips may be luck, so the usual error counts as one more."""
    return round(max(error, (samples * error + usual) / (samples + 1)), 3)


def _own_margin(parts: Sequence[ChipRows], runtime: str, kind: str, usual: float) -> float:
    """Batches of a network that the fit has seen count as one sample in all."""
    rows = [r for part in parts for r in part.rows if (r.runtime, r.kind) == (runtime, kind)]
    unseen = {row.network for row in rows} & {name for part in parts for name in part.unseen}
    error = max(_mape(row for row in rows if row.held_out), _mape(rows))
    return _cautious(error, max(len(unseen), 1), usual)


def _twins(chip: str, chips: ChipFiles) -> list[str]:
    """The same silicon with other memory, as an H200 and an H100. One is tuned like the other."""
    own = chips.specs[chip]
    return [
        other.name
        for other in chips.family_of(chip)
        if (
            own.settings.get("tuned_like") == other.name or other.settings.get("tuned_like") == chip
        )
        and all(own.changes.get(key) == other.changes.get(key) for key in _SILICON)
    ]


def _sections(
    own: Mapping[str, float], stranger: float, chips: ChipFiles, operators: Listing
) -> dict[str, float]:
    """Adds the chips that are known as well as those that were left out: their gemms are timed, or
    their twin's. One whose twin has rows lies halfway between that and a stranger."""
    found = {}
    for chip in (spec.name for spec in chips.family_of(next(iter(own)))):
        twins = _twins(chip, chips)
        tables = [table for name in (chip, *twins) for table in operators.tables_of(name)]
        if "gemm" in map(kind_of, tables):
            nearest = max((own[name] for name in twins if name in own), default=stranger)
            found[chip] = round((nearest + stranger) / 2, 3)
    return found | dict(own)


def margins_of(
    parts: Sequence[ChipRows], chips: ChipFiles, operators: Listing
) -> dict[str, Errors]:
    """By runtime. A chip with rows gets its own error. Its family gets the mean error of such chips
    when each is left out, but no less than any of theirs."""
    usual = error_on_unseen_networks(parts)
    own: dict[tuple[str, str, str], dict[str, float]] = {}
    for part in parts:
        same_chip = [each for each in parts if each.chip == part.chip]
        for runtime, kind in sorted({(row.runtime, row.kind) for row in part.rows}):
            key = (runtime, str(chips.specs[part.chip].family), kind)
            own.setdefault(key, {})[part.chip] = _own_margin(same_chip, runtime, kind, usual)

    margins: dict[str, Errors] = {}
    for (runtime, family, kind), by_chip in sorted(own.items()):
        left_out: dict[str, list[ComparedNetwork]] = {}
        for part in (each for each in parts if each.chip in by_chip):
            if rows := [r for r in part.left_out if (r.runtime, r.kind) == (runtime, kind)]:
                left_out.setdefault(part.chip, []).extend(rows)
        error = fmean(map(_mape, left_out.values())) if left_out else 0
        stranger = max(_cautious(error, len(left_out), usual), *by_chip.values())
        known = _sections(by_chip, stranger, chips, operators) if len(left_out) > 1 else by_chip
        for section, margin in {family: stranger, **known}.items():
            margins.setdefault(runtime, {}).setdefault(section, {})[kind] = margin
    return margins
