"""Each cable's health: against what is expected of it where that is known, and else against its neighbours."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from topolabel.base.hostlist import natural_key
from topolabel.model.cables import WORST_FIRST, Cable, CableHealth, Health
from topolabel.model.link_faults import LinkFault
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links import host_cables, matching, slow, unread, uplinks
from topolabel.topology.links.leaf_groups import leaf_groups
from topolabel.topology.links.matching import Comparison, host_key
from topolabel.topology.links.rates import gigabits, is_slower


@dataclass(frozen=True, slots=True)
class ExpectedCabling:
    cables: Sequence[Cable] = ()
    source: str = ""  # in words, such as `the history`
    is_a_plan: bool = False  # then a cable that matches it is right, whatever its neighbours do
    accepted: frozenset[Cable] = frozenset()  # the neighbours dispute these, but the operator does not


def check(snapshot: Snapshot, expected: ExpectedCabling) -> list[CableHealth]:
    """Every cable that is there, and every one that should be."""
    comparison = matching.compare(expected.cables, snapshot.cables)
    known = list(_against_expectation(comparison, snapshot, expected.source))
    settled = _Settled(comparison, expected.is_a_plan)
    disputed = (fault for fault in by_neighbours(snapshot) if fault.cable not in expected.accepted)
    inferred = [fault for fault in disputed if not settled.covers(fault)]
    faults: dict[Cable, CableHealth] = {}
    down = []
    is_unread = unread.among_the_missing(snapshot)
    for fault in (*known, *inferred):
        if fault.health is Health.DOWN:
            if not is_unread(fault.cable):
                down.append(fault)
        elif fault.cable not in faults:
            faults[fault.cable] = fault
        elif (first := faults[fault.cable]).health is not fault.health:
            worse, other = (fault, first) if fault.health is Health.MISWIRED else (first, fault)
            faults[fault.cable] = worse._replace(reason=f"{worse.reason} {other.reason}")
    present = [faults.get(cable) or CableHealth(cable=cable) for cable in snapshot.cables]
    return sorted(_with_reported_faults([*down, *present], snapshot.link_faults), key=_hosts_first)


def of_nodes(entries: Sequence[CableHealth], nodes: Iterable[str]) -> list[CableHealth]:
    """Their cables, and the uplinks of the switches that they are cabled to."""
    hosts = set(map(host_key, nodes))
    own = [entry for entry in entries if host_key(entry.cable.node) in hosts]
    leaves = {entry.cable.switch for entry in own}
    return own + [entry for entry in entries if entry.cable.peer_switch and entry.cable.switch in leaves]


def _with_reported_faults(entries: list[CableHealth], faults: Sequence[LinkFault]) -> list[CableHealth]:
    """A cable that is gone from the scan may be reported by one of its ends alone."""
    if not faults:
        return entries
    places = {end: index for index, entry in enumerate(entries) for end in _known_ends(entry.cable)}
    for fault in faults:
        if not fault.cable:
            continue
        index = next((places[end] for end in _known_ends(fault.cable) if end in places), None)
        if index is None:
            entries.append(CableHealth(cable=fault.cable, health=fault.health, reason=fault.reason))
            continue
        entry = entries[index]
        health = min(entry.health, fault.health, key=WORST_FIRST.index)
        entries[index] = entry._replace(health=health, reason=f"{entry.reason or ''} {fault.reason}".strip())
    return entries


def _known_ends(cable: Cable) -> list[tuple[object, ...]]:
    ends = [
        (cable.switch, cable.port),
        (cable.peer_switch, cable.peer_port),
        (host_key(cable.node), cable.adapter, cable.adapter_port or 1),
    ]
    return [end for end in ends if None not in end]


def by_neighbours(snapshot: Snapshot) -> list[CableHealth]:
    groups = list(leaf_groups(snapshot))
    return [
        *host_cables.faults(groups, snapshot.cables),
        *uplinks.faults(snapshot),
        *slow.faults(groups, snapshot.cables),
    ]


def _against_expectation(comparison: Comparison, snapshot: Snapshot, source: str) -> Iterator[CableHealth]:
    switches = matching.switch_names(snapshot.cables)
    hosts = {host_key(cable.node) for cable in snapshot.cables}
    occupants = {(cable.switch, cable.port): cable for cable in snapshot.cables}
    for cable in comparison.gone:
        absent = [name for name in (cable.switch, cable.peer_switch) if name and name not in switches]
        occupant = occupants.get((cable.switch, cable.port))
        if absent:
            reason = f"The switch {absent[0]} is not in the scan."
        elif occupant:
            reason = f"It is in {source}, but that port now leads to {occupant.far_end}."
        elif cable.node and host_key(cable.node) not in hosts:
            reason = host_cables.HOST_IS_OFF
        else:
            reason = f"It is in {source}, but not in the scan."
        shared_cause = reason if absent or reason == host_cables.HOST_IS_OFF else None
        yield CableHealth(cable=cable._replace(rate=None), health=Health.DOWN, reason=reason, shared_cause=shared_cause)
    for was, now in comparison.moved:
        place = f"between {was.switch_end} and {was.far_end}" if was.peer_switch else f"in {was.switch_end}"
        yield CableHealth(cable=now, health=Health.MISWIRED, reason=f"Going by {source}, it belongs {place}.")
    for was, now in (*comparison.in_place, *comparison.moved):
        if is_slower(now.rate, was.rate):
            yield slow.degraded(now, was.rate, f"{source} has")


class _Settled:
    """What the expected cabling has already decided, so that the neighbours need not be asked."""

    def __init__(self, comparison: Comparison, is_a_plan: bool) -> None:
        vouched_for = comparison.in_place if is_a_plan else []
        self._placed = {now for _, now in (*vouched_for, *comparison.moved)}
        self._rated = {now for was, now in vouched_for if gigabits(was.rate)}
        spoken_of = [*comparison.gone, *(was for was, _ in (*vouched_for, *comparison.moved))]
        self._hosts = {host_key(cable.node) for cable in spoken_of if is_a_plan and cable.node}
        self._places = {place for cable in spoken_of for place in self._places_of(cable)}

    @staticmethod
    def _places_of(cable: Cable) -> set[tuple[str | None, ...]]:
        if cable.peer_switch:
            return {(cable.switch, cable.peer_switch), (cable.peer_switch, cable.switch)}
        return {(host_key(cable.node), part) for part in (cable.switch, cable.adapter) if part}

    def covers(self, fault: CableHealth) -> bool:
        if fault.health is Health.DOWN:
            return host_key(fault.cable.node) in self._hosts or not self._places.isdisjoint(
                self._places_of(fault.cable)
            )
        return fault.cable in (self._placed if fault.health is Health.MISWIRED else self._rated)


def _hosts_first(entry: CableHealth) -> tuple[bool, tuple[str, str], int]:
    cable = entry.cable
    if cable.peer_switch:
        return True, natural_key(cable.switch or ""), cable.port or 0
    return False, natural_key(cable.far_end), cable.port or 0
