"""A claim, and what its experiment is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ridgebench.base.arguments import Json
from ridgebench.studies.groups import Group
from ridgebench.studies.lab import Lab

Evidence = Iterator[Json]


@dataclass
class Study:
    """What the experiments share. One that draws adds to `panels`."""

    lab: Lab
    groups: list[Group]
    stored_devices: list[Json]
    panels: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Claim:
    """It has one of two experiments: on the chips that it names, or one for each peer group."""

    id: str
    statement: str
    source: str
    threshold: str
    on_chips: Callable[[Study], Iterable[Json]] | None = None
    in_group: Callable[[Study, Group], Iterable[Json]] | None = None
    caption: str = ""
