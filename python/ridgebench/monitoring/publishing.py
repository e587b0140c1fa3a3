"""The `dashboard` verb: a history as the documents that the site is made of."""

import math
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from ridgebench.base.arguments import Json, Source
from ridgebench.base.checked import checked
from ridgebench.base.files import Drafts, locked
from ridgebench.base.signals import watching
from ridgebench.monitoring.conditions import Conditions, two_roofs
from ridgebench.monitoring.defaults import DEFAULT_HISTORY, DEFAULT_SITE
from ridgebench.monitoring.findings import Edge
from ridgebench.monitoring.steps import Values, median
from ridgebench.monitoring.store import History, open_history
from ridgebench.monitoring.survey import Survey, survey
from ridgebench.monitoring.track import Track
from ridgebench.reports import commits
from ridgebench.reports.site import Site, prepare_site

_FAMILIES = {
    "CNN": ("conv", "deconv"),
    "FC": ("gemm",),
    "RNN": ("lstm", "gru", "rnn"),
    "Stencil": ("stencil", "elastic"),
}
_FAMILY_OF = {kind: family for family, kinds in _FAMILIES.items() for kind in kinds}
_RECENT = 30  # Points in a table's small chart.
_FIRST = 5  # Points whose median a series' trend starts from, unless it changes sooner.


def _short(value: float | None, digits: int = 4) -> float | None:
    return None if value is None or math.isnan(value) else float(f"{value:.{digits}g}")


def _stretches(values: list[str | None]) -> list[tuple[int, str | None]]:
    """Where each new value begins."""
    return [(at, value) for at, value in enumerate(values) if not at or value != values[at - 1]]


class Publisher:
    """Writes each series as it passes, and keeps only a line of it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._series: list[Json] = []
        self._conditions: dict[str, Conditions] = {}
        # For each run, the count of layers, and sums: of log times, their squares, squared errors.
        self._sums: dict[tuple[str, str, str, str], Values] = {}

    def visit(self, track: Track, edges: dict[str, list[Edge]], conditions: Conditions) -> None:
        series, points = track.series, track.points
        self._conditions[series.machine] = conditions
        family, basis = _FAMILY_OF.get(track.work.kind, "Other"), track.power_basis
        digits = 7 if series.exact else 4
        last = next((point for point in reversed(points) if point.time_s), points[-1])
        line = {"id": series.id, **series.to_dict(), "family": family, "status": points[-1].status}
        line |= {"time_s": _short(last.time_s), "roof_fraction": _short(last.roof_fraction, 3)}
        line["recent"] = [_short(point.time_s, 3) for point in points[-_RECENT:]]
        if "time" in track.curves:
            places, times, _ = track.curves["time"]
            first = min([_FIRST, *(edge.at for edge in edges["time"])])
            logs = np.log(times / median(times[:first]))
            key = (series.machine, series.device, series.provenance, family)
            if key not in self._sums:
                self._sums[key] = np.zeros((4, len(conditions.runs)))
            errors = [0 if series.exact else p.uncertainty or 0 for p in points if p.time_s]
            self._sums[key][:, places] += [np.ones_like(logs), logs, logs**2, np.square(errors)]
            recent = times[-_RECENT:]
            ends = 1 if series.exact else min(3, max(len(recent) // 2, 1))
            line["moved"] = _short(median(recent[-ends:]) / median(recent[:ends]) - 1, 3)
        self._series.append(line)
        joules = [p.energy_j if p.power_basis == basis else None for p in points] if basis else []
        self._site.write_data(
            series.id,
            {
                **track.work._asdict(),
                "places": track.places,
                "time_s": [_short(point.time_s, digits) for point in points],
                "uncertainty": [_short(point.uncertainty, 2) for point in points],
                "energy_j": [_short(value, digits) for value in joules],
                "power_basis": basis,
                "impls": _stretches([point.impl for point in points]),
                "reasons": _stretches([p.reason and f"{p.status}: {p.reason}" for p in points]),
                "failed": [at for at, point in enumerate(points) if point.failed],
                "edges": {
                    metric: [(track.curves[metric].places[e.at], e.before, e.after) for e in found]
                    for metric, found in edges.items()
                },
            },
        )

    def _trends(self) -> list[Json]:
        trends = []
        order = [*_FAMILIES, "Other"]
        for key in sorted(self._sums, key=lambda key: (key[0], order.index(key[3]))):
            machine, device, provenance, family = key
            places = np.flatnonzero(self._sums[key][0])
            count, total, squares, errors = self._sums[key][:, places]
            mean = total / count
            variance = (squares - count * mean**2) / np.maximum(count - 1, 1)
            # From the layers' scatter, or with few layers from their own intervals.
            margins = np.sqrt(np.maximum(1.96**2 * variance, errors / count) / count)
            trends.append(
                {"machine": machine, "device": device, "provenance": provenance, "family": family}
                | {
                    "layers": int(count[-1]),
                    "places": places.tolist(),
                    "values": [_short(value) for value in np.exp(mean)],
                    "uncertainty": [_short(value, 2) or None for value in margins],
                }
            )
        return trends

    def _machines(self) -> Json:
        machines = {}
        for name, conditions in self._conditions.items():
            runs = conditions.runs
            roofs = {d: own["roofs"] for run in runs for d, own in run.context["devices"].items()}
            real = {s["device"] for s in self._series if s["provenance"] == "measured"}
            machines[name] = {
                "dates": [run.date[:19] + "Z" for run in runs],
                "commits": [run.commit and commits.shown(run.commit) for run in runs],
                "roofs": roofs,
                "ceilings": {
                    device: [list(map(_short, two_roofs(r.device(device)["roofs"]))) for r in runs]
                    for device in sorted(real & set(roofs))
                },
            }
        return machines

    def finish(self, found: Survey) -> None:
        numbers = {line["id"]: number for number, line in enumerate(self._series)}
        changes: defaultdict[str, list[Json]] = defaultdict(list)
        for change, event in zip(found.changes, found.events, strict=True):
            members = [
                (numbers[each["id"]], _short(each["relative"], 3)) for each in change["layers"]
            ]
            changes[change["machine"]].append(
                self._site.brief(change) | {"place": event.place, "members": members}
            )
        catalogue = {"series": self._series, "trends": self._trends(), "machines": self._machines()}
        self._site.finish(found.to_dict(), catalogue | {"changes": changes})


def publish(history: History, folder: Path) -> Survey:
    """The whole site, or none of it. The caller holds the folder's lock."""
    with watching() as signals, closing(Drafts()) as drafts:
        site = Site(folder, history.path, drafts)
        publisher = Publisher(site)
        found = survey(history, visit=publisher.visit)
        publisher.finish(found)
        signals.hold()
        site.commit()
    return found


@checked
def dashboard(*, history: Source = DEFAULT_HISTORY, out: Source = DEFAULT_SITE) -> Json:
    """Build the site of a history, running nothing.

    Args:
        history: The SQLite file that `nightly` keeps.
        out: The folder for the site.

    Returns:
        `site`, the path of its first page; and what `changes` gives for the history.

    Raises:
        InputError: The history cannot be read, or the folder cannot be written.

    Example:
        ridgebench.dashboard(history="history.db", out="site")["site"]
    """
    with open_history(history) as store:
        folder = prepare_site(out)
        with locked(folder):
            found = publish(store, folder)
    return {"site": str(folder / "index.html"), **found.to_dict()}
