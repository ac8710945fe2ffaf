"""The controller on a real API server, with a reporting agent on every node: idle cost, reaction time and memory."""

import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from labels import add_realistic

from tests.rigs import eventually
from tests.rigs.daemon import Daemon
from tests.rigs.kubernetes import NODES, ControlPlane
from topolabel.clients.process import CommandResult
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys
from topolabel.providers.gpu.nvidia_smi import from_result
from topolabel.store import agent_report

IDLE_MINUTES = 3


def report(kube, host):
    node = from_result(host.name, CommandResult(status=0, stdout=dumps.smi_xml(host), stderr="")).node
    adapters = tuple(f"{abs(hash((host.name, rail))):016x}" for rail in range(4))
    text = agent_report.dumps(agent_report.AgentReport(pod=f"topolabel/{host.name}/", node=node, adapters=adapters))
    kube.patch(host.name, annotations={keys.REPORT: text})


def add_nodes_with_agents(kube, hosts):
    def add_agent(host):
        kube.set_pod_ready(kube.add_pod(host.name, host.name, "topolabel"), True)
        report(kube, host)

    add_realistic(kube, hosts)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_agent, hosts))


@contextmanager
def churning(kube, hosts):
    """Each second, some node's unrelated label changes."""
    stop = threading.Event()

    def churn():
        for turn in count():
            if stop.wait(1):
                return
            kube.patch(hosts[turn % len(hosts)].name, {"example.com/load": str(turn)})

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def settled_controller(folder, nodes_to_label):
    controller = Daemon(folder / "controller.log", ["controller", "--provider=dra", "--agents"], {})
    try:
        eventually(lambda: controller.metric("topolabel_node_writes_total") >= nodes_to_label, patience=900)
        eventually(lambda: controller.metric("topolabel_passes_total") >= 2, patience=900)  # the conditions too
        time.sleep(5)
        yield controller
    finally:
        controller.kill()


def reaction_time(kube, host):
    host.clique += 1
    began = time.perf_counter()
    report(kube, host)
    eventually(lambda: kube.api("GET", f"{NODES}/{host.name}")["metadata"]["labels"][keys.CLIQUE] == host.partition)
    return time.perf_counter() - began


def row(measure, result):
    print(f"| {measure} | {result} |", flush=True)


def main():
    hosts = list(Cluster(278).hosts.values())[:5000]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kube = ControlPlane(folder)
        try:
            kube.start()
            os.environ["KUBECONFIG"] = str(kube.kubeconfig())
            add_nodes_with_agents(kube, hosts[:2000])
            print("| Measure | Result |\n|---|---|")
            with settled_controller(folder, 2000) as controller, churning(kube, hosts[:2000]):
                series = ("process_cpu_seconds_total", "topolabel_passes_total")
                before = [controller.metric(name) for name in series]
                time.sleep(60 * IDLE_MINUTES)
                cpu, passes = (
                    (controller.metric(name) - start) / IDLE_MINUTES for name, start in zip(series, before, strict=True)
                )
                row("Idle at 2,000 nodes, each minute", f"{cpu:.2f} CPU-seconds, {passes:.1f} passes")
                slowest = max(reaction_time(kube, host) for host in hosts[:2000:200])
                row("From a new clique to its label, slowest of 10", f"{slowest:.1f} s")
            add_nodes_with_agents(kube, hosts[2000:])
            with settled_controller(folder, 3000) as controller:
                slowest = max(reaction_time(kube, host) for host in hosts[1:5000:500])
                row("The same at 5,000 nodes, with no churn", f"{slowest:.1f} s")
                row("Peak memory at 5,000 nodes", f"{controller.megabytes():.0f} MB")
        finally:
            kube.stop()


if __name__ == "__main__":
    main()
