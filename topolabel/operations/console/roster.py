"""Remembers the racks' trays, so that one that falls silent is shown as silent and does not vanish."""

from dataclasses import replace
from datetime import datetime, timedelta

from topolabel.base.hostlist import natural_key
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.store.history import ABSENT, History, renaming_test, with_the_silent

_REMEMBERED = timedelta(days=7)  # after which a tray is taken to have left the cluster


class Roster:
    def __init__(self, history: History | None) -> None:
        self._history = history
        self._last: Snapshot | None = None
        self._absent_since: dict[str, datetime] = {}

    def with_the_absent(self, snapshot: Snapshot) -> Snapshot:
        last = self._last or self._from_history(snapshot.taken_at)
        whole = _with_the_rackless(with_the_silent(snapshot, last, keeps_absent=True), last) if last else snapshot
        present = {node.name for node in snapshot.nodes}
        absent = (node.name for node in whole.nodes if node.name not in present)
        self._absent_since = {name: self._absent_since.get(name, snapshot.taken_at) for name in absent}
        whole = replace(whole, nodes=tuple(node for node in whole.nodes if self._counts(node, snapshot.taken_at)))
        self._last = replace(whole, list_cables=tuple, link_reports=())
        return whole

    def _counts(self, node: Node, now: datetime) -> bool:
        return now - self._absent_since.get(node.name, now) < _REMEMBERED

    def _from_history(self, now: datetime) -> Snapshot | None:
        if not (self._history and (latest := self._history.latest(now))):
            return None
        if absent := _absent(latest.snapshot):
            long_ago = self._history.latest(now - _REMEMBERED)
            self._absent_since = dict.fromkeys(
                absent & _absent(long_ago.snapshot) if long_ago else (), now - _REMEMBERED
            )
        return latest.snapshot


def _with_the_rackless(snapshot: Snapshot, last: Snapshot) -> Snapshot:
    """A history keeps only the trays of racks. A CPU node or a cloud's machine may come and go as it likes."""
    names = {node.name for node in snapshot.nodes}
    earlier = last.spelled_as(names).nodes
    was_renamed = renaming_test(earlier, snapshot.nodes)
    gone = (was for was in earlier if was.name not in names and not was_renamed(was))
    missed = [was for was in gone if not (was.is_cpu_only or (was.instance_id and not was.gpus))]
    nodes = [*snapshot.nodes, *(Node(was.name, reason=ABSENT, switches=was.switches) for was in missed)]
    return (
        replace(snapshot, nodes=tuple(sorted(nodes, key=lambda node: natural_key(node.name)))) if missed else snapshot
    )


def _absent(entry: Snapshot) -> set[str]:
    return {node.name for node in entry.nodes if node.reason == ABSENT}
