"""What the stored burn-ins say, for Prometheus."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args, get_type_hints

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topolabel.model.burn_in import BurnInFault, NodeResult, Result
from topolabel.views.textfile import counted

_KINDS = get_args(get_type_hints(BurnInFault)["kind"])


class BurnInStatus(NamedTuple):
    results: Mapping[str, NodeResult]  # each node's latest
    last_passes: Mapping[str, NodeResult]
    faults: Sequence[BurnInFault]  # those that are open


def text(
    results: Mapping[str, NodeResult], last_passes: Mapping[str, NodeResult], faults: Sequence[BurnInFault]
) -> str:
    return BurnInMetrics(lambda: BurnInStatus(results=results, last_passes=last_passes, faults=faults)).text()


class BurnInMetrics(Collector):
    def __init__(self, read: Callable[[], BurnInStatus | None]) -> None:
        """`read` gives None for a database that cannot be read. No count is given then, since 0 would be a lie."""
        self.read = read

    def text(self) -> str:
        return generate_latest(self).decode()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self.read()
        meaning = "1 if the burn-ins' results could be read."
        yield GaugeMetricFamily("topolabel_burn_in_results_readable", meaning, status is not None)
        if status is None:
            return
        results: Counter[str] = Counter(dict.fromkeys(Result, 0))
        results.update(each.result for each in status.results.values())
        yield counted("topolabel_burn_in_nodes", "Nodes by the result of their latest burn-in.", "result", results)
        kinds = Counter(dict.fromkeys(_KINDS, 0))
        kinds.update({fault.part: fault.kind for fault in status.faults}.values())
        meaning = "Parts that failed a burn-in, and have not passed since."
        yield counted("topolabel_burn_in_open_faults", meaning, "kind", kinds)
        yield _failed_nodes(status)
        if status.results:
            began = max(each.time for each in status.results.values())
            yield GaugeMetricFamily("topolabel_burn_in_last_run_timestamp_seconds", "When the last one began.", began)
        if status.last_passes:
            oldest = min(each.time for each in status.last_passes.values())
            meaning = "The oldest of the nodes' last passes."
            yield GaugeMetricFamily("topolabel_burn_in_oldest_pass_timestamp_seconds", meaning, oldest)


def _failed_nodes(status: BurnInStatus) -> GaugeMetricFamily:
    """A later result that is inconclusive does not answer a failure."""
    reasons = {fault.node: fault.reason for fault in status.faults if fault.node}
    reasons |= {name: each.reason or "" for name, each in status.results.items() if each.result is Result.FAIL}
    meaning = "1 for each node that failed a burn-in, and has not passed since."
    family = GaugeMetricFamily("topolabel_burn_in_failed_node", meaning, labels=["node", "reason"])
    for name, reason in sorted(reasons.items()):
        family.add_metric([name, reason], 1)
    return family
