"""What a paper published: the TOML files in published/."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ridgebench.schema.papers import RowRole

Setting_co = TypeVar("Setting_co", covariant=True)


@dataclass(frozen=True, kw_only=True)
class PublishedRow:
    """One published number, complete with all that is needed to compare ours with it."""

    item: str
    case: str
    """Which of several numbers of one table or plot it is; empty if it stands alone."""
    unit: str
    published: float
    tolerance: float
    """In the unit."""
    role: RowRole
    source: str
    confirmed: bool
    why: str | None
    """The likeliest reason, shown if ours differs."""


class _Cited(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str
    confirmed: bool = True
    """False if it could not be checked against its source."""
    why: str | None = None
    """The likeliest reason if ours differs."""
    reason: str | None = None
    """In place of `why`, a key of the paper's shared `reasons`."""


class PublishedFigure(_Cited, frozen=True, kw_only=True):
    """One `value`, or `values` by case."""

    item: str
    unit: str
    role: RowRole
    value: int | float | None = None
    values: dict[str, int | float] = {}
    tolerance: float = 0.25
    """As a share of the published value."""
    within: int | float | None = None
    """In place of `tolerance`, one in the unit."""


class PublishedFinding(_Cited, frozen=True, kw_only=True):
    statement: str
    published: str


class SectionText(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    text: str


class PaperFile(Struct, Generic[Setting_co], frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    citation: str
    setting: Setting_co
    """The conditions of the paper's experiments. Each paper has its own type for them."""
    sections: dict[str, SectionText]
    figures: dict[str, PublishedFigure]
    findings: dict[str, PublishedFinding]
    reasons: dict[str, str] = {}

    def why(self, entry: PublishedFigure | PublishedFinding) -> str | None:
        return self.reasons[entry.reason] if entry.reason else entry.why

    def rows(self, key: str) -> list[PublishedRow]:
        figure = self.figures[key]
        values = figure.values if figure.value is None else {"": figure.value}
        return [
            PublishedRow(
                item=f"{figure.item}: {case}" if case else figure.item,
                case=case,
                unit=figure.unit,
                published=value,
                tolerance=figure.tolerance * value if figure.within is None else figure.within,
                role=figure.role,
                source=figure.source,
                confirmed=figure.confirmed,
                why=self.why(figure),
            )
            for case, value in values.items()
        ]


def read_paper(name: str, kind: type[PaperFile[Setting_co]]) -> PaperFile[Setting_co]:
    text = files(__package__).joinpath(f"published/{name}.toml").read_bytes()
    return msgspec.toml.decode(text, type=kind)
