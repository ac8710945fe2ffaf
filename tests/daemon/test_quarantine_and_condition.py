"""The controller's quarantine and node condition, with the chart's token."""

from tests.daemon.installed import ONE, Agents, becomes, finding, start_controller, values
from tests.rigs import eventually
from tests.support import run
from topolabel.model import label_keys as keys


def condition(kube, name):
    listed = kube.api("GET", f"/api/v1/nodes/{name}")["status"]["conditions"]
    assert "Ready" in [each["type"] for each in listed]
    return next((each["status"] for each in listed if each["type"] == keys.CONDITION), None)


def tainted(kube):
    return {
        node["metadata"]["name"] for node in kube.api("GET", "/api/v1/nodes")["items"] if node["spec"].get("taints")
    }


def test_it_taints_within_the_budget_and_returns_by_its_own_clock(kube, install, tools):
    names = ["n1", "n2", "n3", "n4"]
    kube.add_nodes({name: {} for name in (*names, "cpu")})
    release = install(values("labelling", nodeCondition=True))
    agents = Agents(release, tools, names)
    agents.read(ONE, "n3", "n4")
    agents.read(ONE, "n1", "n2", condition="lost")
    without = start_controller(release)
    eventually(lambda: [condition(kube, name) for name in ("n1", "n3", "cpu")] == ["False", "True", None])
    assert tainted(kube) == set(), "it is off by default"
    without.terminate()

    release.upgrade(
        values("labelling", nodeCondition=True) | {"quarantine": {"enabled": True, "maxNodes": 1, "settle": "2s"}}
    )
    controller = start_controller(release)
    eventually(lambda: tainted(kube) == {"n1"} and finding(controller, "change-withheld"))
    agents.read(ONE, "n1")
    eventually(lambda: tainted(kube) == {"n2"} and condition(kube, "n1") == "True")
    agents.crash("n3")
    becomes(kube, keys.STATE, n3="unknown")
    eventually(lambda: condition(kube, "n3") == "Unknown")
    controller.terminate()
    run("label", "--remove")
    assert (condition(kube, "n1"), tainted(kube), list(kube.annotations("n2"))) == (None, {"n2"}, [keys.QUARANTINE])


def test_without_the_right_to_the_condition_it_says_so_and_labels_all_the_same(kube, install, daemon):
    kube.add_nodes({"n1": {keys.GPU_CLIQUE: ONE}})
    release = install(values())
    _, environment = release.command(release.add_pod("controller"))
    controller = daemon("controller", "--provider=dra", "--interval=200ms", **environment)
    eventually(lambda: finding(controller, "condition-forbidden"))
    assert (kube.values(keys.ACCELERATOR), " error " in controller.log.read_text()) == ({"n1": ONE}, False)
