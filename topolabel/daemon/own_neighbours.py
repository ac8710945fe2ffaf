"""The agent's look at its own node's LLDP neighbours."""

from topolabel.base.errors import InputError
from topolabel.base.logs import log
from topolabel.clients import process
from topolabel.model.kube_node import KubeNode
from topolabel.model.label_keys import REPORT
from topolabel.model.neighbours import NeighbourTable
from topolabel.providers.lldp import lldpctl
from topolabel.store import agent_report
from topolabel.topology.lldp.uplinks import is_virtual

_MOST_NEIGHBOURS = 128  # all of a node's annotations share 256 kB


class OwnNeighbours:
    def __init__(self, socket: str, timeout: float) -> None:
        self._command = lldpctl.command(socket)
        self._timeout = timeout

    def read(self, node: KubeNode) -> NeighbourTable:
        """When lldpctl fails, the neighbours that were published last stay."""
        result = process.run(self._command, self._timeout)
        table = lldpctl.from_result(node.name, result)
        if not table.problem:
            # Pods come and go, and each would cost a write.
            cabled = tuple(each for each in table.neighbours if not is_virtual(each.interface))
            return table._replace(neighbours=cabled[:_MOST_NEIGHBOURS])
        last = _published(node)
        if table.problem != last.problem:
            log.warning("%s: the LLDP neighbours could not be read: %s", node.name, table.problem)
        return last._replace(problem=table.problem)


def _published(node: KubeNode) -> NeighbourTable:
    try:
        return agent_report.loads(node.annotations.get(REPORT, ""), node.name).lldp or NeighbourTable(node.name)
    except InputError:
        return NeighbourTable(node.name)
