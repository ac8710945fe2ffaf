"""The image runs the chart's pods as its own user. `make test-image` runs this; it needs root and takes minutes."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.deploy.rendering import ON, SERVER
from tests.rigs import eventually
from tests.rigs.daemon import Daemon
from tests.rigs.image import Image, inner_process, stop
from tests.server.client import Client, observation
from tests.support import script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

HOST = Cluster(1).hosts["r001-c01"]


@pytest.fixture(scope="module")
def image():
    built = Image()
    yield built
    built.remove()


@pytest.fixture
def start(image, tmp_path):
    """Starts a component's pod from the image."""
    started = []

    def start(release, component, node=None, mounts=()):
        pod = release.add_pod(component, node)
        command = image.pod_command(release, pod, tmp_path, mounts)
        started.append(Daemon(tmp_path / f"{component}.log", [], {}, command))
        release.kube.set_pod_ready(pod, True)
        eventually(lambda: started[-1].status("/healthz") == 200, f"the {component}'s start")
        status = Path(f"/proc/{inner_process(started[-1])}/status").read_text()
        user = pod["spec"]["containers"][0]["securityContext"]["runAsUser"]
        assert re.findall(r"^(?:Uid|Gid|CapEff):\s+(\w+)", status, re.M) == [str(user), str(user), "0" * 16]
        return started[-1]

    yield start
    for daemon in started:
        daemon.kill()
        print(daemon.log.read_text())


def inside(image, *words):
    return subprocess.run(image.command(words), capture_output=True, text=True, timeout=120)


def test_the_root_is_read_only_and_the_scans_tools_are_on_the_path(image):
    assert "Read-only file system" in inside(image, "touch", "/tmp/x").stderr
    assert inside(image, "sh", "-c", "command -v ibnetdiscover && command -v ibstat").returncode == 0


@pytest.mark.parametrize("report_only", [False, True])
def test_the_agent_and_the_controller_label_a_node(kube, install, start, tmp_path, report_only):
    kube.add_nodes({"n1": {"nvidia.com/gpu.present": "true"}})
    release = install({"controller": ON, "agent": {"reportOnly": report_only}})
    script(tmp_path / "nvidia-smi", f"echo '{dumps.smi_xml(HOST)}'")
    agent = start(release, "agent", "n1", [(tmp_path / "nvidia-smi", "/usr/bin/nvidia-smi", "ro")])
    eventually(lambda: agent.status("/readyz") == 200, "the agent's reading")
    assert kube.values(keys.ACCELERATOR) == {"n1": None if report_only else HOST.partition}
    controller = start(release, "controller")
    eventually(lambda: controller.metric('topolabel_nodes{state="ok"}') == 1, "the controller's pass")
    eventually(lambda: kube.values(keys.ACCELERATOR) == {"n1": HOST.partition}, "the label")
    for daemon in (agent, controller):
        assert stop(daemon) == 0
        assert not re.search(r" error |Traceback|Warning", daemon.log.read_text())


def test_the_server_keeps_its_data_on_its_volume(kube, install, start):
    kube.add_nodes({"n1": {keys.GPU_CLIQUE: HOST.partition}})
    server = start(install({"server": SERVER}), "server")
    call = Client(server)
    session = call.open(["n1"], timezone="Europe/Helsinki")
    call("POST", f"{session}/observation", observation([]), 201)
    assert "topolabel" in call("GET", f"{session}/attribution")
    assert "n1" in call("GET", "/")
    assert stop(server) == 0
    assert not re.search(r" error |Traceback|Warning", server.log.read_text())
