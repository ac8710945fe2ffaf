"""The agent: one node's GPUs to that node's labels."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from topolabel.base.clock import now
from topolabel.base.errors import TopolabelError, WriteError
from topolabel.base.logs import log
from topolabel.clients import kubernetes, process
from topolabel.daemon import metrics, runtime
from topolabel.daemon.forwarder import Forwarder
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model.kube_node import KubeNode
from topolabel.model.label_keys import NO_POD
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.operations.own_node import plan_own_node
from topolabel.providers.gpu import nvidia_smi
from topolabel.providers.maps.guid_map import normalise
from topolabel.store import kernel_lines
from topolabel.store.agent_report import AgentReport
from topolabel.topology.merge.claims import RepairClique, mark_repair
from topolabel.views.labels import describe
from topolabel.writers import labels as writer

if TYPE_CHECKING:
    from topolabel.daemon.own_neighbours import OwnNeighbours

_API_PATIENCE = 900  # seconds that retries against a struggling API server can take


class Agent:
    def __init__(
        self,
        node: str,
        policy: LabelPolicy | None,
        timeout: float,
        sysfs: Path,
        repair_cliques: Sequence[RepairClique],
        kernel_log: str | None = None,
        neighbours: "OwnNeighbours | None" = None,
    ) -> None:
        """With no policy it only reports."""
        self.node = node
        self.policy = policy
        self.timeout = timeout
        self.sysfs = sysfs
        self.repair_cliques = repair_cliques
        self.metrics = metrics.Metrics(timeout + _API_PATIENCE, whole_cluster=False)
        self.kernel_log = kernel_log
        self.neighbours = neighbours
        self._forwarder: Forwarder | None = None
        self._keeps_running = False
        self._last: Node | None = None

    @cached_property
    def client(self) -> kubernetes.Kubernetes:
        return kubernetes.Kubernetes()

    def run(self, interval: float, listen: str) -> NoReturn:
        self._keeps_running = True
        self.metrics.patience += interval
        metrics.serve(self.metrics, listen)
        runtime.repeat(self.step, interval, self.metrics.beat)

    def once(self) -> None:
        self.step()
        if self._forwarder:
            self._forwarder.once()

    def step(self) -> None:
        node = self._read()
        try:
            self._write(node)
        except TopolabelError:
            self.metrics.errors.labels("write").inc()
            self.metrics.ready = False
            raise
        self.metrics.ready = True
        self.metrics.passes.inc()

    def _read(self) -> Node:
        node = nvidia_smi.from_result(self.node, process.run(nvidia_smi.COMMAND, self.timeout)).node
        node = mark_repair(node, self.repair_cliques)
        self.metrics.observe(Snapshot(taken_at=now(), nodes=(node,)), good=node.state is not State.UNKNOWN)
        if node.state is State.UNKNOWN:
            self.metrics.errors.labels("read").inc()
        if node != self._last:
            say = log.info if node.state in (State.OK, State.NO_NVLINK) else log.warning
            say("%s is %s: %s", self.node, node.state, node.partition or node.reason or "no multi-node NVLink")
        self._last = node
        return node

    def _adapters(self) -> tuple[str, ...]:
        guids = set()
        for file in (self.sysfs / "class/infiniband").glob("*/node_guid"):
            with suppress(OSError):  # a device that is being reset
                guids.add(normalise(file.read_text().strip()))
        return tuple(sorted(guid for guid in guids if guid.strip("0")))

    def _forward(self, published: str | None) -> None:
        """Forwarding starts once the node has said what was sent before. A Node that is made anew has lost it."""
        if self._forwarder:
            self._forwarder.published = published
        elif self.kernel_log:
            self._forwarder = Forwarder(self.client, self.node, self.kernel_log, published, self.metrics)
            if self._keeps_running:
                self._forwarder.start()

    def _write(self, node: Node) -> None:
        present = self.client.get(kubernetes.path(kubernetes.NODES, self.node))
        if not present:
            raise WriteError(f"the cluster has no node {self.node!r}; check --node or NODE_NAME")
        self._forward(kernel_lines.text_on(present))
        report = AgentReport(pod=self.client.own_pod() or NO_POD, node=node, adapters=self._adapters())
        own = KubeNode.of(present)
        if self.neighbours:
            report = report._replace(lldp=self.neighbours.read(own))
        if change := plan_own_node(report, own, self.policy, now()):
            writer.patch(self.client, change)
            self.metrics.writes.inc()
            log.info("%s: %s", self.node, ", ".join(describe(change)))
