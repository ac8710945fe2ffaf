"""The launcher on a real API server, scheduler and Job controller. The tests play the kubelets and NVIDIA's driver."""

import base64
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.burn_in.stand_in import StandIn
from tests.rigs import eventually, kubelet, program
from tests.rigs.kubelet import RUNNING, exited, report, waiting
from tests.rigs.kubernetes import NODES, ControlPlane, path_of
from tests.support import RACK_A, RACK_B, TOPOLABEL, save, script, shared
from topolabel.base.errors import InputError
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.collectors.jobs.workloads import watched
from topolabel.model import label_keys as keys
from topolabel.model.burn_in import Plane, Subject, Trial
from topolabel.model.nodes import Gpu, Node
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Phase, Remains
from topolabel.operations.burn_in.launchers.kubernetes import manifests
from topolabel.operations.burn_in.launchers.kubernetes.launcher import KubernetesLauncher
from topolabel.operations.burn_in.launchers.kubernetes.settings import KubernetesLaunchSettings
from topolabel.operations.burn_in.workload import BurnInWorkload

RUN = "0badcafe"
GPU = "nvidia.com/gpu"
DRA = "/apis/resource.k8s.io/v1"
QUARANTINED = {"key": keys.QUARANTINE, "effect": "NoSchedule"}
KINDS = {"jobs": "/apis/batch/v1", "pods": "/api/v1", "services": "/api/v1", "secrets": "/api/v1"}
COMPUTE_DOMAINS = {"computedomains": "/apis/resource.nvidia.com/v1beta1"}
ODD_WORDS = ["$(HOME) $$", "a 'b' \"c\"; *"]
_numbers = count(1)


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    """One of its own, since these controllers would act on what other tests leave behind."""
    rig = ControlPlane(tmp_path_factory.mktemp("kubernetes"))
    try:
        rig.start()
        # The garbage collector takes half a minute to notice a new kind.
        rig.install_crds(shared("crds/resource.nvidia.com_computedomains.yaml"))
        with rig.scheduling("job,garbagecollector,serviceaccount,resource-claim-controller"):
            yield rig
    finally:
        rig.stop()


class Bench:
    """A namespace for tests, and launchers that use it."""

    def __init__(self, kube):
        self.kube = kube
        self.namespace = f"tests-{next(_numbers)}"
        self.logs = {}
        kube.add_namespace(self.namespace)
        eventually(lambda: self.listed("serviceaccounts"))

    def launcher(self, workload=None, **settings):
        workload = BurnInWorkload.of({"image": "nccl"} | (workload or {}), "the test")
        settings = KubernetesLaunchSettings.of({"namespace": self.namespace} | settings, "the test")
        return KubernetesLauncher(settings, LaunchRequest(run_id=RUN, workload=workload, timeout=600))

    def url(self, kind, root=None):
        return f"{root or (KINDS | COMPUTE_DOMAINS).get(kind, '/api/v1')}/namespaces/{self.namespace}/{kind}"

    def listed(self, kind):
        return self.kube.api("GET", self.url(kind))["items"]

    def left(self, kinds=KINDS | COMPUTE_DOMAINS):
        return [(kind, item["metadata"]["name"]) for kind in kinds for item in self.listed(kind)]

    def start(self, launcher, *nodes, plane=Plane.NETWORK):
        trial = Trial(round=1, number=next(_numbers), plane=plane, nodes=nodes)
        launcher.start(trial, [Subject(name=name, gpus=4) for name in nodes])
        return trial

    def pods(self, trial, bound=True):
        """By index, once they are all there."""

        def found():
            pods = [pod for pod in self.listed("pods") if pod["spec"].get("subdomain", "").endswith(f"-{trial.number}")]
            pods = [pod for pod in pods if "nodeName" in pod["spec"] or not bound]
            return len(pods) == len(trial.nodes) and sorted(pods, key=lambda pod: pod["spec"]["hostname"])

        return eventually(found, f"the pods of {trial}")

    def log(self, pod, query):
        return self.logs.get(pod, "")


@pytest.fixture
def bench(kube):
    return Bench(kube)


def taint(kube, node, *taints):
    kube.api("PATCH", f"{NODES}/{node}", {"spec": {"taints": list(taints)}})


