"""The dashboard: static pages that need no server. A browser will not fetch from a file, so the
data come as scripts, one for each series and a catalogue of them all."""

import json
import math
import re
from datetime import UTC, datetime
from pathlib import Path

from ridgebench.base.arguments import Source
from ridgebench.base.files import Drafts, prepare_folder
from ridgebench.base.ownership import is_replaceable, signed
from ridgebench.reports import alerts
from ridgebench.reports.formatting import Json

_SOURCES = Path(__file__).with_name("templates") / "site"
PAGES = ("layer.html", "trends.html", "index.html")
_ASSETS = sorted([*_SOURCES.glob("*.js"), *_SOURCES.glob("*.css")])
_MOST_CARDS = 40  # Of each section of the first page; the trends page lists every change.
_MOST_VANISHED = 40
_OUR_DATA = re.compile(r"[0-9a-f]{12}\.js")
_LOST_DRAFT = re.compile(
    r"\.([0-9a-f]{12}|catalogue)\.js\.[0-9a-f]{16}"
)  # Of a build that was killed.


def _sparkline(data: Json, place: int) -> Json:
    """The nights around a change, in a box of 200 by 48."""
    values = zip(data["places"], data["values"], strict=False)
    points = [(at, math.log(v)) for at, v in values if v and -40 <= at - place <= 20]
    if len(points) < 2:
        return {}
    (first, _), (last, _) = points[0], points[-1]
    low, high = min(y for _, y in points), max(y for _, y in points)

    def x(at: float) -> float:
        return round(4 + 192 * float((at - first) / (last - first)), 1)

    def path(part: list[tuple[int, float]]) -> str:
        return " ".join(f"{x(at)},{43 - 38 * (y - low) / (high - low or 1):.1f}" for at, y in part)

    split = max(sum(at < place for at, _ in points), 1)
    return {"before": path(points[:split]), "after": path(points[split - 1 :])}


def prepare_site(out: Source, *others: str) -> Path:
    """`others` are further files that are to go beside the pages."""
    folder = prepare_folder(out, *others, *PAGES, *(asset.name for asset in _ASSETS))
    prepare_folder(folder / "data", "catalogue.js")
    return folder


class Site:
    """Nothing in the folder changes before `commit`. Hold the folder's lock until then."""

    def __init__(self, folder: Path, history: Path, drafts: Drafts) -> None:
        self._folder, self._history, self._drafts = folder, history, drafts
        self._data = folder / "data"
        self._written: dict[str, Path] = {}

    def write_data(self, name: str, document: Json) -> None:
        """Unsynced: there are thousands, and they can be made again."""
        text = json.dumps(document, separators=(",", ":"), allow_nan=False)
        path = self._data / f"{name}.js"
        self._written[path.name] = self._drafts.add(path, f"loaded({text})\n", sync=False)

    def _chart(self, change: Json, place: int) -> Json:
        if change["relative"] is None:
            return {}
        layer = change["layers"][0]
        text = self._written[f"{layer['id']}.js"].read_text(encoding="ascii")
        data = json.loads(text.removeprefix("loaded(").removesuffix(")\n"))
        values = data["time_s" if layer["metric"] == "time" else "energy_j"]
        return _sparkline({"places": data["places"], "values": values}, place)

    @staticmethod
    def brief(change: Json) -> Json:
        """What the scripts show of a change."""
        kept = {key: change[key] for key in ("id", "kind", "state", "device", "date")}
        return kept | {"headline": alerts.headline(change), "causes": alerts.causes(change)}

    def finish(self, survey: Json, catalogue: Json) -> None:
        import jinja2

        self.write_data("catalogue", catalogue)
        for asset in _ASSETS:
            self._drafts.add(self._folder / asset.name, signed(asset.read_text(encoding="utf-8")))

        places = {c["id"]: c["place"] for own in catalogue["changes"].values() for c in own}
        opened = [change for change in survey["changes"] if change["state"] == "open"]
        others = [change for change in survey["changes"] if change["state"] != "open"]
        vanished: dict[tuple[str, ...], list[Json]] = {}
        for layer in sorted(survey["vanished"], key=lambda layer: layer["last_seen"], reverse=True):
            key = tuple(layer[key] for key in ("machine", "device", "workload", "last_seen"))
            vanished.setdefault(key, []).append(layer)
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_SOURCES),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        values = {
            "survey": survey,
            "opened": opened,
            "others": others,
            "most": _MOST_CARDS,
            "vanished": list(vanished.values())[:_MOST_VANISHED],
            "chart": lambda change: self._chart(change, places[change["id"]]),
            "built": datetime.now(UTC).isoformat(timespec="seconds"),
            "ack": lambda change: alerts.ack_command([change["id"]], str(self._history)),
            "words": alerts,
        }
        for page in PAGES:
            self._drafts.add(self._folder / page, environment.get_template(page).render(values))

    def commit(self) -> None:
        self._drafts.commit()
        (self._folder / ".nojekyll").touch()
        for file in self._data.iterdir():
            gone = _OUR_DATA.fullmatch(file.name) and file.name not in self._written
            if _LOST_DRAFT.fullmatch(file.name) or (gone and is_replaceable(file)):
                file.unlink(missing_ok=True)
