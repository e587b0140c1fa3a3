"""One night: run the suite, measure the suspects again, and store it all."""

import os
import re
import subprocess
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Progress
from ridgebench.base.signals import Signals
from ridgebench.monitoring.child import Outcome, run_part
from ridgebench.monitoring.conditions import Conditions, two_roofs
from ridgebench.monitoring.importing import devices_of, entries_of, facts_of, identified
from ridgebench.monitoring.runs import SECONDS, Finding, Run, Series, utc
from ridgebench.monitoring.store import History
from ridgebench.monitoring.suite import Part, Suite
from ridgebench.monitoring.suspects import Reading, Suspect, suspect_of

_FIRST_PASS = 0.7  # Of the budget; the rest is for measuring suspects again.
_COST = 6  # Of a layer, in its timed seconds: set-up, checks and waiting for calm.
_MOST_ROUNDS = 6
_AMPLE_S = 90  # With less left, a round cannot afford to measure the roofs again.
_SETTINGS = ("ONEDNN_", "DNNL_", "OMP_", "GOMP_", "CUDA_VISIBLE_DEVICES")
_COMMITS = ("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT")
_DOUBTS = {
    "machine": "slower than usual, but so was the machine",
    "unconfirmed": "slower than usual, but the night ended before they were confirmed",
}


