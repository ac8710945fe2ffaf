"""Tells a host's cable, an uplink, a switch and a host that went off apart, by the links that UFM lost together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case, bursts
from topolabel.attribution.detectors import infiniband
from topolabel.attribution.timeline import BURST
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event
from topolabel.rules.schema import Tag

FABRIC_TAGS: tuple[Tag, ...] = ("fabric-link-down", "fabric-node-down", "fabric-switch-down")
_ONE_SWEEP = 15  # seconds between the reports of links that went down together
_MANY_LINKS = 3
_LONGEST_BOOT = 600  # seconds from a host's links going down to its kernel's first line


def detect(case: Case) -> Iterator[Candidate]:
    for together in bursts(_in_the_jobs_time(case), _ONE_SWEEP):
        links = [event for event in together if case.tag_of(event) == "fabric-link-down"]
        gone = _hosts_that_went_off(case, links)
        lost_switches = [event for event in together if case.tag_of(event) == "fabric-switch-down"]
        failed = _failed_switches(case, [link for link in links if link.node not in gone], lost_switches)
        for switch, own in failed.items():
            yield from _switch(case, switch, own)
        cut_off = {link.node for link in links if not failed.keys().isdisjoint(_switches_of(link))} - gone
        lost_nodes = [e for e in together if case.tag_of(e) == "fabric-node-down" and e.node not in cut_off]
        yield from (case.proposed_by([event]) for event in lost_nodes if event.node in case.places)
        left = (link for link in links if failed.keys().isdisjoint(_switches_of(link)))
        for own in grouped(left, lambda link: (link.node, link.fields["device"])).values():
            yield from _link(case, own, gone | {event.node for event in lost_nodes})


def _in_the_jobs_time(case: Case) -> list[Event]:
    """Those of any host, since a switch's failure shows on hosts outside the job too."""
    own = [event for event in case.tagged(*FABRIC_TAGS) if event.time]
    start, end = (own[0].time or 0, own[-1].time or 0) if own else (0, 0)
    strangers = (event for event in case.context.lost_links if event.node and event.node not in case.places)
    for event in case.tagged("fabric-link-down", "fabric-node-down"):
        if not event.time and event.node in case.nodes:
            case.doubt([case.proposed_by([event])], "the line has no date")
    return own + [e for e in strangers if e.time and start - _ONE_SWEEP <= e.time <= end + _ONE_SWEEP]


def _switches_of(link: Event) -> list[str]:
    return [link.fields[name] for name in ("switch", "peer_switch") if name in link.fields]


def _hosts_that_went_off(case: Case, links: Sequence[Event]) -> set[str | None]:
    """They booted soon afterwards, or lost all their links to several switches. With no cables known, any two."""
    boots = grouped((e for e in (*case.events, *case.outside) if case.tag_of(e) == "boot"), lambda event: event.node)

    def went_off(node: str, own: list[Event]) -> bool:
        lost_at = own[0].time or 0
        if any(0 <= (boot.time or 0) - lost_at <= _LONGEST_BOOT for boot in boots.get(node, ())):
            return True
        has_lost_all = len({link.fields["device"] for link in own}) >= case.topology.cable_count(node)
        return has_lost_all and len({link.fields.get("switch") for link in own}) > 1

    return {node for node, own in grouped(links, lambda link: link.node).items() if node and went_off(node, own)}


def _failed_switches(case: Case, links: Sequence[Event], lost_switches: Sequence[Event]) -> dict[str, list[Event]]:
    """The switch that lost most neighbours goes first, so that a spine is not blamed for the leaves that it lost."""
    by_switch: dict[str, list[Event]] = {}
    for event in (*lost_switches, *links):
        for switch in _switches_of(event):
            by_switch.setdefault(switch, []).append(event)
    said_lost = {event.fields.get("switch") for event in lost_switches}
    sizes = Counter({switch: len(_neighbours(case, switch, own)) for switch, own in by_switch.items()})
    failed: dict[str, list[Event]] = {}
    for switch in sorted(by_switch, key=lambda switch: (switch not in said_lost, -sizes[switch], switch)):
        own = [event for event in by_switch[switch] if failed.keys().isdisjoint(_switches_of(event))]
        neighbours = _neighbours(case, switch, own)
        if switch in said_lost or len(neighbours) >= _MANY_LINKS or len(neighbours & case.nodes) > 1:
            failed[switch] = own
    return failed


def _neighbours(case: Case, switch: str, events: Sequence[Event]) -> set[str]:
    def far_end(link: Event) -> str:
        return link.node or next((other for other in _switches_of(link) if other != switch), link.fields["device"])

    return {far_end(event) for event in events if case.tag_of(event) == "fabric-link-down"}


def _switch(case: Case, switch: str, events: Sequence[Event]) -> Iterator[Candidate]:
    own = [event for event in events if case.is_ours(event)]
    cut_the_job = any(event.node in case.nodes for event in own)
    said_lost = any(case.tag_of(event) == "fabric-switch-down" for event in own)
    if not (cut_the_job or (said_lost and switch in case.switches) or any(map(case.is_an_uplink, own))):
        return
    has_retries = infiniband.retries_ran_out_after(case, own[0])
    is_sure = has_retries and len(_neighbours(case, switch, events)) >= _MANY_LINKS
    candidate = case.inferred(
        "fabric-switch-failed", own, node=None, switch=switch, device=None, confidence="high" if is_sure else "medium"
    )
    # UFM has been known to lose a switch that was well, and traffic finds a way round a spine.
    yield from _if_timely(case, candidate, needs_retries=not cut_the_job)


def _link(case: Case, events: Sequence[Event], gone: set[str | None]) -> Iterator[Candidate]:
    first = events[0]
    if case.is_an_uplink(first):
        yield from _if_timely(case, case.inferred("fabric-uplink-down", events), needs_retries=True)
    elif first.node in case.nodes:
        confidence = "high" if infiniband.retries_ran_out_after(case, first) else "medium"
        candidate = case.proposed_by(events, switch=None, confidence=confidence)
        if first.node in gone:
            case.doubt([candidate], "that was part of the host's going down")
        else:
            yield from _if_timely(case, _as_its_host_calls_it(case, candidate), needs_retries=False)


def _as_its_host_calls_it(case: Case, candidate: Candidate) -> Candidate:
    """UFM may know an adapter only as HCA-1 or by its GUID, while the host names the one port that it lost then."""
    own = (event for event in case.tagged("ib-port") if event.node == candidate.node)
    devices = {e.fields.get("device") for e in own if abs((e.time or 0) - (candidate.time or 0)) <= BURST}
    is_unnamed = not infiniband.is_a_device_name(candidate.device)
    return replace(candidate, device=devices.pop()) if is_unnamed and len(devices) == 1 else candidate


def _if_timely(case: Case, candidate: Candidate, needs_retries: bool) -> Iterator[Candidate]:
    first = candidate.first
    if case.is_late(first):
        case.doubt([candidate], "only after the job had ended")
    elif any(retry.surely_precedes(first, by=BURST) for retry in case.symptoms_tagged("ib-retry")[:1]):
        case.doubt([candidate], "the job's retries had already run out")
    elif needs_retries and not infiniband.retries_ran_out_after(case, first):
        case.doubt([candidate], "no rank lost a connection then")
    else:
        yield candidate
