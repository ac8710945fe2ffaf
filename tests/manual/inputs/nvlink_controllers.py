"""Two racks with simulated controllers, to which the page's commands are sent."""

from contextlib import ExitStack

from tests.manual.transcripts import Shell
from tests.rigs import nmx
from tests.support import save
from topolabel.demo.cluster import Cluster

SHOWN_CONTROLLERS = "nvsw-r[001-002]"


def prepare(folder, request):
    cluster = Cluster(2)
    cluster.repartition([cluster.hosts["r002-c07"]], 9)
    first = nmx.Rack(cluster.rack("r001"), partition_of={"r001-c17": 7, "r001-c18": 7}, names={7: "tenant-b"})
    second = nmx.Rack(cluster.rack("r002"), names={9: "OFR-r002"})
    save(folder, "gpus.txt", nmx.smi(cluster.hosts.values()))
    stack = ExitStack()
    request.addfinalizer(stack.close)
    addresses = stack.enter_context(nmx.nmx_c(first, second))

    def shell(command):
        assert "url=" not in command or SHOWN_CONTROLLERS in command, "no real host may be asked"
        return run(command.replace(SHOWN_CONTROLLERS, addresses))

    run = Shell()
    return shell
