"""Measures a night's suite within its budget, and builds the run that the history will store."""

import os
import re
import subprocess
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from ridgebench._core import InputError
from ridgebench.base.arguments import Progress
from ridgebench.base.signals import Signals
from ridgebench.monitoring.history.importing import devices_of, entries_of, facts_of
from ridgebench.monitoring.history.store import History
from ridgebench.monitoring.nightly.plan import NightPlan, PlannedRun
from ridgebench.monitoring.nightly.process import ChildOutcome, run_child
from ridgebench.monitoring.nightly.suspects import Measurement
from ridgebench.schema.runs import DEFAULT_SECONDS, Fact, Incident, Run, StoredContext, utc_now
from ridgebench.schema.series import Series
from ridgebench.schema.suite import RunOptions, merged

_FIRST_PASS_SHARE = 0.7  # The rest of the budget is for measuring suspects again.
_LAYER_COST = 6  # With set-up, checks and retries, a layer takes this many times its `seconds`.
_ROOFS_S = 90  # With less of the budget left, a repeat reuses the first pass's roofs.
_LONGEST_ARGUMENT = 100_000  # Linux takes 128 KiB.
_RECORDED_VARIABLES = ("ONEDNN_", "DNNL_", "OMP_", "GOMP_", "CUDA_VISIBLE_DEVICES")
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT")


