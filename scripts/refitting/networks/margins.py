"""The margins of totals, from the errors on the networks and chips that no fit has seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from refitting.chips import ChipFiles
from refitting.listing import Listing, kind_of
from refitting.networks.runtimes import Errors
from ridgebench.schema.network_accuracy import ComparedNetwork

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
    return float(f"{max(error, (samples * error + usual) / (samples + 1)):.3g}")


def _own_margin(parts: Sequence[ChipRows], runtime: str, kind: str, usual: float) -> float:
    """Batches of a network that the fit has seen count as one sample in all."""
    rows = [r for part in parts for r in part.rows if (r.runtime, r.kind) == (runtime, kind)]
    unseen = {row.network for row in rows} & {name for part in parts for name in part.unseen}
    error = max(_mape(row for row in rows if row.held_out), _mape(rows))
    return _cautious(error, max(len(unseen), 1), usual)


def has_timed_products(chip: str, chips: ChipFiles, operators: Listing) -> bool:
    """Whether it has timings of gemms, or is tuned like a chip of its generation that has."""
    settings = chips.specs[chip].settings
    relative = str(settings.get("tuned_like", chip))
    same = settings.get("generation", chip) == chips.specs[relative].settings.get("generation")
    tables = operators.tables_of(chip) + (operators.tables_of(relative) if same else [])
    return "gemm" in map(kind_of, tables)


def margins_of(
    parts: Sequence[ChipRows], chips: ChipFiles, operators: Listing
) -> dict[str, Errors]:
    """By runtime. A chip with rows gets its own error, and its family that of its chips when each
    is left out. If those are several, every chip whose products are timed gets that error too."""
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
        stranger = _cautious(max(error, fmean(by_chip.values())), max(len(left_out), 1), usual)
        sections = margins.setdefault(runtime, {})
        sections.setdefault(family, {})[kind] = stranger
        for chip in (spec.name for spec in chips.family_of(next(iter(by_chip)))):
            if chip in by_chip or (
                len(left_out) > 1 and has_timed_products(chip, chips, operators)
            ):
                sections.setdefault(chip, {})[kind] = by_chip.get(chip, stranger)
    return margins
