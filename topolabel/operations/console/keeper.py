"""The console's layout of the latest snapshot. It is made once, and no page waits for it but the first."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from topolabel.model.cables import CableHealth
from topolabel.model.findings import Finding
from topolabel.model.kube_node import KubeNode
from topolabel.model.quarantine import Standing
from topolabel.model.snapshot import Snapshot
from topolabel.operations import links
from topolabel.operations.console.change_log import ChangeLog
from topolabel.operations.console.roster import Roster
from topolabel.operations.quarantine.kubernetes import standing_of
from topolabel.operations.sources import Sources, history_of
from topolabel.topology.links.health import ExpectedCabling
from topolabel.topology.silent_trays import with_silent_trays
from topolabel.views.console import present
from topolabel.views.console.concern import Concern
from topolabel.views.console.layout import RackLayout


class LaidOut(NamedTuple):
    snapshot: Snapshot  # as it was read, without the silent trays
    layout: RackLayout
    concerns: Sequence[Concern] = ()
    standings: Mapping[str, Standing] = {}  # in Kubernetes, whose quarantine may have no journal here


class LayoutKeeper:
    def __init__(self, sources: Sources) -> None:
        self._history = history_of(sources)
        self._chosen = sources.merging.nodes
        # A history may hold nodes that this server was told to leave out.
        self._roster = Roster(self._history if self._chosen is None else None)
        self.change_log = ChangeLog(self._history)
        self._last: LaidOut | None = None
        self._grounds: object = None
        self._lock = threading.Lock()

    def of(self, snapshot: Snapshot, findings: Sequence[Finding], kube_nodes: Sequence[KubeNode]) -> LaidOut:
        """That of the snapshot before, while another thread is at work on this one."""
        if self._lock.acquire(blocking=self._last is None):
            try:
                if not self._last or self._last.snapshot is not snapshot:
                    self._last = self._lay_out(snapshot, findings, kube_nodes)
            finally:
                self._lock.release()
        assert self._last
        return self._last

    def _lay_out(self, snapshot: Snapshot, findings: Sequence[Finding], kube_nodes: Sequence[KubeNode]) -> LaidOut:
        known = self._roster.with_the_absent(snapshot)
        self.change_log.note(known)
        drawn = with_silent_trays(known) if self._chosen is None else known
        silent = {node.name for node in drawn.nodes} - {node.name for node in snapshot.nodes}
        drawn = drawn.with_drained({node.name for node in kube_nodes if node.is_cordoned})
        layout = RackLayout(drawn, self._judged_cables(snapshot), silent)
        layout.index()
        return LaidOut(
            snapshot=snapshot,
            layout=layout,
            concerns=present.concerns(layout, findings),
            standings={node.name: standing_of(node) for node in kube_nodes},
        )

    def _judged_cables(self, snapshot: Snapshot) -> Sequence[CableHealth]:
        """Judging takes seconds in a large cluster, and most readings are like the one before."""
        places = [(node.name, node.domain, node.switches) for node in snapshot.nodes]
        latest_entry = self._history.entries()[-1:] if self._history else None
        grounds = (snapshot.cables, snapshot.link_faults, snapshot.findings, places, latest_entry)
        if self._last and grounds == self._grounds:
            return self._last.layout.cables
        expected = self._history.expected_cabling(snapshot.taken_at) if self._history and snapshot.cables else None
        judged, self._grounds = links.check(snapshot, expected or ExpectedCabling(), self._chosen), grounds
        return judged
