"""Remembers the racks' trays, so that one that falls silent is shown as silent and does not vanish."""

from dataclasses import replace
from datetime import datetime, timedelta

from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.store.history import ABSENT, History, with_the_silent

_REMEMBERED = timedelta(days=7)  # after which a tray is taken to have left the cluster


class Roster:
    def __init__(self, history: History | None) -> None:
        self._history = history
        self._last: Snapshot | None = None
        self._absent_since: dict[str, datetime] = {}

    def with_the_absent(self, snapshot: Snapshot) -> Snapshot:
        last = self._last or self._from_history(snapshot.taken_at)
        whole = with_the_silent(snapshot, last, keeps_absent=True) if last else snapshot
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


def _absent(entry: Snapshot) -> set[str]:
    return {node.name for node in entry.nodes if node.reason == ABSENT}
