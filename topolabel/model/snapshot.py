"""All that is known about a cluster at one moment."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from topolabel.base import hostlist, hostnames
from topolabel.base.errors import InputError
from topolabel.model.cables import Cable, CableMemory, SwitchGroup
from topolabel.model.finding_codes import UPPER_TIERS_UNSEEN
from topolabel.model.findings import Finding
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport
from topolabel.model.nodes import Availability, Node, Scheduling
from topolabel.model.readings import Aspect


@dataclass(frozen=True, slots=True)
class Snapshot:
    taken_at: datetime
    nodes: tuple[Node, ...]
    findings: tuple[Finding, ...] = ()
    covers: frozenset[Aspect] = frozenset()
    switch_groups: tuple[SwitchGroup, ...] = ()
    racks: Mapping[str, str] = field(default_factory=dict)  # domain -> the name that the operator gave it
    # Most runs never look at the cables, and there are eight for each node, so they are listed on demand.
    list_cables: Callable[[], Sequence[Cable]] = field(default=tuple, compare=False, repr=False)
    # Where the cables come from LLDP, the hosts and switches whose tables were read. It is not stored.
    lldp_owners: frozenset[str] | None = field(default=None, compare=False, repr=False)
    has_old_gpu_readings: bool = False  # a source of them failed, and its last good reading stands in
    cable_memory: CableMemory = field(default_factory=CableMemory)  # only in a history
    link_faults: tuple[LinkFault, ...] = ()  # of the whole fabric, whichever nodes were chosen
    link_reports: tuple[LinkReport, ...] = ()  # the counters that the next reading is held against
    # By source, when what it says of the hardware was true. It is not stored.
    source_dates: Mapping[str, datetime] = field(default_factory=dict, compare=False, repr=False)

    @property
    def dated(self) -> datetime:
        """When the oldest of its data was true."""
        return min(self.source_dates.values(), default=self.taken_at)

    @property
    def cables(self) -> Sequence[Cable]:
        """Of the whole fabric, whichever nodes were chosen. Empty where no source tells of cables."""
        return self.list_cables()

    @property
    def has_unseen_tiers(self) -> bool:
        """Whether switches that no source shows join its topmost groups."""
        return any(finding.code == UPPER_TIERS_UNSEEN.name for finding in self.findings)

    def spelled_as(self, names: Collection[str]) -> "Snapshot":
        """With its nodes under these names, where they are the same hosts."""
        ours = hostnames.Spellings(rank=1, names=[node.name for node in self.nodes])
        aliases = hostnames.match([hostnames.Spellings(rank=0, names=names), ours]).aliases
        if own := {node.host_name: node.name for node in self.nodes if node.host_name}:
            aliases |= self._by_host_name(own, names, aliases)
        return replace(
            self, nodes=tuple(n._replace(name=aliases[n.name]) if n.name in aliases else n for n in self.nodes)
        )

    def _by_host_name(self, own: dict[str, str], names: Collection[str], aliases: dict[str, str]) -> dict[str, str]:
        """For the names that are no node's, but are the host name of one node that was not matched otherwise."""
        matched = {aliases.get(node.name, node.name) for node in self.nodes}.intersection(names)
        uses = Counter(node.host_name for node in self.nodes)
        left = set(names) - matched
        hosts = hostnames.match([hostnames.Spellings(rank=0, names=left), hostnames.Spellings(rank=1, names=own)])
        spelled = {node: hosts.aliases.get(host, host) for host, node in own.items() if uses[host] == 1}
        return {node: name for node, name in spelled.items() if name in left and aliases.get(node, node) not in matched}

    def host_names(self) -> dict[str, str]:
        """By node, where the scheduler calls a host otherwise than it calls itself."""
        return {node.name: node.host_name for node in self.nodes if node.host_name}

    def with_drained(self, names: Collection[str]) -> "Snapshot":
        def drained(node: Node) -> Node:
            return node._replace(
                scheduling=(node.scheduling or Scheduling())._replace(availability=Availability.DRAINED)
            )

        return replace(self, nodes=tuple(drained(node) if node.name in names else node for node in self.nodes))

    def node_called(self, name: str) -> Node:
        for node, spelled in zip(self.nodes, self.spelled_as([name]).nodes, strict=True):
            if spelled.name == name:
                return node
        raise InputError(
            f"no one node is called {name!r}; the sources name {hostlist.brief(n.name for n in self.nodes) or 'none'}"
        )

    def partitions(self) -> dict[str, list[Node]]:
        members: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.partition:
                members.setdefault(node.partition, []).append(node)
        return members