def snapshot_of(*nodes):
    nodes = tuple(Node(name=node) if isinstance(node, str) else node for node in nodes)
    return Snapshot(taken_at=datetime.now(UTC), nodes=nodes)


def look(launcher):
    launcher._next_look = 0  # so that no test waits out the rest between two looks
    return launcher.poll()


def remains_of(launcher, trial):
    eventually(lambda: look(launcher)[trial] is Phase.ENDED, f"the end of {trial}")
    return launcher.collect(trial)


def as_the_kubelet_expands(text):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: "EXPANDED" if found[1] else "$", text)


def environment(pod):
    index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
    return {
        entry["name"]: as_the_kubelet_expands(entry["value"]) if "value" in entry else index
        for entry in pod["spec"]["containers"][0]["env"]
        if "podIP" not in str(entry)
    }


def offer_devices(kube, driver, *nodes):
    selector = {"cel": {"expression": f"device.driver == '{driver}'"}}
    kube.api("POST", f"{DRA}/deviceclasses", {"metadata": {"name": driver}, "spec": {"selectors": [selector]}})
    for node in nodes:
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": [{"name": "first"}]}
        kube.api("POST", f"{DRA}/resourceslices", {"metadata": {"name": f"{node}-{driver}"}, "spec": spec})


def add_claim_template(bench, name, driver):
    devices = {"requests": [{"name": "device", "exactly": {"deviceClassName": driver}}]}
    template = {"metadata": {"name": name}, "spec": {"spec": {"devices": devices}}}
    bench.kube.api("POST", bench.url("resourceclaimtemplates", DRA), template)


def test_the_survey_says_why_a_node_cannot_be_tested(kube, bench, monkeypatch):
    free = ["free.site", "cpu-pod", "finished", "leaving", "ours", "tolerated", "held"]
    others = ["down", "cordoned", "tainted", "busy", "init", "claimed", "other-run", "lost-gpu", "unplugged"]
    kube.add_nodes({name: {"pool": "a"} for name in free + others} | {"elsewhere": {}}, gpus=4)
    kube.add_nodes({"cpu": {"pool": "a"}})
    kube.set_node_ready("down", "Unknown")
    kube.api("PATCH", f"{NODES}/cordoned", {"spec": {"unschedulable": True, "taints": [QUARANTINED]}})
    kube.api("PATCH", f"{NODES}/lost-gpu/status", {"status": {"allocatable": {GPU: "3"}}})
    taint(kube, "held", QUARANTINED, {"key": GPU, "value": "present", "effect": "NoSchedule"})
    team = {"key": "team", "value": "ml", "effect": "NoSchedule"}
    taint(kube, "tolerated", team, {"key": "spot", "effect": "PreferNoSchedule"})
    taint(kube, "tainted", team | {"value": "web"})
    gpu = [{"name": "gpu", "image": "none", "resources": {"limits": {GPU: 1}}}]
    kube.add_pod("cpu", "cpu-pod")
    kube.add_pod("init", "init", initContainers=gpu)
    runs = {"busy": None, "finished": None, "leaving": "earlier", "ours": RUN, "other-run": "other"}
    pods = {n: kube.add_pod(n, n, labels=run and {keys.BURN_IN: run}, containers=gpu) for n, run in runs.items()}
    report(kube, pods["finished"], exited(0))
    kube.api("DELETE", path_of(pods["leaving"]))
    offer_devices(kube, "gpu.nvidia.com", "claimed")
    add_claim_template(bench, "gpu", "gpu.nvidia.com")
    claims = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
    claimant = kube.add_pod("claimant", namespace=bench.namespace, resourceClaims=claims)
    eventually(lambda: "nodeName" in kube.api("GET", path_of(claimant))["spec"], "the claim's allocation")

    pod = {"tolerations": [team], "nodeSelector": {"pool": "a"}}
    named = [name.removesuffix(".site") for name in (*free, *others[:-1], "elsewhere", "cpu", "absent")]
    snapshot = snapshot_of(*named, Node(name="unplugged", gpus=(Gpu(),) * 8))
    survey = bench.launcher(pod=pod).survey(snapshot)
    assert [node.name for node in survey.nodes if node.name not in survey.unavailable] == free
    assert survey.held == {"held"}
    assert survey.unavailable == {
        "down": "not Ready",
        "cordoned": "cordoned",
        "tainted": "tainted (team:NoSchedule)",
        **dict.fromkeys(("busy", "init", "other-run"), "busy (its GPUs are in use in the namespace default)"),
        "claimed": f"busy (its GPUs are in use in the namespace {bench.namespace})",
        "lost-gpu": "short of GPUs (3 nvidia.com/gpu allocatable, 4 needed)",
        "unplugged": "short of GPUs (4 nvidia.com/gpu allocatable, 8 needed)",
        "cpu": "short of GPUs (0 nvidia.com/gpu allocatable, 1 needed)",
        "elsewhere": "outside the tests' nodeSelector",
        "absent": "not in the Kubernetes cluster",
    }
    monkeypatch.setattr("topolabel.operations.burn_in.launchers.kubernetes.survey._OVERDUE", -3600)
    unavailable = bench.launcher({"gpusPerNode": 3}).survey(snapshot).unavailable
    assert "lost-gpu" not in unavailable
    assert unavailable["leaving"] == "held by the pod of an earlier test that does not end (default/leaving)"


