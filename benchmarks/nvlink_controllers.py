"""10,008 trays from NMX-C and from NMX-M, beside their GPUs' readings."""

import os
import tempfile
from pathlib import Path

from measure import TOPOLABEL, run

from tests.rigs import nmx
from tests.rigs.loopback import serving
from topolabel.demo.cluster import Cluster

RACKS = 556


def main(folder):
    cluster = Cluster(RACKS, rails=0, spines=1)
    hosts = list(cluster.hosts.values())
    racks = [nmx.Rack(hosts[start : start + 18]) for start in range(0, len(hosts), 18)]
    (folder / "smi.txt").write_text(nmx.smi(hosts))
    show = [TOPOLABEL, "show", "--from", folder / "smi.txt"]
    print("| Source | CPU s | Peak MB |\n|---|---|---|")
    with nmx.nmx_c(*racks) as addresses:
        report("`nmx-c`, 556 controllers", [*show, "--provider=nmx-c", f"--param=url={addresses}"])
    os.environ.update(NETQ_USERNAME="ann", NETQ_PASSWORD="hunter2")
    with serving(nmx.nmx_m(nmx.nmx_m_lists(racks), largest_page=2000)) as url:
        report("NMX-M in `netq`", [*show, "--provider=netq", f"--param=url={url}"])


def report(title, command):
    cost = run(list(map(str, command)))
    print(f"| {title} | {cost.cpu:.1f} | {cost.megabytes:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
