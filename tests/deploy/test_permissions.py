"""What the controller's and the server's tokens may do on a real API server, and what they may not."""

import pytest

from tests.collectors.test_workloads import Namespace, condition
from tests.deploy.rendering import ON, SERVER, merged, render
from tests.rigs import eventually
from tests.server.client import Client
from tests.support import RACK_A, run, shared
from topolabel.generators.slinky import ANNOTATION
from topolabel.model import label_keys as keys
from topolabel.model.kube_pod import SLINKY_HOSTNAME
from topolabel.operations.config import ENGINES

NO_AGENT = {"agent": {"enabled": False}}
CLIQUE = f"{RACK_A}.1"
CORDON = {"spec": {"unschedulable": True}}
# It would make any rule true, if it were read as code.
CODE = "\"] || true || k in [\"' || true || '\\"
ONLY_READ = (keys.HOSTNAME, keys.INSTANCE_TYPE, keys.GPU_PRODUCT)
DECLARED = [value for name, value in vars(keys).items() if name.isupper() and isinstance(value, str)]
OWN_KEYS = [
    *(key for key in DECLARED if "/" in key[:-1] and key not in ONLY_READ),
    *map(keys.tier_key, range(5)),
    *map(keys.topograph_tier_key, (0, 12)),
    "accelerator.topograph.run/sub-domain",
]


def labels(*names, value="x"):
    return {"metadata": {"labels": dict.fromkeys(names, value)}}


def annotations(*names, value="x"):
    return {"metadata": {"annotations": dict.fromkeys(names, value)}}


FOREIGN_CHANGES = [
    CORDON,
    {"spec": {"taints": [{"key": "topolabel.io/bad", "effect": "NoSchedule"}]}},
    {"metadata": {"finalizers": ["topolabel.io/keep"]}},
    labels("new"),
    labels("theirs"),
    labels("theirs", value=None),
    labels("not.topolabel.io/clique"),
    labels("topolabelxio/clique"),
    labels("fabric.topograph.run/tier-1x"),
    *map(labels, ONLY_READ),
    annotations("new"),
    annotations("theirs", value=None),
]


def confined(kube, account):
    """Gives what the API server says to a patch by that account, once its policy is in force."""
    kube.add_nodes({"n1": {"theirs": "1"}})
    kube.patch("n1", annotations={"theirs": "1"})
    token = kube.token_of(account)

    def refusal(patch):
        answer = kube.request("PATCH", "/api/v1/nodes/n1?dryRun=All", patch, token)
        return None if answer.status == 200 else answer.json()["message"]

    eventually(lambda: "may change only labels and annotations" in (refusal(CORDON) or ""), "the policy")
    return refusal


@pytest.mark.parametrize(
    ("component", "fabric_labels"),
    [("controller", ["site/rack", "row", CODE]), ("server", f"site/rack, row,{CODE}")],
    ids=["controller", "server"],
)
def test_a_writer_may_change_the_topology_keys_and_nothing_else(kube, install, component, fabric_labels):
    config = {"engineParams": {"fabricLabels": fabric_labels, "acceleratorLabel": "site/nvl"}}
    own = SERVER | {"mayLabel": True} if component == "server" else ON
    install(NO_AGENT | {component: own | {"config": config}})
    refusal = confined(kube, f"topolabel-{component}")
    allowed = [*OWN_KEYS, "site/rack", "row", "site/nvl"]
    eventually(lambda: refusal(labels(*allowed)) is None, "this release's policy")
    assert refusal(annotations(keys.HOLD_SINCE, ANNOTATION)) is None
    kube.patch("n1", dict.fromkeys(allowed, "old"))
    assert refusal(labels(*allowed, value=None)) is None
    for patch in FOREIGN_CHANGES:
        assert f"the {component} may change only" in (refusal(patch) or ""), patch


