"""Turns lines into events, and keeps a bounded number of them however many lines there are."""

import re
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import count
from typing import NamedTuple

from topolabel.base import clock
from topolabel.collectors.logs import prefix, xid
from topolabel.collectors.logs.hosts import KnownHosts
from topolabel.collectors.logs.matcher import Matcher, RuleMatch
from topolabel.collectors.logs.prefix import LogLine
from topolabel.collectors.logs.stream import MAX_EVENTS, Stream
from topolabel.collectors.logs.ufm_ends import UfmEnds
from topolabel.model.cables import Cable
from topolabel.model.evidence import GRACE, WIDEST_ZONE_ERROR, Event, EvidenceSource, Execution, Fields
from topolabel.rules.schema import Rule

__all__ = ["Gatherer", "Stream"]

_MAX_TEXT = 400
_SLICE = 600  # seconds; near a job, a first and a last line are kept for each
# Of these a job's output can hold any number, and only the last few of each log matter.
_MOST_KEPT = {"progress": 4, "error-text": 50}
_ABOUT_WHOLE_DEVICES = ("fabric-node-down", "fabric-switch-down", "fabric-switch-up")
# torchrun's [rank3], Open MPI's [1,3]<stderr>
_RANK = re.compile(r"\[rank([0-9]{1,7})\]|\[[0-9]+,([0-9]{1,7})\]<std")
_TASK = re.compile(r" {0,5}([0-9]{1,6}): ")
# A time of day, or dmesg -H's time since the line before. These are understood, but hold no date.
_NO_DATE = re.compile(r"\[ *\+[0-9]|\W{0,3}[0-9]{2}:[0-9]{2}:[0-9]{2}\b(?![^\n]{0,12}\b20[0-9]{2}\b)")

Bounds = tuple[float | None, float | None]  # the times of the dated lines above and below an undated one


class _Sighted(NamedTuple):
    """All that an event is made from. In a storm, very few of these are ever made into one."""

    match: RuleMatch
    line: LogLine
    stream: Stream
    name: str  # the stream's, at the time
    domain: str | None
    number: int
    node: str | None
    rank: int | None
    moment: float | None
    bounds: Bounds
    order: int