def current_commit(folder: Path) -> str | None:
    for name in _COMMIT_VARIABLES:
        if commit := os.environ.get(name):
            return commit
    try:
        command = ["git", "-C", str(folder), "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


class SuiteRunner:
    def __init__(
        self,
        plan: NightPlan,
        machine: str,
        commit: str | None,
        caches: Path,
        progress: Progress,
        signals: Signals,
    ) -> None:
        """`caches` is an empty folder, so that the roofs are measured tonight."""
        self.plan, self.progress = plan, progress
        self._caches, self._signals = caches, signals
        self._start = time.monotonic()
        self._sources: dict[Series, PlannedRun] = {}
        self.measurements: dict[Series, Measurement] = {}
        """Each series' first measurement tonight."""
        self.warnings: list[str] = []
        facts: dict[str, Fact] = {
            key: value for key, value in os.environ.items() if key.startswith(_RECORDED_VARIABLES)
        }
        if commit:
            facts["commit"] = commit
        self.run = Run("", machine, utc_now(), StoredContext(facts, {}, [], plan.name, whole=True))

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._start

    def is_over(self, share: float = 1) -> bool:
        """Whether this share of the budget is spent, or a signal has come."""
        return bool(self._signals.received) or self.elapsed_s > share * self.plan.budget_s

    def warn_on_site(self, warning: str) -> None:
        """Also stores the warning with the run."""
        self.warnings.append(warning)
        self.run.context.warnings.append(warning)

    def _run(self, planned: PlannedRun, share: float = 1, cache: str = "first") -> ChildOutcome:
        if self.is_over(share):
            return ChildOutcome(cut_short=True)
        return run_child(planned, partial(self.is_over, share), self._caches / cache)

    def _measured(self, planned: PlannedRun, outcome: ChildOutcome) -> dict[Series, Measurement]:
        if (results := outcome.results) is None:
            return {}
        devices = devices_of(results)
        # A waiting thread stalls the others at every barrier, which costs more than the wait.
        host_speed = (1 - outcome.waiting) ** 2
        hosts = {device.name for device in results.devices if device.device_class == "host"}
        found = {}
        for series, entry in entries_of(results, self.run.machine, planned.options.impl).items():
            speed = (entry.point.speed or 1) * (host_speed if series.device in hosts else 1)
            found[series] = Measurement(
                entry if series.exact else entry.with_speed(speed),
                speed * np.array(devices[series.device].main_roofs),
            )
        return found

    def measure_suite(self) -> None:
        plan, context = self.plan, self.run.context
        for device, reason in plan.unavailable.items():
            if device in plan.required:
                context.incidents.append(Incident("device-gone", device, reason))
            else:
                self.warnings.append(f"{device} is left out: {reason}")
        # This depends only on the suite, so that layers are timed the same way every night.
        layers = max(sum(planned.timed_layers for planned in plan.runs), 1)
        affordable = float(f"{_FIRST_PASS_SHARE * plan.budget_s / (_LAYER_COST * layers):.1g}")
        defaults = RunOptions(seconds=min(DEFAULT_SECONDS, affordable))

        for number, planned in enumerate(plan.runs):
            if planned.devices:
                self.progress(number, len(plan.runs), ", ".join(planned.workloads))
                asked = planned.options.seconds
                planned = replace(planned, options=merged(defaults, planned.options))
                outcome = self._run(planned, _FIRST_PASS_SHARE)
                self._record(planned, outcome, DEFAULT_SECONDS if asked is None else asked)
        if not any(each.point.time_s for each in self.measurements.values()):
            context.warnings.append("nothing could be run")

    def _record(self, planned: PlannedRun, outcome: ChildOutcome, asked_seconds: float) -> None:
        if outcome.refused and not self.measurements:  # Raising later would lose results.
            raise InputError(outcome.crash)
        context = self.run.context
        measured = self._measured(planned, outcome)
        if outcome.cut_short or outcome.crash:
            context.whole = False
        if outcome.crash:
            context.incidents.append(Incident("crashed", ", ".join(planned.devices), outcome.crash))
        elif outcome.cut_short:
            names = ", ".join(Path(text).name for text in planned.workloads)
            why = "the night was interrupted" if self._signals.received else "the budget ended"
            self.warn_on_site(f"{why} after {len(measured)} results of {names}")
        if (results := outcome.results) is not None:
            context.facts = facts_of(results.context) | context.facts
            context.devices = devices_of(results) | context.devices
            self.warnings += [] if outcome.cut_short else results.context.warnings
        for series, measurement in measured.items():
            if series not in self.measurements:
                self._sources[series], self.measurements[series] = planned, measurement
                self.run.set_seconds(series, asked_seconds)

    def measure_displaced_dtypes(self, history: History) -> None:
        """Under `precision`, a slowdown may make another dtype the fastest, and that one's series
        has no past. Last night's dtype then runs too, so that its own series shows the slowdown."""
        runs = [r for r in history.runs(self.run.machine) if r.context.suite == self.plan.name]
        sources = {s: planned for s, planned in self._sources.items() if planned.options.precision}
        earlier = history.with_entries(runs[-1]).entries if runs and sources else {}
        new = {structs.replace(s, dtype=""): p for s, p in sources.items() if s not in earlier}
        displaced: defaultdict[tuple[PlannedRun, str, str], list[Series]] = defaultdict(list)
        for series in earlier:
            source = new.get(structs.replace(series, dtype=""))
            if source and series not in self.measurements:
                displaced[source, series.device, series.dtype.split()[0]].append(series)
        for (source, device, dtype), own in displaced.items():
            options = structs.replace(source.options, precision=None, dtype=dtype)
            planned = replace(source, devices={device: source.devices[device]}, options=options)
            measured = self._measured(planned, self._run(planned))
            for series in filter(measured.__contains__, own):
                self._sources[series], self.measurements[series] = planned, measured[series]

    def measure_again(self, wanted: list[Series], repeat: int) -> dict[Series, Measurement]:
        """Each repeat gets new processes, and new roofs if the budget allows."""
        cache = str(repeat) if self.plan.budget_s - self.elapsed_s > _ROOFS_S else "first"
        found: dict[Series, Measurement] = {}
        for source in dict.fromkeys(self._sources[series] for series in wanted):
            own = [series for series in wanted if self._sources[series] is source]
            pattern = f"^(?:{'|'.join(sorted({re.escape(series.layer) for series in own}))})$"
            narrowed = RunOptions(filter=pattern if len(pattern) <= _LONGEST_ARGUMENT else None)
            planned = replace(
                source,
                devices={series.device: source.devices[series.device] for series in own},
                options=merged(source.options, narrowed),
            )
            measured = self._measured(planned, self._run(planned, cache=cache))
            found |= {series: measured[series] for series in own if series in measured}
        return found
