"""Did it matter? Holds each candidate against the job's timeline."""

from collections.abc import Sequence

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.attribution.filters.contract import ROUTINE, Removals
from topolabel.attribution.timeline import BURST
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.model.evidence import Event, EvidenceSource

_PROLOG = 60  # seconds after the start in which services restart and nodes finish booting
# A broken part can take this long to stall a job, as when no rank needs it during a checkpoint. Seconds.
_LONGEST_FUSE = 1800
# A passing fault stalls a job at once or not at all; this allows for clocks and for a slow step. Seconds.
_SHORT_FUSE = 300
_LONGEST_NOTICE = 600  # seconds from a cloud's word that it is taking a node to the job's noticing


def _is_lasting(candidate: Candidate) -> bool:
    """A broken part stays broken, so it counts however long the job took to end."""
    is_a_broken_part = candidate.cause == "hardware" or candidate.rule.spreads == "domain"
    return (
        is_a_broken_part
        and not candidate.has("needs-victims", "circumstantial", "alone")
        and candidate.kind != "ib-switch"
    )


def time_not_understood(case: Case, candidates: Sequence[Candidate]) -> Removals:
    for candidate in candidates:
        is_this_jobs_anyway = candidate.first.in_job_output and candidate.first.job in case.job.job_ids
        if all(event.time_unreadable for event in candidate.events) and not is_this_jobs_anyway:
            yield candidate, "its timestamp was not understood, so it may be from any day"


