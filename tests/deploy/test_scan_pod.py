"""The scan's pod, with the chart's arguments and token, on a simulated fabric."""

import subprocess

from tests.deploy.rendering import ON
from tests.rigs import eventually
from tests.rigs.chart import NAMESPACE
from tests.rigs.infiniband import Ibsim
from tests.support import TOPOLABEL, script
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as keys

READ_ERRORS = 'topolabel_errors_total{stage="read"}'


def test_it_is_ready_while_scans_are_published_and_a_renamed_controller_reads_them(kube, install, tools, tmp_path):
    cluster = Cluster(2, trays=2)
    kube.add_nodes({name: {keys.GPU_CLIQUE: host.partition} for name, host in cluster.hosts.items()})
    values = {"nameOverride": "ib", "agent": {"enabled": False}, "controller": ON}
    release = install(values | {"fabricScan": ON | {"interval": "500ms"}})
    scan = release.start("fabric")
    eventually(lambda: scan.metric(READ_ERRORS), "a failed scan")
    assert (scan.status("/healthz"), scan.status("/readyz")) == (200, 503)

    ibsim = Ibsim(cluster, tmp_path, "r001-c01 mlx5_0")
    try:
        ibsim.put_on_path(tools)
        scan.passes()
        assert scan.status("/readyz") == 200
        script(tools / "ibnetdiscover", "exit 1")
        eventually(lambda: scan.status("/readyz") == 503, "a failed scan")
    finally:
        ibsim.stop()
    release.start("controller").passes(1)
    assert kube.values(keys.tier_key(0))["r002-c01"] == "leaf-r002-0"


def test_without_listen_it_opens_no_port(kube, tmp_path):
    log = tmp_path / "log"
    with log.open("w") as output:
        scan = subprocess.Popen([*TOPOLABEL, "scan-fabric", f"--namespace={NAMESPACE}"], stderr=output)
    try:
        eventually(lambda: " error " in log.read_text(), "the first scan")
        assert "metrics and health" not in log.read_text()
    finally:
        scan.kill()
        scan.wait()
