"""From a kernel line to a taint and back, with the chart's tokens, kube-scheduler and the Job controller."""

import json
import time

import pytest

from tests.collectors.test_live import iso
from tests.collectors.test_workloads import Namespace, ended, running
from tests.daemon.installed import ONE, Agents, becomes, start_controller
from tests.deploy.rendering import ON
from tests.deploy.test_permissions import annotations, labels
from tests.deploy.test_quarantine_rights import tries
from tests.rigs import eventually, kubelet
from tests.support import RACK_A, run
from topolabel.demo.incidents import link_down, packet_loss
from topolabel.model import label_keys as keys
from topolabel.store import kernel_lines
from topolabel.store.journal import Journal
from topolabel.store.read_only import ReadOnlyDatabase

TRAYS = ("a01", "a02", "a03")
REPAIR = f"{RACK_A}.7"
VALUES = {
    "verdicts": ON | {"wait": "1s"},
    "quarantine": ON | {"settle": "2s"},
    "controller": ON | {"interval": "500ms", "config": {"repairClique": "7"}},
}


@pytest.fixture
def space(kube):
    """The Job controller must find no other test's Jobs, and leave no finalizer behind."""

    def remove_jobs():
        for name in {job["metadata"]["namespace"] for job in kube.api("GET", "/apis/batch/v1/jobs")["items"]}:
            kube.api("DELETE", f"/apis/batch/v1/namespaces/{name}/jobs?propagationPolicy=Background")

    remove_jobs()
    space = Namespace(kube)
    yield space
    remove_jobs()
    for pod in pods_in(space):
        kube.api("PATCH", url_of(pod), {"metadata": {"finalizers": None}})


def pods_in(space):
    return space.kube.api("GET", f"/api/v1/namespaces/{space.name}/pods")["items"]


def url_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def submit(space, name):
    """A Job with room for one pod on each tray. Its pods stay, for `attribute --workload`."""
    container = {"name": "c", "image": "none", "resources": {"requests": {"cpu": "3"}}}
    template = {
        "metadata": {"finalizers": ["test.example/keep"]},
        "spec": {"containers": [container], "restartPolicy": "Never"},
    }
    space.add("Job", name, spec={"parallelism": 3, "completions": 3, "backoffLimit": 0, "template": template})


def placed(space, job):
    own = [pod for pod in pods_in(space) if pod["metadata"]["labels"]["job-name"] == job]
    return {pod["spec"]["nodeName"]: pod for pod in own if "nodeName" in pod["spec"]}


def is_unschedulable(pod):
    return any("untolerated taint" in each.get("message", "") for each in pod["status"].get("conditions", ()))


def tainted(kube):
    return [
        node["metadata"]["name"] for node in kube.api("GET", "/api/v1/nodes")["items"] if node["spec"].get("taints")
    ]


def forwarded(kube, node):
    text = kube.annotations(node).get(kernel_lines.ANNOTATION)
    return text and [line.text for line in kernel_lines.loads(text, node).lines]


def plant(release, node, *texts):
    with release.device(node, "kmsg").open("a") as log:
        for text in texts:
            log.write(f"4,{log.tell()},{int(time.monotonic() * 1e6)},-;{text}\n")


