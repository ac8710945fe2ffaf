"""IMEX's nodes_config.cfg for a node's partition."""

from topolabel.base import hostlist
from topolabel.base.errors import InputError
from topolabel.base.option import Option
from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot

OPTIONS = (Option(name="node", metavar="NAME", help="List the partition of this node.", required=True),)


def generate(snapshot: Snapshot, request: GeneratorRequest) -> Generated:
    return Generated(nodes_config(snapshot, snapshot.node_called(request.options["node"])))


def nodes_config(snapshot: Snapshot, node: Node) -> str:
    """Addresses where every member has one, else names.

    Peers compare their files, so every member gets the same bytes. IMEX is not known to allow a comment.
    """
    if not node.partition:
        reason = f": {node.reason}" if node.reason else ""
        raise InputError(f"{node.name} is {node.state}, so it has no partition to list{reason}")
    addresses = {member.name: member.address or "" for member in snapshot.partitions()[node.partition]}
    names = hostlist.ordered(addresses)
    lines = [addresses[name] for name in names] if all(addresses.values()) else names
    for line in lines:
        if not hostlist.is_host_name(line.replace(":", "0")):  # an IPv6 address has colons
            raise InputError(f"{line!r} is not a host name or an address")
    return "".join(f"{line}\n" for line in lines)
