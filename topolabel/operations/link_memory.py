"""The counters that a long-running reader holds its next reading against."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from topolabel.base.grouping import grouped
from topolabel.model.link_reports import LinkReport, ReportAge
from topolabel.model.readings import Reading

if TYPE_CHECKING:
    from topolabel.store.history import History


class _SeenFile(NamedTuple):
    content: object
    baseline: Sequence[LinkReport]  # as it was when that content was first read


class LinkMemory:
    """A file that has not been written since the last pass is no new reading, and is not compared with itself."""

    def __init__(self, history: "History | None") -> None:
        self._history = history
        self._reports: Sequence[LinkReport] = ()
        self._last_remembered: LinkReport | None = None  # tells a new reading from the same one in a later pass
        self._files: dict[str, _SeenFile] = {}
        self._unchanged: set[str] = set()

    def baseline(self, readings: Sequence[Reading]) -> list[LinkReport]:
        last = self._reports or (self._history.link_reports() if self._history else ())
        by_source = grouped(last, lambda report: report.source)
        dated = ((each.dated, report) for each in readings if each.dated for report in _fresh([each]))
        contents = grouped(dated, lambda pair: pair[1].source)
        self._unchanged = {name for name, seen in self._files.items() if seen.content == contents.get(name)}
        self._files = {
            name: self._files[name]
            if name in self._unchanged
            else _SeenFile(content=content, baseline=by_source.get(name, ()))
            for name, content in contents.items()
        }
        kept = [report for name in sorted(self._unchanged) for report in self._files[name].baseline]
        return [report.as_baseline() for report in (*kept, *self._of_changed_sources(last))]

    def remember(self, readings: Sequence[Reading], reports: Sequence[LinkReport]) -> None:
        """For the next refresh, so that every pass until then gives the same answer."""
        fresh = _fresh(readings)
        if not self._of_changed_sources(fresh) or fresh[0] is self._last_remembered:
            return
        self._last_remembered = fresh[0]
        as_first_read = [report for report in self._reports if report.source in self._unchanged]
        self._reports = [*as_first_read, *self._of_changed_sources(reports)]
        if self._history:
            self._history.keep_link_reports(self._reports)

    def _of_changed_sources(self, reports: Sequence[LinkReport]) -> list[LinkReport]:
        return [report for report in reports if report.source not in self._unchanged]


def _fresh(readings: Sequence[Reading]) -> list[LinkReport]:
    return [report for reading in readings for report in reading.link_reports if report.age is ReportAge.FRESH]
