"""What changed since a moment: each step of the history, so that a change that came and went is there too."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from topolabel.base import hostlist
from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.model.cables import Cable
from topolabel.model.quarantine import JournalEntry
from topolabel.model.readings import Aspect
from topolabel.model.snapshot import Snapshot
from topolabel.store.history import History, with_the_silent
from topolabel.topology.diff import cables, nodes
from topolabel.topology.diff.difference import Changed, Difference
from topolabel.views.report.content import DatedChange, Gap, Section

_COMING_AND_GOING = (Changed.NODE_ADDED, Changed.NODE_REMOVED)


def from_history(
    history: History, since: datetime, until: datetime, present: Snapshot | None, chosen: Collection[str] | None
) -> tuple[list[DatedChange] | None, list[Gap]]:
    """`present` is the last step, if it is newer than the history. With `chosen`, only those nodes are followed."""
    if not (files := history.up_to(until)):
        is_readable = os.access(history.folder, os.R_OK | os.X_OK)
        failure = None if is_readable else f"{history.folder}: no such history, or it may not be read"
        cause = failure or f"{history.folder} holds no snapshot yet"
        return None, [_gap(f"Changes of the topology are not known: {cause}.", failure)]
    comparer = HistoryComparer(chosen)
    if start := history.latest(since):
        comparer.step_to(start.snapshot)
        if not comparer.cables and (scan := history.last_scan(since)):
            comparer.cables = scan.cables
    found: list[DatedChange] = []
    gaps = []
    for file in files[files.index(start.file) + 1 :] if start else files:
        try:
            entry = history.load(file)
        except InputError as error:
            gaps.append(_gap(f"A snapshot of the history is damaged, and passed over: {error}", str(error)))
            continue
        if not comparer.last:
            gaps.append(_gap(f"The history starts at {entry.taken_at:%Y-%m-%d %H:%M}; earlier changes are not known."))
        found += comparer.step_to(entry)
    if present and (last := comparer.last) and present.taken_at >= last.taken_at:
        found += comparer.step_to(_as_an_entry(present, last))
    return found, gaps


def from_journal(entries: Sequence[JournalEntry]) -> list[DatedChange]:
    """Nodes that were taken or returned in one minute for one reason are one change."""
    found = []
    for (_, action, reason), own in grouped(entries, lambda each: (each.time // 60, each.action, each.reason)).items():
        nodes = hostlist.ordered(entry.node for entry in own)
        code, verb = ("quarantined", "took") if action == "take" else ("released", "returned")
        message = f"the quarantine {verb} {hostlist.brief(nodes, 60)}: {reason}"
        found.append(DatedChange(time=own[0].time, code=code, nodes=nodes, message=message))
    return found


def _gap(message: str, failure: str | None = None) -> Gap:
    return Gap(section=Section.CHANGES, message=message, failure=failure)


def _as_an_entry(present: Snapshot, last: Snapshot) -> Snapshot:
    """The report may ask the scheduler where the history's runs did not, which makes no CPU node new."""
    present = present.spelled_as([node.name for node in last.nodes])
    known = {node.name for node in last.nodes}
    trays = tuple(node for node in present.nodes if node.name in known or not node.unread)
    return with_the_silent(replace(present, nodes=trays), last, keeps_absent=True)


class HistoryComparer:
    """Runs with different sources share a history, so each aspect is held against the last that spoke of it."""

    def __init__(self, chosen: Collection[str] | None) -> None:
        self._chosen = None if chosen is None else set(chosen)
        self._last_with: dict[Aspect, Snapshot] = {}
        self.last: Snapshot | None = None
        self.cables: Sequence[Cable] = ()

    def step_to(self, snapshot: Snapshot) -> list[DatedChange]:
        found = [*self._of_nodes(snapshot)]
        if self.cables and snapshot.cables and self.cables != snapshot.cables:
            found += cables.differences(self.cables, snapshot.cables)
        self.last, self.cables = snapshot, snapshot.cables or self.cables
        self._last_with |= dict.fromkeys(snapshot.covers, snapshot)
        return [
            DatedChange(
                time=snapshot.taken_at.timestamp(),
                code=each.code,
                nodes=each.nodes,
                message=each.message,
                cables=(*each.was, *each.now),
            )
            for each in found
            if self._chosen is None or not each.nodes or not self._chosen.isdisjoint(each.nodes)
        ]

    def _of_nodes(self, snapshot: Snapshot) -> Iterator[Difference]:
        if not self.last:
            return
        yield from nodes.differences(self.last, snapshot)
        for aspect in sorted(snapshot.covers - self.last.covers):
            if earlier := self._last_with.get(aspect):
                found = nodes.differences(replace(earlier, covers=frozenset({aspect})), snapshot)
                yield from (each for each in found if each.code not in _COMING_AND_GOING)
