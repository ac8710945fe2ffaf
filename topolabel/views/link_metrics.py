"""The bad links as one gauge, which has seven series however large the fabric is."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topolabel.model.cables import Health

LinkCounts = Mapping[tuple[str, Health], int]


class LinkMetrics(Collector):
    def __init__(self, counts: Callable[[], LinkCounts]) -> None:
        self._counts = counts

    def text(self) -> str:
        return generate_latest(self).decode()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if counts := self._counts():
            meaning = "Cables and NVLinks that `topolabel links` would list."
            family = GaugeMetricFamily("topolabel_bad_links", meaning, labels=["kind", "health"])
            for labels, count in counts.items():
                family.add_metric(labels, count)
            yield family