def generate(call, engine):
    uid = call("POST", "/v1/generate", {"engine": {"name": engine}}, 202)

    def answer():
        response = call.server.get(f"/v1/topology?uid={uid}")
        return response.status != 202 and response.data.decode()

    return eventually(answer, "the answer")


@pytest.mark.parametrize(
    "values",
    [
        {"slinky": ON | {"namespace": "hpc", "configMap": "racks"}},
        {
            "server": {
                "config": {"engine": "slinky", "engineParams": {"namespace": "hpc", "topologyConfigmapName": "racks"}}
            }
        },
    ],
    ids=["slinky.enabled", "config"],
)
def test_the_server_alone_runs_the_slinky_engine_and_writes_no_label(kube, install, values):
    kube.add_nodes({"gpu": {keys.GPU_CLIQUE: CLIQUE}})
    worker = kube.add_pod("worker", "gpu", "hpc", labels={SLINKY_HOSTNAME: "w-0"})
    kube.set_pod_ready(worker, True)
    kube.request("DELETE", "/api/v1/namespaces/hpc/configmaps/racks")
    block = {"server": {"config": {"engineParams": {"plugin": "topology/block"}}}}
    release = install(merged(NO_AGENT, {"server": SERVER}, block, values))
    refusal = confined(kube, "topolabel-server")
    eventually(lambda: "no label without server.mayLabel" in (refusal(labels(keys.CLIQUE)) or ""), "this policy")
    call = Client(release.start("server"))
    assert generate(call, "slinky") == "OK\n"
    assert "w-0" in kube.api("GET", "/api/v1/namespaces/hpc/configmaps/racks")["data"]["topology.yaml"]
    assert ANNOTATION in kube.annotations("gpu")
    assert "server.mayLabel" in generate(call, "k8s")
    assert keys.ACCELERATOR not in kube.labels("gpu")


def test_the_servers_token_reads_a_workload_unless_told_not_to(kube, install, monkeypatch):
    kube.install_crds(shared("crds/kueue.x-k8s.io_workloads.yaml"), shared("crds/jobset.x-k8s.io_jobsets.yaml"))
    space = Namespace(kube)
    job_set = space.add("JobSet", "train")
    job = space.add("Job", "train-0", job_set)
    for number in (1, 2):
        space.pod(f"p{number}", f"gpu-{number}", job)
    space.add("Workload", "queued", job_set, {"conditions": [condition("Finished", "Failed")]})
    release = install(NO_AGENT | {"server": SERVER})
    token = release.token(release.add_pod("server"))
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig(token)))
    for name in ("queued", "jobset/train"):
        assert space.told(name) == [("FAILED", ["gpu-1", "gpu-2"], None)]
    attribute = ("attribute", "--workload", f"{space.name}/queued", "--json")
    assert all(word in run(*attribute).stdout for word in ("FAILED", "forbidden"))
    release.upgrade(NO_AGENT | {"server": SERVER | {"readPodLogs": True}})
    eventually(lambda: "forbidden" not in run(*attribute).stdout)

    release.upgrade(NO_AGENT | {"server": SERVER | {"readWorkloads": False}})
    eventually(lambda: "403" in run("attribute", "--workload", f"{space.name}/queued", exit=None).stderr)


def test_the_server_records_its_history_unasked(kube, install):
    kube.add_nodes({"gpu": {keys.GPU_CLIQUE: CLIQUE}})
    release = install(NO_AGENT | {"server": SERVER | {"interval": "200ms"}})
    server = release.start("server")
    assert "--interval=200ms" in server.pod["spec"]["containers"][0]["args"]
    history = release.mount(server.pod)["/data"] / "history"
    eventually(lambda: list(history.glob("*.json*")), "the first snapshot")