def test_a_failed_job_takes_its_tray_out_and_a_repair_brings_it_back(kube, install, space, tools):
    kube.add_nodes({name: {} for name in TRAYS})
    release = install(VALUES)
    agents = Agents(release, tools, TRAYS)
    agents.read(ONE, *TRAYS)
    kube.delete_pod(agents.pods["a02"])
    agent = release.start("agent", node="a02")
    agent.passes(1)
    controller, server = start_controller(release), release.start("server")
    eventually(lambda: "gets a verdict from now on" in server.log.read_text(), "the watcher's start")

    with kube.scheduling("job"), kubelet.serving(kube, *TRAYS, log=lambda pod, query: f"{iso(time.time())} step 1\n"):
        submit(space, "train")
        pods = eventually(lambda: len(found := placed(space, "train")) == 3 and found, "the Job's pods")
        began = time.time()
        for pod in pods.values():
            kube.api("PATCH", f"{url_of(pod)}/status", {"status": running(began)})
        plant(release, "a02", "eth0: renamed from tmp1", link_down(14))
        eventually(lambda: forwarded(kube, "a02") == [link_down(14)], "the forwarding")
        assert agent.megabytes() < 60
        agent.kill()
        for victim in ("a01", "a03"):
            plant(release, victim, packet_loss())
            agents.read(ONE, victim)
        for pod in (pods["a01"], pods["a02"], pods["a03"]):
            kube.request("PATCH", f"{url_of(pod)}/status", {"status": ended(began=began, at=time.time())})

        (event,) = eventually(
            lambda: kube.api("GET", f"/api/v1/namespaces/{space.name}/events?fieldSelector=source=topolabel")["items"]
        )
        assert (event["type"], event["involvedObject"]["kind"]) == ("Warning", "Job")
        assert event["message"] == (
            f"Job {space.name}/job/train failed because of link 14 of GPU 0009:01:00 on a02 (hardware). Drain a02."
        )
        assert eventually(lambda: tainted(kube), "the taint") == ["a02"]
        (verdict,) = json.loads(run("attribute", "--workload", f"{space.name}/job/train", "--json").stdout)
        assert ([origin["node"] for origin in verdict["origins"]], verdict["victims"]) == (["a02"], ["a01", "a03"])

        submit(space, "next")
        eventually(lambda: len(placed(space, "next")) == 2 and any(map(is_unschedulable, pods_in(space))), "a refusal")
        assert placed(space, "next").keys() == {"a01", "a03"}

        kube.delete_pod(agent.pod)
        sent = kube.annotations("a02")[kernel_lines.ANNOTATION]
        journal = Journal(
            ReadOnlyDatabase(next(each[5:] for each in release.command(server.pod)[0] if each.startswith("--db=")))
        )
        eventually(journal.entries, "the journal's entry")
        kube.api("DELETE", "/api/v1/nodes/a02")
        kube.add_nodes({"a02": {}})
        kube.patch("a02", annotations={kernel_lines.ANNOTATION: sent})
        eventually(lambda: tainted(kube) == ["a02"] and len(journal.entries()) == 3, "the taint on the new Node")
        agents.pods["a02"] = release.add_pod("agent", "a02")
        agents.read(REPAIR, "a02")
        assert kube.annotations("a02")[kernel_lines.ANNOTATION] == sent, "a restarted agent sends nothing again"
        becomes(kube, keys.STATE, a02="out-for-repair")
        controller.passes()
        kube.set_node_ready("a02", "Unknown")
        becomes(kube, keys.STATE, a02="unknown")
        kube.set_node_ready("a02", "True")
        agents.read(REPAIR, "a02")
        controller.passes()
        assert tainted(kube) == ["a02"]
        rejoined = time.time()
        agents.read(ONE, "a02")
        eventually(lambda: not tainted(kube), "the release")
        assert time.time() - rejoined >= 1, "the settle time, less the rounding of its start"
        eventually(lambda: placed(space, "next").keys() == set(TRAYS), "the waiting pod's start")
        eventually(lambda: [entry.action for entry in journal.entries()] == ["take", "release"] * 2)

    for each in (controller, server):
        assert " error " not in each.log.read_text()
    kube.add_nodes({"n1": {}})
    as_server, as_agent = tries(kube, release.token(server.pod)), tries(kube, release.token(agents.pods["a02"]))
    assert not as_server(annotations(keys.BLAMED))
    for patch in (annotations("topolabel.io/quarantine"), annotations(kernel_lines.ANNOTATION), labels(keys.CLIQUE)):
        assert "the server may change" in as_server(patch)
    assert "only the node that it runs on" in as_agent(annotations(kernel_lines.ANNOTATION))
