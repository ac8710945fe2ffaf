"""Suspicions that the evidence does not carry, beyond those that the filters leave."""

from collections.abc import Iterator, Sequence

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.detectors import hosts, infiniband
from topolabel.base import hostlist
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.model.evidence import GRACE, WIDEST_ZONE_ERROR, Event
from topolabel.model.verdict import Lead

_NOTICEABLE_SKEW = 5  # seconds
_WIDEST_SKEW = 600
_USUAL_TIME_OUT = 900  # seconds from a fault to the end of the job that it stalled
_LONG_SILENCE = 3600
_HALF_HOUR_ZONES = (3.5, 4.5, 5.5, 6.5, 9.5, 10.5)
_MOST_RANKS_NAMED = 8
_REBOOT = "2"  # of Xid 154's recovery actions


def about_recovery(case: Case, origins: Sequence[Candidate]) -> Iterator[Lead]:
    """Whoever caused it, the GPU will fail its next job."""
    drained = {origin.node for origin in origins if origin.cause == "hardware"}
    waiting = hosts.awaiting_recovery(case, [event for event in case.events if event.node in case.nodes - drained])
    for needs_a_reboot, own in grouped(waiting, lambda event: event.fields["recovery"] == _REBOOT).items():
        nodes = {event.node or "" for event in own}
        remedy = "must be rebooted" if needs_a_reboot else "must have a GPU reset"
        message = f"{hostlist.brief(nodes)} {remedy} before {'its' if len(nodes) == 1 else 'their'} next job."
        node, gpu = (own[0].node, own[0].gpu) if len(nodes) == 1 else (None, None)
        yield Lead(rule="needs-recovery", message=message, events=own, node=node, gpu=gpu)


def about_operators(acts: Sequence[Candidate]) -> Iterator[Lead]:
    for alike in grouped(acts, lambda act: act.rule.id).values():
        first, nodes = alike[0], hostlist.brief(act.node for act in alike if act.node)
        message = f"{first.rule.says}: {nodes}, at {stamp(first.time)}. {first.rule.action_for(first)}"
        events = [event for act in alike for event in act.events]
        yield Lead(rule=first.rule.id, message=message, events=events, node=first.node if len(alike) == 1 else None)


def about_the_hang(case: Case, stuck_ranks: Sequence[int]) -> Iterator[Lead]:
    timeline, stalls = case.timeline, case.timeline.stalls
    ran_out_of_time = case.sub_domain_by_state == "expected"
    since = timeline.stalled_at or timeline.last_progress
    if stalls and timeline.stopped_at is not None:
        before = f"before its {'time limit' if ran_out_of_time else 'cancellation'}"
        when = f"at {stamp(since)}, {_span(timeline.stopped_at - since)} {before}" if since and timeline.end else before
        yield Lead(rule="hang", message=f"The job hung {when}. More time would not have helped.", events=stalls)
    elif ran_out_of_time and since and timeline.end and timeline.end - since > _LONG_SILENCE:
        message = (
            f"The job logged no progress after {stamp(since)}, {_span(timeline.end - since)} before its time limit."
        )
        yield Lead(rule="hang", message=f"{message} It may have hung.")
    for rank in stuck_ranks[:_MOST_RANKS_NAMED]:
        node = case.ranks.node_of(rank) or (case.job.nodes[0] if len(case.nodes) == 1 else None)
        message = f"Rank {rank}{f' on {node}' if node else ''} {_why_stuck(case, rank)}; look at rank {rank} first."
        yield Lead(rule="silent-rank", message=message, events=stalls, node=node, rank=rank)
    if case.hang.waiting_in and not (stuck_ranks or case.hang.mismatch):
        message = f"The ranks waited in {case.hang.waiting_in}, and their dumps single none of them out."
        yield Lead(rule="hang", message=message)


def _why_stuck(case: Case, rank: int) -> str:
    if rank in case.hang.missing_ranks:
        return f"left no flight recorder dump, while others waited in {case.hang.waiting_in}"
    if case.flight_dumps:
        return f"kept others waiting in {case.hang.waiting_in}"
    waiting = len({event.rank for event in case.timeline.stalls})
    since = f" since {stamp(case.timeline.stalled_at)}" if case.timeline.stalled_at else ""
    return f"logged no timeout while {waiting} others waited{since}"


def _span(seconds: float) -> str:
    return f"{seconds / 3600:.2g} hours" if 5400 < seconds < 3e5 else f"{seconds / 60:.0f} minutes"


