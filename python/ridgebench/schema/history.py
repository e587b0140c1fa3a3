"""What the actions of the `history` command return."""

from msgspec import Struct

from ridgebench.schema.changes import Change
from ridgebench.schema.runs import RunSummary


class AddedRun(RunSummary):
    added: bool
    """False if the history had it already."""


class AddedRuns(Struct):
    added: int
    known: int
    runs: list[AddedRun]


class ListedRun(RunSummary):
    results: int
    failed: int


class ListedRuns(Struct):
    runs: list[ListedRun]


class DroppedRuns(Struct):
    dropped: int
    runs: list[RunSummary]


class Renamed(Struct):
    of: str
    old: str
    new: str
    series: int


class Acknowledged(Struct):
    changes: list[Change]
