"""Stored verdicts as losses: by faulty part, and by class where no part is at fault."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from topolabel.base.grouping import grouped
from topolabel.model.faults import Fault, VerdictRow
from topolabel.views.report.content import Failures, FaultyPart, Loss

_STEP = re.compile(r"(?P<job>[0-9][0-9_+]*)\.[0-9][0-9+]*")
_CONFIDENCE = ("low", "medium", "high")
_STOPPED = ("cancelled", "expected_failure")


@dataclass(slots=True)
class _Run:
    """One run of a job, with its steps."""

    job: str
    whole: VerdictRow | None = None  # None where only steps are stored, as while the job still runs
    steps: list[VerdictRow] = field(default_factory=list)

    @property
    def rows(self) -> list[VerdictRow]:
        return [self.whole, *self.steps] if self.whole else self.steps


@dataclass(frozen=True, slots=True, eq=False)
class _LostRun:
    job: str
    node_hours: float
    ended: float | None
    sub_domain: str
    hardware: Sequence[Fault]


def tally(rows: Sequence[VerdictRow], faults: Sequence[Fault]) -> Failures:
    by_key = grouped(faults, lambda fault: fault.key)
    failed, stopped = [], 0
    for run in _runs(rows):
        if bad := [row for row in run.rows if _is_a_failure(row, by_key.get(row.key, ()))]:
            failed.append(_lost_run(run, bad, by_key))
        else:
            stopped += run.rows[0].terminal_state in _STOPPED
    by_part = grouped(((fault, run) for run in failed for fault in run.hardware), lambda pair: pair[0].part)
    by_class = grouped((run for run in failed if not run.hardware), lambda run: run.sub_domain)
    classes = [(name, _loss(runs)) for name, runs in by_class.items()]
    return Failures(
        total=_loss(failed),
        parts=sorted(map(_faulty_part, by_part.values()), key=lambda each: (-each.loss.node_hours, each.part)),
        classes=sorted(classes, key=lambda each: (-each[1].node_hours, each[0])),
        stopped=stopped,
    )


def _is_a_failure(row: VerdictRow, faults: Sequence[Fault]) -> bool:
    """A job that hung after a fault and was then cancelled was lost to that fault."""
    return row.terminal_state == "fail" or (row.terminal_state in _STOPPED and bool(faults))


def _runs(rows: Sequence[VerdictRow]) -> list[_Run]:
    runs = [_Run(job=row.id, whole=row) for row in rows if not _STEP.fullmatch(row.id)]
    by_job = grouped(runs, lambda run: run.job)
    without_a_job: dict[str, _Run] = {}
    for row in rows:
        if step := _STEP.fullmatch(row.id):
            job = step["job"]
            around = (run for run in reversed(by_job.get(job, ())) if run.whole and _spans(run.whole, row))
            (next(around, None) or without_a_job.setdefault(job, _Run(job=job))).steps.append(row)
    return [*runs, *without_a_job.values()]


def _spans(job: VerdictRow, step: VerdictRow) -> bool:
    return step.start is None or (job.start or 0) <= step.start <= (job.end or inf)


def _lost_run(run: _Run, bad: Sequence[VerdictRow], faults: dict[str, list[Fault]]) -> _LostRun:
    """A job that carried on after a step failed has lost only that step."""
    carried_on = not run.whole or run.whole.terminal_state in ("pass", "unknown")
    lost = bad if carried_on else run.rows[:1]
    return _LostRun(
        job=run.job,
        node_hours=sum(map(_node_hours, lost)),
        ended=max((row.end for row in lost if row.end), default=None),
        sub_domain=next(filter(None, (_class_of(row, faults.get(row.key, ())) for row in bad)), "unattributed"),
        hardware=[fault for row in bad for fault in faults.get(row.key, ()) if fault.cause == "hardware"],
    )


def _class_of(row: VerdictRow, faults: Sequence[Fault]) -> str | None:
    if row.terminal_state != "fail":
        return faults[0].cause
    return None if row.sub_domain == "unattributed" else row.sub_domain


def _node_hours(row: VerdictRow) -> float:
    return row.node_count * max(row.end - row.start, 0) / 3600 if row.start and row.end else 0


def _faulty_part(seen: Sequence[tuple[Fault, _LostRun]]) -> FaultyPart:
    best = max((fault for fault, _ in seen), key=lambda fault: (_CONFIDENCE.index(fault.confidence), fault.time))
    return FaultyPart(
        part=best.part,
        node=best.node,
        confidence=best.confidence,
        action=best.action,
        evidence=best.evidence,
        loss=_loss(run for _, run in seen),
    )


def _loss(runs: Iterable[_LostRun]) -> Loss:
    latest_first = sorted(dict.fromkeys(runs), key=lambda run: -(run.ended or 0))
    return Loss(
        jobs=[run.job for run in latest_first],
        node_hours=sum(run.node_hours for run in latest_first),
        last_ended=latest_first[0].ended if latest_first else None,
    )
