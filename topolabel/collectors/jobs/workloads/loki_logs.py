"""A pod's log from Loki, for when its node or the pod itself has gone."""

import json
from datetime import UTC, datetime

from topolabel.base.errors import SourceError
from topolabel.clients import http
from topolabel.collectors.jobs.workloads.logs import TAIL_LINES
from topolabel.collectors.logs import loki
from topolabel.collectors.query_settings import WorkloadLogs

_NANOSECONDS = 10**9
_LONGEST_RANGE = 720 * 3600


def fetch(store: loki.Params, labels: WorkloadLogs, namespace: str, pod: str, start: float, end: float) -> str:
    """Its last lines, each behind its time, as the kubelet gives them."""
    matchers = [f"{labels.namespace_label}={json.dumps(namespace)}", f"{labels.pod_label}={json.dumps(pod)}"]
    asked = {
        "query": "{" + ",".join(filter(None, [*matchers, labels.selector])) + "}",
        "start": int(max(start, end - _LONGEST_RANGE) * _NANOSECONDS),
        "end": int(end * _NANOSECONDS),
        "limit": min(store.limit, TAIL_LINES),
        "direction": "backward",
    }
    streams = store.get(http.new_pool(), "/loki/api/v1/query_range", asked)
    entries = sorted((int(value[0]), str(value[1]).rstrip("\n")) for stream in streams for value in stream["values"])
    if not entries:
        raise SourceError(f"Loki holds nothing for {asked['query']}; check verdicts.workloadLogs")
    return "".join(
        f"{datetime.fromtimestamp(moment / _NANOSECONDS, UTC):%Y-%m-%dT%H:%M:%S.%fZ} {text}\n"
        for moment, text in entries
    )
