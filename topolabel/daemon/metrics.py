"""/metrics, /healthz and /readyz."""

import re
import socket
import threading
import time
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topolabel.base.errors import InputError
from topolabel.base.logs import log
from topolabel.model.cables import Health
from topolabel.model.nodes import State
from topolabel.model.snapshot import Snapshot


class _CountingGauge(NamedTuple):
    name: str
    help: str
    label: str


_NODES = _CountingGauge(name="topolabel_nodes", help="Nodes by NVLink state.", label="state")
_PARTITION_NODES = _CountingGauge(name="topolabel_partition_nodes", help="Nodes in each partition.", label="partition")
_PARTITION_MISSING = _CountingGauge(
    name="topolabel_partition_missing_nodes",
    help="Nodes that were in each partition, and are in none.",
    label="partition",
)
_PARTITION_MEMBER = _CountingGauge(
    name="topolabel_partition_member", help="1 for this node's partition.", label="partition"
)
_FINDINGS = _CountingGauge(name="topolabel_findings", help="Findings of the last pass.", label="code")


class Metrics(Collector):
    """`patience` is how long the main loop may be silent before the process counts as stuck."""

    def __init__(self, patience: float, whole_cluster: bool) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.writes = Counter("topolabel_node_writes", "Nodes patched.", registry=self.registry)
        self.errors = Counter("topolabel_errors", "Failures, by stage.", ["stage"], registry=self.registry)
        stages = ("read", "write", "guard", "watch", "lease") if whole_cluster else ("read", "write")
        for stage in stages:
            self.errors.labels(stage)  # so that it is reported as 0 before the first failure
        self.passes = Counter("topolabel_passes", "Passes that have ended.", registry=self.registry)
        self.leader = Gauge(
            "topolabel_leader", "1 on the leading controller.", registry=self.registry if whole_cluster else None
        )
        self.ready = False
        self.patience = patience
        self._whole_cluster = whole_cluster
        self._beat = time.monotonic()
        self._good_reading: float | None = None if whole_cluster else self._beat
        self._counts: dict[_CountingGauge, Tally[str]] = {}
        self.bad_links: Mapping[tuple[str, Health], int] = {}
        self.registry.register(self)

    def beat(self) -> None:
        self._beat = time.monotonic()

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._beat < self.patience

    def lead(self, leading: bool) -> None:
        """A standby reports nothing of the cluster, so that sums over replicas stay right."""
        self.leader.set(leading)
        if not leading:
            self._counts, self.bad_links, self._good_reading = {}, {}, None
        elif self._good_reading is None:
            self._good_reading = time.monotonic()

    def observe(self, snapshot: Snapshot, good: bool = True) -> None:
        states: Tally[str] = Tally(dict.fromkeys(State, 0))
        states.update(node.state for node in snapshot.nodes if not node.unread)
        partitions = Tally(node.partition for node in snapshot.nodes if node.partition)
        if self._whole_cluster:
            findings = Tally(finding.code for finding in snapshot.findings)
            missing = Tally(
                node.last_partition for node in snapshot.nodes if node.last_partition and not node.partition
            )
            self._counts = {
                _NODES: states,
                _PARTITION_NODES: partitions,
                _PARTITION_MISSING: missing,
                _FINDINGS: findings,
            }
        else:
            self._counts = {_NODES: states, _PARTITION_MEMBER: partitions}
        if good:
            self._good_reading = time.monotonic()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for gauge, tally in self._counts.items():
            family = GaugeMetricFamily(gauge.name, gauge.help, labels=[gauge.label])
            for value, count in tally.items():
                family.add_metric([value], count)
            yield family
        if (since := self._good_reading) is not None:
            text = "Time since the last good reading, or since the start if there has been none."
            yield GaugeMetricFamily("topolabel_reading_age_seconds", text, time.monotonic() - since)


def address_of(listen: str) -> tuple[str, int]:
    match = re.fullmatch(r"\[?(?P<host>.*?)\]?:(?P<port>[0-9]{1,5})", listen)
    if not match or int(match["port"]) > 65535:
        raise InputError(f"--listen takes HOST:PORT, not {listen!r}")
    return match["host"], int(match["port"])


def serve(metrics: Metrics, listen: str) -> None:
    """A port that is taken is logged and no more: the labels matter more than the metrics."""
    host, port = address_of(listen)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            route = self.path.partition("?")[0]
            checks = {"/healthz": metrics.healthy, "/readyz": metrics.ready}
            if route == "/metrics":
                self._reply(200, generate_latest(metrics.registry), CONTENT_TYPE_LATEST)
            elif route not in checks:
                self._reply(404, b"no\n")
            elif checks[route]:
                self._reply(200, b"OK\n")
            else:
                self._reply(503, b"no\n")

        def _reply(self, status: int, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = (
            socket.AF_INET6 if ":" in host or (not host and socket.has_dualstack_ipv6()) else socket.AF_INET
        )

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        log.error("no metrics or health checks: cannot listen on %s: %s", listen, error.strerror)
        return
    log.info("metrics and health on port %d", server.server_port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
