"""Rows as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence

import msgspec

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


def to_csv(rows: Sequence[msgspec.Struct | Mapping[str, object]]) -> str:
    """What is unknown is an empty cell. A record's samples and details stay in the JSON."""
    records = [row if isinstance(row, Mapping) else msgspec.to_builtins(row) for row in rows]
    columns = list(dict.fromkeys(key for record in records for key in record if key not in _NESTED))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(key)) for key in columns] for record in records)
    return text.getvalue()
