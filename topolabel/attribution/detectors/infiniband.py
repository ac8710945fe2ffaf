"""Tells a port from a leaf by how many hosts lost the same rail, and both from a path that nobody can place."""

import re
from collections.abc import Iterator
from math import inf

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case, bursts
from topolabel.attribution.timeline import BURST
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event

_AT_ONCE = 3  # seconds
_LONGEST_RETRYING = 300  # seconds; NCCL gives up after about 30 by default, and sites raise that


def ports(case: Case) -> Iterator[Candidate]:
    has_retries = bool(case.symptoms_tagged("ib-retry"))
    by_rail = grouped(case.tagged("ib-port"), lambda event: (case.place(event.node).leaf, event.fields.get("device")))
    for (leaf, _), own in by_rail.items():
        for burst in bursts(own):
            hosts = grouped(burst, lambda event: event.node)
            strangers = [] if leaf else _at_the_same_moment(case, burst[0])
            if len({*hosts, *(event.node for event in strangers)} - {None}) >= (2 if leaf else 3):
                confidence = "low" if not leaf else "high" if len(hosts) > 2 else "medium"
                yield case.inferred(
                    "ib-switch-failed", burst + strangers, node=None, switch=leaf, confidence=confidence
                )
            else:
                confidence = "high" if has_retries else "medium"
                yield from (case.proposed_by(events, confidence=confidence) for events in hosts.values())


def _at_the_same_moment(case: Case, own: Event) -> list[Event]:
    """Where the leaves are not known, hosts outside the job show a leaf's failure by losing the same rail at once."""
    return [
        event
        for event in case.context.lost_ports
        if event.node not in case.places and event.fields.get("device") == own.fields.get("device")
        if event.time and own.time and abs(event.time - own.time) <= _AT_ONCE
    ]


def is_a_device_name(adapter: str | None) -> bool:
    """As its host's kernel and NCCL would spell it, unlike a GUID or `HCA-1`."""
    return bool(adapter and re.fullmatch(r"[a-z]\w+", adapter))


def retries_that_came_first(case: Case) -> list[Event]:
    """Retries also run out when the peer's process has died, so they count only if they came first."""
    retries = case.symptoms_tagged("ib-retry")
    if retries and any(death.surely_precedes(retries[0]) for death in case.tagged("death", "killed")[:1]):
        return []
    return retries


def retries_ran_out_after(case: Case, fault: Event) -> bool:
    """Soon enough to follow from it. A line with no time of its own lies between its neighbours' and the job's end."""
    if fault.time is None:
        return False
    for retry in retries_that_came_first(case):
        earliest = retry.earliest or retry.latest or case.timeline.end or inf
        latest = retry.latest or case.timeline.end or inf
        if earliest <= fault.time + _LONGEST_RETRYING and latest >= fault.time - BURST:
            return True
    return False


def paths(case: Case) -> Iterator[Candidate]:
    if not (retries := retries_that_came_first(case)):
        return
    leaves = {case.place(peer).leaf for peer in peers_of(case, retries)}
    spans_leaves = len({case.place(node).leaf for node in case.nodes}) > 1
    if len(peers_of(case, retries)) > 2 and len(leaves) == 1 and None not in leaves and spans_leaves:
        yield case.inferred("ib-switch-failed", retries, node=None, switch=leaves.pop(), confidence="low")
    elif case.timeline.made_progress:
        yield case.inferred("network-path-failed", retries, node=None)
    else:
        yield case.inferred("network-never-worked", retries, node=None)


def peers_of(case: Case, retries: list[Event]) -> dict[str, list[Event]]:
    return grouped((event for event in retries if "peer" in event.fields), case.named_peer)