def test_each_pod_is_bound_to_one_of_its_tests_nodes_and_all_goes_with_the_job(kube, bench, monkeypatch, tmp_path):
    names = [f"n{number}" for number in range(8)]
    kube.add_nodes({name: {} for name in names}, gpus=4)
    kube.api("PATCH", f"{NODES}/n1/status", {"status": {"allocatable": {"rdma/hca": "1"}}})
    kube.api("PATCH", f"{NODES}/n2/status", {"status": {"allocatable": {"rdma/hca": "1"}}})
    taint(kube, "n1", QUARANTINED, {"key": GPU, "value": "present", "effect": "NoSchedule"})
    offer_devices(kube, "compute-domain.nvidia.com", *names)
    site = {
        "labels": {"team": "sre"},
        "pod": {"imagePullSecrets": [{"name": "registry"}], "volumes": [{"name": "site", "emptyDir": {}}]},
        "container": {"resources": {"limits": {"rdma/hca": 1}}, "env": [{"name": "NCCL_DEBUG", "value": "WARN"}]},
    }
    launcher = bench.launcher(**site)
    launcher.survey(snapshot_of(*names))
    nvlink = bench.start(launcher, "n1", "n2", plane=Plane.NVLINK)
    (domain,) = bench.listed("computedomains")
    add_claim_template(bench, domain["spec"]["channel"]["resourceClaimTemplate"]["name"], "compute-domain.nvidia.com")
    pods = bench.pods(nvlink)
    assert sorted(pod["spec"]["nodeName"] for pod in pods) == ["n1", "n2"]
    for pod in pods:
        (container,) = pod["spec"]["containers"]
        assert container["resources"]["limits"] == {GPU: "4", "rdma/hca": "1"}
        assert container["resources"]["claims"] == [{"name": pod["status"]["resourceClaimStatuses"][0]["name"]}]
        assert pod["metadata"]["labels"].items() >= {"team": "sre", keys.BURN_IN: RUN}.items()
        assert environment(pod).items() >= {"NCCL_DEBUG": "WARN", "NCCL_MNNVL_ENABLE": "1"}.items()
        assert "site" in [volume["name"] for volume in pod["spec"]["volumes"]]
    (job,), (service,), (secret,) = map(bench.listed, ("jobs", "services", "secrets"))
    assert job["spec"]["activeDeadlineSeconds"] > pods[0]["spec"]["activeDeadlineSeconds"] > 600
    assert job["spec"]["ttlSecondsAfterFinished"]
    assert service["spec"]["selector"].items() <= pods[0]["metadata"]["labels"].items()
    hosts = [f"{pod['spec']['hostname']}.{service['metadata']['name']}" for pod in pods]
    assert environment(pods[0])["TOPOLABEL_PODS"].split() == hosts
    private, public = (base64.b64decode(secret["data"][key]).decode() for key in ("private", "public"))
    key_file = save(tmp_path, "key", private)
    key_file.chmod(0o600)
    assert subprocess.check_output([program("ssh-keygen"), "-y", "-f", key_file], text=True).split() == public.split()

    # With no GPUs to ask for, only the affinities place these.
    plain = bench.launcher({"gpusPerNode": 0, "start": "per-node"})
    network = bench.start(plain, "n3", "n5", "n7")
    assert sorted(pod["spec"]["nodeName"] for pod in bench.pods(network)) == ["n3", "n5", "n7"]
    assert len(bench.listed("computedomains")) == len(bench.listed("secrets")) == 1
    plain.collect(network)
    following = bench.start(plain, "n3", "n4")
    eventually(lambda: "anti-affinity" in json.dumps(bench.pods(following, bound=False)), "the wait for n3")
    with kubelet.tending(kube, bench.namespace):
        assert sorted(pod["spec"]["nodeName"] for pod in bench.pods(following)) == ["n3", "n4"]
        requests, send = [], Kubernetes._send
        monkeypatch.setattr(Kubernetes, "_send", lambda *given, **more: requests.append(given) or send(*given, **more))
        for _ in range(12):
            bench.start(plain, "n6", "absent")
        requests.clear()
        assert set(look(plain).values()) == {Phase.QUEUED}
        assert len(requests) <= 3
        bench.launcher().clear()  # as after a process that was killed
        eventually(lambda: not bench.left(), "the removal of everything")

        monkeypatch.setattr(manifests, "COMPUTE_DOMAIN_API", "resource.not-installed.example/v1")
        without_the_driver = bench.launcher()
        pods = bench.pods(bench.start(without_the_driver, "n1", "n2", plane=Plane.NVLINK))
        assert not bench.listed("computedomains")
        assert "resourceClaims" not in pods[0]["spec"]
        without_the_driver.clear()