def rights(*values, component="controller"):
    """Each is `namespace resource.group[name] verb`, with * for the whole cluster."""
    objects = render(NO_AGENT, {"controller": ON, "server": SERVER}, *values)
    granted = set()
    for (kind, _), binding in objects.items():
        if kind.endswith("RoleBinding") and binding["subjects"][0]["name"] == f"topolabel-{component}":
            role = objects[binding["roleRef"]["kind"], binding["roleRef"]["name"]]
            place = role["metadata"].get("namespace", "*")
            assert binding["metadata"].get("namespace", "*") == place
            for rule in role["rules"]:
                suffix = f".{rule['apiGroups'][0]}".rstrip(".") + "".join(
                    f"[{n}]" for n in rule.get("resourceNames", ())
                )
                granted |= {f"{place} {name}{suffix} {verb}" for name in rule["resources"] for verb in rule["verbs"]}
    return granted


def each(place, resources, verbs):
    return {f"{place} {resource} {verb}" for resource in resources.split() for verb in verbs.split()}


ENGINE_RIGHTS = {
    "graph": set(),
    "slurm": set(),
    "kueue": each("*", "topologies.kueue.x-k8s.io resourceflavors.kueue.x-k8s.io", "list create update"),
    "kai": each("*", "topologies.kai.scheduler", "list create update delete"),
    "volcano": each("*", "hypernodes.topology.volcano.sh", "list create update delete"),
    "nfd": each(
        "discovery", "nodefeatures.nfd.k8s-sigs.io nodefeaturegroups.nfd.k8s-sigs.io", "list create update delete"
    ),
    "slinky": each("hpc", "pods", "list watch")
    | {"hpc configmaps create"}
    | each("hpc", "configmaps[racks]", "get patch"),
    "k8s": set(),
}


@pytest.mark.parametrize("component", ["controller", "server"])
def test_an_engine_in_the_config_brings_its_own_rights_and_no_others(component):
    params = {"namespace": "hpc", "topologyConfigmapName": "racks", "nfdNamespace": "discovery"}
    assert ENGINE_RIGHTS.keys() == set(ENGINES), "the chart must know every engine"
    before = rights(component=component)
    assert ("* nodes patch" in before) == (component == "controller")
    for engine, expected in ENGINE_RIGHTS.items():
        added = (
            rights({component: {"config": {"engine": engine, "engineParams": params}}}, component=component) - before
        )
        patch = {"* nodes patch"} if component == "server" and engine in ("k8s", "slinky") else set()
        assert added == expected | patch, engine


@pytest.mark.parametrize(
    ("topology", "params", "may_exec"),
    [
        ({"partition": "gpu"}, {}, True),
        ({"partition": "gpu"}, {"useDynamicNodes": "false"}, True),
        ({"partition": "gpu"}, {"useDynamicNodes": True}, False),
        ({"partition": "gpu", "nodes": ["a"]}, {}, False),
        ({"partition": "gpu", "podSelector": {"matchLabels": {"a": "b"}}}, {}, False),
        ({"plugin": "topology/tree"}, {}, False),
    ],
)
def test_only_a_partition_that_slurm_must_be_asked_about_allows_exec(topology, params, may_exec):
    params = params | {"topologies": {"a": topology, "rest": {"plugin": "topology/flat"}}}
    granted = rights({"slinky": ON, "controller": {"engineParams": params}})
    assert {right for right in granted if "exec" in right} == (
        each("slurm", "pods/exec", "get create") if may_exec else set()
    )


def test_a_scan_or_a_certification_elsewhere_can_be_read():
    params = {"namespace": "fabric", "configMap": "scan"}
    added = rights({"controller": {"provider": "infiniband-k8s", "providerParams": params}}) - rights()
    assert added == {"fabric configmaps[scan] get"}
    granted = rights({"server": {"config": {"certifications": ["burn/a", "burn/b", "c"]}}}, component="server")
    assert granted - rights(component="server") == {
        right
        for place in ("burn", "default")
        for right in each(place, "certifications.nvcre.nvidia.com configmaps", "get")
    }
