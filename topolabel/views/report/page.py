"""The whole report as one self-contained page."""

from markupsafe import Markup

from topolabel.base import hostlist
from topolabel.topology.capacity import SEGMENT_SIZES
from topolabel.views import pages
from topolabel.views.report import words
from topolabel.views.report.content import TITLES, Report, Section


def html(report: Report) -> str:
    page = pages.template("report.html.j2").render(
        report=report,
        words=words,
        fold=hostlist.fold,
        sections=Section,
        titles=TITLES,
        sizes=SEGMENT_SIZES,
        style=Markup(pages.asset("rack_map.css") + pages.asset("report.css")),
    )
    return page.encode(errors="backslashreplace").decode()  # a name can hold bytes that are no characters
