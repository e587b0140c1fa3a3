"""What a history holds: runs, each with one point of every series that it measured."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from ridgebench._core import InputError
from ridgebench.base.arguments import Json

SECONDS = 0.1
"""For which each layer is timed, unless the user asks otherwise."""


def digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


class Series(NamedTuple):
    """Times that may be compared with each other. What does not apply is empty, or 0."""

    machine: str
    device: str
    workload: str
    name: str
    layer: str
    occurrence: int
    """From 1, among a workload's layers of the same name and text."""
    dtype: str
    pass_: str
    cache: str
    threads: int
    chips: int
    requested_impl: str
    provenance: str

    @property
    def id(self) -> str:
        """The same in every history, so that a link outlives a merge."""
        return digest(self)

    @property
    def exact(self) -> bool:
        return self.provenance != "measured"

    def to_dict(self) -> Json:
        return {key.rstrip("_"): value for key, value in self._asdict().items()}


class Work(NamedTuple):
    kind: str
    ops: float | None = None
    bytes: float | None = None
    traffic_bytes: float | None = None
    """Those that its roof counts, if more. They follow the kernel, so each run keeps its own."""


class Point(NamedTuple):
    status: str
    reason: str | None = None
    """Beside `ok`: an implementation that failed, though another worked."""
    time_s: float | None = None
    uncertainty: float | None = None
    energy_j: float | None = None
    power_basis: str | None = None
    roof_fraction: float | None = None
    impl: str | None = None
    speed: float | None = None
    """How fast the machine was during this timing, as a share of what the run's roofs say."""

    @property
    def failed(self) -> bool:
        return self.status == "failed" or (self.status == "ok" and self.reason is not None)


class Entry(NamedTuple):
    work: Work
    point: Point
    samples_s: tuple[float, ...] = ()
    """Those of a results file; a history keeps none."""


def _traffic_key(series: Series) -> str:
    """Without the names that `history rename` changes."""
    return series._replace(machine="", workload="", name="").id


@dataclass
class Run:
    id: str
    machine: str
    date: str
    context: Json
    """`facts` that may explain a change; `devices`, with their own `facts` and their `roofs`;
    `troubles`; the `seconds` that were asked for, by device and workload; the `traffic` of layers
    that move more than their bytes; and of a night, its `suite`, whether that ran `whole`, and
    `warnings`."""
    entries: dict[Series, Entry] = field(default_factory=dict)

    @property
    def commit(self) -> str | None:
        commit = self.context["facts"].get("commit")
        return None if commit is None else str(commit)

    def device(self, name: str) -> Json:
        return dict(self.context["devices"].get(name, {"facts": {}, "roofs": None}))

    def ask_seconds(self, series: Series, seconds: float) -> None:
        if seconds != SECONDS and not series.exact:
            asked = self.context.setdefault("seconds", {}).setdefault(series.device, {})
            asked[series.workload] = seconds

    def seconds(self, series: Series) -> float:
        """Times that were sampled for different lengths are not to be compared."""
        asked = self.context.get("seconds", {}).get(series.device, {})
        return float(asked.get(series.workload, SECONDS))

    def stored_context(self) -> Json:
        traffic = {
            _traffic_key(series): work.traffic_bytes
            for series, (work, *_) in self.entries.items()
            if work.traffic_bytes
        }
        return self.context | ({"traffic": traffic} if traffic else {})

    def with_traffic(self, series: Series, work: Work) -> Work:
        """The work as it was in this stored run."""
        traffic = self.context.get("traffic")
        return work._replace(traffic_bytes=traffic.get(_traffic_key(series))) if traffic else work

    @property
    def sound(self) -> bool:
        """Whether its date and context have the form that they were stored in."""
        try:
            roofs = [own["roofs"] for own in self.context["devices"].values() if own["roofs"]]
            tables = [each[key] for each in roofs for key in ("compute", "bandwidth")]
            tables += [*self.context.get("seconds", {}).values(), self.context.get("traffic", {})]
            facts = [own["facts"] for own in (self.context, *self.context["devices"].values())]
            return (
                utc(self.date, "its date") == self.date
                and all(0 < value < math.inf for table in tables for value in table.values())
                and all(isinstance(each, dict) for each in facts)
                and all(
                    each["kind"] in ("device-gone", "crashed") and {"device", "reason"} < set(each)
                    for each in self.context["troubles"]
                )
            )
        except (AttributeError, LookupError, TypeError, ValueError):
            return False

    def summary(self) -> Json:
        return {
            "id": self.id,
            "machine": self.machine,
            "date": self.date,
            "commit": self.commit,
            "suite": self.context.get("suite"),
        }


class Finding(NamedTuple):
    """One series' change. `run` is the id of the first run that has it."""

    series: Series
    run: str
    metric: str
    before: float | None
    after: float | None
    basis: str
    """`confirmed` by measuring again, `exact`, or `detected` in the series alone."""


def utc(date: object, what: str) -> str:
    """A form that sorts as text. A date without a zone is taken to be in UTC."""
    try:
        moment = datetime.fromisoformat(str(date))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{what} must be a date such as 2026-03-01, not {date!r}") from None
    return moment.isoformat(timespec="microseconds")


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"{what} must be printable text, not {name!r}")
    return name