PULLING = waiting("ContainerCreating")
NO_IMAGE = waiting("ImagePullBackOff", 'Back-off pulling image "nccl"')
NO_SHELL = exited(
    128, "StartError", 'unable to start container process: exec: "/bin/sh": stat /bin/sh: no such file or directory'
)
NO_GPU = exited(128, "StartError", "nvidia-container-cli: device error: unknown device")
EVICTED = {"reason": "Evicted", "message": "The node was low on resource: memory."}
PREEMPTED = {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]}
PASSED = Remains(status=0)
# How the workload starts, the two pods' states, the first one's log, the phase, and what is collected.
ENDINGS = [
    ("mpi", exited(0), RUNNING, "topolabel: waiting for a login\ntopolabel: started\n", Phase.ENDED, PASSED),
    ("mpi", exited(0), exited(1), "", Phase.ENDED, PASSED),
    ("mpi", exited(3), exited(0), "{host1}: Test NCCL failure", Phase.ENDED, Remains("{node1}: Test NCCL failure\n", 3)),
    ("mpi", RUNNING, exited(137, "OOMKilled"), "", Phase.ENDED, Remains("OOMKilled\n", 137)),
    ("mpi", RUNNING, NO_GPU, "", Phase.ENDED, Remains(f"StartError: {NO_GPU['terminated']['message']}\n", 128)),
    ("mpi", RUNNING, RUNNING, "topolabel: started\n# nThread 1\n", Phase.RUNNING, Remains("# nThread 1\n")),
    ("mpi", RUNNING, RUNNING, "topolabel: waiting for a login\n", Phase.RUNNING, Remains(not_run="its pod on {node0} was still waiting for a login")),
    ("mpi", RUNNING, PULLING, "", Phase.QUEUED, Remains(not_run="its pods did not all start: ContainerCreating")),
    ("mpi", waiting("ErrImagePull"), PULLING, "", Phase.QUEUED, Remains(not_run="its pods did not all start: ErrImagePull")),
    ("mpi", NO_IMAGE, NO_IMAGE, "", Phase.ENDED, Remains(set_up_error='ImagePullBackOff: Back-off pulling image "nccl"')),
    ("mpi", NO_IMAGE, PULLING, "", Phase.QUEUED, Remains(set_up_error='ImagePullBackOff: Back-off pulling image "nccl"')),
    ("mpi", RUNNING, NO_IMAGE, "", Phase.ENDED, Remains(not_run='its pod could not start on {node1}: ImagePullBackOff: Back-off pulling image "nccl"')),
    *(("mpi", waiting(reason, "x"), waiting(reason, "x"), "", Phase.ENDED, Remains(set_up_error=f"{reason}: x")) for reason in ("ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError")),
    ("mpi", PULLING, NO_SHELL, "", Phase.ENDED, Remains(f"StartError: {NO_SHELL['terminated']['message']}\n", set_up_error=f"StartError: {NO_SHELL['terminated']['message']}")),
    ("mpi", exited(127, message="topolabel: cannot start: no sshd\n"), PULLING, "", Phase.ENDED, Remains(set_up_error="no sshd")),
    ("mpi", exited(1), EVICTED, "", Phase.ENDED, Remains(not_run="its pod on {node1} was taken away: Evicted: The node was low on resource: memory.")),
    ("mpi", exited(1), PREEMPTED, "", Phase.ENDED, Remains(not_run="its pod on {node1} was taken away: PreemptionByScheduler")),
    ("per-node", exited(0), RUNNING, "", Phase.RUNNING, Remains()),
    ("per-node", exited(0), exited(0), "step 1\n", Phase.ENDED, Remains("step 1\n", 0)),
    ("per-node", exited(0), exited(2), "", Phase.ENDED, Remains(status=2)),
]  # fmt: skip


