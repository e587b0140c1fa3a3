"""A paper's published figures, and ours as they are set beside them."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from ridgebench.base.arguments import Json
from ridgebench.studies import charts
from ridgebench.studies.baseline import beside, moved
from ridgebench.studies.evidence import ruling_on
from ridgebench.studies.lab import Lab

TOLERANCE = 0.25
"""A row agrees within this share of the published figure, unless its data give another."""


@cache
def published(paper: str) -> Json:
    return tomllib.loads(files(__package__).joinpath(f"published/{paper}.toml").read_text("utf-8"))


@dataclass
class Sheet:
    """One section of a reproduction."""

    paper: str
    id: str
    baseline: "Sheet | None" = None
    """The same without the user's assumptions, if there are any."""
    rows: list[Json] = field(default_factory=list)
    findings: list[Json] = field(default_factory=list)
    tables: list[Json] = field(default_factory=list)
    charts: list[Json] = field(default_factory=list)
    skipped: str | None = None

    @property
    def title(self) -> str:
        return str(published(self.paper)["sections"][self.id]["title"])

    def summary(self) -> Json:
        return {
            "id": self.id,
            "title": self.title,
            "text": published(self.paper)["sections"][self.id]["text"],
            "skipped": self.skipped,
            "tables": self.tables,
            "charts": self.charts,
            "findings": [finding["id"] for finding in self.findings],
        }

    def _why(self, data: Json, *, changed: bool) -> str | None:
        if changed:
            return "Our figure has moved with the assumptions, which the paper does not share."
        shared = published(self.paper).get("reasons", {})
        why: str | None = data.get("why", shared.get(data.get("reason")))
        return why

    def compare(self, key: str, ours: float | Mapping[str, float]) -> list[Json]:
        """A row for each of the published figures under that key."""
        data = published(self.paper)["figures"][key]
        cases = ours if isinstance(ours, Mapping) else {"": ours}
        before = {row["item"]: row["ours"] for row in self.baseline.rows} if self.baseline else {}
        rows = []
        for case, theirs in data.get("values", {"": data.get("value")}).items():
            gap = cases[case] - theirs
            allowed = data.get("within", data.get("tolerance", TOLERANCE) * theirs)
            agrees = abs(gap) <= allowed
            item = f"{data['item']}: {case}" if case else data["item"]
            changed = item in before and moved(cases[case], before[item])
            rows.append(
                {
                    "paper": self.paper,
                    "section": self.title,
                    "item": item,
                    "case": case,
                    "unit": data["unit"],
                    "published": theirs,
                    "ours": cases[case],
                    "baseline": before.get(item),
                    "error": gap / theirs if theirs else None,
                    "tolerance": allowed,
                    "agrees": agrees,
                    "role": data["role"],
                    "source": data["source"],
                    "confirmed": data.get("confirmed", True),
                    "why": None if agrees else self._why(data, changed=changed),
                }
            )
        self.rows += rows
        return rows

    def find(self, key: str, *evidence: Json) -> None:
        """Whether our figures show one of the paper's findings."""
        data = published(self.paper)["findings"][key]
        ruling = ruling_on(evidence)
        earlier = self.baseline.findings if self.baseline else []
        before = next((each for each in earlier if each["id"] == key), {})
        items = beside(evidence, before.get("evidence", []))
        changed = bool(before) and any(moved(item["value"], item["baseline"]) for item in items)
        self.findings.append(
            {
                "paper": self.paper,
                "id": key,
                "statement": data["statement"],
                "source": data["source"],
                "published": data["published"],
                "confirmed": data.get("confirmed", True),
                **ruling,
                "baseline_verdict": before.get("verdict"),
                "evidence": items,
                "why": None if ruling["verdict"] == "holds" else self._why(data, changed=changed),
            }
        )

    def table(
        self, title: str, columns: Mapping[str, str], rows: Iterable[Sequence[object]]
    ) -> None:
        """`columns` gives each title its unit; one without a unit holds text."""
        self.tables.append(
            {
                "title": title,
                "columns": [{"title": name, "unit": unit} for name, unit in columns.items()],
                "rows": [list(row) for row in rows],
            }
        )

    def draw(self, caption: str, *panels: Json) -> None:
        self.charts.append(charts.chart(caption, *panels))


def side_by_side(title: str, rows: list[Json], kind: str = "bars") -> Json:
    sides = (
        ("published", "ours") if rows[0]["baseline"] is None else ("published", "baseline", "ours")
    )
    series = {side: [row[side] for row in rows] for side in sides}
    unit = "ratio" if rows[0]["unit"] == "x" else rows[0]["unit"]
    return charts.bars(title, unit, [row["case"] for row in rows], series, kind=kind)


Section = Callable[[Lab, Sheet], None]
"""Its name is its key in the paper's data, which holds its title and its text."""


@dataclass(frozen=True)
class Paper:
    name: str
    chips: tuple[str, ...]
    sections: tuple[Section, ...]
