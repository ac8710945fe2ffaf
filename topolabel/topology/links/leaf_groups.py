"""The hosts of each leaf group that can be held against each other."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from topolabel.base.grouping import grouped
from topolabel.model.cables import Cable
from topolabel.model.snapshot import Snapshot
from topolabel.topology.fabric.naming import name_pattern
from topolabel.topology.racks import shared_name

Value = TypeVar("Value", bound=Hashable)


@dataclass(frozen=True, slots=True)
class LeafGroup:
    name: str
    switches: list[str]  # those of its chips that have a cable to a host
    hosts: dict[str, list[Cable]]  # each host with all its cables, wherever they lead


def majority(values: Iterable[Value], share: float = 0.5) -> Value | None:
    """The value that at least two of them have, and more than `share` of them."""
    counts = Counter(values)
    for value, count in counts.most_common(1):
        if count > 1 and count > share * counts.total():
            return value
    return None


def box_of(switch: str | None) -> str:
    return (switch or "").partition("/")[0]


def leaf_groups(snapshot: Snapshot) -> Iterator[LeafGroup]:
    """A group appears once for each kind of host in it, so that a storage server is never held against a tray."""
    group_of = {switch: group.name for group in snapshot.switch_groups if group.tier == 0 for switch in group.members}
    cables_of = grouped((cable for cable in snapshot.cables if cable.node), lambda cable: cable.node or "")
    homes = _homes(snapshot, cables_of, group_of)
    with_gpus = {node.name for node in snapshot.nodes if node.gpus or node.domain}
    for name, members in grouped(homes, homes.__getitem__).items():
        hosts = {host: cables_of.get(host, []) for host in members}
        switches = {cable.switch for cables in hosts.values() for cable in cables if cable.switch}
        own_switches = sorted(switch for switch in switches if group_of.get(box_of(switch)) == name)
        for kind in _kinds(hosts, with_gpus) if own_switches else ():
            yield LeafGroup(name=name, switches=own_switches, hosts={host: hosts[host] for host in kind})


def _homes(snapshot: Snapshot, cables_of: dict[str, list[Cable]], group_of: dict[str, str]) -> dict[str, str]:
    """Each host's group is where most of its cables go. With none or a tie, it is where the rest of its rack is."""
    homes: dict[str, str] = {}
    undecided: dict[str, list[str]] = {node.name: [] for node in snapshot.nodes if node.domain}
    for host, cables in cables_of.items():
        votes = Counter(group_of[box] for cable in cables if (box := box_of(cable.switch)) in group_of)
        undecided[host] = [group for group, count in votes.items() if count == max(votes.values())]
        if len(undecided[host]) == 1:
            homes[host] = undecided.pop(host)[0]
    racks = {host: shared_name([host]) for host in cables_of} | {n.name: n.domain for n in snapshot.nodes if n.domain}
    rack_homes = {rack: majority(map(homes.get, hosts)) for rack, hosts in grouped(homes, racks.get).items() if rack}
    for host, candidates in undecided.items():
        rack_home = rack_homes.get(racks[host] or "")
        if rack_home and (rack_home in candidates or host not in cables_of):
            homes[host] = rack_home
        elif candidates:
            homes[host] = candidates[0]
    return homes


def _kinds(hosts: dict[str, list[Cable]], with_gpus: set[str]) -> Iterable[Sequence[str]]:
    """Hosts are of one kind if they have GPUs, or are named and cabled like most of the group."""
    patterns = {host: name_pattern(host) for host in hosts}
    gpu_hosts = [host for host in hosts if host in with_gpus]
    usual_pattern = majority(patterns[host] for host in gpu_hosts or hosts)
    counts = Counter(len(hosts[host]) for host in gpu_hosts or hosts)
    usual_count = max(counts, key=lambda count: (counts[count], count))
    sparse = {host for host, cables in hosts.items() if 2 * len(cables) < usual_count and host not in with_gpus}
    builds = {host: (patterns[host], frozenset(cable.adapter for cable in hosts[host])) for host in sparse}
    built_alike = Counter(builds.values())

    def kind(host: str) -> tuple[str, bool] | None:
        if host in with_gpus:
            return None
        # One host with few cables among others of its name has lost some; several with the same ones were built so.
        built_sparse = host in sparse and (built_alike[builds[host]] > 1 or usual_pattern is None)
        if usual_pattern in (None, patterns[host]) and not built_sparse:
            return None
        return patterns[host], built_sparse

    return grouped(hosts, kind).values()
