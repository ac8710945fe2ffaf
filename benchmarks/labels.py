"""Label writes against bare merge patches, and the agent's memory, on a real API server."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import TOPOLABEL, run, timed

from tests.rigs import eventually, without_extras
from tests.rigs.daemon import Daemon
from tests.rigs.kubernetes import NODES, ControlPlane
from tests.support import save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys


def add_realistic(kube, hosts):
    """100 labels and 50 images, as on a node with the GPU Operator and node-feature-discovery."""
    features = {f"feature.node.kubernetes.io/cpu-cpuid.FEATURE{n:03d}": "true" for n in range(97)}
    images = [{"names": [f"registry.example/team/image-{n}@sha256:{n:064x}"], "sizeBytes": 10**9} for n in range(50)]

    def add(host):
        labels = features | {
            keys.HOSTNAME: host.name,
            keys.GPU_CLIQUE: host.partition,
            "nvidia.com/gpu.product": "GB200",
        }
        kube.api("POST", NODES, {"metadata": {"name": host.name, "labels": labels}, "status": {"images": images}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, hosts))


def write_rates(kube, folder, hosts):
    def bare(turn):
        labels = dict.fromkeys([keys.ACCELERATOR, keys.CLIQUE, keys.DOMAIN, keys.SCOPE, keys.STATE], f"bare-{turn}")

        def patch(host):
            assert kube.request("PATCH", f"{NODES}/{host.name}", {"metadata": {"labels": labels}}).status == 200

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(patch, hosts))

    source = save(folder, "map.txt", "".join(f"{host.name}: {host.partition}\n" for host in hosts))
    turns = [
        (timed(lambda turn=turn: bare(turn)), run([TOPOLABEL, "label", f"--from={source}"]).seconds)
        for turn in range(3)
    ]
    assert set(kube.values(keys.STATE).values()) == {"ok"}
    return [len(hosts) / min(seconds) for seconds in zip(*turns, strict=True)]


def peak(folder, passes, *arguments, **environment):
    daemon = Daemon(folder / "daemon.log", arguments, environment | without_extras(folder))
    try:
        eventually(lambda: daemon.metric("topolabel_passes_total") >= passes, patience=600)
        return daemon.megabytes()
    finally:
        daemon.kill()


def main():
    hosts = list(Cluster(56).hosts.values())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kube = ControlPlane(folder)
        try:
            kube.start()
            os.environ["KUBECONFIG"] = str(kube.kubeconfig())
            add_realistic(kube, hosts)
            bare, ours = write_rates(kube, folder, hosts)
            print("| Measure | Result |\n|---|---|")
            said = f"{ours:.0f}/s against {bare:.0f}/s: {ours / bare:.2f}"
            print(
                f"| `label` on 1,008 nodes, against bare patches | {said} |",
                flush=True,
            )
            # As long as a real GB200's, most of which is clock tables.
            clocks = "<supported_clocks>\n" + "<supported_graphics_clock>2062 MHz</supported_graphics_clock>\n" * 450
            xml = dumps.smi_xml(hosts[0]).replace("</gpu>", f"{clocks}</supported_clocks></gpu>")
            script(folder / "nvidia-smi", f"cat {save(folder, 'smi.xml', xml)}")
            path = f"{folder}:{os.environ['PATH']}"
            agent = peak(folder, 50, "agent", f"--node={hosts[0].name}", "--interval=100ms", PATH=path)
            print(f"| Agent, peak over 50 readings | {agent:.0f} MB |", flush=True)
        finally:
            kube.stop()


if __name__ == "__main__":
    main()
