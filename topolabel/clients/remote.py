"""One command on many hosts, over ClusterShell or srun. Each host's result is handed over as it ends."""

import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from ClusterShell.Event import EventHandler
from ClusterShell.NodeSet import NodeSet
from ClusterShell.Task import task_self, task_terminate

from topolabel.base.errors import SourceError
from topolabel.clients import process
from topolabel.clients.process import CommandResult

Take = Callable[[str, CommandResult], None]
_CONNECT_TIMEOUT = 10


class _OutputHandler(EventHandler):  # type: ignore[misc]
    def __init__(self, take: Take) -> None:
        self.take = take
        self.output: dict[tuple[str, str], list[bytes]] = {}
        self.finished: set[str] = set()

    def ev_read(self, worker: Any, node: str, sname: str, msg: bytes) -> None:
        self.output.setdefault((node, sname), []).append(msg)

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        stdout = self._pop_text(node, "stdout") + "\n"
        stderr = self._pop_text(node, "stderr")
        self.finished.add(node)
        self.take(node, CommandResult(status=rc, stdout=stdout, stderr=stderr))

    def _pop_text(self, node: str, stream: str) -> str:
        lines = self.output.pop((node, stream), [])
        return b"\n".join(lines).decode(errors="replace")


def over_ssh(hosts: Sequence[str], command: Sequence[str], timeout: float, concurrency: int, take: Take) -> None:
    if not process.find("ssh"):
        raise SourceError("ssh is not installed")
    collector = _OutputHandler(take)
    task = task_self()
    try:
        task.set_info("fanout", concurrency)
        task.set_info("connect_timeout", min(_CONNECT_TIMEOUT, max(1, int(timeout))))
        for kept in ("stdout_msgtree", "stderr_msgtree"):  # a whole cluster's XML would not fit in memory
            task.set_default(kept, False)
        # ssh hands the far shell one string, so every word is quoted.
        nodes = NodeSet.fromlist(hosts)
        task.shell(shlex.join(command), nodes=nodes, handler=collector, timeout=timeout, stderr=True, stdin=False)
        task.resume()
    finally:
        task_terminate()
    for host in hosts:
        if host not in collector.finished:
            take(host, process.timed_out(timeout))


def run_on(host: str, command: Sequence[str], timeout: float) -> CommandResult:
    results: list[CommandResult] = []
    over_ssh([host], command, timeout, 1, lambda _, result: results.append(result))
    return results[0]


def over_srun(
    hosts: Sequence[str],
    command: Sequence[str],
    timeout: float,
    concurrency: int,
    take: Take,
    extra: Sequence[str],
) -> None:
    """One job for each host: a single job would wait for the one node that is down."""
    if not process.find("srun"):
        raise SourceError("srun is not on the PATH; run this on a Slurm login node, or use --param fanout=clush")
    srun = [
        "srun",
        "--nodes=1",
        "--ntasks=1",
        "--job-name=topolabel",
        f"--immediate={max(1, int(timeout / 2))}",
        *extra,
    ]
    pool = ThreadPoolExecutor(concurrency)
    try:
        jobs = {pool.submit(process.run, [*srun, f"--nodelist={host}", *command], timeout): host for host in hosts}
        for job in as_completed(jobs):
            take(jobs.pop(job), job.result())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
