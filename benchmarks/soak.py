"""The agent and the controller under ten minutes of churn: their memory, and whether they write needlessly."""

import os
import random
import tempfile
import time
from pathlib import Path

from tests.rigs import eventually, without_extras
from tests.rigs.daemon import Daemon
from tests.rigs.kubernetes import NODES, ControlPlane
from tests.support import save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

SECONDS = 600


def churn(kube, folder, host, others, daemons):
    """Returns how many changes called for a write from each daemon, and their memory after the first and last minute."""
    rng, needed, memory = random.Random(0), [1, len(others)], []
    began = time.monotonic()
    turn = 0
    while time.monotonic() - began < SECONDS:
        turn += 1
        name, clique = others.pop(rng.randrange(len(others))), f"{host.domain}.{turn}"
        if turn % 2:
            kube.patch(name, {keys.GPU_CLIQUE: clique})
        else:  # replaced by a node of another name
            kube.api("DELETE", f"{NODES}/{name}")
            kube.add_nodes({(name := f"new-{turn}"): {keys.GPU_CLIQUE: clique}})
        others.append(name)
        needed[1] += 1
        kube.patch(rng.choice(others), {"unrelated": str(turn)})
        if turn % 10 == 0:
            host.clique, needed[0] = turn, needed[0] + 1
            save(folder, "next.xml", dumps.smi_xml(host)).replace(folder / "smi.xml")
        time.sleep(0.5)
        if not memory and time.monotonic() - began > 60:
            memory.append([daemon.megabytes("VmRSS") for daemon in daemons])
    return needed, [*memory, [daemon.megabytes("VmRSS") for daemon in daemons]]


def main():
    host, *rest = Cluster(12).hosts.values()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kube, daemons = ControlPlane(folder), []
        try:
            kube.start()
            kube.add_nodes({host.name: {}} | {other.name: {keys.GPU_CLIQUE: other.partition} for other in rest})
            script(folder / "nvidia-smi", f"cat {save(folder, 'smi.xml', dumps.smi_xml(host))}")
            environment = {"KUBECONFIG": kube.kubeconfig(), "PATH": f"{folder}:{os.environ['PATH']}"}
            environment |= without_extras(folder)
            for arguments in (
                ["agent", f"--node={host.name}", "--interval=500ms"],
                ["controller", "--provider=dra", "--debounce=200ms"],
            ):
                daemons.append(Daemon(folder / f"{arguments[0]}.log", arguments, environment))
                daemons[-1].passes(1)
            needed, memory = churn(kube, folder, host, [other.name for other in rest], daemons)
            eventually(lambda: kube.values(keys.ACCELERATOR) == kube.values(keys.GPU_CLIQUE))
            print("| Part | Memory after 1 and 10 minutes | Writes, and changes that called for one |\n|---|---|---|")
            for name, daemon, changes, early, late in zip(
                ("Agent", "Controller"), daemons, needed, *memory, strict=True
            ):
                writes = daemon.metric("topolabel_node_writes_total")
                print(f"| {name} | {early:.0f} MB, {late:.0f} MB | {writes:.0f}, {changes} |")
        finally:
            for daemon in daemons:
                daemon.kill()
            kube.stop()


if __name__ == "__main__":
    main()
