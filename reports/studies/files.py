"""What `--out` gets: the document, a table, a page, and on request each figure."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ridgebench._arguments import Source
from ridgebench.reports.files import write_atomically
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
        for paper in document["papers"]:
            own = document | {"papers": [paper]}
            for key in ("rows", "findings"):
                own[key] = [each for each in document[key] if each["paper"] == paper["name"]]
            charts = {section["id"]: section["charts"] for section in paper["sections"]}
            self._save(own, paper["name"], own["rows"], charts, "paper.html")

    def save_claims(self, document: Json) -> None:
        rows = [
            {"claim": claim["id"], "verdict": claim["verdict"], "group": item["group"]} | item
            for claim in document["claims"]
            for item in claim["evidence"]
        ]
        charts = {claim["id"]: claim["charts"] for claim in document["claims"]}
        self._save(document, "claims", rows, charts, "claims.html")

    def _save(
        self,
        document: Json,
        stem: str,
        rows: list[Json],
        charts: Mapping[str, list[Json]],
        template: str,
    ) -> None:
        """The data first: whatever may go wrong in drawing, it is safe."""
        from ridgebench.reports import figures, page
        from ridgebench.reports.figures.studies import draw

        assumed = evidence.assumed(document)
        text = json.dumps(document, indent=1, allow_nan=False)
        write_atomically(self.folder / f"{stem}.json", text)
        table = to_csv([row | {"assumptions": assumed} for row in rows])
        write_atomically(self.folder / f"{stem}.csv", table)

        note = evidence.footnote(document) if self.figures else ""

        def image(key: str, number: int) -> Json:
            figure = draw(charts[key][number - 1], note)
            if self.figures:
                name = f"{stem}-{key}{f'-{number}' * (number > 1)}.{self.figures}"
                figures.save(figure, self.folder / name, self.figures)
            return page.embedded(figure)

        html = page.load_template(template).render(
            document=document, claims=claims, evidence=evidence, papers=papers, image=image
        )
        write_atomically(self.folder / f"{stem}.html", html)
