"""What merely followed? Holds the candidates against each other.

Between machines, the kind of signal outranks its order in time, since clocks differ. Within a job's output, the order
of the lines counts.
"""

from collections.abc import Sequence

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.detectors.infiniband import is_a_device_name
from topolabel.attribution.filters.contract import ROUTINE, Removals
from topolabel.attribution.filters.place import ANY_NEIGHBOURS
from topolabel.attribution.timeline import BURST
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event, EvidenceSource, chronology

_ONE_REPORT = 60  # lines; errors of one rank that lie this close are one chain of exceptions
_NETWORK = ("ib-port", "ib-switch")
_VAGUE = ("traceback", "exception", "crash")  # tags that say that the program died, but not whose fault that was
# A line about one GPU says more than one about its whole node.
_KINDS = ("gpu", "link", "switch-asic", "compute-tray", "ib-port", "ib-switch", "storage", "software")


def _in_one_report(one: Event, other: Event) -> bool:
    is_one_rank = one.rank == other.rank or None in (one.rank, other.rank)
    return one.shares_a_log_with(other) and abs(one.line - other.line) <= _ONE_REPORT and is_one_rank


def _first(candidates: Sequence[Candidate]) -> Candidate | None:
    return min(candidates, key=lambda candidate: chronology(candidate.first), default=None)


