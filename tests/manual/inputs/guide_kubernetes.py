"""The real helm and kubectl, on a real API server with its scheduler and Job controller. This plays the kubelets."""

import contextlib
import os
import time
from unittest import mock

from tests.collectors.test_live import iso
from tests.collectors.test_workloads import ended, running
from tests.daemon.installed import start_controller
from tests.manual.transcripts import Shell
from tests.rigs import eventually, kubelet, program
from tests.rigs.chart import Release
from tests.rigs.kubernetes import NODES, path_of
from tests.support import ROOT, run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import link_down, packet_loss
from topolabel.model import label_keys as keys

PODS = "/api/v1/namespaces/default/pods"
KEEP = "test.example/keep"
ORIGIN, VICTIMS = "r001-c02", ("r001-c01", "r001-c03")


class ReleaseOfThePage(Release):
    def upgrade(self, values):
        """The page's own commands install it."""


class KubernetesShell(Shell):
    """After some of the page's commands, it does what the nodes and the chart's pods would do meanwhile."""

    def __init__(self, kube, release, tools, stack):
        super().__init__()
        self.kube, self.release, self.tools, self.stack = kube, release, tools, stack
        self.hosts = Cluster(2, trays=3).hosts
        self.agents = {}
        self.sequels = {
            "helm install": self.start_the_agents,
            "verdicts.enabled=true": self.start_the_server,
            "kubectl apply -f train.yaml": self.place_the_job,
            "kubectl get pods": self.fail_the_job,
            "quarantine.enabled=true": self.start_the_quarantine,
        }

    def __call__(self, command):
        output = super().__call__(command)
        assert self.status == 0, f"$ {command}\n{output}"
        for words in [words for words in self.sequels if words in command]:
            self.sequels.pop(words)()
        return output

    def replace_the_agents(self):
        for name in self.hosts:
            if name in self.agents:
                self.kube.delete_pod(self.agents[name])
            self.agents[name] = self.release.add_pod("agent", name)
            self.take_a_reading(name)
            self.kube.set_pod_ready(self.agents[name], True)

    def take_a_reading(self, name):
        script(self.tools / "nvidia-smi", f"cat {save(self.tools, 'smi.xml', dumps.smi_xml(self.hosts[name]))}")
        arguments, environment = self.release.command(self.agents[name])
        with mock.patch.dict(os.environ, environment):
            # An upgraded admission policy takes a moment to apply. A running agent would try again too.
            eventually(lambda: run(*arguments, "--once", exit=None).exit_code == 0, f"the reading of {name}")

    def start_the_agents(self):
        self.stack.callback(self.release.uninstall)
        self.replace_the_agents()

    def start_the_server(self):
        impatient = save(self.tools, "impatient.yaml", "verdicts: {wait: 1s}")
        server = self.release.start("server", f"--config={impatient}")
        self.stack.enter_context(self.kube.scheduling("job"))
        self.stack.enter_context(
            kubelet.serving(self.kube, *self.hosts, log=lambda pod, query: f"{iso(time.time())} step 1\n")
        )
        self.replace_the_agents()
        eventually(lambda: "gets a verdict from now on" in server.log.read_text(), "the watcher's start")

    def pods(self):
        return self.kube.api("GET", PODS)["items"]

    def place_the_job(self):
        eventually(lambda: sum("nodeName" in pod["spec"] for pod in self.pods()) == 3, "the Job's pods")

    def fail_the_job(self):
        began, pods = time.time(), self.pods()
        for pod in pods:
            # The Job controller would delete a pod that is told of its end a moment after the others.
            self.kube.api("PATCH", path_of(pod), {"metadata": {"finalizers": [*pod["metadata"]["finalizers"], KEEP]}})
            self.kube.api("PATCH", f"{path_of(pod)}/status", {"status": running(began)})
        for name, text in ((ORIGIN, link_down(14)), *((victim, packet_loss()) for victim in VICTIMS)):
            self.release.device(name, "kmsg").write_text(f"4,1,{int(time.monotonic() * 1e6)},-;{text}\n")
            self.take_a_reading(name)
        for pod in pods:
            self.kube.api("PATCH", f"{path_of(pod)}/status", {"status": ended(began=began, at=time.time())})
        eventually(lambda: keys.BLAMED in self.kube.annotations(ORIGIN), "the blame")
        events = "/api/v1/namespaces/default/events?fieldSelector=source=topolabel"
        eventually(lambda: self.kube.api("GET", events)["items"], "the verdict")

    def start_the_quarantine(self):
        start_controller(self.release)
        eventually(lambda: self.kube.api("GET", f"{NODES}/{ORIGIN}")["spec"].get("taints"), "the taint")


def remove_jobs(kube):
    """The Job controller must find no other test's Jobs, and leave no finalizer behind."""
    for namespace in {job["metadata"]["namespace"] for job in kube.api("GET", "/apis/batch/v1/jobs")["items"]}:
        kube.api("DELETE", f"/apis/batch/v1/namespaces/{namespace}/jobs?propagationPolicy=Background")
    for pod in kube.api("GET", PODS)["items"]:
        kube.api("PATCH", path_of(pod), {"metadata": {"finalizers": None}})


def prepare(folder, request):
    kube, tools, daemon = map(request.getfixturevalue, ("kube", "tools", "daemon"))
    stack = contextlib.ExitStack()
    request.addfinalizer(stack.close)
    remove_jobs(kube)
    stack.callback(remove_jobs, kube)
    for name in ("helm", "kubectl"):
        (tools / name).symlink_to(program(name))
    (folder / "deploy").symlink_to(ROOT / "deploy")
    shell = KubernetesShell(kube, ReleaseOfThePage(kube, daemon, folder.parent, {}), tools, stack)
    kube.add_nodes({name: {"nvidia.com/gpu.present": "true"} for name in shell.hosts}, gpus=4)
    kube.request("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
    # The first pod goes to the node that has its image. Only the page's affinity keeps the others in that rack.
    image = {"names": ["registry.example/train:latest"], "sizeBytes": 10**10}
    kube.api("PATCH", f"{NODES}/{ORIGIN}/status", {"status": {"images": [image]}})
    return shell
