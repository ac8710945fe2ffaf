"""The controller: a pass whenever something that matters changes, and after each reading of the slow sources."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from topolabel.base.clock import now
from topolabel.base.errors import TopolabelError
from topolabel.base.logs import log
from topolabel.clients.cluster_view import ClusterView
from topolabel.clients.kubernetes import Kubernetes
from topolabel.daemon import metrics, runtime
from topolabel.daemon.lease import Lease
from topolabel.daemon.node_watch import NodeWatch
from topolabel.daemon.pod_watches import PodWatches
from topolabel.daemon.source_thread import SourceThread
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding
from topolabel.model.kube_node import KubeObject, NodePatch
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.ledger import Ledger
from topolabel.operations.logging_observer import LoggingObserver
from topolabel.operations.reconcile import PassOptions, Stage, reconcile
from topolabel.operations.sources import Reader
from topolabel.operations.targets.contract import Plan, Target
from topolabel.operations.targets.labels import LabelsTarget, WriteHooks
from topolabel.views.link_metrics import LinkMetrics
from topolabel.writers import events

_LONGEST_PASS = 1800  # seconds
_TICK = 0.1


@dataclass(frozen=True, slots=True)
class Timing:
    interval: float
    debounce: float
    rate: float


@dataclass(frozen=True, slots=True)
class Outputs:
    policy: LabelPolicy
    others: Sequence[Target]  # kept current after the labels
    force: bool
    ledger: Ledger


class _MeteredObserver(LoggingObserver):
    def __init__(self, meters: metrics.Metrics) -> None:
        super().__init__()
        self.meters = meters
        self.snapshot: Snapshot | None = None  # until its links are counted

    def found(self, snapshot: Snapshot, findings: Sequence[Finding]) -> None:
        self.snapshot = snapshot
        is_fresh = all(finding.code != codes.SOURCE_FAILED.name for finding in findings)
        self.meters.observe(replace(snapshot, findings=tuple(findings)), good=is_fresh)
        super().found(snapshot, findings)

    def history_failed(self, error: TopolabelError) -> None:
        self.failed("write")
        super().history_failed(error)

    def failed(self, stage: Stage) -> None:
        self.meters.errors.labels(stage).inc()


class _WatchedWrites(WriteHooks):
    def __init__(self, watch: NodeWatch, lease: Lease, meters: metrics.Metrics) -> None:
        self.watch = watch
        self.lease = lease
        self.meters = meters

    def expect(self, patches: Sequence[NodePatch]) -> None:
        self.watch.expect(patches)

    def written(self, node: KubeObject) -> None:
        self.watch.written(node)
        self.meters.writes.inc()

    def may_go_on(self) -> bool:
        return self.lease.held and self.watch.synced


@dataclass(frozen=True, slots=True)
class _WhileLeading:
    """The labels before it may have taken long enough for the lease to run out."""

    target: Target
    lease: Lease

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        return self.target.plan(snapshot, cluster, held).only_if(lambda: self.lease.held)


class Controller:
    def __init__(self, reader: Reader, outputs: Outputs, timing: Timing, has_agents: bool) -> None:
        self.reader = reader
        self.outputs = outputs
        self.timing = timing
        self.has_agents = has_agents
        self.client = Kubernetes()
        self.metrics = metrics.Metrics(_LONGEST_PASS, whole_cluster=True)
        self.metrics.registry.register(LinkMetrics(lambda: self.metrics.bad_links))
        self.observer = _MeteredObserver(self.metrics)
        self.changed = threading.Event()
        scheme = outputs.policy.scheme
        prefixes = [*scheme.own_keys, *filter(None, [scheme.domain_source]), *outputs.policy.node_selector]
        prefixes += reader.label_prefixes(follow_cluster=True)
        self.nodes = NodeWatch(self.client, self.changed, prefixes, reader.label_prefixes(follow_cluster=False))
        self.pods = PodWatches(self.client, self.changed, self.metrics.errors.labels("watch").inc)
        self.sources = SourceThread(
            reader,
            lambda: ClusterView(self.client, self.nodes.items()),
            self.nodes.sources_are_outdated,
            self.metrics.errors.labels("read").inc,
        )
        self._next_pass = math.inf
        self._failures = 0

    def run(self, lease_name: str, lease_duration: float, listen: str) -> NoReturn:
        lease = Lease(self.client, lease_name, lease_duration)
        targets = self._targets(lease)
        metrics.serve(self.metrics, listen)
        runtime.on_exit.append(lease.release)
        self._in_background("lease", lease.contend, lease_duration / 7)
        self._in_background("watch", self.nodes.follow, 2)
        threading.Thread(
            target=self.sources.run, args=(self.timing.interval, self.timing.debounce), daemon=True
        ).start()
        leading = False
        while True:
            time.sleep(_TICK)
            self.metrics.beat()
            self.metrics.ready = self.nodes.synced
            if leading != lease.held:
                leading = not leading
                self.metrics.lead(leading)
                log.info("leading" if leading else "no longer leading")
            if not leading:
                self.nodes.transitions.clear()
                self.sources.pause()
            elif self.nodes.synced:
                self.sources.resume()
                if self.sources.was_waited_for:
                    self._pass_if_due(targets)
                    runtime.attempt(self._announce)

    def _targets(self, lease: Lease) -> list[Target]:
        hooks = _WatchedWrites(self.nodes, lease, self.metrics)
        labels = LabelsTarget(policy=self.outputs.policy, rate=self.timing.rate, hooks=hooks)
        return [labels, *(_WhileLeading(target=target, lease=lease) for target in self.outputs.others)]

    def _in_background(self, stage: str, step: Callable[[], None], interval: float) -> None:
        def counted() -> None:
            with self._counting(stage):
                step()

        threading.Thread(target=runtime.repeat, args=(counted, interval), daemon=True).start()

    @contextmanager
    def _counting(self, stage: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.metrics.errors.labels(stage).inc()
            raise

    def _pass_if_due(self, targets: Sequence[Target]) -> None:
        """A pass that failed is tried again later, but a change never waits for that."""
        if not (self.sources.has_news.is_set() or time.monotonic() >= self._next_pass):
            if not self.changed.is_set():
                return
            time.sleep(self.timing.debounce)
        has_news = self.sources.has_news.is_set()
        self.changed.clear()
        self.sources.has_news.clear()
        self._next_pass = math.inf
        self._failures = 0 if runtime.attempt(partial(self._pass, targets)) else self._failures + 1
        runtime.attempt(partial(self._count_links, has_news))
        self.metrics.passes.inc()
        if self._failures:
            self._next_pass = time.monotonic() + runtime.retry_delay(self._failures, self.timing.interval)

    def _pass(self, targets: Sequence[Target]) -> None:
        cluster = ClusterView(self.client, self.nodes.items(), self.pods, self.has_agents)
        options = PassOptions(
            force=self.outputs.force, keep_going=True, afresh=False, cluster=cluster, tell=self.outputs.ledger.tell
        )
        if revisit_at := reconcile(self.reader, targets, self.observer, options).revisit_at:
            self._next_pass = time.monotonic() + (revisit_at - now()).total_seconds()

    def _count_links(self, has_news: bool) -> None:
        """It takes seconds on a large fabric, so it follows the writes, and a change to a node does not repeat it."""
        snapshot, self.observer.snapshot = self.observer.snapshot, None
        if snapshot and (has_news or not self.metrics.bad_links):
            self.metrics.bad_links = links.count_bad(snapshot, self.reader.history)

    def _announce(self) -> None:
        """A few at a time, so that a storm of events never holds up the labels."""
        for _ in range(min(50, len(self.nodes.transitions))):
            with self._counting("write"):
                events.announce(self.client, *self.nodes.transitions.popleft(), now())
