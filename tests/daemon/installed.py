"""The chart's controller and agents, for tests of what they do together."""

import os
from dataclasses import replace
from unittest import mock

from tests.rigs import eventually
from tests.support import RACK_A, RACK_B, run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

ONE, TWO, OTHER_RACK = f"{RACK_A}.1", f"{RACK_A}.2", f"{RACK_B}.1"
OPERATOR = {"nvidia.com/gpu.product": "NVIDIA-GB200"}


def values(agents=None, **controller):
    """`agents` is None, "labelling" or "reporting"."""
    return {
        "agent": {"enabled": bool(agents), "reportOnly": agents == "reporting"},
        "controller": {"enabled": True, "interval": "1h", "nodeCondition": False} | controller,
    }


def start_controller(release, *arguments, **environment):
    controller = release.start("controller", "--debounce=50ms", *arguments, **environment)
    controller.release = release
    eventually(lambda: controller.metric("topolabel_passes_total"), "its first pass")
    return controller


def becomes(kube, key, **expected):
    eventually(lambda: expected.items() <= kube.values(key).items(), f"{key} {expected}")


def finding(controller, code):
    return controller.metric(f'topolabel_findings{{code="{code}"}}')


class Agents:
    """Each node's agent, run one reading at a time with its own pod's arguments and token."""

    def __init__(self, release, tools, names):
        self.release = release
        self.tools = tools
        self.pods = {name: release.add_pod("agent", name) for name in names}

    def read(self, partition, *names, condition="ok"):
        domain, clique = partition.split(".")
        host = replace(Cluster(1, trays=1).hosts["r001-c01"], domain=domain, clique=int(clique), condition=condition)
        script(self.tools / "nvidia-smi", f"cat {save(self.tools, 'smi.xml', dumps.smi_xml(host))}")
        for name in names:
            arguments, environment = self.release.command(self.pods[name])
            with mock.patch.dict(os.environ, environment):
                run(*arguments, "--once")
            self.release.kube.set_pod_ready(self.pods[name], True)

    def crash(self, name):
        self.release.kube.set_pod_ready(self.pods[name], False)
