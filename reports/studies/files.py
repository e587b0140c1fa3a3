"""What `--out` gets: the document, a table, a page, and on request each figure."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ridgebench._arguments import Source
from ridgebench.reports.files import write_atomically, write_json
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
        """The data first: whatever may go wrong in drawing, it is safe."""
        from ridgebench.reports import figures, page
        from ridgebench.reports.figures.painters import chart_name, of_study

        assumed = evidence.assumed(document)
        write_json(self.folder / f"{stem}.json", document)
        table = to_csv([row | {"assumptions": assumed} for row in rows])
        write_atomically(self.folder / f"{stem}.csv", table)

        painters = of_study(document, noted=bool(self.figures))

        def image(part: str, number: int) -> Json:
            name = chart_name(stem, part, number)
            figure = painters[name]()
            if self.figures:
                figures.save(figure, self.folder / f"{name}.{self.figures}", self.figures)
            return page.embedded(figure)

        html = page.load_template(template).render(
            document=document, claims=claims, evidence=evidence, papers=papers, image=image
        )
        write_atomically(self.folder / f"{stem}.html", html)
