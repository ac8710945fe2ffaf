"""Two small racks as LLDP tables, and behind a simulated UFM and NetQ that stand in for the page's addresses."""

from tests import fabric_forms, lldp_forms
from tests.manual.transcripts import Shell
from tests.rigs import netq, ufm
from tests.rigs.loopback import serving
from tests.support import save
from topolabel.demo.cluster import Cluster


def prepare(folder, request):
    monkeypatch = request.getfixturevalue("monkeypatch")
    monkeypatch.setenv("UFM_TOKEN", ufm.TOKEN)
    monkeypatch.setenv("NETQ_USERNAME", netq.USERNAME)
    monkeypatch.setenv("NETQ_PASSWORD", netq.PASSWORD)
    cluster = Cluster(2, trays=4)
    servers = {"https://ufm01": ufm.Ufm(fabric_forms.ufm(cluster)), "https://netq01": netq.Netq()}
    servers["https://netq01"].reset({"hall": fabric_forms.netq(cluster)})

    save(folder, "lldp.txt", lldp_forms.behind_pdsh(lldp_forms.tables(cluster)))
    spines = {name: own for name, own in lldp_forms.tables(cluster, switches=True).items() if "spine" in name}
    save(folder, "spines.txt", lldp_forms.behind_pdsh(spines))
    cluster.unplug("r002-c03 mlx5_1")
    today = {name: own for name, own in lldp_forms.tables(cluster).items() if name != "r001-c02"}
    failure = "pdsh@admin: r001-c02: ssh exited with exit code 255\n"
    save(folder, "lldp-today.txt", lldp_forms.behind_pdsh(today) + failure)

    def shell(command):
        for address, server in servers.items():
            if address in command:
                with serving(server) as url:
                    return Shell()(command.replace(address, url))
        assert "--provider" not in command
        return Shell()(command)

    return shell
