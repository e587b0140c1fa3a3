"""A run's results, and their file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ridgebench import _core
from ridgebench._arguments import Json, Source
from ridgebench.reports.files import prepare_folder, write_atomically

FORMAT = 1


@dataclass(frozen=True)
class Results:
    """What `results.json` holds, as plain dicts and lists. docs/results.md defines the fields."""

    context: Json
    devices: list[Json]
    workloads: list[Json]
    records: list[Json]
    totals: list[Json]
    verdicts: list[Json]

    @classmethod
    def analysed(
        cls, context: Json, devices: list[Json], workloads: list[Json], records: list[Json]
    ) -> Self:
        """Results whose totals and verdicts are computed from the records."""
        analysis = _core.analyse(records, devices, workloads)
        return cls(context, devices, workloads, records, **analysis)

    @property
    def any_ran(self) -> bool:
        return any(record["status"] == "ok" for record in self.records)

    @property
    def any_failed(self) -> bool:
        return any(record["status"] == "failed" for record in self.records)

    def to_dict(self) -> Json:
        return {"format": FORMAT, **vars(self)}

    def save(self, folder: Source) -> Path:
        """Write results.json, results.csv and report.html, and return the report's path."""
        from ridgebench.advice.reported import advice_in
        from ridgebench.reports import page, spreadsheet

        path = prepare_folder(folder)
        document = self.to_dict()
        # The results first: whatever may go wrong in drawing, they are safe.
        write_atomically(path / "results.json", json.dumps(document, indent=1, allow_nan=False))
        write_atomically(path / "results.csv", spreadsheet.to_csv(self.records))
        write_atomically(path / "report.html", page.render(document, advice_in(document)))
        return path / "report.html"

    def __repr__(self) -> str:
        names = ", ".join(device["name"] for device in self.devices)
        return f"<Results: {len(self.records)} records on {names}>"