def test_how_each_test_ends(kube, bench):
    names = [f"n{number}" for number in range(2 * len(ENDINGS))]
    kube.add_nodes({name: {} for name in names}, gpus=4)
    launchers = [bench.launcher({"start": ending[0]}) for ending in ENDINGS]
    trials = [bench.start(launcher, *names[2 * n : 2 * n + 2]) for n, launcher in enumerate(launchers)]
    bench.pods(trials[-1])
    with kubelet.serving(kube, *names, log=bench.log):
        for launcher, trial, (_, *states, log, phase, expected) in zip(launchers, trials, ENDINGS, strict=True):
            pods = bench.pods(trial)
            words = {f"node{n}": pod["spec"]["nodeName"] for n, pod in enumerate(pods)}
            bench.logs[pods[0]["metadata"]["name"]] = log.format(host1=pods[1]["spec"]["hostname"])
            for pod, state in zip(pods, states, strict=True):
                report(kube, pod, exited(143), **state) if state in (EVICTED, PREEMPTED) else report(kube, pod, state)
            assert look(launcher) == {trial: phase}, states
            expected = tuple(part.format(**words) if isinstance(part, str) else part for part in expected)
            assert launcher.collect(trial) == expected
    assert not bench.listed("jobs")


def lose_each_first_answer(monkeypatch):
    """Of each kind of request, after the API server has acted on it."""
    send, sent = Kubernetes._send, Counter()

    def send_and_lose(client, method, url, *arguments, **options):
        sent[method, url] += 1
        answer = send(client, method, url, *arguments, **options)
        if sent[method, url] == 1:
            raise HttpError("no answer")
        return answer

    monkeypatch.setattr(Kubernetes, "_send", send_and_lose)
    monkeypatch.setattr("topolabel.operations.burn_in.launchers.kubernetes.launcher._PAUSE_IN_AN_OUTAGE", 0)


def test_what_happens_around_a_test_blames_no_node(kube, bench, monkeypatch):
    kube.add_nodes({"a": {}, "b": {}}, gpus=4)
    launcher = bench.launcher({"start": "per-node"})

    def running():
        trial = bench.start(launcher, "a", "b")
        pods = bench.pods(trial)
        for pod in pods:
            report(kube, pod, RUNNING)
        return trial, pods

    with kubelet.serving(kube, "a", "b", log=bench.log), kubelet.tending(kube, bench.namespace):
        trial, pods = running()
        kube.delete_pod(pods[1])
        report(kube, pods[1], exited(143))
        eventually(lambda: len(bench.listed("pods")) == 1, "the pod's going")
        report(kube, pods[0], exited(1))
        assert remains_of(launcher, trial) == Remains(not_run="one of its pods was deleted")

        trial, pods = running()
        kube.api("DELETE", f"{bench.url('jobs')}?propagationPolicy=Background")
        assert remains_of(launcher, trial) == Remains(not_run="its Job was deleted")

        trial, pods = running()
        bench.logs[pods[1]["metadata"]["name"]] = None
        assert look(launcher) == {trial: Phase.RUNNING}
        assert f"the log of its pod on {pods[1]['spec']['nodeName']} could not" in launcher.collect(trial).not_run

        trial = bench.start(launcher, "absent", "gone")
        eventually(lambda: "Unschedulable" in json.dumps(bench.pods(trial, bound=False)))
        assert look(launcher) == {trial: Phase.QUEUED}
        assert "its pods did not all start: Unschedulable: 0/2 nodes" in launcher.collect(trial).not_run

        with monkeypatch.context() as patch:
            lose_each_first_answer(patch)
            trial, pods = running()
            for number, pod in enumerate(pods):
                bench.logs[pod["metadata"]["name"]] = f"rank {number}\n"
                report(kube, pod, exited(0))
            assert remains_of(launcher, trial) == Remains(output="rank 0\nrank 1\n", status=0)
        assert not bench.listed("jobs")

    def set_up_error(**settings):
        own = bench.launcher(**settings)
        return remains_of(own, bench.start(own, "a", "b")).set_up_error

    assert 'namespaces "absent" not found' in set_up_error(namespace="absent")
    assert 'unknown field "spec.template.spec.priorityClass"' in set_up_error(pod={"priorityClass": "high"})
    assert "no PriorityClass with name high" in set_up_error(pod={"priorityClassName": "high"})
    hard = {f"requests.{GPU}": "4"}
    kube.api("POST", bench.url("resourcequotas"), {"metadata": {"name": "gpus"}, "spec": {"hard": hard}})
    kube.api("PATCH", f"{bench.url('resourcequotas')}/gpus/status", {"status": {"hard": hard, "used": hard}})
    assert "exceeded quota: gpus" in set_up_error()
    with pytest.raises(InputError, match="needs an `image` that holds its command, sshd and Open MPI"):
        bench.start(bench.launcher({"image": None}), "a", "b")


