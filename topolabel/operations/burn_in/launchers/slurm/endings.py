"""Whose doing the end of an srun was, by what it printed.

For example:

    srun: job 18 queued and waiting for resources
    srun: error: Unable to allocate resources: Invalid partition name specified
    0: error: *** STEP 19.0 ON n2 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION ***
    srun: error: n2: task 0: Exited with exit code 3
"""

import re

from topolabel.base.terminal import printable
from topolabel.operations.burn_in.launchers.contract import Remains

# What a task with no allocation says as it ends itself.
CALLED_OFF = "topolabel: the test was called off"
OUT_OF_TIME = "topolabel: the test ran out of time"

_LONGEST_QUOTE = 300


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


TASK_ENDED_BADLY = _line(r"^srun: error: \S+: tasks? [\d,-]+: ")
# Slurm cancels with SIGTERM, and may tell of the tasks before it tells why.
_TASK_FAILED = _line(TASK_ENDED_BADLY.pattern + "(?!Terminated)")
_NODE_FAILED = _line(r"^srun: error: Node failure on|\*\*\* .* DUE TO NODE FAILURE")
_TIME_LIMIT = _line(rf"\*\*\* .* DUE TO TIME LIMIT|{OUT_OF_TIME}")
_PREEMPTED = _line(r"\*\*\* .* DUE TO (?:PREEMPTION|JOB REQUEUE)")
_CANCELLED = _line(
    r"\*\*\* (?:STEP|JOB) .* CANCELLED AT|^srun: (?:Job step aborted|forcing job termination|Force Terminated job"
    rf"|Job has been cancelled|Job allocation \d+ has been revoked)|{CALLED_OFF}"
)
# A rank that gives up has Slurm cancel the step.
_CANCELLED_BY_ITSELF = _line(r"MPI_ABORT|MPI_Abort|DUE TO TASK FAILURE")
_LAUNCH_FAILED = _line(r"^srun: error: (?:Task launch for|Application launch failed).*")
# One odd node can cause each of these, so they stop no run.
_REFUSED_FOR_NOW = _line(
    r"^srun: error: .*(?:Requested (?:node|topology|partition) config|Required node not available|nodes are busy"
    r"|Invalid node name|permitted to use this partition|already completing|Unable to contact|Socket timed out"
    r"|temporarily unavailable|Zero Bytes|Connection refused|standby mode).*"
)
_CANNOT_BE_MET = _line(r"^srun: error: .* can not be satisfied.*")
_BADLY_SET_UP = _line(
    r"^(?:\S*/)?srun: (?:error: Unable to allocate resources|fatal|.*(?i:invalid|unrecognized|unknown option"
    r"|ambiguous|requires an argument|mutually exclusive)).*"
)
_NO_IMAGE = _line(r"pyxis: .*(?:401 Unauthorized|403 Forbidden|404 Not Found|No such file or directory).*")
_NEEDS_AN_ALLOCATION = _line(
    r"^.*(?:no CUDA-capable device|CUDA_ERROR_NO_DEVICE|No CUDA GPUs are available|[Oo]peration not permitted"
    r"|MPI_Init|PMIX ERROR|mpi/pmi|pyxis: .*(?:fail|couldn't)).*"
)
_NOT_SRUNS = _line(r"^(?!(?:\S*/)?srun: )\S")
_LABELLED = _line(r"^ *\d+: ")
_WAITS = _line(r"^srun: .*(?:queued and waiting|retry|Unable to contact|Socket timed out)")
_ALLOCATED = _line(r"^srun: job \d+ has been allocated")
_CANNOT_RUN = (126, 127)  # as a wrapper's shell exits


def tasks_have_spoken(output: str) -> bool:
    """An unlabelled line may be a wrapper's."""
    return bool(_LABELLED.search(output))


def was_allocated(output: str) -> bool:
    return bool(_ALLOCATED.search(output))


def says_it_waits(output: str) -> bool:
    return bool(_WAITS.search(output))


def of_a_job(output: str, status: int) -> Remains:
    remains = Remains(output=output, status=status)
    if _NODE_FAILED.search(output):
        return remains._replace(status=status or 1)
    if _TIME_LIMIT.search(output):
        return remains._replace(status=None)
    if _PREEMPTED.search(output):
        return remains._replace(not_run="its job was preempted")
    if found := _LAUNCH_FAILED.search(output):
        return remains._replace(not_run=f"Slurm could not start it: {_quoted(found[0])}")
    if _was_cancelled(output) or (status < 0 and not _TASK_FAILED.search(output)):
        return remains._replace(not_run="its job was cancelled")
    if status == 0:
        return remains
    if found := _NO_IMAGE.search(output):
        return remains._replace(set_up_error=_quoted(found[0]))
    return remains if TASK_ENDED_BADLY.search(output) else _of_srun_itself(remains)


def of_a_step_without_a_job(remains: Remains) -> Remains:
    """That this way of starting does not work at a site neither fails a node nor stops the run."""
    found = _NEEDS_AN_ALLOCATION.search(remains.output) if remains.status != 0 and not remains.not_run else None
    if not (why := remains.set_up_error or (found and _quoted(found[0]))):
        return remains
    advice = "if only a job can run this test, set burnIn.slurm.lendHeldNodes"
    return remains._replace(set_up_error=None, not_run=f"it did not start on a drained node ({why}); {advice}")


def _was_cancelled(output: str) -> bool:
    """Rather than torn down after a task had failed."""
    if not (notice := _CANCELLED.search(output)) or _CANCELLED_BY_ITSELF.search(output):
        return False
    return not _TASK_FAILED.search(output, 0, notice.start())


def _of_srun_itself(remains: Remains) -> Remains:
    output = remains.output
    said = _quoted("; ".join(line for line in output.splitlines() if "srun: " in line and not _WAITS.match(line)))
    if (found := _REFUSED_FOR_NOW.search(output)) and not _CANNOT_BE_MET.search(output):
        return remains._replace(not_run=f"Slurm refused its job: {_quoted(found[0])}")
    if _CANNOT_BE_MET.search(output) or _BADLY_SET_UP.search(output):
        return remains._replace(set_up_error=f"srun: {said}")
    if not said or _NOT_SRUNS.search(output) or tasks_have_spoken(output):
        return remains
    if remains.status in _CANNOT_RUN:
        return remains._replace(set_up_error=f"srun: {said}")
    return remains._replace(not_run=f"Slurm could not start it: {said}")


def _quoted(text: str) -> str:
    return " ".join(printable(re.sub(r"srun: (?:error: )?", "", text[:2000])).split())[:_LONGEST_QUOTE]
