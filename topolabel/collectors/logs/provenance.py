"""What a log's path and first lines say of it: its kind, its host and its job."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from topolabel.collectors.logs.hosts import KnownHosts
from topolabel.model.evidence import EvidenceSource, Execution

_SAMPLED_LINES = 200
_SYSTEM_NAME = re.compile(
    r"(?:^|[._-])(?:syslog|messages|kern|kernel|dmesg|journal(?:ctl)?|daemon|slurmctld|slurmd|slurmdbd|fabricmanager"
    r"|imex|kubelet|containerd|dcgm|hostengine|mmfs|cloud-init|bug-report)(?:$|[._-])"
)
_SYSTEM_LINE = re.compile(
    rb"kernel(?:\[[0-9]*\])?:|\|kernel\]\]|NVRM|\b(?!python)[a-z][\w.-]*\[[0-9]+\]: "  # syslog
    rb"|\[ *\+?[0-9]+\.[0-9]{6}\]|^\[\w{3} \w{3} [ 0-9]{2} [0-9:]{8} [0-9]{4}\]|^[0-9]+,[0-9]+,[0-9]+,"  # dmesg
    rb"|^\[\w{3} [0-9]{2} [0-9]{4} [0-9:]{8}\] \["  # Fabric Manager and IMEX
    rb"|^\[[0-9-]{10}T[0-9:]{8}\.[0-9]{3}\] (?:error: |debug|_|sched|Node|Job|agent|backfill)"  # Slurm's daemons
)
_EVENT_LINES = {
    # 2026-03-10 11:59:00.123 [71] [329] WARNING [Fabric_Topology] Link [...]: Link went down: (Computer:...
    EvidenceSource.UFM: re.compile(
        rb"\[[0-9]+\] (?:INFO|WARNING|MINOR|CRITICAL) \[[A-Z][A-Za-z_ ]+\] \w+ \[|\((?:Computer|Switch):"
        rb"|/ (?:Computer|Switch): |\) node is (?:Down|Up)"
    ),
    EvidenceSource.CLOUD: re.compile(rb"csp_event:"),
}
_PROGRAM_LINE = re.compile(rb"\[rank[0-9]+\]|NCCL (?:INFO|WARN)|^srun: ", re.MULTILINE)
_DATE = re.compile(r"20[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9](?:[-_.T]?[0-9]{2}(?:[-_.:]?[0-9]{2}){0,2})?(?![0-9])")
_SLURMS_NAME = re.compile(r"slurm[-_.]([0-9]+(?:_[0-9]+)?)(?![0-9])")
# 3977 of pretrain-3977.out, of job3977.err and of 3977/out.log; 3977_4 for a task of an array
_NUMBER = re.compile(r"(?P<word>[A-Za-z]*)[-_.=]?(?<![0-9])(?P<id>[0-9]+)(?:[_-](?P<task>[0-9]+))?(?![0-9A-Za-z])")
_OTHER_NUMBERS = frozenset(
    [
        "rank",
        "worker",
        "step",
        "iter",
        "epoch",
        "seed",
        "port",
        "pid",
        "node",
        "nid",
        "gpu",
        "task",
        "proc",
        "replica",
        "attempt",
        "trace",
        "seq",
        "ctx",
        "bs",
        "batch",
    ]
)


def is_system_log(path: PurePath, start: bytes) -> bool:
    """Otherwise it is taken for a job's output, where any error may matter."""
    if _SYSTEM_NAME.search(path.name.lower()) and path.suffix not in (".out", ".err"):
        return True
    return _is_mostly(_SYSTEM_LINE, start)


def events_in(start: bytes) -> EvidenceSource | None:
    """Whose events it holds, if it is UFM's log or a cloud's. Those speak of other machines than their own."""
    return next((source for source, pattern in _EVENT_LINES.items() if _is_mostly(pattern, start)), None)


def _is_mostly(pattern: re.Pattern[bytes], start: bytes) -> bool:
    lines = [line[:300] for line in start[:64_000].split(b"\n")[:_SAMPLED_LINES] if line.strip()]
    if _PROGRAM_LINE.search(start, 0, 64_000):
        return False
    return 2 * sum(bool(pattern.search(line)) for line in lines) > len(lines)


def is_slurms_default(name: str) -> bool:
    return bool(_SLURMS_NAME.search(name))


def host_in_name(name: str, hosts: KnownHosts) -> str | None:
    """`n01.log`, `n01-kern.log.1.gz` and `dmesg_n01.txt` are all from n01."""
    words = re.split(r"([._-])", name)[:31]
    spans = ("".join(words[a:b]) for a in range(0, len(words), 2) for b in range(a + 1, len(words) + 1, 2))
    return next(filter(None, map(hosts.node, sorted(spans, key=len, reverse=True))), None)


def host_in_folders(path: PurePath, hosts: KnownHosts) -> str | None:
    return next(filter(None, map(hosts.node, reversed(path.parent.parts[-3:]))), None)


def job_in_path(name: str, jobs: Sequence[Execution], host: str | None) -> str | None:
    """One of these jobs if it is named, or else a number that looks like another's."""
    ids = {job_id for job in jobs if job.is_numbered for job_id in job.job_ids}
    arrays = {job_id.partition("_")[0] for job_id in ids if "_" in job_id}
    text = _DATE.sub("", name.replace(host.partition(".")[0], "") if host else name)
    if by_slurm := _SLURMS_NAME.findall(text):
        whole: str = by_slurm[-1]
        return whole.partition("_")[0] if whole.partition("_")[0] in ids and whole not in ids else whole
    numbers = [found for found in _NUMBER.finditer(text) if found["word"].lower() not in _OTHER_NUMBERS][::-1]
    for found in numbers:
        if found["id"] in arrays and found["task"]:
            return f"{found['id']}_{found['task']}"
        if own := ids.intersection([found["id"], found["task"]]):
            return own.pop()
    lengths = {len(job_id.partition("_")[0]) for job_id in ids}
    candidates = (number for found in numbers for number in (found["id"], found["task"] or "") if number not in arrays)
    return next(
        (n for n in candidates if len(n) > 2 and n[0] != "0" and any(abs(len(n) - k) <= 1 for k in lengths)), None
    )
