"""What `verdicts` renders."""

from tests.deploy.rendering import ON, SERVER, config, pod_spec, refusal, render
from tests.deploy.test_permissions import each, rights
from topolabel.operations.config import Config


def test_one_value_is_enough_and_opens_no_port():
    objects = render({"verdicts": ON})
    (server,) = pod_spec(objects, "server")["containers"]
    assert "--listen=127.0.0.1:49021" in server["args"]
    assert "--no-auth" not in server["args"]
    assert ("Service", "topolabel-server") not in objects
    assert Config.of(config(objects, "server"), "the chart").verdicts.enabled
    assert pod_spec(objects, "agent")["containers"][0]["securityContext"]["privileged"]
    assert ("Service", "topolabel-server") in render({"verdicts": ON, "server": {"tokenSecret": "token"}})
    assert "needs tokenSecret" in refusal({"verdicts": ON, "server": ON})
    assert "set verdicts.enabled" in refusal({"server": SERVER | {"config": {"verdicts": ON}}})


def test_without_the_kernel_log_the_agent_is_as_it_was():
    plain, objects = render({}), render({"verdicts": ON | {"kernelLog": False}})
    assert {key: objects[key] for key in plain} == plain


def test_the_stores_values_reach_the_config():
    loki = {
        "url": "http://loki:3100",
        "nodeLogs": {"selector": 'job="journal"', "hostLabel": "node"},
        "workloadLogs": {"selector": 'job="pods"', "podLabel": "k8s_pod"},
    }
    values = {"verdicts": ON | {"loki": loki, "prometheus": {"url": "http://prometheus:9090"}}}
    more = {"server": {"config": {"loki": {"tokenFile": "/t"}, "verdicts": {"catchUp": "1h"}}}}
    found = Config.of(config(render(values, more), "server"), "the chart")
    assert (found.loki.selector, found.loki.host_label, found.loki.token_file) == ('job="journal"', "node", "/t")
    assert (found.prometheus.url, found.verdicts.catch_up) == ("http://prometheus:9090", 3600)
    assert tuple(found.verdicts.workload_logs.model_dump().values()) == ('job="pods"', "namespace", "k8s_pod")


def test_the_watcher_gets_its_rights_only_where_it_watches():
    least = {"server": {"readWorkloads": False}}
    for places in ([], ["ml", "lab"]):
        granted = rights(least, {"verdicts": ON | {"namespaces": places}}, component="server")
        expected = each("*", "nodes", "get patch")
        for place in places or ["*"]:
            expected |= each(place, "pods jobs.batch jobsets.jobset.x-k8s.io workloads.kueue.x-k8s.io", "list watch")
            expected |= {f"{place} pods/log get", f"{place} events create", f"{place} events list"}
        assert granted - rights(least, component="server") == expected
