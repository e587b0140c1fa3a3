"""Records as CSV."""

import csv
import io

from ridgebench.reports.formatting import Json

_NESTED = ("samples_s", "details")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    # A spreadsheet would run such text as a formula; the apostrophe keeps it text.
    if isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip()[:1] in tuple("=+-@")
    ):
        return "'" + value
    return value


def to_csv(records: list[Json]) -> str:
    """One row a record; what is unknown is an empty cell. Samples and details stay in the JSON."""
    columns = list(dict.fromkeys(key for record in records for key in record if key not in _NESTED))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(key)) for key in columns] for record in records)
    return text.getvalue()
