"""A verdict for a person: one sentence, what to drain, the evidence, and the racks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from topolabel.base import hostlist
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.base.terminal import printable
from topolabel.model.evidence import Execution, chronology
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Origin, Verdict
from topolabel.topology.racks import Racks

_QUOTED = 12
_RACKS = 6
RESTARTS = {
    "yes": "yes, the same nodes will do",
    "elsewhere": "yes, but on other nodes",
    "no": "no, it would fail again",
    "unknown": "unknown",
}
_ENDINGS = {
    "none": "passed",
    "workload_owner": "was cancelled by its owner",
    "operator": "was stopped by the cluster's operators",
    "expected": "ran out of time",
    "artificial": "was ended by an injected error",
}


def part(origin: Origin, racks: Racks) -> str:
    gpu = f"GPU {origin.gpu}" if origin.gpu else "a GPU"
    rack = f" in rack {racks.name(origin.domain)}" if origin.domain else ""
    on = f" on {origin.node}" if origin.node else ""
    link = "a link" if origin.link is None else f"link {origin.link}"
    if origin.kind == "ib-switch" and (switch := origin.ticket.switch):
        return f"the cable in {origin.device}" if origin.device else f"InfiniBand switch {switch}"
    return {
        "link": f"{link} of {gpu}{on}" if origin.node else f"a trunk link{rack}",
        "gpu": f"{gpu}{on}",
        "compute-tray": f"compute tray {origin.node}" if origin.node else "a compute tray",
        "storage": f"a disk{on}" if origin.node else "a file system",
        "switch-asic": f"an NVSwitch{on}" if origin.node else f"the switch ASIC behind {link}{rack}",
        "switch-tray": f"a switch tray{rack}",
        "ib-port": f"InfiniBand port {origin.device}{on}" if origin.device else f"an InfiniBand port{on}",
        "ib-switch": f"an InfiniBand leaf of group {origin.switch}" if origin.switch else "the InfiniBand fabric",
        "application": f"the program{on}",
        "software": f"system software{on}",
    }[origin.kind]


def sentence(verdict: Verdict, racks: Racks) -> str:
    job = "The job" if verdict.execution.id == "job" else f"Job {verdict.execution.id}"  # given by hand, it has no id
    parts = " and ".join(part(origin, racks) for origin in verdict.origins[:3])
    parts += f" and {len(verdict.origins) - 3} more" if len(verdict.origins) > 3 else ""
    if verdict.terminal_state != "fail":
        ending = _ENDINGS.get(verdict.sub_domain) or f"is {verdict.execution.state or 'in an unknown state'}"
        ending = f"hung, and then {ending}" if verdict.hung and verdict.terminal_state != "unknown" else ending
        return f"{job} {ending}" + (f", after a fault of {parts}." if parts else ".")
    if not parts:
        return f"{job} {'hung' if verdict.hung else 'failed'}, and the evidence does not say why."
    if verdict.sub_domain == "ambiguous":
        return f"{job} failed because of {parts}; the evidence cannot rank them."
    cause = verdict.sub_domain.replace("_", " ")
    return f"{job} failed because of {parts}" + ("." if parts.startswith(cause) else f" ({cause}).")


def repeats(verdicts: Sequence[Verdict]) -> set[Execution]:
    """The steps that would only say again what their job's verdict says."""
    steps = [verdict for verdict in verdicts if "." in verdict.execution.id]
    jobs = grouped((verdict for verdict in verdicts if "." not in verdict.execution.id), lambda job: job.execution.id)
    step_counts = Counter(step.execution.id.partition(".")[0] for step in steps)

    def says_the_same(step: Verdict, job: Verdict) -> bool:
        own, known = ([(origin.rule, origin.node, origin.gpu) for origin in each.origins] for each in (step, job))
        is_the_only_step = step_counts[job.execution.id] == 1
        neither_passed = "pass" not in (step.terminal_state, job.terminal_state)
        return (own == known and step.sub_domain == job.sub_domain) or (is_the_only_step and neither_passed and not own)

    return {
        step.execution
        for step in steps
        if any(says_the_same(step, job) for job in jobs.get(step.execution.id.partition(".")[0], ()))
    }


def reports(found: Sequence[tuple[Verdict, Snapshot | None]]) -> str:
    """Of jobs and their steps, each on its topology."""
    repeated = repeats([verdict for verdict, _ in found])
    return "\n".join(report(*pair) for pair in found if pair[0].execution not in repeated)


