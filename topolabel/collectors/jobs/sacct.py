"""Jobs and steps from sacct: saved, or run live."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from topolabel.attribution import outcome_of
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.collectors.jobs import sacct_json, sacct_live, sacct_table, slurm_output
from topolabel.collectors.jobs.sacct_row import SacctRow
from topolabel.model.evidence import Execution

_SAME_END = 300  # seconds
_JOBS_IN_A_CALL = 1000


class JobRun(NamedTuple):
    """A job, or one run of a requeued job."""

    job: Execution
    steps: Sequence[Execution]
    admin_comment: str


def run(job: str, local: tzinfo | None = None) -> list[Execution]:
    if not re.fullmatch(r"[0-9A-Za-z][\w.+,]*", job):
        raise InputError(f"--job takes a Slurm job id, not {job!r}")
    return _at_least_one(_executions(_live_families([job], local)), f"sacct --jobs={job}")


def read(document: Document, local: tzinfo | None, may_be_empty: bool = False) -> list[Execution]:
    executions = _executions(_families(_rows(document, local)))
    return executions if may_be_empty else _at_least_one(executions, document.name)


def runs(jobs: Sequence[str], local: tzinfo | None = None) -> list[JobRun]:
    """Each job's runs, oldest first. An array's own id brings all of its tasks."""
    found = {}
    for family in _live_families(jobs, local):
        if executions := _executions([family]):
            job, *steps = executions
            comment = family[0].cells.get("admincomment", "")
            found[job.id, job.key] = JobRun(job=job, steps=steps, admin_comment=comment)
    return list(found.values())


def recent_failures(since: float, now: float, local: tzinfo | None) -> list[Execution]:
    """Of all users. Most jobs pass, so steps and paths are asked for only of those that did not."""
    window = ["--allusers", "--allocations", f"--starttime=now-{now - since + 1:.0f}", "--endtime=now"]
    listed = (row.execution for row in sacct_live.rows(window, sacct_live.BRIEF, local))
    jobs = list(dict.fromkeys(job.raw_id or job.id for job in failures_among(listed, since) if "." not in job.id))
    executions = (execution for each in runs(jobs, local) for execution in (each.job, *each.steps))
    return failures_among(executions, since)


def failures_among(executions: Iterable[Execution], since: float) -> list[Execution]:
    """The runs that have ended badly since then, each with its steps, which follow it."""
    chosen = []
    is_wanted: dict[str, bool] = {}
    for execution in executions:
        job, dot, _ = execution.id.partition(".")
        is_a_failure = ended_badly(execution) and (execution.end or 0) >= since
        if not dot:
            is_wanted[job] = is_a_failure
        if is_wanted.get(job, is_a_failure):
            chosen.append(execution)
    return chosen


def ended_badly(job: Execution) -> bool:
    """A cancellation or a time-out counts, since a fault may have come first. A job that never started does not."""
    terminal_state, _ = outcome_of(job.state) or ("fail", None)
    return bool(job.start and job.end and job.nodes) and terminal_state not in ("pass", "unknown")


def _live_families(jobs: Sequence[str], local: tzinfo | None) -> list[list[SacctRow]]:
    families = []
    for at in range(0, len(jobs), _JOBS_IN_A_CALL):
        rows = sacct_live.rows([f"--jobs={','.join(jobs[at : at + _JOBS_IN_A_CALL])}"], sacct_live.WHOLE, local)
        families += slurm_output.with_files(_families(rows))
    return families


def _rows(document: Document, local: tzinfo | None) -> Iterable[SacctRow]:
    start = re.search(r'^\s*\{\s*"', document.text[:4096], re.MULTILINE)
    return sacct_json.rows(document, start.start()) if start else sacct_table.rows(document, local)


def _families(rows: Iterable[SacctRow]) -> list[list[SacctRow]]:
    """Each run of a job, followed by its steps. A step whose job is not listed stands alone."""
    families: list[list[SacctRow]] = []
    latest: dict[str, list[SacctRow]] = {}
    for row in rows:
        name, dot, _ = row.execution.id.partition(".")
        if dot and name in latest:
            latest[name].append(row)
        else:
            families.append([row])
            if not dot:
                latest[name] = families[-1]
    return families


def _executions(families: Iterable[Sequence[SacctRow]]) -> list[Execution]:
    kept: dict[tuple[str, str], Execution] = {}
    for job, *steps in families:
        steps = [step for step in steps if _is_attributed(step.execution.id)]
        own = replace(job.execution, ranks_per_node=_ranks_of_job(job, steps))
        for execution in (own, *(_step_of(job, step) for step in steps)):
            if _is_attributed(execution.id):
                kept[execution.id, execution.key] = execution
    return list(kept.values())


def _at_least_one(executions: list[Execution], source: str) -> list[Execution]:
    if not executions:
        raise InputError("it lists no job or numeric step", source)
    return executions


def _is_attributed(job_id: str) -> bool:
    """`.batch`, `.extern` and `.interactive` are Slurm's own wrappers."""
    step = job_id.partition(".")[2]
    return not step or step[0].isdigit()


def _ranks_of_job(job: SacctRow, steps: Sequence[SacctRow]) -> int | None:
    """Only steps have tasks. They speak for the job where all that span it agree."""
    counts = {step.tasks_per_node for step in steps if step.execution.nodes == job.execution.nodes} - {None}
    return job.gpus_per_node or job.tasks_per_node or (counts.pop() if len(counts) == 1 else None)


def _step_of(job: SacctRow, step: SacctRow) -> Execution:
    """A step that was cancelled as its job ended shares the job's fate."""
    whole, own = job.execution, step.execution
    if own.state.startswith(("CANCELLED", "NODE_FAIL")) and abs((whole.end or 0) - (own.end or 0)) < _SAME_END:
        own = replace(own, job_state=whole.state, failed_node=own.failed_node or whole.failed_node)
    ranks = step.gpus_per_node or job.gpus_per_node or step.tasks_per_node
    return replace(own, user=own.user or whole.user, ranks_per_node=ranks)
