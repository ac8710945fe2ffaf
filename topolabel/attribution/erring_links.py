"""Links that their counters or UFM show to be bad. Many jobs run well over such a link, so alone it is only a lead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.detectors import infiniband
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.model.cables import Cable, Health
from topolabel.model.evidence import GRACE, Event, EvidenceSource
from topolabel.model.link_faults import LinkFault
from topolabel.model.verdict import Confidence, Lead

_LATEST = 86400  # seconds after a job in which a single reading may still show what the job met
_MOST_LEADS = 5
_MOST_CITED = 3
# What is said of a failure in the network when nothing shows where it was.
_UNPLACED = ("network-path-failed", "network-never-worked")


class ErringLink(NamedTuple):
    name: str
    events: Sequence[Event]  # the most telling first
    is_nvlink: bool
    is_down: bool
    is_dated_within: bool
    may_have_begun_within: bool  # it changed between two readings, and the job ran between them
    is_ungraded: bool = False  # a snapshot does not keep whether UFM called an error rate high or critical

    @property
    def first(self) -> Event:
        return self.events[0]


def of_the_job(case: Case) -> list[ErringLink]:
    """Those of its nodes and of the uplinks between them, each once."""
    faults = (fault for fault in case.link_faults if _bears_on_the_job(case, fault))
    sightings = [*_by_ufm(case), *(_by_counters(case, fault) for fault in faults)]
    own = [link for link in sightings if link.first.node in case.nodes or case.is_an_uplink(link.first)]
    own.sort(key=lambda link: (not link.is_dated_within, not link.may_have_begun_within, not _is_grave(case, link)))
    by_link = grouped(own, lambda link: (link.first.node, link.first.fields.get("device") or link.name))
    links = [alike[0]._replace(events=[link.first for link in alike[:_MOST_CITED]]) for alike in by_link.values()]
    down = Counter(link.first.node for link in links if link.is_down and not link.is_nvlink)
    were_off = {node for node, count in down.items() if node and count >= max(2, case.topology.cable_count(node))}
    return [link for link in links if not (link.is_down and link.first.node in were_off)]


def _is_grave(case: Case, link: ErringLink) -> bool:
    return case.catalog[link.first.rule].confidence == "high" and not link.is_ungraded


def _bears_on_the_job(case: Case, fault: LinkFault) -> bool:
    """A counter that was read long before a job tells of a state that lasts. An event tells only of its own time."""
    start, end = case.job.start or 0, case.job.end or inf
    if fault.cable and fault.health is Health.DEGRADED:  # it slows a job, but loses no packets
        return False
    if fault.is_an_event and fault.since and fault.until:
        is_over = fault.until.timestamp() < start - GRACE and fault.health is not Health.DOWN
        return not is_over and fault.since.timestamp() <= end + GRACE
    if fault.since:
        return fault.since.timestamp() < end
    return not (fault.until and fault.until.timestamp() > end + _LATEST)


def _by_ufm(case: Case) -> Iterator[ErringLink]:
    """UFM polls the counters, so its word on a link may come a little after the job's end."""
    for event in case.tagged("link-errors"):
        switch, device = event.fields.get("switch"), event.fields.get("device")
        name = f"{event.node} {device}" if event.node else device
        far = switch if event.node else event.fields.get("peer_switch")
        is_dated = event.time is not None
        yield ErringLink(
            name=f"{name} to {far}" if far else f"{name}",
            events=[event],
            is_nvlink=False,
            is_down=False,
            is_dated_within=is_dated and not case.is_late(event),
            may_have_begun_within=is_dated,
        )


def _by_counters(case: Case, fault: LinkFault) -> ErringLink:
    cable, nvlink = fault.cable or Cable(), fault.nvlink
    since, until = (moment.timestamp() if moment else None for moment in (fault.since, fault.until))
    start, end = case.job.start or inf, case.job.end or inf
    happened_at = next((at for at in (until, since) if fault.is_an_event and at and start <= at <= end), None)
    device = cable.switch_end if cable.peer_switch else cable.adapter
    told = {"device": device, "switch": cable.switch, "port": cable.port, "peer_switch": cable.peer_switch}
    event = Event(
        rule=case.inferred_rule("nvlink-erring" if nvlink else "ib-link-erring").id,
        source=EvidenceSource.LINKS,
        at=fault.source,
        text=f"{fault.name}: {fault.reason}",
        time=happened_at or until,
        node=fault.node,
        gpu=nvlink.gpu if nvlink else None,
        link=nvlink.link if nvlink else None,
        fields={name: str(value) for name, value in told.items() if value is not None},
    )
    # One reading counts from whenever the counters were cleared, so only a pair of them dates anything.
    is_within = bool(since and until and start - GRACE <= since < end and start < until <= end + GRACE)
    return ErringLink(
        name=fault.name,
        events=[event],
        is_nvlink=bool(nvlink),
        is_down=fault.health is Health.DOWN,
        is_dated_within=is_within or bool(happened_at),
        may_have_begun_within=bool(since and until and since < end and start < until),
        is_ungraded=fault.is_an_event and fault.health is Health.ERRORS,
    )


def weighed(case: Case, links: Sequence[ErringLink], standing: list[Candidate]) -> list[Candidate]:
    """Each origin with the earlier signs on its link; or, where none places the failure, the link that does."""
    if links and all(each.rule.tag in _UNPLACED for each in standing) and (origin := _origin(case, links)):
        return [origin]
    return [_corroborated(each, [link for link in links if _is_the_part(link, each)]) for each in standing]


