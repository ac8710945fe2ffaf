"""What the chart's values render, what they refuse, and that the API server takes the result."""

import json
import tomllib

import pytest
import yaml

from tests.deploy.rendering import (
    ALL_PARTS,
    COMPONENTS,
    ON,
    SERVER,
    as_stream,
    config,
    merged,
    pod_spec,
    refusal,
    render,
    workloads,
)
from tests.rigs.chart import CHART, NAMESPACE
from topolabel.providers.registry import LIVE

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ZONES = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]} for zone in "ab"]
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
POD_VALUES = {
    "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": ZONES}}},
    "nodeSelector": {"pool": "system", "spot": False},
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "priorityClassName": "system-cluster-critical",
    "env": [{"name": "HTTPS_PROXY", "value": "http://proxy: {{ x }}"}, {"name": "RETRIES", "value": 3}],
    "envFrom": [{"configMapRef": {"name": "site"}}],
    "volumes": [{"name": "site", "configMap": {"name": "site"}}],
    "volumeMounts": [{"name": "site", "mountPath": "/etc/site"}],
    "podLabels": {"team": "ml", "app.kubernetes.io/component": "not-ours"},
    "podAnnotations": {"prometheus.io/port": 49023, "note": "two\nlines"},
    "serviceAccountAnnotations": {"role": "arn:role/x"},
    "resources": {"limits": {"cpu": "2"}},
}
EVERY_POD_VALUE = {
    key: POD_VALUES | ({} if key == "agent" else {"topologySpreadConstraints": [SPREAD]}) for key in COMPONENTS
}
OUTPUTS = dict.fromkeys(("slinky", "kueue", "kai", "volcano", "nfd"), ON)
EGRESS = [{"ports": [{"port": 443}]}]
COMBINATIONS = {
    "default": {},
    "all parts": ALL_PARTS,
    "every pod value": merged(ALL_PARTS, EVERY_POD_VALUE, {"commonLabels": {"cost-centre": 7}}),
    "outputs": merged(ALL_PARTS, OUTPUTS, {"server": {"mayLabel": True, "config": {"certifications": "slurm/burn"}}}),
    "renamed": merged(ALL_PARTS, OUTPUTS, {"nameOverride": "on", "fullnameOverride": "x" * 40}),
    "network policy": merged(ALL_PARTS, {"networkPolicy": ON | {"egress": EGRESS, "serverFrom": []}}),
    "device plugin": merged(ALL_PARTS, {"fabricScan": {"rdmaResource": "rdma/hca"}}),
    "server alone": {
        "agent": {"enabled": False},
        "slinky": ON,
        "server": {
            "enabled": True,
            "tokenSecret": "token",
            "envFromSecret": "keys",
            "persistence": {"enabled": False},
            "service": {"type": "LoadBalancer", "port": 80, "annotations": {"internal": True}},
        },
    },
}


