"""What `--out` gets: the document, a table, a page, and on request each figure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ridgebench.base.arguments import Source
from ridgebench.base.files import Contents, save_together, to_json
from ridgebench.reports.formatting import Json
from ridgebench.reports.outputs import prepare_outputs
from ridgebench.reports.spreadsheet import to_csv
from ridgebench.reports.studies import claims, evidence, papers


@dataclass(frozen=True)
class Outputs:
    folder: Path
    figures: str | None

    @classmethod
    def prepared(
        cls, out: Source | None, stems: Iterable[str], figures: str | None
    ) -> "Outputs | None":
        names = (f"{stem}.{suffix}" for stem in stems for suffix in ("json", "csv", "html"))
        folder = prepare_outputs(out, figures, *names)
        return None if folder is None else cls(folder, figures)

    def save_papers(self, document: Json) -> None:
        for paper, own in papers.each_alone(document):
            self._save(own, paper["name"], own["rows"], "paper.html")

    def save_claims(self, document: Json) -> None:
        rows = [
            {"claim": claim["id"], "verdict": claim["verdict"], "group": item["group"]} | item
            for claim in document["claims"]
            for item in claim["evidence"]
        ]
        self._save(document, "claims", rows, "claims.html")

    def _save(self, document: Json, stem: str, rows: list[Json], template: str) -> None:
        assumed = evidence.assumed(document)
        table = to_csv([row | {"assumptions": assumed} for row in rows])
        data = {f"{stem}.json": to_json(document), f"{stem}.csv": table}
        stale = [f"{stem}.html", *(f"{stem}-*.{each}" for each in ("png", "svg", "pdf"))]
        save_together(self.folder, data, stale, self._views(document, stem, template))

    def _views(self, document: Json, stem: str, template: str) -> Iterator[tuple[str, Contents]]:
        from ridgebench.reports import figures, page
        from ridgebench.reports.figures.painters import chart_name, of_study

        painters = of_study(document, noted=bool(self.figures))
        drawn = {}

        def image(part: str, number: int) -> Json:
            name = chart_name(stem, part, number)
            figure = painters[name]()
            if self.figures:
                drawn[f"{name}.{self.figures}"] = figures.rendered(figure, self.figures)
            return page.embedded(figure)

        html = page.load_template(template).render(
            document=document, claims=claims, evidence=evidence, papers=papers, image=image
        )
        yield f"{stem}.html", html
        yield from drawn.items()
