"""One failed run's verdict, and those who are told of it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from functools import partial

from topolabel.base import clock, hostlist
from topolabel.base.errors import SourceError, TopolabelError
from topolabel.base.logs import log
from topolabel.clients.kubernetes import Kubernetes
from topolabel.collectors.jobs.workloads import executions, logs, loki_logs
from topolabel.collectors.jobs.workloads.captured_logs import CapturedLogs
from topolabel.collectors.jobs.workloads.failures import FailedRun
from topolabel.collectors.jobs.workloads.pods import JobPod, PodLog
from topolabel.model.evidence import GRACE, ConnectorReport, EvidenceSource
from topolabel.model.faults import Fault
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.operations import attribute
from topolabel.operations.forwarded_evidence import forwarded_lines
from topolabel.operations.live_evidence import LiveEvidence, Task
from topolabel.operations.quarantine import blame
from topolabel.operations.sources import history_of
from topolabel.server.state import ServerState
from topolabel.server.verdicts.mirror import Mirror
from topolabel.store.verdicts import VerdictStore
from topolabel.topology.racks import Racks
from topolabel.views.verdict import sentence
from topolabel.views.verdict_data import to_faults
from topolabel.writers import events


class Judge:
    def __init__(self, server: ServerState, client: Kubernetes, mirror: Mirror, captured: CapturedLogs) -> None:
        self.server = server
        self.client = client
        self.mirror = mirror
        self.captured = captured

    def verdict(self, failure: FailedRun) -> tuple[Verdict, Snapshot | None]:
        """It is stored too. The snapshot is the topology that the run had."""
        server, subject = self.server, failure.subject
        name = f"{subject.namespace}/{subject.kind.lower()}/{subject.name}"
        metadata = {"uid": failure.id, "creationTimestamp": clock.stamp(failure.created)}
        execution = executions.execution(self.client, name, metadata, failure.run, ())
        pod_logs = partial(logs.collect, partial(self._log, failure), failure.run.pods)
        tasks = [
            Task(connector="kubernetes", source=EvidenceSource.APPLOG, location=name, collect=pod_logs),
            *forwarded_lines(self.mirror.kernel_lines(), [execution]),
        ]
        evidence = attribute.EvidenceRequest(
            timezone=UTC, live=LiveEvidence(params=server.config.collector_params(), more=tasks)
        )
        try:
            current = server.snapshot()
        except TopolabelError as error:
            unread = ConnectorReport(connector="topology", source="topology", status="error", reason=str(error))
            current, evidence = None, replace(evidence, reports=[unread])
        ((verdict, then),) = attribute.on_their_topologies(
            [execution], history_of(server.sources), current, evidence, server.catalog, ledger=server.ledger
        )
        log.info("%s", sentence(verdict, Racks.of(then)))
        for report in verdict.reports:
            if report.status == "error":
                log.warning("%s: %s: %s", name, report.connector, report.reason)
        return verdict, then

    def announce(self, failure: FailedRun, verdict: Verdict, snapshot: Snapshot | None) -> None:
        """Both writes can be repeated, and the failure of one does not cost the other."""
        racks = Racks.of(snapshot)
        faults = to_faults(verdict, racks)
        try:
            blame.publish(self.client, faults)
        finally:
            self._write_event(failure, sentence(verdict, racks), faults)

    def announce_stored(self, failure: FailedRun, key: str) -> None:
        """The server may have been killed between storing a verdict and telling of it."""
        store, since = VerdictStore(self.server.database), failure.end - GRACE * 10
        faults = [fault for fault in store.faults(since) if fault.key == key]
        for row in store.rows(since):
            if row.key == key:
                self._write_event(failure, row.summary, faults)

    def _write_event(self, failure: FailedRun, summary: str, faults: Sequence[Fault]) -> None:
        subject = failure.subject
        about = {
            "apiVersion": subject.api_version,
            "kind": subject.kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "uid": subject.uid,
        }
        sure = {fault.node for fault in faults if fault.node and fault.blames_its_node}
        suspects = {fault.node for fault in faults if fault.node and fault.cause == "hardware"} - sure
        message = f"{summary} Drain {hostlist.brief(sure) if sure else 'nothing'}."
        message += f" Check {hostlist.brief(suspects)}, against which the evidence is weaker." if suspects else ""
        events.announce_verdict(self.client, about, failure.id, failure.end, message, clock.now())

    def _log(self, failure: FailedRun, pod: JobPod, which: PodLog) -> str:
        config, namespace = self.server.config, failure.subject.namespace
        try:
            return self.captured.text(namespace, pod, which)
        except SourceError as error:
            if not config.loki.url:
                raise
            if which != pod.logs[-1]:  # Loki gives all of a pod's containers at once
                return ""
            try:
                start, end = pod.start or pod.created, failure.end + GRACE
                return loki_logs.fetch(config.loki, config.verdicts.workload_logs, namespace, pod.name, start, end)
            except SourceError as second:
                raise SourceError(f"{error}, and {second}") from None
