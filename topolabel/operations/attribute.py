"""Collects the evidence for some jobs, and attributes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from topolabel import attribution, hostnames
from topolabel.attribution.verdict import Verdict
from topolabel.collectors.logs.files import LogFiles
from topolabel.collectors.logs.gatherer import Gatherer
from topolabel.collectors.logs.matcher import Matcher
from topolabel.evidence import ConnectorReport, Evidence, Execution
from topolabel.model import Snapshot
from topolabel.providers import Progress, no_progress
from topolabel.providers.files import split_host
from topolabel.rules import Catalog

# Adds events to the gatherer, and says how it went.
Collector = Callable[[Gatherer], list[ConnectorReport]]
_MAX_SUSPECTS = 4


@dataclass(frozen=True, slots=True)
class EvidenceSources:
    logs: Sequence[str] = ()
    switch_logs: Sequence[tuple[str, str]] = ()  # domain, path
    timezone: tzinfo | None = None
    boot_times: Mapping[str, float] = field(default_factory=dict)
    reports: Sequence[ConnectorReport] = ()  # of what was collected before
    collectors: Sequence[Collector] = ()


def attribute(
    executions: Sequence[Execution],
    snapshot: Snapshot | None,
    sources: EvidenceSources,
    catalog: Catalog,
    progress: Progress = no_progress,
) -> list[Verdict]:
    snapshot = snapshot and spelled_as_the_jobs(snapshot, executions)
    nodes = {node for execution in executions for node in execution.nodes} | {
        n.name for n in (snapshot.nodes if snapshot else ())
    }
    gatherer = Gatherer(Matcher(catalog), executions, nodes, sources.timezone)
    files = LogFiles(gatherer, progress)
    files.boot_times = {gatherer.node(host) or host: moment for host, moment in sources.boot_times.items()}
    reports = list(sources.reports)
    for host, path in map(split_host, dict.fromkeys(sources.logs)):
        reports += files.collect(path, host)
    for name, path in sources.switch_logs:
        reports += _switch_log(files, name, path, snapshot)
    collected = [report for collector in sources.collectors for report in collector(gatherer)]
    present = files.sources | {
        report.source for report in collected if report.status == "ok" or report.observation_count
    }
    evidence = Evidence(gatherer.events(), reports + collected, frozenset(present))
    verdicts = attribution.attribute(executions, snapshot, evidence, catalog)
    silent = {lead.node for v in verdicts for lead in v.leads if lead.rule == "compute-tray-silent" and lead.node}
    if 0 < len(silent) <= _MAX_SUSPECTS and (last_lines := files.last_lines(silent)):
        return attribution.attribute(executions, snapshot, replace(evidence, last_lines=last_lines), catalog)
    return verdicts


def spelled_as_the_jobs(snapshot: Snapshot, executions: Sequence[Execution]) -> Snapshot:
    theirs = {node for execution in executions for node in execution.nodes}
    ours = [node.name for node in snapshot.nodes]
    aliases = hostnames.match([hostnames.Spellings(0, theirs), hostnames.Spellings(1, ours)]).aliases
    return replace(
        snapshot, nodes=tuple(n._replace(name=aliases[n.name]) if n.name in aliases else n for n in snapshot.nodes)
    )


def _switch_log(files: LogFiles, name: str, path: str, snapshot: Snapshot | None) -> list[ConnectorReport]:
    """The rack may be given by its UUID, the start of it, or one of its partitions."""
    known = {node.domain for node in snapshot.nodes if node.domain} if snapshot else set()
    wanted = name.lower()
    matching = [d for d in known if d.lower() == wanted] or [
        d for d in known if d.lower().startswith(wanted) or wanted.startswith(f"{d.lower()}.")
    ]
    if known and len(matching) != 1:
        return [ConnectorReport("file", "switch_log", "error", f"no one rack is called {name!r}", location=path)]
    return files.collect(path, domain=matching[0] if matching else name)
