"""The margins of totals, from the errors on the networks and chips that no fit has seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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


def _own_margin(parts: Sequence[ChipRows], usual: float) -> float:
    """Batches of networks that the fit has seen count as one sample in all."""
    rows = [row for part in parts for row in part.rows]
    unseen = {row.network for part in parts for row in part.rows if row.network in part.unseen}
    error = max(_mape(row for row in rows if row.held_out), _mape(rows))
    return _cautious(error, max(len(unseen), 1), usual)


def _of_kind(part: ChipRows, runtime: str, kind: str) -> ChipRows:
    rows, left_out = (
        [row for row in each if (row.runtime, row.kind) == (runtime, kind)]
        for each in (part.rows, part.left_out)
    )
    return replace(part, rows=rows, left_out=left_out)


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
    their twin's. One whose twin has rows takes the twin's margin."""
    found = {}
    for chip in (spec.name for spec in chips.family_of(next(iter(own)))):
        twins = _twins(chip, chips)
        tables = [table for name in (chip, *twins) for table in operators.tables_of(name)]
        if "gemm" in map(kind_of, tables):
            found[chip] = max((own[name] for name in twins if name in own), default=stranger)
    return found | dict(own)


def margins_of(
    parts: Sequence[ChipRows], chips: ChipFiles, operators: Listing
) -> dict[str, Errors]:
    """By runtime. A chip with rows gets its own error. Its family gets the mean error of such chips
    when each is left out, but no less than any of theirs."""
    usual = error_on_unseen_networks(parts)
    alike: dict[tuple[str, str, str], dict[str, list[ChipRows]]] = {}
    for part in parts:
        for runtime, kind in sorted({(row.runtime, row.kind) for row in part.rows}):
            key = (runtime, str(chips.specs[part.chip].family), kind)
            alike.setdefault(key, {}).setdefault(part.chip, []).append(
                _of_kind(part, runtime, kind)
            )

    margins: dict[str, Errors] = {}
    for (runtime, family, kind), own in sorted(alike.items()):
        strangers = ([row for part in each for row in part.left_out] for each in own.values())
        left_out = [_mape(rows) for rows in strangers if rows]
        error = _cautious(fmean(left_out or [0]), len(left_out), usual)
        # A chip's fitted values may in part be its networks', which leaving it out reveals.
        by_chip = {chip: _own_margin(each, max(usual, error)) for chip, each in own.items()}
        stranger = max(error, *by_chip.values())
        known = _sections(by_chip, stranger, chips, operators) if len(left_out) > 1 else by_chip
        for section, margin in {family: stranger, **known}.items():
            margins.setdefault(runtime, {}).setdefault(section, {})[kind] = margin
    return margins
