"""The copies of pods' logs, and Loki in their place."""

import secrets

import pytest

from tests.collectors.test_workloads import CONTAINERS, ended, running
from topolabel.base.errors import SourceError
from topolabel.collectors.jobs.workloads import loki_logs, pods
from topolabel.collectors.jobs.workloads.captured_logs import CapturedLogs
from topolabel.collectors.logs import loki
from topolabel.collectors.query_settings import WorkloadLogs


def pod(name, status):
    metadata = {"name": name, "uid": name, "creationTimestamp": "2026-01-05T06:00:00Z"}
    return pods.summary({"metadata": metadata, "spec": {"nodeName": "n", "containers": CONTAINERS}, "status": status})


def test_copies_are_bounded_and_a_failed_pods_goes_last():
    live = {name: f"2026 {secrets.token_hex(1000)}" for name in ("failed", *map(str, range(20)))}
    texts = dict(live)

    def fetch(namespace, asked, which):
        if asked.name not in live:
            raise SourceError("gone")
        return live[asked.name]

    captured = CapturedLogs(fetch, max_bytes=5000)
    failed, *others = [pod(name, ended() if name == "failed" else running()) for name in live]
    for each in (failed, *others):
        captured.copy("ml", each, "first")
    live["19"] += " and more"
    assert captured.text("ml", others[19], others[19].logs[0]).endswith("and more")

    live.clear()
    live["19"] = "unable to retrieve container logs for containerd://1"
    captured.copy("ml", others[19], "second")
    for each in (failed, others[19]):
        assert captured.text("ml", each, each.logs[0]) == texts[each.name]
    with pytest.raises(SourceError, match="gone"):
        captured.text("ml", others[0], others[0].logs[0])


def test_loki_is_asked_for_a_pod_by_the_sites_labels(monkeypatch):
    asked, answer = [], [{"values": [["2000000000", "second\n"]]}, {"values": [["1000000000", "first"]]}]
    monkeypatch.setattr(loki.Params, "get", lambda self, pool, route, query: asked.append(query) or answer)
    arguments = loki.Params(), WorkloadLogs(selector='cluster="a"', podLabel="k8s_pod"), "ml", "train-0", 1, 5
    assert loki_logs.fetch(*arguments) == "1970-01-01T00:00:01.000000Z first\n1970-01-01T00:00:02.000000Z second\n"
    assert asked[0]["query"] == '{namespace="ml",k8s_pod="train-0",cluster="a"}'
    answer.clear()
    with pytest.raises(SourceError, match=r"check verdicts\.workloadLogs"):
        loki_logs.fetch(*arguments)
