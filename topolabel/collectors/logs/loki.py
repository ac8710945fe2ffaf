"""Log lines from Loki. It has no cursor, so each page starts again at the last one's final instant."""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from topolabel.base.errors import SourceError
from topolabel.base.option import Option
from topolabel.clients import http
from topolabel.collectors.contract import CollectorRequest
from topolabel.collectors.query_settings import (
    LabelName,
    QuerySettings,
    absent,
    any_of,
    batches,
    host_matcher,
    require_every_host,
    without_port,
)
from topolabel.model.evidence import EvidenceSource

_NANOSECONDS = 10**9
_LONGEST_RANGE = 720 * 3600 * _NANOSECONDS
_MAX_PAGES = 2000
_TRIGGER_BYTES = 3000  # of one URL
_ANY_LINE = '"."'
_PROBE_LINES = 500

SOURCE = EvidenceSource.SYSLOG
OPTION = Option(name="loki", metavar="URL", help="Take log lines from the Loki at this address.")


class Params(QuerySettings):
    host_label: LabelName = "host_name"
    limit: int = Field(default=5000, ge=2)


class LokiEntry(NamedTuple):
    time: int  # nanoseconds
    host: str
    text: str


def collect(settings: Params, request: CollectorRequest) -> None:
    check = f"loki.hostLabel (now {settings.host_label}), loki.selector and loki.tenant"
    seen = _take_lines(settings, request, request.hosts, in_metadata=False)
    # A search of structured metadata reads every stream, so it is kept for hosts that the index does not know.
    if absent(request.job_hosts, seen):
        try:
            seen |= _take_lines(settings, request, absent(request.hosts, seen), in_metadata=True)
        except SourceError as error:
            check += f". The search of structured metadata failed: {error}"
    require_every_host(request, seen, "log lines", check)


def _take_lines(settings: Params, request: CollectorRequest, hosts: Sequence[str], in_metadata: bool) -> set[str]:
    """Returns the hosts of which Loki holds any line."""
    groups = list(batches(request.gatherer.matcher.triggers, _TRIGGER_BYTES))
    pagers = [Pager(settings, any_of(group), in_metadata) for group in groups]
    probe = Pager(settings, _ANY_LINE, in_metadata)
    end = int(request.end * _NANOSECONDS) + 1
    seen: set[str] = set()
    for since in range(int(request.start * _NANOSECONDS), end, _LONGEST_RANGE):
        until = min(since + _LONGEST_RANGE, end)
        for batch in batches(hosts):
            present = probe.hosts_with_lines(batch, since, until)
            seen |= present
            found = [
                _without(pager.entries(batch, since, until), groups[:number]) for number, pager in enumerate(pagers)
            ]
            for entry in heapq.merge(*found) if present else ():
                moment = entry.time / _NANOSECONDS
                request.gatherer.take_stamped(entry.text, entry.host, moment, request.stream, entry.time)
    if any(pager.overflowed for pager in pagers):
        raise SourceError(f"over {settings.limit} lines of one host share one timestamp, so some could not be fetched")
    return seen


def _without(entries: Iterator[LokiEntry], earlier: Sequence[Sequence[str]]) -> Iterator[LokiEntry]:
    """A line with triggers of several queries is taken from the first of them."""
    triggers = [trigger for group in earlier for trigger in group]
    return (entry for entry in entries if not any(trigger in entry.text for trigger in triggers))


class Pager:
    def __init__(self, settings: Params, wanted: str, in_metadata: bool = False) -> None:
        self.settings = settings
        self.wanted = wanted
        self.in_metadata = in_metadata
        self.pool = http.new_pool()
        self.full_pages = 0
        self.overflowed = False

    def hosts_with_lines(self, hosts: Sequence[str], start: int, end: int) -> set[str]:
        """Asks again without the hosts already seen, so that a talkative one hides no other."""
        seen: set[str] = set()
        limit = min(self.settings.limit, _PROBE_LINES)
        while hosts:
            page = self._page(hosts, start, end, limit)
            seen |= {entry.host for entry in page}
            rest = absent(hosts, seen)
            if len(page) < limit or len(rest) == len(hosts):
                break
            hosts = rest
        return seen

    def entries(self, hosts: Sequence[str], start: int, end: int) -> Iterator[LokiEntry]:
        while start < end:
            page = self._page(hosts, start, end, self.settings.limit)
            if len(page) < self.settings.limit:
                yield from page
                return
            self.full_pages += 1
            if self.full_pages > _MAX_PAGES:
                raise SourceError(f"stopped after {_MAX_PAGES} pages")
            last = page[-1].time
            if last > start:  # the next page brings all of the last instant
                yield from (entry for entry in page if entry.time < last)
            elif len(hosts) > 1:  # a whole page from one instant: only a narrower selector gets past it
                for half in (hosts[: len(hosts) // 2], hosts[len(hosts) // 2 :]):
                    yield from self.entries(half, start, start + 1)
            else:
                self.overflowed = True
                yield from page
            start = max(last, start + 1)

    def _query(self, hosts: Sequence[str]) -> str:
        label, selector = self.settings.host_label, self.settings.selector
        if not self.in_metadata:
            return f"{{{self.settings.matchers(label, hosts)}}} |~ {self.wanted}"
        # A query needs one index label that must be present, and Loki 3 gives every stream a service_name.
        if not re.search(r"\w\s*=", selector):
            selector = ",".join(filter(None, ['service_name=~".+"', selector]))
        return f"{{{selector}}} | {host_matcher(label, hosts)} |~ {self.wanted}"

    def _page(self, hosts: Sequence[str], start: int, end: int, limit: int) -> list[LokiEntry]:
        asked = {"query": self._query(hosts), "start": start, "end": end, "limit": limit, "direction": "forward"}
        return sorted(
            LokiEntry(time=int(value[0]), host=self._host(result["stream"], *value[2:3]), text=str(value[1]))
            for result in self.settings.get(self.pool, "/loki/api/v1/query_range", asked)
            for value in result["values"]
        )

    def _host(self, stream: dict[str, str], third: dict[str, Any] | None = None) -> str:
        """Structured metadata comes among the stream's labels, or as a value's third item, plain or by category."""
        metadata = third or {}
        labels = metadata | (metadata.get("structuredMetadata") or {}) | stream
        return without_port(str(labels.get(self.settings.host_label, "")))