def after_signs_of_trouble(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A dead peer or a broken network makes programs fail in any way at all."""
    grave = [own[0] for own in grouped(case.symptoms_tagged("stall", "ib-retry"), case.tag_of).values()]
    losses = case.symptoms_tagged("nvlink-loss")
    first_by_rank = {(event.log, event.rank): event for event in reversed(case.timeline.symptoms)}
    for candidate in candidates:
        first = candidate.first
        if not candidate.is_weak or candidate.rule.signal.inferred:
            continue
        if candidate.is_the_programs or candidate.rule.tag == "cannot-connect":
            own = first_by_rank.get((first.log, first.rank)) if candidate.rule.tag in _VAGUE else None
            # A launcher reports a crash only after the crashed rank's peers have complained.
            is_reported_late = candidate.rule.tag == "crash" and "uncaught" not in first.fields
            earlier = [*grave, *losses[:1], *([own] if own and not is_reported_late else [])]
            # A rank that dies of a bug makes its peers lose packets. Any other error may be from that loss itself.
            if (losses and candidate.rule.tag != "bug") or any(event.surely_precedes(first) for event in earlier):
                yield candidate, "after signs of trouble elsewhere, so it may be a consequence"


def caught(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """An error that the program logged and got past, on its way to the one that it died of."""
    # That a rank cannot connect may be what the earlier error did to it.
    fatal = _first(
        [each for each in candidates if "uncaught" in each.first.fields and each.rule.tag != "cannot-connect"]
    )
    for candidate in candidates:
        if fatal and _is_survivable(candidate) and candidate.first.surely_precedes(fatal.first):
            is_apart = not _in_one_report(candidate.first, fatal.first)
            # An exception that says nothing itself may be a wrapper's way of passing the earlier error on.
            says_more = fatal.rule.tag not in _VAGUE or candidate.rule.tag in _VAGUE
            is_a_mere_mention = candidate.is_the_programs or "exception" not in candidate.first.fields
            if (is_apart and says_more and candidate.cause != "hardware") or (
                fatal.rule.tag == "bug" and is_a_mere_mention
            ):
                yield candidate, "the program went on, and died of another error"


def _is_survivable(candidate: Candidate) -> bool:
    first = candidate.first
    is_a_ranks_fault = candidate.cause == "hardware" and first.rank is not None
    was_logged = first.in_job_output and not first.was_fatal and not is_a_ranks_fault
    return was_logged and candidate.is_weak and candidate.rule.tag not in ("not-ready", "crash")


def node_lost_for_another_reason(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """Slurm gives a node up when its daemons die or an administrator says so, as well as when it breaks."""
    lost = [each for each in candidates if each.rule.tag in ("node-lost", "scheduler-node-fail", "fabric-node-down")]
    reasons = {each.node: each for each in candidates if each.rule.tag in ("looks-dead", "taken-down")}
    for candidate in lost:
        if reason := reasons.get(candidate.node):
            yield candidate, f"it may only follow from this: {reason.rule.says}"
    # A node that is only drained keeps its job, and a daemon's restart does not end one.
    lost_nodes = {each.node for each in lost}
    for candidate in candidates:
        if candidate.rule.tag in ("looks-dead", "taken-down") and candidate.node not in lost_nodes:
            yield candidate, "the scheduler did not give that node up"


def not_alone(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """Some Xids are a GPU's own fault when nothing else happened, and an echo when something did."""
    peers_in_trouble = case.symptoms_tagged("nvlink-loss") or case.tagged("remote-access")
    faulting = {each.node for each in candidates if each.rule.tag == "gpu-fault" and not each.first.in_job_output}
    for candidate in candidates:
        if candidate.has("alone") and (peers_in_trouble or candidate.node in faulting):
            yield candidate, "other errors on the GPUs are enough to cause that"


def the_program_failed_by_itself(case: Case, candidates: Sequence[Candidate]) -> Removals:
    programs = [each for each in candidates if each.is_the_programs and not each.is_the_schedulers_word]
    first, bug = _first(programs), _first([each for each in programs if each.rule.tag == "bug" or not each.is_weak])
    for candidate in candidates:
        if candidate.is_the_programs or candidate.is_the_schedulers_word or not first:
            continue
        is_indirect = candidate.has("circumstantial", "needs-victims") or candidate.rule.tag == "ib-switch-failed"
        if bug and is_indirect and not candidate.first.in_job_output:
            yield candidate, "the program failed with an error of its own"
        elif _came_after(case, candidate, first):
            yield candidate, "after the program had already failed"


def _came_after(case: Case, candidate: Candidate, program: Candidate) -> bool:
    own, earlier = candidate.first, program.first
    is_soft = candidate.cause != "hardware" or candidate.kind in _NETWORK
    if is_soft and (own.in_job_output or candidate.rule.signal.inferred) and earlier.surely_precedes(own):
        return not (program.rule.tag in _VAGUE and _in_one_report(earlier, own))
    # What a program only logged says little against a broken part, however early it was.
    was_fatal = not earlier.in_job_output or program.rule.tag == "crash" or "uncaught" in earlier.fields
    is_after_the_end = case.is_late(own) and (program.rule.tag == "bug" or not program.is_weak)
    return (was_fatal or program.rule.tag == "bug") and (earlier.surely_precedes(own, by=BURST) or is_after_the_end)


def placed_better_by_ufm(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A host sees only its own end of a cable, and UFM sees which switch is at the other."""
    by_ufm = [each for each in candidates if each.first.source == EvidenceSource.UFM and each.kind in _NETWORK]
    cut_off = {(e.node, e.fields.get("device")) for each in by_ufm if each.kind == "ib-switch" for e in each.events}

    def is_cut_off(event: Event) -> bool:
        device = event.fields.get("device")
        return any(
            node and node == event.node and (own == device or not is_a_device_name(own)) for node, own in cut_off
        )

    for candidate in candidates:
        if by_ufm and candidate.kind in _NETWORK and candidate not in by_ufm:
            is_a_guess = all(case.tag_of(event) == "ib-retry" for event in candidate.events)
            if is_a_guess or any(map(is_cut_off, candidate.events)):
                yield candidate, ROUTINE


def explained(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A weak candidate falls to any stronger one that could have caused it."""
    standing = [candidate for candidate in candidates if not candidate.is_weak]
    for _, alike in sorted(grouped((each for each in candidates if each.is_weak), _weakness).items()):
        # One of each kind of stronger candidate for each node is enough to ask.
        stronger = list({(each.rule.id, each.node, each.domain): each for each in standing}.values())
        for candidate in alike:
            if cause := next((each for each in stronger if _explains(case, each, candidate)), None):
                yield candidate, f"it may only follow from this: {cause.rule.says}"
            else:
                standing.append(candidate)


def _weakness(candidate: Candidate) -> tuple[int, ...]:
    if candidate.is_the_programs:
        return (4,)
    kind = _KINDS.index(candidate.kind) if candidate.kind in _KINDS else 0
    if candidate.cause != "hardware" or candidate.rule.tag == "network-path-failed":
        is_indirect = candidate.has("circumstantial") or bool(candidate.rule.signal.inferred)
        return 3, is_indirect, candidate.rule.tag != "not-ready", kind
    if candidate.rule.tag == "cites-fault":
        return (0,)
    is_an_echo = candidate.rule.tag == "link-sympathetic" or candidate.has("alone")
    return 1, kind, is_an_echo, candidate.rule.tag == "recovery", candidate.node is None


def _explains(case: Case, stronger: Candidate, weak: Candidate) -> bool:
    if weak.is_the_programs or weak.rule.tag == "network-path-failed":
        return True
    if stronger.is_the_programs:
        return weak.cause != "hardware"
    if weak.cause != "hardware":
        if stronger.kind == weak.kind == "storage" and stronger.cause != "hardware":
            return False  # they are two views of one file system, and are told together
        is_loose = weak.first.in_job_output or weak.has("circumstantial") or weak.node is None
        return is_loose or case.reaches(stronger, weak.node)
    if weak.rule.tag in ANY_NEIGHBOURS or weak.has("alone"):
        return case.reaches(stronger, weak.node)
    return weak.node in (None, stronger.node)


def not_the_first_program_error(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """The first rank to die is the cause, and the others follow it. Those that say the same are kept beside it."""
    programs = [candidate for candidate in candidates if candidate.is_the_programs]
    others = [candidate for candidate in candidates if not candidate.is_the_programs]
    if not (first := _first([each for each in programs if each.node and not each.is_weak] or programs)):
        return
    if any(other.first.surely_precedes(first.first, by=BURST) for other in others):
        yield from ((candidate, "another fault came well before it") for candidate in programs)
        return
    if first.rule.tag in _VAGUE:
        telling = (each for each in programs if each.rule.tag not in _VAGUE and _in_one_report(first.first, each.first))
        first = next(telling, first)
    for candidate in programs:
        if candidate is not first and not (first.is_weak and candidate.rule is first.rule):
            # The kernel, srun and sacct each tell of the same lack of memory.
            yield candidate, "another error came first" if candidate.is_weak else ROUTINE