def part_of_the_start_or_the_end(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """Nodes boot and services restart as a job starts, and programs and services die as it ends."""
    settled, end = (case.job.start or 0) + _PROLOG, case.timeline.end or float("inf")
    for candidate in candidates:
        times = [event.time for event in candidate.events if event.time is not None]
        is_soft = not _is_lasting(candidate) and candidate.kind != "ib-port"
        if (
            (candidate.has("dated") and not any(settled < time <= end for time in times))
            or (times and candidate.has("needs-victims") and is_soft and max(times) < settled)
            or (is_soft and case.timeline.is_after_the_stop(candidate.first))
            or (is_soft and candidate.is_weak and times and min(times) > end and not candidate.first.in_job_output)
        ):
            yield candidate, ROUTINE


def clouds_word_is_untimely(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A cloud keeps its events for days, and much of its maintenance stops no job."""
    timeline = case.timeline
    signs = [timeline.stalled_at, timeline.end, *(event.time for event in timeline.symptoms)]
    trouble = min(filter(None, signs), default=None)
    for candidate in (each for each in candidates if each.first.source == EvidenceSource.CLOUD):
        was_given_up = candidate.node == case.job.failed_node
        is_an_act = candidate.rule.tag == "operators-act"
        # A host that fails says nothing, so its job may hang for long before it says anything either.
        may_have_hung = not is_an_act and (timeline.stalls or not timeline.symptoms)
        notice = _LONGEST_FUSE if may_have_hung else _LONGEST_NOTICE
        if not (latest := candidate.last.time):
            yield candidate, "the line has no date"
        elif is_an_act and case.is_late(candidate.first):
            yield candidate, "only after the job had ended"
        elif trouble and latest < trouble - notice and not was_given_up:
            yield candidate, f"that was at {stamp(latest)}, long before the job failed"


def cloud_took_it_back(case: Case, candidates: Sequence[Candidate]) -> Removals:
    for candidate in candidates:
        last = candidate.last
        if last.source == EvidenceSource.CLOUD and candidate.cause == "hardware" and last.time:
            later = (each for each in case.tagged("all-clear") if (each.time or 0) >= last.time)
            if denial := next((each for each in later if each.node == candidate.node), None):
                yield candidate, f"the cloud later denied it ({denial.at})"


def after_the_stop(case: Case, candidates: Sequence[Candidate]) -> Removals:
    if case.timeline.stopped_at is None:
        return
    last_progress = case.timeline.last_progress or 0
    worked_to_the_end = last_progress > case.timeline.stopped_at - _SHORT_FUSE and not case.timeline.stalls
    for candidate in candidates:
        first = candidate.first
        if case.timeline.is_after_the_stop(first):
            yield candidate, "only after the job had been stopped"
        elif worked_to_the_end and first.in_job_output and first.time is None:
            yield candidate, "the job made progress until it was stopped"
        elif candidate.is_undated:
            yield candidate, "the line has no date, and may be from after the scheduler ended the job"
        elif first.in_job_output and candidate.cause != "hardware" and not _was_fatal(case, candidate):
            yield candidate, "the scheduler ended the job"


def _was_fatal(case: Case, candidate: Candidate) -> bool:
    """One rank died of it, and the others hung until the scheduler ended them."""
    first = candidate.first
    is_fatal = first.was_fatal or candidate.rule.tag == "crash"
    stalls = case.timeline.stalls[:1]
    return (
        is_fatal
        or not candidate.is_weak
        or bool(candidate.rule.signal.inferred)
        or any(map(first.surely_precedes, stalls))
    )


def outlived(case: Case, candidates: Sequence[Candidate]) -> Removals:
    timeline = case.timeline
    bugs = (each.first for each in candidates if each.rule.tag == "bug" and not timeline.outlived(each.first))
    # A rank that waits, or that runs into a bug of its own, was working until then.
    still_working = min(filter(None, [timeline.stalled_at, *(bug.earliest for bug in bugs)]), default=None)
    for candidate in candidates:
        last = candidate.last
        if timeline.outlived(last):
            yield candidate, "the job made progress after it"
        elif still_working and last.latest and last.latest < still_working - _LONGEST_FUSE:
            yield candidate, f"the job was still working at {stamp(still_working)}"


def before_the_work_began(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """Where errors and progress go to different files, only an error's kind tells that the job got past it."""
    signs = [*case.timeline.symptoms, *(candidate.first for candidate in candidates)]
    last_sign_in = {event.log: event.line for event in sorted(signs, key=lambda event: event.line)}
    last_join_in = {event.log: event.line for event in case.tagged("placement") if "world" in event.fields}
    for candidate in candidates:
        first = candidate.first
        if not first.in_job_output or first.was_fatal or last_sign_in[first.log] == first.line:
            continue
        has_begun = case.timeline.made_progress or last_join_in.get(first.log, 0) > first.line
        if "in_thread" in first.fields:
            yield candidate, "it ended only a thread, and other trouble followed"
        elif (
            candidate.rule.tag in ("not-ready", "exception") and has_begun and not case.timeline.follows_progress(first)
        ):
            yield candidate, "the job began its work all the same"


def from_any_run(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A file with neither the job's id nor a date in it may be an old one."""

    def is_unplaced(event: Event) -> bool:
        return event.in_job_output and event.has_no_time_at_all and not event.job

    placed = [each for each in candidates if each.first.in_job_output and not is_unplaced(each.first)]
    if any(each.rule.tag == "bug" and each.first.was_fatal for each in placed):
        for candidate in candidates:
            if is_unplaced(candidate.first):
                yield candidate, "its file has no date and no job id, and the job's own output shows another error"


def healed(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A port that is back in seconds can still have broken every connection through it."""
    recoveries = grouped(
        case.tagged("healed", "fabric-switch-up"), lambda event: (event.node, event.fields.get("device"))
    )
    for candidate in candidates:
        backs = [_recovery_from(event, recoveries) for event in candidate.events]
        if all(backs) and (back := backs[-1]) and not _hurt_the_job(case, candidate.first, back):
            yield candidate, f"it recovered ({back.at}), and nothing shows that the job noticed"


def _recovery_from(fault: Event, recoveries: dict[tuple[str | None, str | None], list[Event]]) -> Event | None:
    own = recoveries.get((fault.node, fault.fields.get("device")), ())
    return next((back for back in own if fault.surely_precedes(back) or fault.time == back.time is not None), None)


def _hurt_the_job(case: Case, fault: Event, back: Event) -> bool:
    timeline = case.timeline
    signs = [*case.symptoms_tagged("ib-retry"), *timeline.stalls]
    if fault.time is None or back.time is None:
        return bool(case.symptoms_tagged("ib-retry"))
    moments = [timeline.stalled_at, *(sign.time for sign in signs if case.tag_of(sign) != "stall")]
    if signs and not any(moments):
        moments = [timeline.end]
    return any(moment and fault.time - BURST <= moment <= back.time + _SHORT_FUSE for moment in moments)


def long_before_the_failure(case: Case, candidates: Sequence[Candidate]) -> Removals:
    """A shared file system that stays away is lasting too, but a job notices that at once."""
    began = case.timeline.trouble_began
    for candidate in candidates:
        latest = candidate.last.time
        is_fatal = "uncaught" in candidate.last.fields or (candidate.last.in_job_output and case.timeline.stalls)
        if began and latest and latest < began - _LONGEST_FUSE and not (_is_lasting(candidate) or is_fatal):
            yield candidate, f"that was at {stamp(latest)}, long before the job failed"


def after_the_failure(case: Case, candidates: Sequence[Candidate]) -> Removals:
    first_stall = case.timeline.stalls[:1]
    for candidate in candidates:
        if not candidate.first.in_job_output and any(s.surely_precedes(candidate.first, by=BURST) for s in first_stall):
            yield candidate, "the job had already hung"


def unnoticed(case: Case, candidates: Sequence[Candidate]) -> Removals:
    for candidate in candidates:
        needs_victims = candidate.has("needs-victims") or candidate.kind == "ib-switch"
        if needs_victims and not (case.timeline.symptoms or any(event.in_job_output for event in candidate.events)):
            yield candidate, "nothing shows that the job noticed"


def undated_beside_dated(case: Case, candidates: Sequence[Candidate]) -> Removals:
    dated = [each for each in candidates if not each.is_undated and not (each.is_weak and each.is_the_programs)]
    dated = [each for each in dated if each.time or each.is_the_schedulers_word]
    if not dated or any(each.rule.tag == "scheduler-node-fail" for each in dated):
        return
    dated_nodes = {each.node for each in dated}
    for candidate in candidates:
        if candidate.is_undated and not candidate.is_the_programs and candidate.node not in dated_nodes:
            yield candidate, "the line has no date, and dated evidence points elsewhere"
