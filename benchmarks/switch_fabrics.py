"""10,008 hosts on four rails, from LLDP, UFM and NetQ."""

import os
import tempfile
from pathlib import Path

from measure import TOPOLABEL, run

from tests import fabric_forms, lldp_forms
from tests.rigs.loopback import serving
from tests.rigs.netq import PASSWORD, USERNAME, Netq
from tests.rigs.ufm import TOKEN, Ufm
from topolabel.demo.cluster import Cluster

RACKS = 556


def main(folder):
    cluster = Cluster(RACKS)
    tables = lldp_forms.tables(cluster)
    for number, table in enumerate(tables.values()):
        table.append(
            lldp_forms.Seen("eno1", f"tor-{number // 36}", lldp_forms.mac(number // 36), f"swp{number % 36 + 1}")
        )
    print("| Source | CPU s | Peak MB |\n|---|---|---|")
    (folder / "hosts").mkdir()
    for name, table in tables.items():
        (folder / "hosts" / f"{name}.json").write_text(lldp_forms.json0(table))
    report("LLDP, a file of `json0` for each host", "--from", folder / "hosts")
    for name in ("keyvalue", "json", "json0"):
        file = folder / "all.txt"
        file.write_text(lldp_forms.behind_pdsh(tables, lldp_forms.FORMS[name]))
        report(f"LLDP, `{name}` behind pdsh ({file.stat().st_size / 1e6:.0f} MB)", "--from", file)
    os.environ["UFM_TOKEN"] = TOKEN
    with serving(Ufm(fabric_forms.ufm(cluster))) as url:
        report("`ufm`", "--provider=ufm", f"--param=url={url}")
    os.environ.update(NETQ_USERNAME=USERNAME, NETQ_PASSWORD=PASSWORD)
    with serving(Netq({"hall": fabric_forms.netq(cluster)})) as url:
        report("`netq`, the switches", "--provider=netq", f"--param=url={url}", "--param=only=switches")


def report(title, *options):
    cost = run([TOPOLABEL, "show", *map(str, options)])
    print(f"| {title} | {cost.cpu:.1f} | {cost.megabytes:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
