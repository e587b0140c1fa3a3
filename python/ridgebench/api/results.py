"""A run's results, and their files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ridgebench import _core
from ridgebench.api.frames import to_dataframe
from ridgebench.api.rows import Device, Record, Total, Verdict
from ridgebench.base.arguments import Json, Source
from ridgebench.base.checked import checked
from ridgebench.base.files import prepare_folder, save_together, to_json
from ridgebench.reports.spreadsheet import to_csv
from ridgebench.schema.results import FORMAT, ResultsDocument

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
else:  # `checked` reads the annotations, and must not import these for it.
    DataFrame = Figure = Any

FILES = ("results.json", "results.csv", "report.html")
_TABLES = ("records", "totals", "devices", "workloads", "verdicts")


@dataclass(frozen=True, repr=False)
class Results:
    """What `run`, `demo`, `report` and `load` return: the parts of results.json, as plain dicts.

    Attributes:
        context: The date, the machine, the versions and the run's `warnings`.
        devices: Each device, with its parameters (`figures`) and its roofs.
        workloads: Each workload's `name`, its count of `layers`, and whether it is `complete`.
        records: One for each layer and device, in the workloads' order.
        totals: One for each workload and device.
        verdicts: For each family of layers, how the devices rank.
    """

    context: Json
    devices: list[Device]
    workloads: list[Json]
    records: list[Record]
    totals: list[Total]
    verdicts: list[Verdict]

    @staticmethod
    def _of(document: ResultsDocument) -> "Results":
        parts = document.to_dict()
        del parts["format"]
        return Results(**parts)

    def _typed(self) -> ResultsDocument:
        """Decoded on each use, since a user may have edited the dicts."""
        return ResultsDocument.from_dict(self.to_dict())

    @property
    def any_ran(self) -> bool:
        """Whether some record's status is `ok`."""
        return any(record["status"] == "ok" for record in self.records)

    @property
    def any_failed(self) -> bool:
        """Whether some record's status is `failed`, as when its values were wrong."""
        return any(record["status"] == "failed" for record in self.records)

    def to_dict(self) -> Json:
        """The object that results.json holds. Its lists are this one's, not copies."""
        return {"format": FORMAT, **vars(self)}

    @checked
    def to_dataframe(
        self, table: Literal["records", "totals", "devices", "workloads", "verdicts"] = "records"
    ) -> DataFrame:
        """One of the lists as a pandas DataFrame, as `ridgebench.to_dataframe` makes it.

        Args:
            table: "records", "totals", "devices", "workloads" or "verdicts".

        Raises:
            ImportError: pandas is not installed.
        """
        if table not in _TABLES:
            raise _core.InputError(_core.unknown_name("table", table, _TABLES))
        return to_dataframe(getattr(self, table))

    def figure_names(self) -> list[str]:
        """The figures that these results have the data for."""
        from ridgebench.reports.figures.results import painters

        return list(painters(self._typed()))

    @checked
    def figure(self, name: str = "rooflines") -> Figure:
        """A new Matplotlib figure, to save with `savefig` or to show as a notebook cell's value.

        It does not use pyplot, so it opens no window and needs no closing.

        Args:
            name: One of `figure_names()`.
        """
        from ridgebench.api.drawing import draw
        from ridgebench.reports.figures.results import painters

        return draw(painters(self._typed()), name)

    @checked
    def save(self, folder: Source) -> Path:
        """Write results.json, results.csv and report.html, and return the report's path.

        Args:
            folder: It is made if need be. Only files that ridgebench wrote are replaced.
        """
        return save_results(self._typed(), folder)

    def __repr__(self) -> str:
        names = ", ".join(device["name"] for device in self.devices)
        return f"<Results: {len(self.records)} records on {names}>"

    def _repr_html_(self) -> str:
        from ridgebench.reports.results import notebook

        return notebook.summary(self._typed())


def save_results(document: ResultsDocument, folder: Source) -> Path:
    """Returns the report's path."""
    path = prepare_folder(folder, *FILES)
    results, table, report = FILES
    plain = document.to_dict()

    def views() -> Iterator[tuple[str, str]]:
        from ridgebench.advice.reported import advice_in
        from ridgebench.reports.pages import results as page

        yield report, page.render(document, advice_in(document))

    data = {results: to_json(plain), table: to_csv(plain["records"])}
    save_together(path, data, [report], views())
    return path / report
