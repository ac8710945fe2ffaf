"""What `burnIn` renders and refuses. tests/burn_in/test_kubernetes_launcher.py runs the result."""

import pytest

from tests.deploy.rendering import ON, SERVER, as_stream, config, merged, pod_spec, refusal, render
from tests.deploy.test_permissions import each, rights
from tests.deploy.test_values import POD_VALUES, REQUIRED
from tests.rigs.chart import NAMESPACE
from topolabel.model import label_keys as keys

BURN_IN = {"burnIn": ON | {"workload": {"image": "nccl"}, "kubernetes": {"namespace": "tests"}}}


def cron_job(objects):
    return objects["CronJob", "topolabel-burn-in"]["spec"]


def test_the_cron_job_runs_beside_the_server_on_its_volume_and_is_not_retried(kube):
    server = {"server": {"tolerations": [{"key": "system", "operator": "Exists"}]}}
    objects = render(BURN_IN, server, {"burnIn": POD_VALUES | {"timeZone": "Europe/Berlin"}, "networkPolicy": ON})
    for namespace in (NAMESPACE, "tests"):
        kube.add_namespace(namespace)
    kube.tool("kubectl", "apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=as_stream(objects.values()))
    cron, beside = cron_job(objects), pod_spec(objects, "server")
    job = cron["jobTemplate"]["spec"]
    spec = job["template"]["spec"]
    assert (cron["concurrencyPolicy"], job["backoffLimit"], spec["restartPolicy"]) == ("Forbid", 0, "Never")
    assert all(keys.BURN_IN in each["metadata"]["labels"] for each in (cron["jobTemplate"], job["template"]))
    (term,) = spec["affinity"]["podAffinity"][REQUIRED]
    assert term["labelSelector"] == objects["Deployment", "topolabel-server"]["spec"]["selector"]
    assert spec["affinity"]["nodeAffinity"] == POD_VALUES["affinity"]["nodeAffinity"]
    assert spec["tolerations"] == POD_VALUES["tolerations"] + beside["tolerations"]
    assert spec["volumes"][1:] == [beside["volumes"][1], *POD_VALUES["volumes"]]
    (container,), (servers,) = spec["containers"], beside["containers"]
    assert "--db=/data/topolabel.db" in set(container["args"]) & set(servers["args"])
    assert container["securityContext"] == servers["securityContext"]
    assert ("Service", "topolabel-server") not in objects
    assert "ingress" not in objects["NetworkPolicy", "topolabel-burn-in"]["spec"]


def test_its_values_reach_its_config_and_prometheus_reaches_the_server():
    own = {"thresholds": {"busBandwidthGBps": 700}, "timeout": "20m", "config": {"provider": "aws"}}
    others = {"controller": ON | {"config": {"repairClique": "7"}}, "slinky": ON, "quarantine": ON, "verdicts": ON}
    objects = render(BURN_IN, {"burnIn": own, "monitoring": ON, "server": {"tokenSecret": "token"}}, others)
    assert config(objects, "burn-in") == {
        "provider": "aws",
        "repairClique": "7",
        "burnIn": {
            "workload": {"image": "nccl"},
            "kubernetes": {"namespace": "tests"},
            "thresholds": {"busBandwidthGBps": 700},
            "timeout": "20m",
        },
    }
    endpoint = objects["PodMonitor", "topolabel-monitoring"]["spec"]["podMetricsEndpoints"][-1]
    assert (endpoint["port"], endpoint["authorization"]["credentials"]["name"]) == ("http", "token")


def test_it_makes_things_only_in_the_tests_namespace_and_changes_no_node():
    lists = "nodes pods resourceclaims.resource.k8s.io computedomains.resource.nvidia.com computedomaincliques.resource.nvidia.com"
    assert rights(BURN_IN, {"slinky": ON}, component="burn-in") == (
        each("*", lists, "list")
        | each("tests", "jobs.batch", "create get list delete deletecollection")
        | each("tests", "services secrets computedomains.resource.nvidia.com", "create")
        | {"tests pods deletecollection", "tests pods/log get", "tests events list"}
    )
    with_the_scan = rights(BURN_IN, {"burnIn": {"config": {"provider": "infiniband-k8s"}}}, component="burn-in")
    assert "topolabel configmaps[topolabel-fabric] get" in with_the_scan


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"burnIn": {"workload": {"image": ""}}}, "needs burnIn.workload.image"),
        ({"burnIn": {"kubernetes": {"namespace": ""}}}, "needs burnIn.kubernetes.namespace"),
        ({"burnIn": {"kubernetes": {"namespace": NAMESPACE}}}, "must not be the release's"),
        ({"server": SERVER | {"persistence": {"enabled": False}}}, "needs server.persistence.enabled"),
        ({"controller": ON, "quarantine": ON}, "needs verdicts.enabled"),
        ({"monitoring": ON}, "needs server.tokenSecret or server.noAuth"),
        ({"burnIn": {"config": {"provider": "slurm"}}}, 'the burn-in cannot run the provider "slurm"'),
        ({"burnIn": {"config": {"provider": ""}}}, "needs a provider"),
        ({"burnIn": {"config": {"engine": "slinky"}}}, "takes no engine"),
        ({"burnIn": {"olderThan": "a month"}}, "olderThan"),
    ],
)
def test_what_cannot_work_is_refused(values, said):
    assert said in refusal(merged(BURN_IN, values))
