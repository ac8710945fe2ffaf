"""LLDP shows a cable only if one of its ends was read. One that it cannot show is not down."""

from collections.abc import Callable

from topolabel.model import finding_codes as codes
from topolabel.model.cables import Cable
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links.matching import host_key


def among_the_missing(snapshot: Snapshot) -> Callable[[Cable], bool]:
    """Tells, of a cable that the snapshot lacks, whether it was merely not read."""
    if snapshot.lldp_owners is None:  # a stored snapshot has only its findings
        unread = (finding.nodes for finding in snapshot.findings if finding.code == codes.LLDP_UNREAD.name)
        if failed := {host_key(node) for nodes in unread for node in nodes}:
            failed -= {host_key(cable.node) for cable in snapshot.cables}
        return lambda cable: host_key(cable.node) in failed
    read = set(map(host_key, snapshot.lldp_owners))
    read |= {host_key(node) for node, host in snapshot.host_names().items() if host_key(host) in read}
    read |= {host_key(cable.node) for cable in snapshot.cables if cable.node}
    return lambda cable: read.isdisjoint(map(host_key, (cable.node, cable.switch, cable.peer_switch)))
