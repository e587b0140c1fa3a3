"""alerts.json: the outcome of one night."""

from typing import Literal

from msgspec import Struct

from ridgebench.schema.changes import Change
from ridgebench.schema.runs import RunSummary

SuspectVerdict = Literal["confirmed", "cleared", "machine", "unconfirmed"]
"""`machine`: the machine's own speed may explain it. `unconfirmed`: too few repeats so far."""


class NightSummary(RunSummary):
    results: int
    timed: int
    failed: int
    whole: bool
    suspects: dict[SuspectVerdict, int]
    elapsed_s: float


class NightReport(Struct):
    run: NightSummary
    alerts: list[Change]
    changes: list[Change]
    """Tonight's other changes, which raise no alert."""
    still_open: list[str]
    history: str
    warnings: list[str]
