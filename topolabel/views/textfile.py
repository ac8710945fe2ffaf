"""A run's outcome as node_exporter's textfile collector reads it. The names are the controller's where it has one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding
from topolabel.model.nodes import State
from topolabel.model.snapshot import Snapshot

_LAST_SUCCESS = "topolabel_last_success_timestamp_seconds"


def last_success_in(text: str) -> float:
    found = re.search(rf"^{_LAST_SUCCESS} ([0-9]+(?:\.[0-9]+)?(?:e\+[0-9]+)?)$", text, re.MULTILINE)
    return float(found[1]) if found else 0


class RunMetrics(Collector):
    def __init__(self, ended: datetime, last_success: float, snapshot: Snapshot | None, findings: Sequence[Finding]):
        self.ended = ended
        self.last_success = last_success
        self.snapshot = snapshot
        self.findings = Counter(finding.code for finding in findings)

    def text(self) -> str:
        return generate_latest(self).decode()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "topolabel_last_run_timestamp_seconds", "When the last run ended.", self.ended.timestamp()
        )
        yield GaugeMetricFamily(_LAST_SUCCESS, "When the last good run ended; 0 if there was none.", self.last_success)
        withheld, failed = self.findings[codes.CHANGE_WITHHELD.name], self.findings[codes.SOURCE_FAILED.name]
        yield GaugeMetricFamily(
            "topolabel_withheld_changes", "Changes that a guard withheld in the last run.", withheld
        )
        yield GaugeMetricFamily("topolabel_failed_sources", "Sources that the last run could not read.", failed)
        yield counted("topolabel_findings", "Findings of the last pass.", "code", self.findings)
        if self.snapshot:
            states: Counter[str] = Counter(dict.fromkeys(State, 0))
            states.update(node.state for node in self.snapshot.nodes if not node.unread and not node.is_cpu_only)
            yield counted("topolabel_nodes", "Nodes by NVLink state.", "state", states)
            partitions = Counter(node.partition for node in self.snapshot.nodes if node.partition)
            yield counted("topolabel_partition_nodes", "Nodes in each partition.", "partition", partitions)


def counted(name: str, meaning: str, label: str, counts: Counter[str]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value, count in sorted(counts.items()):
        family.add_metric([value], count)
    return family
