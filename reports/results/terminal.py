"""A run's results in the terminal."""

from ridgebench.reports.results import remarks, tables
from ridgebench.reports.terminal import Fitted, Lines, line
from ridgebench.schema.results import ResultsDocument


def summary(document: ResultsDocument) -> Lines:
    yield from map(Fitted, tables.summary(document))
    yield from map(line, remarks.caveats(document))


def full(document: ResultsDocument) -> Lines:
    yield from map(Fitted, tables.records(document))
    yield from summary(document)
