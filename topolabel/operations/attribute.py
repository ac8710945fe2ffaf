"""Collects the evidence for some jobs, and attributes them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import chain
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from topolabel import attribution
from topolabel.base.clock import now
from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.base.progress import Progress, no_progress
from topolabel.collectors.logs.files import LogFiles
from topolabel.collectors.logs.gatherer import Gatherer
from topolabel.collectors.logs.matcher import Matcher
from topolabel.model.evidence import ConnectorReport, Evidence, EvidenceSource, Execution, chronology
from topolabel.model.link_faults import LinkFault
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.operations import link_evidence
from topolabel.providers.saved import split_host
from topolabel.rules import Catalog
from topolabel.store.history import History
from topolabel.topology.racks import Racks

if TYPE_CHECKING:
    from topolabel.operations.ledger import Ledger

# Adds events to the gatherer, and says how it went.
Collector = Callable[[Gatherer, Sequence[Execution], Snapshot | None], list[ConnectorReport]]
_MAX_SUSPECTS = 4


@dataclass(frozen=True, slots=True)
class EvidenceRequest:
    logs: Sequence[str] = ()
    switch_logs: Sequence[tuple[str, str]] = ()  # domain, path
    timezone: tzinfo | None = None
    boot_times: Mapping[str, float] = field(default_factory=dict)
    reports: Sequence[ConnectorReport] = ()  # of what was collected before
    live: Collector | None = None
    reads_job_output: bool = False  # from where the scheduler says that it is
    later_link_faults: Mapping[Execution, Sequence[LinkFault]] = field(default_factory=dict)


def attribute(
    executions: Sequence[Execution],
    snapshot: Snapshot | None,
    sources: EvidenceRequest,
    catalog: Catalog,
    progress: Progress = no_progress,
    ledger: "Ledger | None" = None,
) -> list[Verdict]:
    snapshot = snapshot and snapshot.spelled_as({node for execution in executions for node in execution.nodes})
    nodes = {node for execution in executions for node in execution.nodes} | {
        n.name for n in (snapshot.nodes if snapshot else ())
    }
    host_names, list_cables = (snapshot.host_names(), snapshot.list_cables) if snapshot else ({}, tuple)
    gatherer = Gatherer(Matcher(catalog), executions, nodes, sources.timezone, host_names, list_cables)
    files = LogFiles(gatherer, progress)
    files.boot_times = {gatherer.node(host) or host: moment for host, moment in sources.boot_times.items()}
    reports = list(sources.reports)
    if sources.reads_job_output:
        reports += _job_output(files, executions)
    for host, path in map(split_host, dict.fromkeys(sources.logs)):
        reports += files.collect(path, host)
    for name, path in sources.switch_logs:
        reports += _switch_log(files, name, path, snapshot)
    collected = sources.live(gatherer, executions, snapshot) if sources.live else []
    present = files.sources | {
        report.source for report in collected if report.status == "ok" or report.observation_count
    }
    known_faults = link_evidence.faults_of(snapshot, {node for job in executions for node in job.nodes})
    evidence = Evidence(
        events=gatherer.events(),
        reports=reports + collected,
        sources=frozenset(present),
        flight_dumps=files.flight_dumps,
        link_faults={
            job: link_evidence.spelled([*known_faults, *sources.later_link_faults.get(job, ())], gatherer.node)
            for job in executions
        },
    )
    verdicts = attribution.attribute(executions, snapshot, evidence, catalog)
    silence = next(rule.id for rule in catalog.values() if rule.tag == "compute-tray-silent")
    silent = {lead.node for verdict in verdicts for lead in verdict.leads if lead.rule == silence and lead.node}
    if 0 < len(silent) <= _MAX_SUSPECTS and (last_lines := files.last_lines(silent)):
        verdicts = attribution.attribute(executions, snapshot, replace(evidence, last_lines=last_lines), catalog)
    if not ledger:
        return verdicts
    drivers = _drivers(verdicts, snapshot, evidence) if ledger.database else []
    return ledger.remember(verdicts, drivers, snapshot)


def on_their_topologies(
    executions: Sequence[Execution],
    history: History | None,
    current: Snapshot | None,
    sources: EvidenceRequest,
    catalog: Catalog,
    progress: Progress = no_progress,
    ledger: "Ledger | None" = None,
) -> list[tuple[Verdict, Snapshot | None]]:
    """Each job's verdict, in the order given, with the topology that it ran on."""
    found = {}
    for then, said, jobs in group_by_topology(executions, history, current):
        then = then and then.spelled_as({node for execution in jobs for node in execution.nodes})
        later = link_evidence.later_faults(jobs, history, current)
        own = replace(sources, reports=[*sources.reports, *said], later_link_faults=later)
        for verdict in attribute(jobs, then, own, catalog, progress, ledger):
            found[verdict.execution] = verdict, then
    return [found[execution] for execution in executions]