def about_unexplained(case: Case) -> Iterator[Lead]:
    """For a failure with no origin."""
    yield from _about_the_time_zone(case)
    for event in case.tagged("killed")[:1]:
        yield mention(case, event)
    dated = (event for event in case.timeline.symptoms if event.time and case.place(event.node).domain)
    if len(racks := grouped(dated, lambda event: case.place(event.node).domain)) > 1:
        domain, own = next(iter(racks.items()))
        message = (
            f"Errors hit {len(racks)} racks, which no NVLink part can do. Rack {domain} was first, but clocks differ."
        )
        yield Lead(rule="first-rack", message=message, events=own, domain=domain)
    for event in [event for event in _faults_outside(case) if event.age is not None][:3]:
        when = f"{event.age:.0f} s before its log ends"
        message = f"{case.catalog[event.rule].says} on {event.node}, {when}; --boot-time would date it."
        yield Lead(rule=event.rule, message=message, events=[event], node=event.node, gpu=event.gpu, link=event.link)


def _faults_outside(case: Case) -> list[Event]:
    def is_a_fault(event: Event) -> bool:
        rule = case.catalog[event.rule]
        is_telling = rule.role == "origin" and "dated" not in rule.conditions
        return (
            is_telling or rule.tag in ("stall", "nvlink-loss")
            if event.age is None
            else rule.cause == "hardware" and not rule.conditions
        )

    return [event for event in case.outside if case.is_ours(event) and is_a_fault(event)]


def _about_the_time_zone(case: Case) -> Iterator[Lead]:
    end = case.job.end or 0
    shifted = [(hours, event) for event in _faults_outside(case) if (hours := _whole_hours(event, end))]
    if shifted:
        hours, own = max(grouped(shifted, lambda pair: pair[0]).items(), key=lambda item: len(item[1]))
        first = own[0][1]
        where = f"{abs(hours):g} hours {'after' if hours > 0 else 'before'} the end of the job ({first.at})"
        remedy = "try --timezone" if first.zoneless or first.time is None else "check the zone of the job's own times"
        message = f"A fault line lies {where}. If that is the time zone, {remedy}; see --job-timezone too."
        yield Lead(rule="time-zone", message=message, events=[event for _, event in own])


def _whole_hours(event: Event, end: float) -> float | None:
    """By how many hours its time would have to be off, for it to be what ended the job."""
    moment = event.earliest or event.latest
    if moment is None or abs(moment - end) > WIDEST_ZONE_ERROR:
        return None
    hours = round((moment - end + _USUAL_TIME_OUT / 2) / 1800) / 2
    is_a_zone = hours.is_integer() or abs(hours) in _HALF_HOUR_ZONES
    return hours if is_a_zone and -_USUAL_TIME_OUT <= moment - hours * 3600 - end <= GRACE else None


def about_the_network(case: Case, origins: Sequence[Candidate]) -> Iterator[Lead]:
    peers = infiniband.peers_of(case, case.symptoms_tagged("ib-retry"))
    if peers and not any(origin.node or origin.switch or origin.is_the_programs for origin in origins):
        peer = max(peers, key=lambda peer: len(peers[peer]))
        message = f"Retries to {peer} ran out, so look at that peer and the path to it."
        yield Lead(
            rule=peers[peer][0].rule, message=message, events=peers[peer], node=peer if peer in case.places else None
        )


def about_clocks(case: Case, origins: Sequence[Candidate]) -> Iterator[Lead]:
    cause = min((origin.time for origin in origins if origin.time and origin.cause == "hardware"), default=0)
    losses = (event for event in case.tagged("nvlink-loss") if event.time and event.node)
    for node, own in grouped(losses, lambda event: event.node).items():
        if _NOTICEABLE_SKEW < (ahead := cause - (own[0].time or 0)) < _WIDEST_SKEW:
            message = f"{node} logged the effect {ahead:.0f} s before the cause; its clock appears to be off."
            yield Lead(rule="clock-offset", message=message, events=own, node=node)


def about_earlier_warnings(case: Case, origins: Sequence[Candidate]) -> Iterator[Lead]:
    parts = {(origin.node, origin.gpu) for origin in origins if origin.gpu}
    for event in case.outside:
        rule = case.catalog[event.rule]
        if rule.lead and (event.node, event.gpu) in parts and event.time and event.time < (case.job.start or 0):
            message = f"{rule.says} on the same GPU before the job, at {stamp(event.time)}: {event.text[:120]}"
            yield Lead(rule=rule.id, message=message, events=[event], node=event.node, gpu=event.gpu, link=event.link)


def from_rules(case: Case, origins: Sequence[Candidate]) -> Iterator[Lead]:
    """The lines that a rule says are worth a mention."""
    for event in case.events:
        rule = case.catalog[event.rule]
        if rule.lead and case.is_ours(event) and not case.is_late(event) and not (origins and rule.role == "victim"):
            yield mention(case, event)


def mention(case: Case, event: Event) -> Lead:
    rule = case.catalog[event.rule]
    return Lead(
        rule=rule.id,
        message=f"{rule.says}. {rule.action_for(event)}",
        events=[event],
        node=event.node,
        gpu=event.gpu,
        link=event.link,
        domain=case.place(event.node).domain,
        rank=event.rank,
    )
