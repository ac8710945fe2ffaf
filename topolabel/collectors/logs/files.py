"""`--logs` and `--switch-logs`."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.base.progress import Progress, no_progress
from topolabel.collectors.logs import chunks, event_records, flight_dumps, provenance, scanning
from topolabel.collectors.logs.gatherer import Gatherer
from topolabel.collectors.logs.log_files import LogFile, Opener, log_files
from topolabel.collectors.logs.stream import Stream
from topolabel.model.evidence import ConnectorReport, Event, EvidenceSource
from topolabel.model.flight import FlightDump

_SAMPLED_LINES = 50
# Logs in which no rule finds anything are reported as the first of these that one of them is.
_KINDS = (EvidenceSource.SYSLOG, EvidenceSource.APPLOG, EvidenceSource.UFM, EvidenceSource.CLOUD)


class LogFiles:
    def __init__(self, gatherer: Gatherer, progress: Progress = no_progress) -> None:
        self.gatherer = gatherer
        self.progress = progress
        self.boot_times: dict[str, float] = {}
        self.sources: set[str] = set()
        self.flight_dumps: dict[str | None, list[FlightDump]] = {}
        self._paths: list[str] = []
        self._system_logs: dict[str, Stream] = {}  # by whole path
        self._seen: set[str] = set()

    def collect(
        self,
        path: str,
        host: str | None = None,
        domain: str | None = None,
        job: str | None = None,
        open_it: Opener | None = None,
    ) -> list[ConnectorReport]:
        """One file that cannot be read does not stop its neighbours. `job` is given for that job's own output."""
        total = Stream(path)
        errors, kinds, of_other_jobs = [], set(), []
        for done, file in enumerate(log_files(path, open_it)):
            self.progress("Reading logs", done, done + 1)
            real_path = os.path.realpath(file.path)  # Path.resolve raises on a loop of links
            if real_path in self._seen and not (host or domain):
                total.remarks = ["it was given twice, and read once"]
                continue
            self._seen.add(real_path)
            stream = Stream(name=file.name, host=host, domain=domain, job=job, counts=total.counts)
            try:
                kinds.add(self._read(file, stream))
            except InputError as error:
                errors.append(error.cause if file.name == path else f"{file.name}: {error.cause}")
            total.unreadable += stream.unreadable
            total.dropped += stream.dropped
            total.first_unreadable = total.first_unreadable or stream.first_unreadable
            if self._is_another_jobs(stream.job):
                of_other_jobs.append(file.name)
        self._paths.append(path)
        self.sources |= {*filter(None, kinds), *total.counts}
        if of_other_jobs:
            total.remarks.append(f"left out as another job's: {_first_of(of_other_jobs)}")
        if kinds == {None}:
            total.remarks.append("it is empty")
        kind = next((kind for kind in _KINDS if kind in kinds), EvidenceSource.APPLOG)
        return total.reports("file", path, EvidenceSource.SWITCH_LOG if domain else kind, _first_of(errors))

    def _is_another_jobs(self, job_id: str | None) -> bool:
        jobs = self.gatherer.executions
        return bool(job_id) and all(job.is_numbered and job_id not in job.job_ids for job in jobs)

    def _read(self, file: LogFile, stream: Stream) -> EvidenceSource | None:
        """Returns which kind of log it is; None if it is empty."""
        if flight_dumps.recognises(file.name, file.head()):
            job = provenance.job_in_path(re.sub(r"[0-9]+(?:\.\w+)*$", "", file.name), self.gatherer.executions, None)
            self.flight_dumps.setdefault(job, []).append(flight_dumps.read(file.content(), file.name))
            stream.counts[EvidenceSource.APPLOG] += 1
            return EvidenceSource.APPLOG
        if not stream.job and event_records.is_from_ufm(file.head()):
            for number, text in event_records.ufm_lines(document.decode(file.content())):
                self.gatherer.take(self.gatherer.line(text), stream, number)
            return EvidenceSource.UFM
        log = file.chunks()
        if not (start := next(filter(None, log), None)):
            return None
        if not (stream.job or stream.domain) and (kind := provenance.events_in(start)):
            stream.host = stream.host or provenance.host_in_name(file.path.name, self.gatherer.hosts)
            scanning.scan(chain([start], log), self.gatherer, stream)
            return kind
        stream.is_job_output = bool(stream.job) or not (stream.domain or provenance.is_system_log(file.path, start))
        if stream.is_job_output:
            self._place_job_output(file, stream)
        elif not stream.domain:
            self._place_system_log(file, stream, start)
        stream.boot_time = self.boot_times.get(self.gatherer.node(stream.host or "") or "")
        scanning.scan(chain([start], log), self.gatherer, stream)
        if stream.is_job_output:
            stream.job = self._job_by_content(stream)
            return EvidenceSource.APPLOG
        return EvidenceSource.SWITCH_LOG if stream.domain else EvidenceSource.SYSLOG

    def _place_job_output(self, file: LogFile, stream: Stream) -> None:
        in_name = provenance.host_in_name(file.path.name, self.gatherer.hosts)
        in_folders = provenance.host_in_folders(file.path, self.gatherer.hosts)
        name = file.name if Path(file.name) != Path(file.path) else file.path.name
        stream.job = stream.job or provenance.job_in_path(name, self.gatherer.executions, in_name or in_folders)
        if provenance.is_slurms_default(file.path.name) and not in_name:
            stream.host = None  # it holds every node's lines, wherever it lies
        else:
            stream.path_host = in_name or in_folders

    def _place_system_log(self, file: LogFile, stream: Stream, start: bytes) -> None:
        if stream.host:
            lines = map(self.gatherer.line, start[:64_000].decode(errors="replace").split("\n")[:_SAMPLED_LINES])
            stream.host_has_another_name = len({line.hosts[0] for line in lines if line.logs_host}) == 1
        else:
            in_name = provenance.host_in_name(file.path.name, self.gatherer.hosts)
            stream.host = in_name or provenance.host_in_folders(file.path, self.gatherer.hosts)
        self._system_logs[str(file.path)] = stream

    def _job_by_content(self, stream: Stream) -> str | None:
        """Slurm's own lines know better than a number in the name, unless that is one of these jobs'."""
        if stream.job and not self._is_another_jobs(stream.job):
            return stream.job
        own = [job_id for job_id in stream.jobs_named if not self._is_another_jobs(job_id)]
        if len(stream.jobs_named) == 1:
            return min(stream.jobs_named)
        return None if own else stream.job

    def last_lines(self, nodes: Collection[str]) -> dict[str, Event]:
        """The latest dated line of each node, of any kind. It reads the logs again, so it is asked only of suspects."""
        latest: dict[str, Event] = {}
        for file in chain.from_iterable(
            log_files(path) for path in self._paths if Path(path).is_file() or Path(path).is_dir()
        ):
            if stream := self._system_logs.get(str(file.path)):
                with suppress(InputError):
                    for event in self._latest_in(file, nodes, stream):
                        known = latest.get(event.node or "", event)
                        latest[event.node or ""] = max(known, event, key=lambda event: event.time or 0)
        return latest

    def _latest_in(self, file: LogFile, nodes: Collection[str], stream: Stream) -> Iterator[Event]:
        number = 1
        for chunk in file.chunks():
            needles = [rb"\n."] if stream.host else [re.escape(node.partition(".")[0].encode()) for node in nodes]
            offsets = [
                at for needle in needles for at in [found.end() - 1 for found in re.finditer(needle, chunk)][-200:]
            ]
            for start, end in chunks.lines_at(chunk, sorted([0, *offsets])):
                line = self.gatherer.line(chunk[start:end].decode(errors="replace"))
                node = self.gatherer.hosts.of_line(line, stream, is_the_jobs_own=False)[0]
                if line.time is not None and node in nodes:
                    own_number = number + chunk.count(b"\n", 0, start)
                    yield Event(
                        rule="last-line",
                        source=EvidenceSource.SYSLOG,
                        at=f"{file.name}:{own_number}",
                        text=line.text.strip()[:200],
                        time=line.time,
                        node=node,
                    )
            number += chunk.count(b"\n")


def _first_of(texts: list[str]) -> str | None:
    return texts[0] + (f" (and {len(texts) - 1} more files)" if len(texts) > 1 else "") if texts else None
