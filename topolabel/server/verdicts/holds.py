"""The controller has no database. So the server journals its holds as they show on the nodes, and tells it of burn-ins.

Each look starts from the database and the nodes, so a restart loses nothing. A Node that is registered again has lost
its blame with its taint, and is given it back.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping

from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.kube_node import KubeNode
from topolabel.model.quarantine import BLAME_LIFE, JournalEntry, Mark, Standing
from topolabel.operations.quarantine import blame
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.quarantine.kubernetes import standing_of
from topolabel.operations.quarantine.names import by_scheduler_name
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.database import Database
from topolabel.store.journal import Journal
from topolabel.store.verdicts import VerdictStore

_SCHEDULER = "kubernetes"


class Holds:
    def __init__(self, database: Database, client: Kubernetes) -> None:
        self.client = client
        self.journal = Journal(database)
        self.verdicts = VerdictStore(database)
        self.results = BurnInResults(database)
        self._burn_ins: Mapping[str, BurnInRecord] = {}
        self._read_for: object = None

    def keep_up(self, nodes: Mapping[str, KubeNode]) -> None:
        self._read_burn_ins(nodes.keys())
        self._journal(nodes)
        faults = [fault for fault in self.verdicts.blames(time.time() - BLAME_LIFE) if fault.node in nodes]
        # A pass goes first, so that the blame which it has answered takes nothing meanwhile.
        self._publish_burn_ins(nodes, {fault.node for fault in faults})
        dealt_with = self.journal.dealt_with(_SCHEDULER)
        new = (fault for fault in faults if fault.is_later_than(dealt_with.get(fault.node or "", -math.inf)))
        blame.publish(self.client, [fault for fault in new if not blame.noted_on(nodes[fault.node or ""]).fault])

    def _read_burn_ins(self, names: Collection[str]) -> None:
        """They are many, and seldom change."""
        if (wanted := (self.results.revision(), set(names))) != self._read_for:
            state = SchedulerState(standings=dict.fromkeys(names, Standing()))
            self._burn_ins, self._read_for = by_scheduler_name(self.results.records(), state), wanted

    def _journal(self, nodes: Mapping[str, KubeNode]) -> None:
        taken = self.journal.still_taken(_SCHEDULER)
        faults, burn_ins = self.journal.dealt_with(_SCHEDULER), self.journal.burn_ins_dealt_with(_SCHEDULER)
        for name, node in nodes.items():
            if node.is_quarantined or keys.QUARANTINE in node.annotations or name in taken:
                journalled = Mark(fault_time=faults.get(name), burn_in_time=burn_ins.get(name))
                self.journal.add(list(self._news(node, taken.get(name), journalled)))

    def _news(self, node: KubeNode, take: JournalEntry | None, journalled: Mark) -> Iterator[JournalEntry]:
        standing = standing_of(node)
        mark = standing.mark or Mark()
        entry = JournalEntry(
            time=time.time(),
            scheduler=_SCHEDULER,
            action="take",
            node=node.name,
            reason="",
            evidence="",
            fault_time=mark.fault_time,
            burn_in_time=mark.burn_in_time,
        )
        is_past_the_journal = (mark.fault_time or 0) > (journalled.fault_time or 0)
        is_past_the_journal |= (mark.burn_in_time or 0) > (journalled.burn_in_time or 0)
        if standing.our_reason is not None:
            if not take:
                yield entry._replace(reason=standing.our_reason)
        elif take and self._has_lost_its_mark(take, mark):
            self.journal.take_back(take)
            yield entry._replace(action="release", reason="its Node was registered again, without the taint")
        elif take:
            yield entry._replace(action="release", reason="its taint was lifted")
        elif is_past_the_journal:  # it came and went while the server was down
            yield entry._replace(action="leave")

    def _has_lost_its_mark(self, take: JournalEntry, mark: Mark) -> bool:
        """A release leaves the time of the fault on the node for as long as that fault could take it."""
        if take.fault_time and not mark.fault_time and time.time() < take.time + BLAME_LIFE:
            return True
        record = self._burn_ins.get(take.node)
        return bool(take.burn_in_time and not mark.burn_in_time and record and record.open_failures)

    def _publish_burn_ins(self, nodes: Mapping[str, KubeNode], blamed: Collection[str | None]) -> None:
        """Only where the quarantine has a use for them, so a burn-in that all nodes pass writes to none."""
        dealt_with = self.journal.burn_ins_dealt_with(_SCHEDULER)
        for name, node in nodes.items():
            if not (record := self._burn_ins.get(name)):
                continue
            is_in_hand = node.is_quarantined or (standing_of(node).mark or Mark()).burn_in_time
            is_news = record.failure_after(dealt_with.get(name)) if record.open_failures else name in blamed
            wanted = record if is_in_hand or is_news else None
            if wanted != blame.noted_on(node).burn_in:
                blame.publish_burn_ins(self.client, name, wanted)
