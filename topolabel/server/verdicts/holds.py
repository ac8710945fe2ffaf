"""The controller has no database, so the server journals its holds as they show on the nodes.

A Node that is registered again has lost its blame with its taint, and is given it back from the database.
"""

import math
import time
from collections.abc import Iterator, Mapping

from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode
from topolabel.model.quarantine import BLAME_LIFE, JournalEntry, Mark
from topolabel.operations.quarantine import blame
from topolabel.operations.quarantine.kubernetes import standing_of
from topolabel.store.database import Database
from topolabel.store.journal import Journal
from topolabel.store.verdicts import VerdictStore

_SCHEDULER = "kubernetes"


def keep_up(database: Database, client: Kubernetes, nodes: Mapping[str, KubeNode]) -> None:
    journal = Journal(database)
    taken, dealt_with = journal.still_taken(_SCHEDULER), journal.dealt_with(_SCHEDULER)
    for node in nodes.values():
        if node.is_quarantined or keys.QUARANTINE in node.annotations or node.name in taken:
            journal.add(list(_news(node, taken.get(node.name), dealt_with.get(node.name, -math.inf), journal)))
    dealt_with = journal.dealt_with(_SCHEDULER)
    bare = {name for name, node in nodes.items() if keys.BLAMED not in node.annotations}
    faults = (fault for fault in VerdictStore(database).blames(time.time() - BLAME_LIFE) if fault.node in bare)
    blame.publish(client, [each for each in faults if each.is_later_than(dealt_with.get(each.node or "", -math.inf))])


def _news(node: KubeNode, take: JournalEntry | None, dealt_with: float, journal: Journal) -> Iterator[JournalEntry]:
    standing, now = standing_of(node), time.time()
    fault_time = (standing.mark or Mark()).fault_time
    entry = JournalEntry(
        time=now, scheduler=_SCHEDULER, action="take", node=node.name, reason="", evidence="", fault_time=fault_time
    )
    if standing.our_reason is not None:
        if not take:
            yield entry._replace(reason=standing.our_reason)
    elif take and take.fault_time and not fault_time and now < take.time + BLAME_LIFE:
        journal.take_back(take)
        yield entry._replace(action="release", reason="its Node was registered again, without the taint")
    elif take:
        yield entry._replace(action="release", reason="its taint was lifted")
    elif fault_time and fault_time > dealt_with:  # it came and went while the server was down
        yield entry._replace(action="leave")
