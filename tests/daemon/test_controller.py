import subprocess
import threading

import pytest

from tests import link_forms
from tests.rigs import eventually, program
from tests.support import RACK_A, RACK_B, save, script
from topolabel.clients.kubernetes import Kubernetes
from topolabel.daemon.node_watch import NodeWatch
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

QUICK = ("controller", "--debounce=100ms", "--lease-duration=4s")
ONE, TWO = f"{RACK_A}.1", f"{RACK_B}.2"


@pytest.fixture
def nodes(kube):
    kube.add_nodes({name: {keys.GPU_CLIQUE: ONE} for name in ("n1", "n2")})


def converges(kube, **expected):
    eventually(lambda: expected.items() <= kube.values(keys.ACCELERATOR).items(), f"accelerators {expected}")


def test_it_follows_changes_with_no_timer_and_says_so_in_events(kube, nodes, daemon):
    controller = daemon(*QUICK, "--provider=dra", "--interval=1h", "--hold=3s")
    converges(kube, n1=ONE, n2=ONE)
    kube.add_nodes({"n3": {keys.GPU_CLIQUE: TWO}})
    kube.patch("n1", {keys.GPU_CLIQUE: TWO})
    kube.patch("n2", {keys.GPU_CLIQUE: None})
    converges(kube, n1=TWO, n2=None, n3=TWO)

    def said():
        return {(e["involvedObject"]["name"], e["message"]) for e in kube.api("GET", "/api/v1/events")["items"]}

    eventually(lambda: said() >= {("n1", f"partition {ONE} -> {TWO}"), ("n2", "NVLink state ok -> pending")})
    assert controller.metric(f'topolabel_partition_nodes{{partition="{TWO}"}}') == 2
    subprocess.run([program("promtool"), "check", "metrics"], input=controller.get("/metrics").data, check=True)


def test_a_restart_writes_nothing_and_the_timer_heals_what_no_event_tells(kube, nodes, daemon, tmp_path):
    source = save(tmp_path, "map.txt", f"n[1-2]: {ONE}\n")
    first = daemon(*QUICK, "--from", source)
    converges(kube, n1=ONE, n2=ONE)
    assert first.terminate() == 0
    second = daemon(*QUICK, "--from", source, "--interval=300ms")
    second.passes()
    source.unlink()
    eventually(lambda: second.metric('topolabel_errors_total{stage="read"}'))
    assert second.metric("topolabel_node_writes_total") == 0
    save(tmp_path, "new.txt", f"n[1-2]: {TWO}\n").replace(source)
    converges(kube, n1=TWO, n2=TWO)


def test_a_standby_takes_over_from_a_killed_leader(kube, nodes, daemon):
    leader = daemon(*QUICK, "--provider=dra", "--lease-duration=10s")
    converges(kube, n1=ONE)
    standby = daemon(*QUICK, "--provider=dra")
    eventually(lambda: standby.status("/readyz") == 200)
    assert (leader.metric("topolabel_leader"), standby.metric("topolabel_leader")) == (1, 0)
    leader.kill()
    kube.patch("n1", {keys.GPU_CLIQUE: TWO})
    converges(kube, n1=TWO, n2=ONE)


def test_agent_and_controller_outlive_the_api_server_and_never_fight(kube, nodes, daemon, tools, tmp_path):
    host = Cluster(1).hosts["r001-c01"]
    script(tools / "nvidia-smi", f"cat {save(tmp_path, 'ok.xml', dumps.smi_xml(host))}")
    agent = daemon("agent", "--node=n1", "--interval=300ms")
    controller = daemon(*QUICK, "--provider=dra", "--interval=300ms")
    converges(kube, n1=host.partition, n2=ONE)
    kube.stop("kube-apiserver")
    try:
        eventually(lambda: controller.status("/readyz") == 503 and agent.status("/readyz") == 503)
        assert agent.status("/healthz") == controller.status("/healthz") == 200
    finally:
        kube.start_api_server()
    kube.patch("n2", {keys.GPU_CLIQUE: TWO})
    converges(kube, n1=host.partition, n2=TWO)
    before = kube.versions()
    agent.passes()
    controller.passes()
    assert kube.versions() == before


def test_a_watch_from_too_old_a_version_lists_again(kube, nodes):
    watch = NodeWatch(Kubernetes(), threading.Event(), (), ())
    watch.synced, watch._version = True, "1"
    watch.follow()
    assert not watch.synced


def test_it_holds_each_reading_of_the_counters_against_the_one_before(kube, nodes, daemon, tools, tmp_path):
    erring = 'topolabel_bad_links{health="errors",kind="cable"}'
    cluster = Cluster(1, trays=2)
    adapter, _ = link_forms.ends(cluster, "r001-c01 mlx5_0")
    text = save(tmp_path, "errors", link_forms.ibqueryerrors({adapter: {"PortRcvErrors": 777}}))
    count, rising = save(tmp_path, "count", "\n"), save(tmp_path, "rising", "")
    script(tools / "ibnetdiscover", f"cat {save(tmp_path, 'ib', dumps.ibnetdiscover(cluster))}")
    script(tools / "ibqueryerrors", f'[ -e {rising} ] && echo >> {count}; sed "s/== 777/== $(wc -l < {count})/" {text}')
    options = ("--provider=infiniband-bm", "--param=fanout=none", "--param=linkHealth=true", "--interval=300ms")
    controller = daemon(*QUICK, *options)
    eventually(lambda: controller.metric(erring) == 1)
    rising.unlink()
    eventually(lambda: f"{erring} 0.0" in controller.get("/metrics").data.decode())