class NightlyRun:
    """The CronJob's command with its own token, and kubelets on which the stand-in is the test."""

    def __init__(self, bench, release, folder):
        self.bench = bench
        self.stand_in = StandIn(folder)
        self.folder = folder
        self.arguments, self.environment = release.command(release.add_pod("burn-in"))
        self.state_of = self.run_the_stand_in

    def run_the_stand_in(self, pod):
        variables = environment(pod)
        assert pod["spec"]["nodeName"] in variables["TOPOLABEL_NODES"].split(",")
        if variables["TOPOLABEL_INDEX"] != "0":
            return RUNNING
        output = subprocess.check_output([self.stand_in.path], env=os.environ | variables, text=True)
        self.bench.logs[pod["metadata"]["name"]] = f"topolabel: started\n{output}"
        return exited(0)

    def __call__(self, *more, interrupt_when=None):
        """Its exit status, its result and what it said."""
        command = [*TOPOLABEL, *self.arguments, *more]
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            process = subprocess.Popen(command, env=os.environ | self.environment, stdout=out, stderr=err)
        try:
            if interrupt_when:
                eventually(lambda: self.play_the_driver() or interrupt_when(), "the moment to interrupt")
                process.terminate()
            eventually(lambda: self.play_the_driver() or process.poll() is not None, "the run's end")
        finally:
            process.kill()
        eventually(lambda: not self.bench.left(), "the removal of everything")
        return process.wait(), (self.folder / "out").read_text(), (self.folder / "err").read_text()

    def play_the_driver(self):
        time.sleep(0.15)  # a gentler pace than that of `eventually`
        made = self.bench.kube.api("GET", self.bench.url("resourceclaimtemplates", DRA))["items"]
        wanted = {domain["metadata"]["name"] for domain in self.bench.listed("computedomains")}
        for name in wanted - {template["metadata"]["name"] for template in made}:
            add_claim_template(self.bench, name, "channel.example")


