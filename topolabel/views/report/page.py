"""The whole report as one self-contained page."""

from topolabel.base import hostlist
from topolabel.topology.capacity import SEGMENT_SIZES
from topolabel.views import pages
from topolabel.views.report import words
from topolabel.views.report.content import TITLES, Report, Section


def html(report: Report) -> str:
    return pages.render(
        "report.j2",
        report=report,
        words=words,
        fold=hostlist.fold,
        sections=Section,
        titles=TITLES,
        sizes=SEGMENT_SIZES,
    )
