"""From the origins that stand to the verdict."""

from collections.abc import Iterator, Sequence

from topolabel.attribution import erring_links, first_error, leads, tickets, victims
from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.detectors import hangs
from topolabel.attribution.erring_links import ErringLink
from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.evidence import EvidenceSource
from topolabel.model.verdict import Confidence, Lead, Origin, Restart, Verdict
from topolabel.rules.schema import Rule

_MOST_LEADS = 20
# Few sites have these, so their absence is not worth a mention.
_RARE_SOURCES = {EvidenceSource.CERTIFICATION, EvidenceSource.UFM, EvidenceSource.CLOUD, EvidenceSource.LINKS}
_RESTARTS: tuple[Restart, ...] = ("elsewhere", "no", "unknown", "yes")  # of several origins, the first counts


def verdict(case: Case, standing: list[Candidate], links: Sequence[ErringLink]) -> Verdict:
    # What an operator did on purpose explains a failure as an origin does, but no part is at fault.
    acts = [each for each in standing if each.rule.tag == "operators-act"]
    standing = [each for each in standing if each not in acts]
    standing = sorted(standing, key=lambda each: (each.node or "", each.gpu or "", each.domain or "", each.rule.id))
    hurt = victims.of_each(case, standing)
    was_taken = bool(acts) and not standing and case.sub_domain_by_state == "unattributed"
    terminal_state, sub_domain = ("cancelled", "operator") if was_taken else _outcome(case, standing)
    stuck_ranks = [] if terminal_state == "pass" else hangs.stuck_ranks(case)
    hung = terminal_state != "pass" and bool(case.timeline.stalls or stuck_ranks or case.hang.waiting_in)
    found = [*leads.about_operators(acts), *_leads(case, standing, stuck_ranks, links, bool(acts))]
    all_leads = {lead.message: lead for lead in found}
    return Verdict(
        execution=case.job,
        terminal_state=terminal_state,
        sub_domain=sub_domain,
        origins=[_origin(case, candidate, own) for candidate, own in zip(standing, hurt, strict=True)],
        victims=hostlist.ordered(node for own in hurt for node in own),
        leads=list(all_leads.values())[:_MOST_LEADS],
        symptoms=[own[0] for own in grouped(case.timeline.symptoms, lambda event: (event.node, event.rule)).values()],
        reports=case.evidence.reports,
        rules_skipped=_skipped(case),
        first_error=first_error.find(case, standing or acts),
        restart=_restart(case, standing or acts, hung),
        stuck_ranks=stuck_ranks,
        hung=hung,
    )


def _outcome(case: Case, standing: Sequence[Candidate]) -> tuple[str, str]:
    if case.terminal_state != "fail" or not standing:
        return case.terminal_state, case.sub_domain_by_state
    if all(candidate.events[0].fields.get("injected") == "true" for candidate in standing):
        return "expected_failure", "artificial"
    causes = {candidate.cause for candidate in standing}
    return "fail", causes.pop() if len(causes) == 1 else "ambiguous"


def _origin(case: Case, candidate: Candidate, hurt: Sequence[str]) -> Origin:
    return Origin(
        rule=candidate.rule.id,
        says=candidate.rule.says,
        action=candidate.rule.action_for(candidate),
        kind=candidate.kind,
        cause=candidate.cause,
        confidence=_confidence(candidate),
        events=candidate.events,
        node=candidate.node,
        gpu=candidate.gpu,
        link=candidate.link,
        domain=candidate.domain,
        partition=candidate.partition,
        switch=candidate.switch,
        device=candidate.device,
        corroboration=candidate.corroboration,
        victims=hurt,
        ticket=tickets.ticket_for(case, candidate),
    )


def _confidence(candidate: Candidate) -> Confidence:
    """One step lower without a date, or where only the job's layout names the node."""
    is_placed_by_layout = candidate.node and all(event.node_is_inferred for event in candidate.events)
    if candidate.is_undated or is_placed_by_layout:
        return "medium" if candidate.confidence == "high" else "low"
    return candidate.confidence


def _restart(case: Case, standing: Sequence[Candidate], hung: bool) -> Restart:
    if standing:
        return min(map(_restart_after, standing), key=_RESTARTS.index)
    nothing_went_wrong = case.terminal_state in ("pass", "cancelled", "expected_failure") and not hung
    return "yes" if nothing_went_wrong else "unknown"


def _restart_after(origin: Candidate) -> Restart:
    if origin.rule.restart:
        return origin.rule.restart
    if origin.is_the_programs:
        return "no"
    return "elsewhere" if origin.node or origin.cause == "hardware" or origin.rule.spreads == "domain" else "yes"


def _leads(
    case: Case,
    standing: Sequence[Candidate],
    stuck_ranks: Sequence[int],
    links: Sequence[ErringLink],
    is_explained: bool,
) -> Iterator[Lead]:
    """What the operator must act on comes before what was ruled out."""
    yield from leads.about_recovery(case, standing)
    if case.terminal_state != "pass":
        yield from leads.about_the_hang(case, stuck_ranks)
        yield from leads.about_the_network(case, standing)
    if standing:
        yield from leads.about_earlier_warnings(case, standing)
        yield from leads.about_clocks(case, standing)
    elif case.terminal_state in ("fail", "unknown") and not is_explained:
        yield from leads.about_unexplained(case)
    yield from erring_links.leads(case, links, standing)
    yield from (Lead(rule="scheduler-remark", message=remark) for remark in case.job.remarks)
    yield from case.leads
    yield from leads.from_rules(case, standing)


def _skipped(case: Case) -> dict[str, str]:
    """The rules that could have named an origin, had their source been given."""
    have = {*case.evidence.sources, EvidenceSource.SCHEDULER, *_RARE_SOURCES}
    places = [case.place(node) for node in case.nodes]
    if any(place.known for place in places):
        have.add(EvidenceSource.TOPOLOGY)
    if places and all(place.known and not place.domain for place in places):
        have.add(EvidenceSource.SWITCH_LOG)  # an HGX host has no switch tray
    for_the_fabric = have | {EvidenceSource.TOPOLOGY} if any(place.leaf for place in places) else have

    def missing_for(rule: Rule) -> list[str]:
        given = for_the_fabric if rule.spreads == "fabric" else have
        return [source.in_words for source in rule.needs if source not in given]

    return {
        rule.id: " and ".join(missing)
        for rule in case.catalog.values()
        if rule.role == "origin" and rule.needs[0] not in _RARE_SOURCES - case.evidence.sources
        if (missing := missing_for(rule))
    }