def report(verdict: Verdict, snapshot: Snapshot | None) -> str:
    racks = Racks.of(snapshot)
    sections = [list(_problems(verdict)), [sentence(verdict, racks)]]
    if verdict.origins or verdict.leads or verdict.terminal_state == "fail":
        parts = (
            map(racks.in_words, _advice(verdict)),
            _evidence(verdict),
            _racks(verdict, snapshot, racks),
            map(racks.in_words, _leads(verdict)),
        )
        sections += map(list, parts)
    sections.append(list(_coverage(verdict)))
    return "\n".join("".join(printable(line) + "\n" for line in lines) for lines in sections if lines)


def _problems(verdict: Verdict) -> Iterator[str]:
    """What could not be read comes first, since the verdict was reached without it."""
    yield from (f"Incomplete: {problem}" for problem in verdict.execution.problems)
    for report in verdict.reports:
        if report.status == "error":
            yield f"Failed: {report.location or report.connector}: {report.reason}"


def _advice(verdict: Verdict) -> Iterator[str]:
    yield f"Drain:        {hostlist.fold(verdict.to_drain) or 'nothing'}"
    if verdict.victims:
        count = len(verdict.victims)
        yield f"Leave alone:  {hostlist.brief(verdict.victims)} ({count} victim{'s' if count > 1 else ''})"
    yield f"Restart:      {RESTARTS[verdict.restart]}"
    if first := verdict.first_error:
        where = [
            first.at,
            *([first.node] if first.node else []),
            *([] if first.rank is None else [f"rank {first.rank}"]),
        ]
        yield f"First error:  {first.text[:200]}"
        yield f"              ({', '.join(where)})"
    if verdict.stuck_ranks:
        yield f"Stuck ranks:  {hostlist.brief(map(str, verdict.stuck_ranks)).strip('[]')}"
    for origin in verdict.origins:
        yield f"{origin.says} ({origin.confidence} confidence, rule {origin.rule})."
        yield f"  {origin.action}"
        known = [
            f"{name.replace('_', ' ')} {value}" for name, value in origin.ticket._asdict().items() if value is not None
        ]
        if known and origin.cause == "hardware":
            yield f"  For the ticket: {', '.join(known).replace('gpu uuid ', '')}."


def _evidence(verdict: Verdict) -> Iterator[str]:
    causes = [
        event
        for origin in verdict.origins
        for event in (*sorted(origin.events, key=chronology)[:4], *origin.corroboration[:2])
    ]
    events = causes[:_QUOTED] + [event for event in verdict.symptoms if event not in causes][:3]
    if events:
        yield "Evidence, in time order (> marks the origin's):"
    for event in sorted(events, key=chronology):
        yield f"{'>' if event in causes else ' '} {stamp(event.time) or 'undated':20} {event.at}"
        yield f"    {event.text[:200]}"


def _racks(verdict: Verdict, snapshot: Snapshot | None, racks: Racks) -> Iterator[str]:
    domains = list(dict.fromkeys(origin.domain for origin in verdict.origins if origin.domain))[:_RACKS]
    if not (snapshot and domains):
        return
    marks = dict.fromkeys(verdict.execution.nodes, "o") | dict.fromkeys(verdict.victims, "v")
    marks |= {origin.node: "X" for origin in verdict.origins if origin.node}
    for domain in domains:
        blamed = {origin.node for origin in verdict.origins if origin.domain == domain}
        trays = [node.name for node in snapshot.nodes if node.domain == domain or node.name in blamed]
        yield f"Rack {racks.name(domain)}: {hostlist.brief(trays, 60)}"
        row = " ".join(marks.get(tray, ".") for tray in trays)
        yield f"  trays [{row}]  switches [{'X' if None in blamed else '.'}]"
    yield "  X origin, v victim, o in the job, . not in the job"


def _leads(verdict: Verdict) -> Iterator[str]:
    return (f"Lead: {lead.message}" for lead in verdict.leads)


def _coverage(verdict: Verdict) -> Iterator[str]:
    for report in verdict.reports:
        if report.reason and report.status != "error":
            yield f"Note: {report.location or report.connector}: {report.reason}"
    missing = dict.fromkeys(source for needs in verdict.rules_skipped.values() for source in needs.split(" and "))
    if missing and verdict.terminal_state == "fail":
        yield f"Not given: {', '.join(missing)}. {len(verdict.rules_skipped)} rules could not run without them."
