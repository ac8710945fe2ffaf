"""What each kind of Topograph install becomes, as Helm renders it."""

import pytest

from tests.deploy import rendering
from tests.migration.moving import DRA, EXAMPLES, example, moved
from tests.support import save
from topolabel.base import yaml_text
from topolabel.model import label_keys as keys
from topolabel.operations import config
from topolabel.providers import live

WORKERS = {"matchLabels": {"app.kubernetes.io/component": "worker"}}
WITH_SERVER = {"graph.json", "lambda-secret.yaml", "slurm-file.yaml", "topograph-config.yaml"}


def rendered(name):
    return rendering.render(example(name).values)


def engine_params(name):
    return rendering.config(rendered(name), "controller")["engineParams"]


@pytest.mark.parametrize("name", sorted(file.name for file in EXAMPLES.iterdir()))
def test_helm_takes_the_text_and_the_product_takes_the_config(name, tmp_path):
    result = example(name)
    objects = rendering.render_text(result.text)
    running = rendering.workloads(objects).keys() & {"controller", "server"}
    assert running == ({"controller", "server"} if name in WITH_SERVER else {"controller"})
    for component in running:
        settings = config.load(
            [str(save(tmp_path, "c.yaml", yaml_text.dump(rendering.config(objects, component))))], {}
        )
        assert live.bind(settings.provider, settings.provider_params)
    assert not result.says("does not know")
    assert not result.says("no such parameter")
    for workload in rendering.workloads(objects).values():
        assert "topograph" not in yaml_text.dump(workload).replace("topograph-v1", "")


def test_aws_keeps_its_role_and_says_what_the_accelerator_becomes():
    result, objects = example("aws-irsa.yaml"), rendered("aws-irsa.yaml")
    assert objects["ServiceAccount", "topolabel-controller"]["metadata"]["annotations"] == {
        "eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/read-topology"
    }
    settings = rendering.config(objects, "controller")
    assert (settings["provider"], settings["providerParams"]) == (["aws"], {"trimTiers": 1})
    assert settings["engineParams"]["nodeSelector"] == {"pool": "training"}
    assert rendering.pod_spec(objects, "controller")["nodeSelector"] == {"pool": "system"}
    assert result.says("let it know topolabel-controller") and result.says("acceleratorSource: capacity-block")
    assert "controller.rate" in result.note_on("env.KUBE_QPS")


@pytest.mark.parametrize(
    ("values", "profile"),
    [
        (DRA, "topograph-v1"),
        ({"global": DRA}, None),
        ({"global": DRA, "image": {"tag": "v0.5.0"}}, None),
        ({"global": DRA, "image": {"tag": "main"}}, "topograph-v1"),
        ({"global": {"provider": {"name": "aws"}}} | DRA, "topograph-v1"),
        ({"provider": "dra", "engine": "k8s"}, "topograph-v1"),
        ({"provider": "dra"}, "topograph-v1"),
        (DRA | {"engine": {"name": "nfd"}}, None),
    ],
)
def test_1x_keys_keep_coming_where_they_may_have_been_in_use(values, profile):
    ours = moved(values).values
    assert ours.get("labels", {}).get("profile") == profile
    assert ours["controller"]["provider"] == "dra"
    if "server" in ours:
        assert ours["server"]["config"]["engineParams"]["labelProfile"] == profile


def test_custom_label_keys_become_engine_parameters():
    params = engine_params("infiniband-0x-all.yaml")
    assert params["fabricLabels"] == ["example.com/leaf", keys.tier_key(1), keys.tier_key(2)]
    assert params["acceleratorLabel"] == "example.com/nvlink"
    usual = moved({"global": DRA, "topologyNodeLabels": {"leaf": keys.tier_key(0), "accelerator": keys.ACCELERATOR}})
    assert "engineParams" not in usual.values["controller"]
    earliest = moved({"global": DRA, "image": {"tag": "v0.1.0"}}).values["controller"]["engineParams"]
    assert [key.partition("/")[2] for key in earliest["fabricLabels"]] == ["block", "spine", "datacenter"]


def test_infiniband_gets_a_scan_where_the_broker_ran():
    objects = rendered("infiniband-0x-all.yaml")
    for component in ("fabric", "agent"):
        pod = rendering.pod_spec(objects, component)
        assert pod["nodeSelector"] == {"pool": "training"}
        assert pod["tolerations"] == [{"key": "dedicated", "operator": "Exists"}]
        assert pod["imagePullSecrets"] == [{"name": "mirror"}]
        assert "volumes" not in pod
    settings = rendering.config(objects, "controller")
    assert settings["providerParams"]["accelerator"]["kubernetesLabel"] == {"key": keys.GPU_CLIQUE}
    assert settings["providerParams"]["nodeSelector"] == {"pool": "training"}
    assert ("PodMonitor", "topolabel-monitoring") in objects
    assert rendering.config(rendered("infiniband-1x.yaml"), "controller")["ibExcludeSwitches"] == ["storage"]
    bare_metal = moved({"provider": "infiniband-bm", "engine": "slurm"}).values
    assert (bare_metal["controller"]["provider"], bare_metal["fabricScan"]) == ("infiniband-k8s", {"enabled": True})