def _corroborated(origin: Candidate, links: Sequence[ErringLink]) -> Candidate:
    return replace(origin, corroboration=[event for link in links for event in link.events]) if links else origin


def _is_the_part(link: ErringLink, origin: Candidate) -> bool:
    seen = link.first
    if origin.node != seen.node or origin.cause != "hardware":
        return False
    if not link.is_nvlink:
        return origin.device is not None and origin.device == seen.fields.get("device")
    if None not in (origin.link, seen.link) and origin.link != seen.link:
        return False
    return origin.gpu == seen.gpu if origin.gpu and seen.gpu else origin.link is not None and origin.link == seen.link


def _origin(case: Case, links: Sequence[ErringLink]) -> Candidate | None:
    """Only an error of the link's own network points at it. A hang does not, since a program can hang by itself."""
    suspects = [link for link in links if link.first.node and _could_have_failed_the_job(case, link)]
    cables, nvlinks = ([link for link in suspects if link.is_nvlink is wanted] for wanted in (False, True))

    def before_the_stop(events: Sequence[Event]) -> list[Event]:
        return [event for event in events if not case.timeline.is_after_the_stop(event)]

    if losses := before_the_stop(case.symptoms_tagged("nvlink-loss")):
        return _by_lost_packets(case, nvlinks, losses)
    return _by_retries(case, cables, before_the_stop(infiniband.retries_that_came_first(case)))


def _could_have_failed_the_job(case: Case, link: ErringLink) -> bool:
    """Not a link that the job started without, nor one that UFM may have reported on any day."""
    if link.is_down:
        return not any((event.time or inf) < (case.job.start or 0) for event in link.events)
    return link.may_have_begun_within or link.first.source == EvidenceSource.LINKS


def _the_one(links: Sequence[ErringLink]) -> ErringLink | None:
    """Of several, none is singled out unless only it was erring while the job ran."""
    best = [link for link in links if link.is_dated_within] or links
    return best[0] if len(best) == 1 else None


def _by_lost_packets(case: Case, links: Sequence[ErringLink], losses: Sequence[Event]) -> Candidate | None:
    """Lost packets name no peer, and follow any rank's death, so the link must have turned bad in the job's time."""
    if any(death.surely_precedes(losses[0]) for death in case.tagged("death", "killed")[:1]):
        return None
    hurt = {case.place(event.node).partition or event.node for event in losses}
    near = (link for link in links if hurt == {case.place(link.first.node).partition or link.first.node})
    link = _the_one([link for link in near if link.may_have_begun_within])
    return link and _candidate(case, link, losses[:1], "medium" if link.is_dated_within else "low")


def _by_retries(case: Case, links: Sequence[ErringLink], retries: Sequence[Event]) -> Candidate | None:
    """Every neighbour of a bad port complains, so only a node at one end of most of the failed paths is a suspect."""
    paths = {(event.node, case.named_peer(event)) for event in retries}
    ends = Counter(end for path in paths for end in set(path) if end)
    common = {end for end, count in ends.items() if count == max(ends.values()) and 2 * count > len(paths)}

    def naming(link: ErringLink) -> list[Event]:
        on_its_rail = (event for event in retries if _is_on_its_rail(link, event))
        return [event for event in on_its_rail if link.first.node in (event.node, case.named_peer(event))]

    if not (link := _the_one([link for link in links if link.first.node in common and naming(link)])):
        return None
    return _candidate(case, link, naming(link), "high" if link.is_dated_within and _is_grave(case, link) else "medium")


def _is_on_its_rail(link: ErringLink, retry: Event) -> bool:
    device = link.first.fields.get("device")
    return retry.fields.get("adapter") in (None, device) or not infiniband.is_a_device_name(device)


def _candidate(case: Case, link: ErringLink, symptoms: Sequence[Event], confidence: Confidence) -> Candidate:
    """The symptoms date the failure; the counters may be from days before it."""
    seen = link.first
    return case.inferred(
        "nvlink-erring" if link.is_nvlink else "ib-link-erring",
        symptoms,
        node=seen.node,
        gpu=seen.gpu,
        link=seen.link,
        device=seen.fields.get("device"),
        confidence=confidence,
        corroboration=link.events,
    )


def leads(case: Case, links: Sequence[ErringLink], origins: Sequence[Candidate]) -> Iterator[Lead]:
    told = [(link, next((each for each in origins if link.first in each.corroboration), None)) for link in links]
    told = [(link, origin) for link, origin in told if not (origin and origin.rule.needs[0] == EvidenceSource.LINKS)]
    told.sort(key=lambda pair: not pair[1])
    for link, origin in told[:_MOST_LEADS]:
        seen = link.first
        said = seen.text if seen.source == EvidenceSource.LINKS else f"{link.name}: {case.catalog[seen.rule].says}."
        whose = "The link at fault" if origin else "A link of the job"
        message = f"{whose} was {'down' if link.is_down else 'erring'}{_when(case, link)}. {said}"
        yield Lead(rule=seen.rule, message=message, events=link.events, node=seen.node, gpu=seen.gpu, link=seen.link)
    if rest := told[_MOST_LEADS:]:
        message = f"{len(rest)} more of the job's links were erring or down."
        yield Lead(rule=rest[0][0].first.rule, message=message)


def _when(case: Case, link: ErringLink) -> str:
    moment = link.first.time
    if moment is None:
        return " when it was read"
    if link.is_dated_within:
        return f" while the job ran, at {stamp(moment)}"
    side = "before" if moment < (case.job.start or 0) else "after" if moment > (case.job.end or inf) else "during"
    return f" when it was read {side} the job, at {stamp(moment)}"
