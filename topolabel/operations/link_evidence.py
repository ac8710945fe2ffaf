"""The bad links that can bear on a job: those of the topology that it started on, and those seen later."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from topolabel.base.clock import now
from topolabel.base.errors import InputError
from topolabel.model.cables import Health
from topolabel.model.evidence import Execution
from topolabel.model.link_faults import LinkFault
from topolabel.model.snapshot import Snapshot
from topolabel.store.history import History
from topolabel.topology.links.reach import faults_near

_MOST_ENTRIES = 4  # of those from a job's time, the last; each costs as much as reading the cluster


def faults_of(snapshot: Snapshot | None, nodes: Collection[str]) -> list[LinkFault]:
    """Those near the nodes. A link that is down and bears no time was so when the snapshot was taken."""
    if not snapshot:
        return []
    return [
        fault._replace(until=snapshot.taken_at) if fault.health is Health.DOWN and not fault.until else fault
        for fault in faults_near(snapshot, nodes)
    ]


def later_faults(
    executions: Sequence[Execution], history: History | None, current: Snapshot | None
) -> dict[Execution, list[LinkFault]]:
    """From the history's entries during each job and its first one afterwards, and from the sources."""
    nodes = {node for job in executions for node in job.nodes}
    newest = faults_of(current, nodes)

    @cache
    def faults_in(file: Path) -> Sequence[LinkFault]:
        with suppress(InputError):  # the verdict does not rest on it, and `history` reports a damaged entry
            return faults_of(History.load(file), nodes) if History.tells_of_bad_links(file) else ()
        return ()

    def of(job: Execution) -> list[LinkFault]:
        recorded = (fault for file in (_entries_for(job, history) if history else ()) for fault in faults_in(file))
        return [*recorded, *newest]

    return {job: of(job) for job in executions}


def _entries_for(job: Execution, history: History) -> list[Path]:
    before = len(history.up_to(datetime.fromtimestamp(job.start or 0, UTC)))
    by_the_end = len(history.up_to(datetime.fromtimestamp(job.end, UTC) if job.end else now()))
    return history.entries()[max(before, by_the_end - _MOST_ENTRIES) : by_the_end + 1]


def spelled(faults: Sequence[LinkFault], node_called: Callable[[str], str | None]) -> list[LinkFault]:
    """Each once, with its host as the scheduler spells it."""

    def respelled(fault: LinkFault) -> LinkFault:
        if not (node := node_called(fault.node or "")):
            return fault
        cable, nvlink = fault.cable, fault.nvlink
        return fault._replace(cable=cable and cable._replace(node=node), nvlink=nvlink and nvlink._replace(node=node))

    return list(dict.fromkeys(map(respelled, faults)))
