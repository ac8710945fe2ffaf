"""One execution, with the events that can concern it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from topolabel.attribution import flight, ownership
from topolabel.attribution.candidate import Candidate
from topolabel.attribution.outcomes import outcome_of
from topolabel.attribution.places import NOWHERE, Place, Places
from topolabel.attribution.timeline import BURST, Timeline
from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event, Evidence, EvidenceSource, Execution, chronology
from topolabel.model.flight import FlightDump, Hang
from topolabel.model.verdict import Lead
from topolabel.rules import Catalog
from topolabel.rules.schema import Rule, Tag
from topolabel.topology.links.leaf_groups import box_of


def bursts(events: Iterable[Event], gap: float = BURST) -> list[list[Event]]:
    """Runs of events with no long gap. Undated ones go with the run before them."""
    runs: list[list[Event]] = []
    latest = None
    for event in sorted(events, key=chronology):
        if not runs or (event.time is not None and event.time - (latest or runs[-1][-1].earliest or 0) > gap):
            runs.append([])
        runs[-1].append(event)
        latest = event.time or latest
    return runs


class Context(NamedTuple):
    """What the other jobs and the other nodes' logs add to one job's case."""

    only_job: bool
    state: str  # the job's own, or what its steps add to it
    lost_ports: Sequence[Event]  # of any host
    lost_links: Sequence[Event]  # those that UFM saw go down, of any host


class Case:
    def __init__(
        self, job: Execution, topology: Places, evidence: Evidence, catalog: Catalog, context: Context
    ) -> None:
        self.job = job
        self.nodes = set(job.nodes)
        self.topology = topology
        self.evidence = evidence
        self.link_faults = evidence.link_faults.get(job, ())
        self.catalog = catalog
        self.leads: list[Lead] = []
        self.context = context
        self.state = context.state
        self.terminal_state, self.sub_domain_by_state = outcome_of(self.state) or ("unknown", "unclassified")
        self.places = topology.for_job(job.nodes)
        self.domains = {place.domain for name in job.nodes if (place := self.places[name]).domain}
        gpus_per_node = topology.gpus_per_node(job.nodes)
        owned = ownership.sort_out(job, evidence.events, self.places, gpus_per_node, context.only_job)
        self.events, self.outside, self.ranks = owned
        was_stopped = self.terminal_state in ("cancelled", "expected_failure")
        self.timeline = Timeline(job, list(filter(self.is_ours, self.events)), catalog, was_stopped)
        self._by_tag = grouped(self.events, self.tag_of)
        self._inferred = {rule.tag: rule for rule in catalog.values() if rule.signal.inferred}

    @cached_property
    def flight_dumps(self) -> list[FlightDump]:
        """Those under the job's id, or else those whose last entry is from the job's time."""
        by_job, start, end = self.evidence.flight_dumps, self.job.start or 0, self.job.end or float("inf")
        if named := [dump for job_id in self.job.job_ids for dump in by_job.get(job_id, ())]:
            return named
        unnamed = by_job.get(None, ()) if self.job.is_numbered else [d for own in by_job.values() for d in own]
        timely = [dump for dump in unnamed if start <= dump.last_entry_ns / 1e9 <= end + BURST]
        if timely:
            return timely + [dump for dump in unnamed if not dump.last_entry_ns]
        return list(unnamed) if self.context.only_job else []

    @cached_property
    def hang(self) -> Hang:
        return flight.analyse(self.flight_dumps) if self.flight_dumps else Hang()

    @cached_property
    def switches(self) -> set[str]:
        """Those that can carry the job's traffic."""
        return self.topology.switches_between(self.nodes)

    def is_an_uplink(self, event: Event) -> bool:
        """Whether it is about a link between two of those."""
        ends = event.fields.get("switch"), event.fields.get("peer_switch")
        return all(ends) and all(box_of(end) in self.switches for end in ends)

    def place(self, node: str | None) -> Place:
        return self.places.get(node or "", NOWHERE)

    def tag_of(self, event: Event) -> Tag | None:
        return self.catalog[event.rule].tag

    def tagged(self, *tags: Tag) -> list[Event]:
        return sorted((event for tag in tags for event in self._by_tag.get(tag, ())), key=chronology)

    def symptoms_tagged(self, *tags: Tag) -> list[Event]:
        return [event for event in self.timeline.symptoms if self.tag_of(event) in tags]

    def is_ours(self, event: Event) -> bool:
        return event.node is None or event.node in self.nodes

    def is_late(self, event: Event, slack: float = 0) -> bool:
        return event.time is not None and self.job.end is not None and event.time > self.job.end + slack

    def reaches(self, candidate: Candidate, node: str | None) -> bool:
        """Whether the fault can get to that node over NVLink. Without topology, it is taken to."""
        there = self.place(node)
        if candidate.node and candidate.node == node:
            return True
        if candidate.rule.spreads == "domain":
            return there.domain == candidate.domain or not (there.known and candidate.domain)
        if candidate.rule.spreads == "partition":
            both_are_known = there.known and self.place(candidate.node).known
            return bool(there.partition and there.partition == candidate.partition) or not both_are_known
        return False

    def named_peer(self, event: Event) -> str:
        peer = event.fields.get("peer", "")
        return peer if peer in self.places else self._by_address.get(peer, peer)

    @cached_property
    def _by_address(self) -> dict[str, str]:
        told = {e.fields["address"]: e.node for e in self.tagged("address") if e.node and "address" in e.fields}
        return told | self.topology.by_address

    def inferred_rule(self, tag: Tag) -> Rule:
        return self._inferred[tag]

    def inferred(self, tag: Tag, events: Sequence[Event], **details: Any) -> Candidate:
        return self._candidate(self._inferred[tag], events, details)

    def proposed_by(self, events: Sequence[Event], **details: Any) -> Candidate:
        """Under the first event's own rule."""
        return self._candidate(self.catalog[events[0].rule], events, details)

    def _candidate(self, rule: Rule, events: Sequence[Event], details: dict[str, Any]) -> Candidate:
        """By default about the first event's node, GPU and link."""
        first = events[0]
        said = Candidate(
            rule=rule,
            kind=rule.kind or "software",
            cause=rule.cause or "system_software",
            confidence=rule.confidence,
            events=events,
            node=first.node,
            gpu=first.gpu,
            link=first.link,
            domain=first.domain,
            switch=first.fields.get("switch"),
            device=first.fields.get("device"),
        )
        candidate = replace(said, **details)
        place = self.place(candidate.node)
        return replace(candidate, domain=candidate.domain or place.domain, partition=place.partition)

    def doubt(self, alike: Sequence[Candidate], why: str) -> None:
        """Reports would-be origins of one rule as a lead. It points at a part only if they all do."""
        first = alike[0]
        nodes = {candidate.node for candidate in alike if candidate.node}
        where = f" on {hostlist.brief(nodes, 60)}" if nodes else ""
        if not nodes and first.first.source == EvidenceSource.UFM:
            where = f" ({', '.join(sorted({each.device or each.switch or '' for each in alike})[:3])})"
        events = [event for candidate in alike for event in candidate.events]
        lead = Lead(rule=first.rule.id, message=f"{first.rule.says}{where}, but {why}.", events=events)
        if len(nodes) < 2:
            lead = replace(
                lead, node=first.node, gpu=first.gpu, link=first.link, domain=first.domain, rank=first.first.rank
            )
        self.leads.append(lead)