@pytest.mark.parametrize("name", COMBINATIONS)
def test_the_api_server_takes_it_and_all_but_the_scan_is_restricted(kube, name):
    for namespace in (NAMESPACE, "slurm", "node-feature-discovery"):
        kube.add_namespace(namespace)
    objects = render(COMBINATIONS[name])
    kube.tool("kubectl", "apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=as_stream(objects.values()))

    restricted = {"name": "restricted", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    kube.request("POST", "/api/v1/namespaces", {"metadata": restricted})
    kube.request("POST", "/api/v1/namespaces/restricted/serviceaccounts", {"metadata": {"name": "default"}})
    kube.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", {"metadata": {"name": "nvidia"}, "handler": "nvidia"})
    for component in workloads(objects):
        pod = {"metadata": {"name": "p"}, "spec": pod_spec(objects, component) | {"serviceAccountName": "default"}}
        answer = kube.request("POST", "/api/v1/namespaces/restricted/pods?dryRun=All", pod)
        assert b"violates PodSecurity" in answer.data if component == "fabric" else answer.status == 201, answer.data


def test_each_component_takes_the_usual_pod_values():
    objects = render(COMBINATIONS["every pod value"])
    assert all(item["metadata"]["labels"]["cost-centre"] == "7" for item in objects.values())
    assert workloads(objects).keys() == set(COMPONENTS.values())
    for component, workload in workloads(objects).items():
        selector, template = workload["spec"]["selector"], workload["spec"]["template"]
        metadata, spec, (container,) = template["metadata"], template["spec"], template["spec"]["containers"]
        assert selector["matchLabels"] == {
            "app.kubernetes.io/name": "topolabel",
            "app.kubernetes.io/component": component,
        }
        assert metadata["labels"] == selector["matchLabels"] | {"team": "ml", "cost-centre": "7"}
        assert metadata["annotations"].items() >= {("prometheus.io/port", "49023"), ("note", "two\nlines")}
        assert spec["nodeSelector"].items() >= {("pool", "system"), ("spot", "false")}
        assert all(spec[key] == POD_VALUES[key] for key in ("tolerations", "priorityClassName"))
        assert spec["volumes"][-1:] == POD_VALUES["volumes"]
        assert container["volumeMounts"][-1:] == POD_VALUES["volumeMounts"]
        assert container["env"][-2:] == [POD_VALUES["env"][0], {"name": "RETRIES", "value": "3"}]
        assert container["envFrom"] == POD_VALUES["envFrom"]
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        assert objects["ServiceAccount", spec["serviceAccountName"]]["metadata"]["annotations"] == {
            "role": "arn:role/x"
        }
        if component != "agent":
            assert spec["affinity"]["nodeAffinity"] == POD_VALUES["affinity"]["nodeAffinity"]
            assert spec["topologySpreadConstraints"] == [SPREAD | {"labelSelector": selector}]


def test_env_may_be_a_map_and_replaces_the_charts_own():
    objects = render({"agent": {"env": {"NVIDIA_VISIBLE_DEVICES": 0, "BYTES": 67108864, "ON": True}}})
    env = [
        (entry["name"], entry["value"])
        for entry in pod_spec(objects, "agent")["containers"][0]["env"]
        if "value" in entry
    ]
    assert sorted(env) == [
        ("BYTES", "67108864"),
        ("NVIDIA_DRIVER_CAPABILITIES", "utility"),
        ("NVIDIA_VISIBLE_DEVICES", "0"),
        ("ON", "true"),
    ]


def test_the_agents_affinity_narrows_the_gpu_nodes():
    def terms(labels):
        objects = render({"agent": {"gpuNodeLabels": labels, "affinity": POD_VALUES["affinity"]}})
        return pod_spec(objects, "agent")["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]

    ends = [(term["matchExpressions"][0]["key"], *term["matchExpressions"][-1]["values"]) for term in terms(["x", "y"])]
    assert ends == [("x", "a"), ("x", "b"), ("y", "a"), ("y", "b")]
    assert terms([]) == ZONES


def test_controllers_prefer_different_nodes_and_never_block_a_drain():
    objects = render({"controller": ON | {"replicas": 1}})
    selector = workloads(objects)["controller"]["spec"]["selector"]
    ((kind, (term,)),) = pod_spec(objects, "controller")["affinity"]["podAntiAffinity"].items()
    assert kind.startswith("preferred")
    assert term["podAffinityTerm"] == {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
    budget = objects["PodDisruptionBudget", "topolabel-controller"]["spec"]
    assert budget == {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": selector}

    objects = render(
        {"controller": ON | {"affinity": {"podAntiAffinity": {}}, "podDisruptionBudget": {"enabled": False}}}
    )
    assert pod_spec(objects, "controller")["affinity"] == {"podAntiAffinity": {}}
    assert ("PodDisruptionBudget", "topolabel-controller") not in objects


def test_network_policies_open_each_pods_own_port_and_an_empty_list_lets_nobody_in():
    objects = render(COMBINATIONS["network policy"])
    for component, workload in workloads(objects).items():
        policy = objects["NetworkPolicy", f"topolabel-{component}"]["spec"]
        (port,) = pod_spec(objects, component)["containers"][0]["ports"]
        rule = {"ports": [{"protocol": "TCP", "port": port["name"]}], "from": [{"namespaceSelector": {}}]}
        assert policy["podSelector"] == workload["spec"]["selector"]
        assert policy.get("ingress") == (None if component == "server" else [rule])
        assert (policy["policyTypes"], policy["egress"]) == (["Ingress", "Egress"], EGRESS)
    assert render({"networkPolicy": ON})["NetworkPolicy", "topolabel-agent"]["spec"]["policyTypes"] == ["Ingress"]


def test_every_probe_asks_the_port_that_its_process_listens_on():
    objects = render(ALL_PARTS)
    for component in COMPONENTS.values():
        (container,) = pod_spec(objects, component)["containers"]
        (listen,) = [argument for argument in container["args"] if argument.startswith("--listen=")]
        ports = {port["name"]: str(port["containerPort"]) for port in container["ports"]}
        for probe in ("livenessProbe", "readinessProbe"):
            assert ports[container[probe]["httpGet"]["port"]] == listen.rpartition(":")[2]


def test_the_servers_service_storage_and_secret():
    objects = render(COMBINATIONS["server alone"])
    service, spec = objects["Service", "topolabel-server"], pod_spec(objects, "server")
    assert service["metadata"]["annotations"] == {"internal": "true"}
    assert service["spec"]["type"] == "LoadBalancer"
    assert service["spec"]["ports"] == [{"name": "http", "port": 80, "targetPort": 49021}]
    assert {"name": "data", "emptyDir": {}} in spec["volumes"]
    assert ("PersistentVolumeClaim", "topolabel-server") not in objects
    assert spec["containers"][0]["envFrom"] == [{"secretRef": {"name": "keys"}}]


@pytest.mark.parametrize(
    "names", [{"nameOverride": "b"}, {"fullnameOverride": "b"}, {"nameOverride": "topolabel", "fullnameOverride": "b"}]
)
def test_an_override_leaves_no_object_with_the_default_name(names):
    objects = render(COMBINATIONS["outputs"], {"networkPolicy": ON, "monitoring": ON}, names)
    del objects["PrometheusRule", "b-monitoring"]  # its text names the Slurm timer's unit
    assert "topolabel-" not in json.dumps(list(objects.values()))


def test_outputs_become_engines_with_their_parameters():
    own = {"engineParams": {"name": "gb200"}, "config": {"engine": "graph,kai", "engineParams": {"namespace": "hpc"}}}
    assert config(render({"controller": ON | own}, OUTPUTS, {"nfd": {"namespace": "nfd"}}), "controller") == {
        "provider": ["dra"],
        "engine": ["graph", "kai", "slinky", "kueue", "volcano", "nfd"],
        "engineParams": {
            "name": "gb200",
            "namespace": "hpc",
            "topologyConfigmapName": "slurm-topology",
            "nfdNamespace": "nfd",
        },
    }


@pytest.mark.parametrize(("named", "expected"), [("dra", ["aws"]), ("labels, dra", ["labels", "dra", "aws"])])
def test_a_provider_in_the_controllers_config_counts(named, expected):
    objects = render({"controller": ON | {"provider": named, "config": {"provider": "aws"}}})
    assert config(objects, "controller")["provider"] == expected


@pytest.mark.parametrize("has_agents", [True, False])
def test_the_controller_is_told_of_agents(has_agents):
    objects = render({"controller": ON, "agent": {"enabled": has_agents}})
    assert ("--agents" in pod_spec(objects, "controller")["containers"][0]["args"]) == has_agents


def test_the_chart_has_decided_on_every_provider():
    known = yaml.safe_load((CHART / "files/providers.yaml").read_text())
    assert sorted(name for own in known.values() for name in own) == sorted(LIVE), "add it to files/providers.yaml"


def test_the_chart_knows_every_extra():
    extras = tomllib.loads((CHART.parents[1] / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    schema = yaml.safe_load((CHART / "values.schema.json").read_text())["properties"]["image"]["properties"]
    known = yaml.safe_load((CHART / "files/providers.yaml").read_text())
    assert {*known["needsExtra"], "all"} == set(schema["extras"]["items"]["enum"]) == extras.keys() - {"dev"}


def test_a_provider_with_an_extra_needs_an_image_that_has_it():
    values = {"controller": {"enabled": True, "provider": "gcp,nmx-c"}}
    assert "make image EXTRAS=nmx-c" in refusal(values, {"image": {"extras": ["gcp"]}})
    for extras in (["nmx-c", "gcp"], ["all"]):
        assert "nmx-c" in config(render(values, {"image": {"extras": extras}}), "controller")["provider"]


@pytest.mark.parametrize(
    ("values", "provider", "advice"),
    [
        ({"controller": {"provider": "dra,infiniband-bm"}}, "infiniband-bm", "Use infiniband-k8s"),
        ({"controller": {"config": {"provider": ["slurm"]}}}, "slurm", "use slinky.enabled"),
        ({"server": {"config": {"provider": "slurm"}}}, "slurm", "use slinky.enabled"),
        ({"controller": {"provider": ["asw"]}}, "asw", "Choose from dra"),
    ],
)
def test_a_provider_that_the_image_cannot_run_is_refused_unless_the_image_is_ones_own(values, provider, advice):
    said = refusal(ALL_PARTS, values)
    assert f'cannot run the provider "{provider}"' in said
    assert advice in said
    (component,) = values
    assert (
        provider in config(render(ALL_PARTS, values, {"image": {"extraProviders": [provider]}}), component)["provider"]
    )


@pytest.mark.parametrize(
    "values",
    [
        {"controller": {"engineParams": {"acceleratorLabel": "a/b"}}},
        {"controller": {"config": {"engineParams": {"acceleratorDomainSourceLabel": "a/b"}}}},
        {"controller": {"providerParams": {"accelerator": {"source": "none"}}}},
        {"controller": {"config": {"providerParams": {"dra.accelerator": "kubernetes-label"}}}},
        {"server": SERVER | {"mayLabel": True, "config": {"engineParams": {"acceleratorLabel": "a/b"}}}},
    ],
)
def test_another_source_or_key_for_the_accelerator_needs_agents_that_only_report(values):
    assert "needs agent.reportOnly" in refusal({"controller": ON}, values)
    render({"controller": ON, "agent": {"reportOnly": True}}, values)
    render({"controller": ON, "agent": {"enabled": False}}, values)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"agent": {"intervall": "1s"}}, "intervall"),
        ({"agent": {"topologySpreadConstraints": []}}, "topologySpreadConstraints"),
        ({"agent": {"env": [{"name": "A", "vaule": "b"}]}}, "vaule"),
        ({"agent": {"affinity": {REQUIRED: {}}}}, REQUIRED),
        ({"labels": {"hold": "soon"}}, "hold"),
        ({"fullnameOverride": "Two Words"}, "fullnameOverride"),
        ({"agent": {"reportOnly": True}}, "agent.reportOnly needs controller.enabled"),
        ({"acceleratorSource": "clique"}, "acceleratorSource needs"),
        ({"fabricScan": ON, "server": SERVER}, "fabricScan.enabled needs"),
        ({"slinky": ON}, "slinky.enabled needs"),
        ({"kueue": ON, "server": SERVER}, "kueue.enabled needs"),
        ({"server": ON}, "server needs tokenSecret"),
        ({"controller": ON | {"config": {"engine": "vulcano"}}}, 'unknown engine "vulcano"'),
    ],
)
def test_bad_values_are_refused(values, said):
    assert said in refusal(values)