def test_the_charts_cron_job_isolates_a_slow_node_and_leaves_nothing_behind(kube, bench, install, tmp_path):
    racks = {"a": RACK_A, "b": RACK_B}
    nodes = {f"{rack}{n}": {keys.GPU_CLIQUE: f"{uuid}.1"} for rack, uuid in racks.items() for n in range(1, 5)}
    kube.add_nodes(nodes, gpus=4)
    taint(kube, "b4", QUARANTINED)
    offer_devices(kube, "channel.example", *nodes)
    values = {"enabled": True, "workload": {"image": "nccl"}, "kubernetes": {"namespace": bench.namespace}}
    burn_in = NightlyRun(bench, install({"agent": {"enabled": False}, "burnIn": values}), tmp_path)
    with (
        kubelet.serving(kube, *nodes, log=bench.log),
        kubelet.tending(kube, bench.namespace, lambda pod: burn_in.state_of(pod)),
    ):
        before = kube.versions()
        burn_in.state_of = lambda pod: NO_IMAGE
        status, result, said = burn_in()
        assert status == 2, said
        assert 'no node has failed: ImagePullBackOff: Back-off pulling image "nccl"' in said
        assert "fail" not in [node["result"] for node in json.loads(result)["nodes"].values()]

        burn_in.state_of = lambda pod: RUNNING
        status, _, said = burn_in(interrupt_when=lambda: json.dumps(bench.listed("pods")).count('"running"') == 8)
        assert status == 143, said

        burn_in.state_of = burn_in.run_the_stand_in
        burn_in.stand_in.spoil("a3 nvlink 500")
        status, result, said = burn_in()
        assert status == 1, said
        assert "Resuming" in said
        results = {name: node["result"] for name, node in json.loads(result)["nodes"].items()}
        assert results == dict.fromkeys(nodes, "pass") | {"a3": "fail"}
    assert kube.versions() == before


def started_here(workload, tools, index="1"):
    """A pod's command, run as a local process."""
    request = LaunchRequest(run_id=RUN, workload=BurnInWorkload.of({"image": "x"} | workload, "the test"), timeout=1)
    trial = Trial(round=1, number=1, plane=Plane.NETWORK, nodes=("a", "b"))
    test = manifests.TrialJob(name="job", trial=trial, gpus=4, ranks=4, has_compute_domain=False)
    pod = manifests.job(test, KubernetesLaunchSettings(), request)["spec"]["template"]
    pod["metadata"]["annotations"] = {"batch.kubernetes.io/job-completion-index": index}
    (container,) = pod["spec"]["containers"]
    script(tools / "getent", 'echo "10.0.0.1 $2"')
    command = [as_the_kubelet_expands(word) for word in container["command"] + container["args"]]
    return subprocess.run(command, env=environment(pod) | {"PATH": str(tools)}, capture_output=True, text=True)


def test_a_command_and_its_variables_arrive_as_they_were_written(tools):
    tell = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
    workload = {"start": "per-node", "command": [sys.executable, "-c", tell, *ODD_WORDS], "env": {"ODD": ODD_WORDS[0]}}
    done = started_here(workload, tools)
    arguments, variables = json.loads(done.stdout)
    assert (arguments, variables["ODD"]) == (ODD_WORDS, ODD_WORDS[0])
    shape = {"MASTER_ADDR": "job-0.job", "MASTER_PORT": "29500", "NNODES": "2", "NODE_RANK": "1", "NPROC_PER_NODE": "4"}
    assert all(variables[name] == variables[f"PET_{name}"] == value for name, value in shape.items())
    assert done.stderr.splitlines()[-2:] == [
        "topolabel: waiting for the name job-1.job to resolve",
        "topolabel: started",
    ]


@pytest.mark.parametrize(("command", "missing"), [("all_reduce_perf", "all_reduce_perf"), ("getent", "mpirun")])
def test_the_start_script_names_what_the_image_lacks(tools, command, missing):
    done = started_here({"command": [command]}, tools)
    assert (done.returncode, done.stderr) == (
        127,
        f"topolabel: cannot start: {missing}: command not found in the image\n",
    )


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"pod": {"nodeName": "a"}}, "pod: burn-in sets nodeName itself"),
        ({"container": {"image": "a"}}, "container: burn-in sets image itself"),
        ({"pod": {"tolerations": ["gpu"]}}, "tolerations is a list of maps"),
        ({"pod": {"nodeSelector": "a=b"}}, "nodeSelector is a map"),
        ({"namespace": "a/b"}, "namespace: String should match"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, said):
    with pytest.raises(InputError, match=said):
        KubernetesLaunchSettings.of(settings, "burnIn.kubernetes")


def test_the_watcher_passes_over_kueues_workload_of_a_test():
    def workload(labels):
        metadata = {"name": "w", "namespace": "n", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
        return {"metadata": metadata, "spec": {"podSets": [{"template": {"metadata": {"labels": labels}}}]}}

    assert watched.owner_of("kueue.x-k8s.io/v1beta2", "Workload", workload({"team": "ml"}))
    assert not watched.owner_of("kueue.x-k8s.io/v1beta2", "Workload", workload({keys.BURN_IN: RUN}))
