"""The bad links that some nodes' traffic can cross."""

from collections.abc import Collection, Iterator, Sequence

from topolabel.model.cables import Cable, Health
from topolabel.model.link_faults import LinkFault
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links import matching
from topolabel.topology.links.matching import host_key


def faults_near(snapshot: Snapshot, nodes: Collection[str]) -> list[LinkFault]:
    """Of these nodes' NVLinks and cables, and of the uplinks of the switches that they are cabled to.

    An entry of a history also gives, with no times, the cables that earlier entries had and that it lacks.
    """
    if not (faults := [*snapshot.link_faults, *_pulled(snapshot)]):
        return []
    is_near = Reach(nodes, [*snapshot.cables, *snapshot.cable_memory.lost]).includes
    return [fault for fault in faults if is_near(fault.node, fault.cable)]


class Reach:
    def __init__(self, nodes: Collection[str], cables: Sequence[Cable]) -> None:
        self._hosts = set(map(host_key, nodes))
        self._leaves = {cable.switch for cable in cables if cable.switch and host_key(cable.node) in self._hosts}

    def includes(self, node: str | None, cable: Cable | None) -> bool:
        return host_key(node) in self._hosts or bool(cable and cable.peer_switch and cable.switch in self._leaves)


def _pulled(snapshot: Snapshot) -> Iterator[LinkFault]:
    if not (lost := snapshot.cable_memory.lost):
        return
    told = {(fault.cable.switch, fault.cable.port) for fault in snapshot.link_faults if fault.cable}
    for cable in matching.compare(lost, snapshot.cable_memory.stand_ins).gone:
        if (cable.switch, cable.port) not in told:
            reason = "It is in the history, but not in the scan."
            yield LinkFault(health=Health.DOWN, reason=reason, source="the history", cable=cable._replace(rate=None))