def current_commit(folder: Path) -> str | None:
    for name in _COMMITS:
        if commit := os.environ.get(name):
            return commit
    try:
        command = ["git", "-C", str(folder), "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


class Night:
    def __init__(
        self,
        suite: Suite,
        machine: str,
        commit: str | None,
        caches: Path,
        tell: Progress,
        signals: Signals,
    ) -> None:
        """`caches` is an empty folder, so that the roofs are tonight's."""
        self._suite, self._caches, self._tell = suite, caches, tell
        self._signals = signals
        self._start = time.monotonic()
        self._parts: dict[Series, Part] = {}
        self._readings: dict[Series, Reading] = {}
        self._conditions = Conditions([])
        self.suspects: list[Suspect] = []
        self.warnings: list[str] = []
        facts = {key: value for key, value in os.environ.items() if key.startswith(_SETTINGS)}
        context = {
            "suite": suite.name,
            "whole": True,
            "facts": facts | ({"commit": commit} if commit else {}),
            "devices": {},
            "troubles": [],
            "warnings": [],
        }
        self.run = Run("", machine, utc(datetime.now(UTC), "the date"), context)

    @property
    def has_results(self) -> bool:
        return bool(self._readings)

    def _is_over(self, deadline: float) -> bool:
        return bool(self._signals.received) or time.monotonic() > deadline

    def _warn(self, warning: str) -> None:
        """Of what the site shows too."""
        self.warnings.append(warning)
        self.run.context["warnings"].append(warning)

    def _readings_of(self, part: Part, outcome: Outcome) -> dict[Series, Reading]:
        if outcome.results is None:
            return {}
        devices = devices_of(outcome.results)
        # A thread that waits holds up its team at every barrier, which costs more than the wait.
        share = (1 - outcome.waiting) ** 2
        hosts = {each["name"] for each in outcome.results["devices"] if each["class"] == "host"}
        readings = {}
        entries = entries_of(outcome.results, self.run.machine, part.options.get("impl"))
        for series, entry in entries.items():
            speed = (entry.point.speed or 1) * (share if series.device in hosts else 1)
            if not series.exact:
                entry = entry._replace(point=entry.point._replace(speed=speed))
            roofs = np.array(two_roofs(devices[series.device]["roofs"]))
            readings[series] = Reading(entry, speed * roofs)
        return readings

    def measure(self) -> None:
        suite, context = self._suite, self.run.context
        for device, reason in suite.absent.items():
            if device in suite.required:
                context["troubles"].append(
                    {"kind": "device-gone", "device": device, "reason": reason}
                )
            else:
                self.warnings.append(f"{device} is left out: {reason}")
        # From the suite alone, so that the method is the same every night.
        layers = sum(part.timed_layers for part in suite.parts)
        affordable = float(f"{_FIRST_PASS * suite.budget_s / (_COST * max(layers, 1)):.1g}")
        over = partial(self._is_over, self._start + _FIRST_PASS * suite.budget_s)

        for number, part in enumerate(suite.parts):
            if not part.devices:
                continue
            self._tell(number, len(suite.parts), ", ".join(part.workloads))
            asked = part.options.get("seconds", SECONDS)
            part = replace(part, options={"seconds": min(SECONDS, affordable)} | part.options)
            outcome = Outcome(None, True, None, 0)
            if not over():
                outcome = run_part(part, over, self._caches / "first")
            self._take(part, outcome, asked)
        if not any(reading.value("time") for reading in self._readings.values()):
            context["warnings"].append("nothing could be run")

    def _take(self, part: Part, outcome: Outcome, seconds: float) -> None:
        if outcome.refused and not self._readings:  # Later, stopping would lose results.
            raise InputError(outcome.crash)
        context = self.run.context
        readings = self._readings_of(part, outcome)
        if outcome.late or outcome.crash:
            context["whole"] = False
        if outcome.crash:
            devices = ", ".join(part.devices)
            context["troubles"].append(
                {"kind": "crashed", "device": devices, "reason": outcome.crash}
            )
        elif outcome.late:
            names = ", ".join(Path(text).name for text in part.workloads)
            why = "the night was interrupted" if self._signals.received else "the budget ended"
            self._warn(f"{why} after {len(readings)} results of {names}")
        if outcome.results is not None:
            context["facts"] = facts_of(outcome.results["context"]) | context["facts"]
            context["devices"] = devices_of(outcome.results) | context["devices"]
            self.warnings += [] if outcome.late else outcome.results["context"]["warnings"]
        for series, reading in readings.items():
            if series not in self._readings:
                self._parts[series], self._readings[series] = part, reading
                self.run.ask_seconds(series, seconds)

    def _run_displaced_dtypes(self, history: History) -> None:
        """Under a precision, a slowdown may make another dtype the fastest, whose series has no
        past. Last night's dtype then runs once more, so that its own series shows the slowdown."""
        suite = self._suite
        runs = [r for r in history.runs(self.run.machine) if r.context.get("suite") == suite.name]
        parts = {s: part for s, part in self._parts.items() if "precision" in part.options}
        earlier = history.whole(runs[-1]).entries if runs and parts else {}
        new = {s._replace(dtype=""): part for s, part in parts.items() if s not in earlier}
        groups: dict[tuple[int, str, str], list[Series]] = {}
        for series in earlier:
            if series not in self._readings and (part := new.get(series._replace(dtype=""))):
                groups.setdefault((id(part), series.device, series.dtype), []).append(series)
        over = partial(self._is_over, self._start + suite.budget_s)
        for (_, device, dtype), own in groups.items():
            part = new[own[0]._replace(dtype="")]
            options = {key: value for key, value in part.options.items() if key != "precision"}
            part = replace(
                part, devices={device: part.devices[device]}, options=options | {"dtype": dtype}
            )
            if not over():
                readings = self._readings_of(part, run_part(part, over, self._caches / "first"))
                for series in filter(readings.__contains__, own):
                    self._parts[series], self._readings[series] = part, readings[series]

    def find_suspects(self, history: History) -> None:
        self._run_displaced_dtypes(history)
        machine = self.run.machine
        self._conditions = Conditions(history.runs(machine))
        stored = history.findings(machine)
        for track in history.tracks(machine, (s for s in self._readings if not s.exact)):
            reading, known = self._readings[track.series], stored.get(track.series, [])
            for metric, curve in track.curves.items():
                last = self._conditions.runs[curve.places[-1]]
                if last.seconds(track.series) != self.run.seconds(track.series):
                    continue
                threshold = self._suite.thresholds[metric]
                if found := suspect_of(track, metric, reading, known, self._conditions, threshold):
                    self.suspects.append(found)

    def _measure_again(self, suspects: list[Suspect], deadline: float, cache: Path) -> None:
        for part in {id(p): p for p in (self._parts[s.series] for s in suspects)}.values():
            own = [suspect for suspect in suspects if self._parts[suspect.series] is part]
            texts = sorted({re.escape(suspect.series.layer) for suspect in own})
            again = replace(
                part,
                devices={s.series.device: part.devices[s.series.device] for s in own},
                options=part.options | {"filter": f"^(?:{'|'.join(texts)})$"},
            )
            if len(again.options["filter"]) > 100_000:  # More than one argument may hold.
                again = replace(again, options=part.options)
            if not self._is_over(deadline):
                outcome = run_part(again, partial(self._is_over, deadline), cache)
                readings = self._readings_of(again, outcome)
                for suspect in own:
                    suspect.readings += filter(None, [readings.get(suspect.series)])

    def confirm(self) -> None:
        """Each round is a new process with new roofs, so neither a passing neighbour nor one
        unlucky placement in memory can confirm itself."""
        deadline = self._start + self._suite.budget_s
        for number in range(_MOST_ROUNDS):
            pending = [each for each in self.suspects if each.pending]
            if not pending or self._is_over(deadline):
                break
            self._tell(number, _MOST_ROUNDS, f"measuring {len(pending)} suspects again")
            ample = deadline - time.monotonic() > _AMPLE_S
            self._measure_again(pending, deadline, self._caches / str(number if ample else "first"))
        doubts = Counter((each.series.device, each.verdict) for each in self.suspects if each.worse)
        for (device, verdict), count in doubts.items():
            if verdict in _DOUBTS:
                self._warn(f"{count} of {device}'s layers were {_DOUBTS[verdict]}")

    def _kept(self, series: Series, readings: list[Reading]) -> Reading:
        """Noise only adds time, so of several the fastest is kept, unless a check failed."""
        first = self._readings[series]
        usable = [each for each in readings if each.value("time") or each.entry.point.failed]
        best = min(usable, key=lambda each: each.value("time") or 0, default=first)
        point = best.entry.point
        roofs = np.array(two_roofs(self.run.device(series.device)["roofs"]))
        shares = [share for share in best.roofs / roofs if share > 0]
        if best is not first and shares:
            point = point._replace(speed=float(min(shares)))
        return best._replace(entry=best.entry._replace(point=point))

    def store(self, history: History) -> list[Finding]:
        """Returns what was confirmed tonight."""
        again = {suspect.series: suspect.readings for suspect in self.suspects}
        for series, reading in self._readings.items():
            self.run.entries[series] = self._kept(series, again.get(series, [reading])).entry
        identified(self.run)
        findings = [
            each.finding(
                self.run.id if each.onset is None else self._conditions.runs[each.onset].id
            )
            for each in self.suspects
            if each.verdict == "confirmed"
        ]
        with history.writing():
            history.add(self.run)
            history.keep(findings)
        return findings

    def summary(self) -> Json:
        verdicts = Counter(suspect.verdict for suspect in self.suspects)
        points = [entry.point for entry in self.run.entries.values()]
        return self.run.summary() | {
            "results": len(points),
            "timed": sum(point.status == "ok" for point in points),
            "failed": sum(point.failed for point in points),
            "whole": self.run.context["whole"],
            "suspects": {key: verdicts[key] for key in ("confirmed", "cleared", *_DOUBTS)},
            "elapsed_s": round(time.monotonic() - self._start, 1),
        }
