"""`lldp.enabled` in the chart, and Topograph's LLDP providers as that."""

import pytest

from tests.deploy import rendering
from tests.migration.moving import moved

ON = {"lldp": {"enabled": True}, "controller": {"enabled": True}}


@pytest.mark.parametrize(
    ("socket", "mounted", "at"),
    [
        ("/run/lldpd.socket", {"path": "/run/lldpd.socket", "type": "Socket"}, "/host/lldpd/lldpd.socket"),
        ("/run/lldp/lldpd.socket", {"path": "/run/lldp", "type": "DirectoryOrCreate"}, "/host/lldpd"),
    ],
)
def test_the_agent_gets_the_socket_and_never_all_of_run(socket, mounted, at):
    objects = rendering.render(ON, {"lldp": {"socket": socket}})
    pod = rendering.pod_spec(objects, "agent")
    (container,) = pod["containers"]
    assert ([each["hostPath"] for each in pod["volumes"]], container["volumeMounts"][0]["mountPath"]) == ([mounted], at)
    assert "--lldp=/host/lldpd/lldpd.socket" in container["args"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": ["DAC_OVERRIDE"]}
    assert rendering.config(objects, "controller")["provider"] == ["dra", "lldp-k8s"]


@pytest.mark.parametrize("off", ["agent", "controller"])
def test_it_needs_the_agent_and_a_reader(off):
    assert "lldp.enabled needs" in rendering.refusal(ON, {off: {"enabled": False}})


@pytest.mark.parametrize("name", ["lldp-bm", "lldp-k8s"])
def test_topographs_providers_become_it(name):
    params = {"interfaces": ["eth0", "eth1"], "interfaceRegex": "^rail"}
    objects = rendering.render(moved({"provider": {"name": name, "params": params}, "engine": {"name": "k8s"}}).values)
    settings = rendering.config(objects, "controller")
    assert (settings["provider"], settings["providerParams"]) == (["lldp-k8s"], params)
    assert any(each.startswith("--lldp=") for each in rendering.pod_spec(objects, "agent")["containers"][0]["args"])
