"""The JOB options of `attribute`."""

from datetime import tzinfo
from functools import partial

from topolabel import attribution
from topolabel.base import clock, document, hostlist
from topolabel.base.errors import InputError
from topolabel.collectors.jobs import sacct
from topolabel.model.evidence import EvidenceSource, Execution
from topolabel.operations.live_evidence import Task


def moment(flag: str, text: str, local: tzinfo | None) -> float:
    try:
        return clock.parse(text, local)
    except ValueError:
        raise InputError(f"{flag} takes a time such as 2026-01-05T06:00:00Z, not {text!r}") from None


def from_sacct(path: str | None, job: str | None, local: tzinfo | None, within: float | None = None) -> list[Execution]:
    """With a file, the job is picked out of it. `within` keeps the jobs that ended badly that many seconds back."""
    if within is None:
        return _listed(path, job, local, may_be_empty=False)
    now = clock.now().timestamp()
    if path is None and job is None:
        return sacct.recent_failures(now - within, now, local)
    return sacct.failures_among(_listed(path, job, local, may_be_empty=True), now - within)


def _listed(path: str | None, job: str | None, local: tzinfo | None, may_be_empty: bool) -> list[Execution]:
    if path is None:
        return sacct.run(job or "", local)
    executions = sacct.read(document.load(path), local, may_be_empty)
    chosen = [
        e
        for e in executions
        if job is None or job == e.id or job in e.job_ids or e.id.startswith((f"{job}_", f"{job}+"))
    ]
    if job and not chosen:
        raise InputError(f"it has no job {job}", path)
    return chosen


def from_kueue(name: str) -> tuple[list[Execution], list[Task]]:
    """Any workload on Kubernetes, with or without Kueue: its runs, and the tasks that read its logs."""
    from topolabel.clients.kubernetes import Kubernetes  # slow to import
    from topolabel.collectors.jobs.workloads import logs, reader
    from topolabel.operations.forwarded_evidence import forwarded_lines_now

    client = Kubernetes()
    found = reader.read(client, name)
    collect = partial(logs.collect, partial(logs.fetch, client, found.namespace), found.pods)
    connector = "kueue" if name.count("/") == 1 else "kubernetes"
    pod_logs = Task(connector=connector, source=EvidenceSource.APPLOG, location=name, collect=collect)
    return found.executions, [pod_logs, *forwarded_lines_now(client, found.executions)]


def by_hand(nodes: str, start: str | None, end: str | None, state: str | None, local: tzinfo | None) -> Execution:
    if not (start and end and state):
        raise InputError("--job-nodes needs --start, --end and --state")
    if attribution.outcome_of(state) is None:
        raise InputError(f"--state takes a Slurm state such as FAILED, TIMEOUT or 'CANCELLED by 0', not {state!r}")
    hosts = tuple(dict.fromkeys(hostlist.expand(nodes)))
    execution = Execution(
        id="job",
        state=state.upper().replace(" BY ", " by "),
        nodes=hosts,
        start=moment("--start", start, local),
        end=moment("--end", end, local),
    )
    if not hosts or (execution.end or 0) < (execution.start or 0):
        raise InputError("the job needs at least one node, and an --end that is not before its --start")
    return execution