def _job_output(files: LogFiles, executions: Sequence[Execution]) -> Iterator[ConnectorReport]:
    outputs = {path: job.id.partition(".")[0] for job in executions for path in job.output_files}
    for path, job_id in outputs.items():
        # The job's owner chose the path, and a pipe there would keep the reader waiting for ever.
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where a parent cannot be searched)
            yield from files.collect(path, job=job_id)
        elif path != os.devnull:
            reason = "the job's output is not a file that can be read from here; give it with --logs"
            yield ConnectorReport(
                connector="file", source=EvidenceSource.APPLOG, status="error", reason=reason, location=path
            )


def _drivers(verdicts: Sequence[Verdict], snapshot: Snapshot | None, evidence: Evidence) -> list[dict[str, str]]:
    """For each verdict, its nodes' drivers. A log knows better than a snapshot, which may be from after an upgrade."""
    installed = {node.name: node.driver for node in (snapshot.nodes if snapshot else ()) if node.driver}
    in_order = sorted((event for event in evidence.events if "driver" in event.fields), key=chronology)
    loads = grouped(in_order, lambda event: event.node)

    def driver(node: str, end: float | None) -> str | None:
        loaded = [event.fields["driver"] for event in loads.get(node, ()) if (event.time or 0) <= (end or inf)]
        return loaded[-1] if loaded else installed.get(node)

    def of(verdict: Verdict) -> dict[str, str]:
        nodes = [*verdict.execution.nodes, *(origin.node for origin in verdict.origins if origin.node)]
        return {node: found for node in nodes if (found := driver(node, verdict.execution.end))}

    return list(map(of, verdicts))


def group_by_topology(
    executions: Sequence[Execution], history: History | None, current: Snapshot | None
) -> Iterator[tuple[Snapshot | None, list[ConnectorReport], list[Execution]]]:
    """Each topology with the jobs that ran on it, and a report of which one that is."""
    if not history:
        yield current, [], list(executions)
        return
    entries = history.up_to(now())
    is_readable = cache(history.is_readable)
    eras: dict[tuple[Path | None, bool], list[Execution]] = {}
    for execution in executions:
        earlier = history.up_to(datetime.fromtimestamp(execution.start or 0, UTC))
        before = next(filter(is_readable, reversed(earlier)), None)
        # If none can be read, loading the first says why.
        file = before or next(chain(filter(is_readable, entries), entries), None)
        eras.setdefault((file, bool(before)), []).append(execution)
    for (file, is_earlier), jobs in eras.items():
        try:
            snapshot = history.load(file) if file else current
        except InputError as error:
            yield (
                current,
                [ConnectorReport(connector="history", source="topology", status="error", reason=str(error))],
                jobs,
            )
            continue
        later = (
            f"only a later topology is known, from {snapshot.taken_at:%Y-%m-%d %H:%M} UTC"
            if snapshot
            else "it is empty"
        )
        location = str(file or history.folder)
        yield (
            snapshot,
            [
                ConnectorReport(
                    connector="history",
                    source="topology",
                    status="ok",
                    reason=None if is_earlier else later,
                    observation_count=int(bool(file)),
                    unreadable_count=0,
                    location=location,
                )
            ],
            jobs,
        )


def _switch_log(files: LogFiles, name: str, path: str, snapshot: Snapshot | None) -> list[ConnectorReport]:
    """The rack may be given by its name, its UUID, the start of it, or one of its partitions."""
    known = {node.domain for node in snapshot.nodes if node.domain} if snapshot else set()
    racks = Racks.of(snapshot)
    wanted = next((domain for domain in known if racks.name(domain).lower() == name.lower()), name).lower()
    matching = [d for d in known if d.lower() == wanted] or [
        d for d in known if d.lower().startswith(wanted) or wanted.startswith(f"{d.lower()}.")
    ]
    if known and len(matching) != 1:
        return [
            ConnectorReport(
                connector="file",
                source=EvidenceSource.SWITCH_LOG,
                status="error",
                reason=f"no one rack is called {name!r}",
                location=path,
            )
        ]
    return files.collect(path, domain=matching[0] if matching else name)
