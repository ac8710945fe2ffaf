"""The one pod that has the InfiniBand device scans the fabric for everyone else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from topolabel.base.clock import now
from topolabel.base.logs import log
from topolabel.clients import process
from topolabel.clients.kubernetes import Kubernetes
from topolabel.daemon import metrics, runtime
from topolabel.model.snapshot import Snapshot
from topolabel.providers.infiniband import in_cluster, scan
from topolabel.store.fabric_scan import FabricScan, as_patch

_API_PATIENCE = 900  # seconds that retries against a struggling API server can take


class ScanPublisher:
    def __init__(self, params: in_cluster.Params, ports: Sequence[str], timeout: float) -> None:
        self.params = params
        self.ports = ports
        self.timeout = timeout
        self.client = Kubernetes()
        self.metrics = metrics.Metrics(timeout + _API_PATIENCE, whole_cluster=False)

    def run(self, interval: float, listen: str | None) -> NoReturn:
        self.metrics.patience += interval
        if listen:
            metrics.serve(self.metrics, listen)
        runtime.repeat(self.step, interval, self.metrics.beat)

    def step(self) -> None:
        """It is ready while its last scan was published."""
        with self._stage("read"):
            readings = scan.scan(self._run_command, self.ports).readings
        switches = [switch for reading in readings for switch in reading.fabric]
        findings = [finding for reading in readings for finding in reading.findings]
        patch = as_patch(FabricScan(switches=switches, findings=findings, scanned_at=now()))
        with self._stage("write"):
            self.client.call("PATCH", self.params.location(self.client), patch, metadata=True)
        self.metrics.observe(Snapshot(taken_at=now(), nodes=()))
        self.metrics.ready = True
        self.metrics.passes.inc()
        log.info("published a scan of %d switches", len(switches))

    def _run_command(self, command: Sequence[str]) -> process.CommandResult:
        self.metrics.beat()  # the timeout is for each subnet, and there may be many
        return process.run(command, self.timeout)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.metrics.errors.labels(name).inc()
            self.metrics.ready = False
            raise