class Gatherer:
    def __init__(
        self,
        matcher: Matcher,
        executions: Sequence[Execution],
        nodes: Collection[str],
        local: tzinfo | None,
        host_names: Mapping[str, str] | None = None,
        list_cables: Callable[[], Sequence[Cable]] = tuple,
    ) -> None:
        self.matcher = matcher
        self.executions = executions
        self.local = local
        self.hosts = KnownHosts(nodes, host_names or {})
        self._ufm_ends = UfmEnds(self.hosts, list_cables)
        self.last_uptimes: dict[str, float] = {}  # by stream
        moments = sorted(moment for job in executions for moment in (job.start, job.end) if moment)
        self.near = moments[len(moments) // 2] if moments else time.time()
        self._since = min(moments, default=self.near) - WIDEST_ZONE_ERROR
        self._until = max(moments, default=self.near) + WIDEST_ZONE_ERROR
        starts = {job.start - 1e-3 for job in executions if job.start}
        self._edges = sorted(starts | {job.end + gap for job in executions if job.end for gap in (0, GRACE)})
        # For each kind of line in each period, the first and the last.
        self._kept: dict[tuple[object, ...], list[_Sighted]] = {}
        self._last_few: dict[tuple[object, ...], deque[_Sighted]] = {}
        self._counter = count(1)
        self._lock = threading.Lock()  # live collectors run side by side

    def node(self, name: str) -> str | None:
        return self.hosts.node(name)

    def line(self, text: str) -> LogLine:
        return prefix.read(text, self.near, self.local)

    def new_log(self) -> int:
        return next(self._counter)

    def take_stamped(self, text: str, host: str | None, moment: float | None, stream: Stream, number: int) -> None:
        """For a store that records each line's host and time itself."""
        line = self.line(text)
        if host:
            line = line._replace(hosts=(host,), logs_host=True)
        if moment is not None:
            line = LogLine(text=line.text, hosts=line.hosts, logs_host=line.logs_host, time=moment)
        self.take(line, stream, number)

    def take(self, line: LogLine, stream: Stream, number: int, above: Callable[[], str] = str) -> None:
        if match := self.matcher.match(line.text, stream.is_job_output, above):
            self.keep(match, line, stream, number)
        elif xid.is_damaged(line.text):
            stream.could_not_read(number)

    def add(self, rule: Rule, fields: dict[str, str], line: LogLine, stream: Stream, number: int) -> None:
        self.keep(RuleMatch.of(rule, fields), line, stream, number)

    def keep(self, match: RuleMatch, line: LogLine, stream: Stream, number: int, bounds: Bounds = (None, None)) -> None:
        source, fields = match.rule.needs[0], match.fields
        if source is EvidenceSource.UFM:
            if not (ends := self._ufm_ends.fields(line.text, match.rule.tag not in _ABOUT_WHOLE_DEVICES)):
                stream.could_not_read(number)
                return
            match = RuleMatch.of(match.rule, fields := {**ends, **fields})
        stream.counts[source] += 1
        if "job" in fields and stream.is_job_output:
            stream.jobs_named.add(fields["job"])
        is_from_a_program = source is EvidenceSource.APPLOG
        rank = _rank(line.text, fields) if is_from_a_program else None
        moment = self._moment(line, fields, stream)
        nodes: Sequence[str | None] = [None]
        if "node" in fields:
            nodes = self.hosts.spelled(fields["node"])
        elif source not in (EvidenceSource.SWITCH_LOG, EvidenceSource.UFM):
            nodes = self.hosts.of_line(line, stream, is_from_a_program and stream.is_job_output)
        for node in nodes:
            if node and not self.hosts.can_be_named(node):
                stream.could_not_read(number)
                continue
            sighted = _Sighted(
                match=match,
                line=line,
                stream=stream,
                name=stream.name,
                domain=stream.domain,
                number=number,
                node=node,
                rank=rank,
                moment=moment,
                bounds=bounds,
                order=next(self._counter),
            )
            with self._lock:
                self._file_away(sighted)

    def _moment(self, line: LogLine, fields: Fields, stream: Stream) -> float | None:
        if "time" in fields:
            with suppress(ValueError):
                return clock.parse(fields["time"], self.local)
        if line.uptime is not None and stream.boot_time is not None:
            return stream.boot_time + line.uptime
        return line.time

    def _file_away(self, sighted: _Sighted) -> None:
        rule, stream = sighted.match.rule, sighted.stream
        moment = sighted.moment or sighted.bounds[0]
        period = moment and bisect_left(self._edges, moment)
        log = stream.log if stream.is_job_output else None
        if rule.tag in _MOST_KEPT:
            self._last_few.setdefault((rule.tag, log, period), deque(maxlen=_MOST_KEPT[rule.tag])).append(sighted)
            return
        is_near = moment and rule.role != "victim" and self._since < moment < self._until
        when = (period, moment // _SLICE) if moment and is_near else period
        key = (sighted.match.gist, sighted.node, sighted.rank, when, sighted.domain, log, sighted.line.time_unreadable)
        if pair := self._kept.get(key):
            if (sighted.moment or 0) < (pair[0].moment or 0):
                pair[:] = sighted, pair[-1]
            elif (sighted.moment or 0) >= (pair[-1].moment or 0):
                pair[1:] = (sighted,)
        elif len(self._kept) < (MAX_EVENTS if rule.role == "origin" else MAX_EVENTS // 2):
            self._kept[key] = [sighted]
        else:
            stream.dropped += 1

    def events(self) -> list[Event]:
        kept = [sighted for few in (*self._kept.values(), *self._last_few.values()) for sighted in few]
        last_uptimes: dict[str | None, float] = {}
        for sighted in kept:
            if sighted.line.uptime is not None:
                known = last_uptimes.get(sighted.node, 0), self.last_uptimes.get(sighted.name, 0)
                last_uptimes[sighted.node] = max(*known, sighted.line.uptime)
        return _with_cgroups([self._event(sighted, last_uptimes.get(sighted.node, 0)) for sighted in kept])

    def _event(self, sighted: _Sighted, last_uptime: float) -> Event:
        match, line, stream = sighted.match, sighted.line, sighted.stream
        fields = dict(match.fields)
        if "peer" in fields:
            fields["peer"] = self.node(fields["peer"]) or fields["peer"]
        in_job_output = stream.is_job_output and match.rule.needs[0] is EvidenceSource.APPLOG
        task = _TASK.match(line.text) if in_job_output else None
        return Event(
            rule=match.rule.id,
            source=match.rule.needs[0],
            at=f"{sighted.name}:{sighted.number}",
            text=line.text.strip()[:_MAX_TEXT],
            time=sighted.moment,
            node=sighted.node,
            gpu=match.gpu,
            link=match.link,
            fields=fields,
            domain=sighted.domain,
            job=stream.job or fields.get("job"),
            age=None if line.uptime is None or sighted.moment else last_uptime - line.uptime,
            zoneless=line.zoneless or "time" in fields,
            order=sighted.order,
            log=stream.log,
            line=sighted.number,
            in_job_output=in_job_output,
            rank=sighted.rank,
            task=int(task[1]) if task else None,
            path_host=stream.path_host,
            not_before=sighted.bounds[0],
            not_after=sighted.bounds[1],
            other_time=line.other_time,
            time_unreadable=line.time_unreadable and not sighted.moment and not _NO_DATE.match(line.text),
        )


def _with_cgroups(events: list[Event]) -> list[Event]:
    """The OOM killer names a process's cgroup on one line, and its killing on another."""
    cgroups = {(e.node, e.fields["pid"]): e.fields["cgroup"] for e in events if {"pid", "cgroup"} <= e.fields.keys()}
    return [
        event._replace(fields={**event.fields, "cgroup": cgroup})
        if (cgroup := cgroups.get((event.node, event.fields.get("pid", ""))))
        else event
        for event in events
    ]


def _rank(text: str, fields: Fields) -> int | None:
    """With torchrun's --tee the local rank comes first, and the global one after it."""
    if labels := _RANK.findall(text, 0, 120):
        return int("".join(labels[-1]))
    own = fields.get("rank", "")
    # In any group but the first, the watchdog counts ranks within the group.
    in_another_group = re.search(r"PG (?:ID )?[1-9]", text[:200])
    return int(own) if own.isdecimal() and len(own) < 8 and not in_another_group else None
