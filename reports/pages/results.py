"""A run's report."""

from ridgebench.reports import figures
from ridgebench.reports.figures.results import painters
from ridgebench.reports.pages.advice import cards_of
from ridgebench.reports.pages.templating import embedded, load_template
from ridgebench.reports.results import phrases, remarks, tables
from ridgebench.schema.advice import Recommendation
from ridgebench.schema.results import UNVALIDATED_MARGIN, ResultsDocument


def render(document: ResultsDocument, advice: Recommendation) -> str:
    """`advice` is what the document's own records give."""
    return load_template("report.html").render(
        document=document,
        images={name: embedded(figure) for name, figure in figures.draw_all(painters(document))},
        advice=advice,
        cards=cards_of(advice),
        margin=UNVALIDATED_MARGIN,
        tables=tables,
        phrases=phrases,
        remarks=remarks,
    )