def test_no_broker_means_no_agent():
    assert list(rendering.workloads(rendered("dra.yaml"))) == ["controller"]


@pytest.mark.parametrize(("name", "preset"), [("oci-imds", "oke"), ("crusoe", "crusoe"), ("cw", "coreweave")])
def test_a_cloud_without_a_provider_is_read_from_its_labels(name, preset):
    values = {"provider": {"name": name}, "config": {"credentialsSecret": "login"}}
    result = moved(values)
    assert result.values["controller"] == {"enabled": True, "provider": "labels", "providerParams": {"preset": preset}}
    assert "needs no credentials" in result.note_on("config.credentialsSecret")


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("gcp", {"projectId": "p"}),
        ("oci", {"trimTiers": 1}),
        ("nebius", {"trimTiers": 2}),
        ("nscale", {"radarApiUrl": "https://radar.example", "instanceApiUrl": "https://compute.example"}),
    ],
)
def test_a_cloud_keeps_its_provider_and_its_credentials_and_names_its_extra(name, params):
    result = moved({"provider": {"name": name, "params": params}, "config": {"credentialsSecret": "login"}})
    config = rendering.config(rendering.render_text(result.text), "controller")
    assert (result.values["controller"]["provider"], config["providerParams"]) == (name, params)
    assert config["credentialsPath"] and result.says(f"EXTRAS={name}") == (name != "nscale")


def test_slinky_keeps_topographs_defaults_and_takes_its_old_spellings():
    assert engine_params("slinky-tree-0x.yaml") == {
        "namespace": "hpc",
        "podSelector": "app.kubernetes.io/component=worker",
        "topologyConfigPath": "topology.conf",
        "topologyConfigmapName": "hpc-extra",
        "plugin": "topology/tree",
        "useDynamicNodes": False,
    }
    block = engine_params("slinky-block.yaml")
    assert (block["blockSizes"], block["podSelector"]) == ("2,4", WORKERS)
    assert block["acceleratorDomainSourceLabel"] == keys.GPU_CLIQUE


def test_slinkys_topologies_come_over_whole():
    (old,) = yaml_text.load_all((EXAMPLES / "slinky-partitions.yaml").read_text(), "")
    assert engine_params("slinky-partitions.yaml") == old["engine"]["params"]


def test_nfd_writes_in_the_same_namespace():
    settings = rendering.config(rendered("nfd.yaml"), "controller")
    assert (settings["engine"], settings["engineParams"]) == ("nfd", {"cleanup": False, "nfdNamespace": "features"})
    by_variable = moved(DRA | {"engine": {"name": "nfd"}, "env": {"NFD_NAMESPACE": "other"}}).values
    assert by_variable["nfd"]["namespace"] == "other" and "env" not in by_variable["controller"]


def test_an_exposed_api_stays_exposed_and_says_that_it_is_open():
    result, objects = example("lambda-secret.yaml"), rendered("lambda-secret.yaml")
    service = objects["Service", "topolabel-server"]["spec"]
    assert (service["type"], service["ports"][0]["port"]) == ("LoadBalancer", 8080)
    assert not any(kind == "PersistentVolumeClaim" for kind, _ in objects)
    assert result.says("asks for no token") and "Write one" in result.note_on("ingress")
    assert "End TLS" in example("topograph-config.yaml").note_on("http.ssl")


def test_a_file_is_kept_current_only_on_a_volume():
    assert rendering.config(rendered("slurm-file.yaml"), "controller")["engine"] == "slurm"
    assert "no scontrol" in example("slurm-file.yaml").note_on("engine.params.reconfigure")
    result = moved(DRA | {"engine": {"name": "slurm", "params": {"topologyConfigPath": "/etc/slurm/topology.conf"}}})
    assert result.values["controller"] == {"enabled": True, "provider": "dra"}
    assert result.values["server"]["config"]["engineParams"] == {"plugin": "topology/tree"}
    assert "No volume" in result.note_on("engine.params.topologyConfigPath")
    by_partition = {"name": "slurm", "params": {"topologies": {"t": {"plugin": "topology/tree", "partition": "p"}}}}
    assert moved(DRA | {"engine": by_partition}).says("Give each topology its `nodes`")


def test_a_config_file_with_no_provider_gives_only_a_server():
    result = moved({"http": {"port": 49021, "ssl": False}, "request_aggregation_delay": "15s"})
    objects = rendering.render_text(result.text)
    assert list(rendering.workloads(objects)) == ["server"]
    assert rendering.config(objects, "server")["requestAggregationDelay"] == "15s"


def test_helm_reads_text_as_text():
    texts = ["y", "N", "1e3", "0o17", "010", "on", "null", "1_000", "a #b", "a: b", "é\u2028\n#", "🙂", "{{ .x }}"]
    annotations = {f"a{number}": text for number, text in enumerate(texts)} | {"y": "z"}
    objects = rendering.render_text(moved(DRA | {"serviceAccount": {"annotations": annotations}}).text)
    assert objects["ServiceAccount", "topolabel-controller"]["metadata"]["annotations"] == annotations
