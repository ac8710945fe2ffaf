"""The changes of the topology, each worked out once: from the history, or else from the server's own readings."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from topolabel.base.errors import InputError
from topolabel.model.snapshot import Snapshot
from topolabel.operations.report.changes import HistoryComparer
from topolabel.store.history import History
from topolabel.views.console.age import minute
from topolabel.views.report.content import DatedChange

_MOST_CHANGES = 20_000


class ChangeLog:
    def __init__(self, history: History | None) -> None:
        self._history = history
        self._comparer = HistoryComparer(None)
        self._changes: deque[DatedChange] = deque(maxlen=_MOST_CHANGES)
        self._remarks: list[str] = []
        self._last_file: Path | None = None
        self._lock = threading.Lock()

    def note(self, snapshot: Snapshot) -> None:
        """Where there is a history, the reading is already in it."""
        if not self._history:
            self._step_to(snapshot)

    def catch_up(self, seconds: float) -> None:
        """A long history of a large cluster takes minutes, so it is read a little at a time."""
        if not (self._history and self._lock.acquire(blocking=False)):
            return
        try:
            deadline = time.monotonic() + seconds
            for file in self._unread():
                try:
                    self._step_to(self._history.load(file))
                except InputError as error:
                    self._remarks.append(f"A snapshot of the history is damaged, and passed over: {error}")
                self._last_file = file
                if time.monotonic() > deadline:
                    return
        finally:
            self._lock.release()

    @property
    def changes(self) -> Sequence[DatedChange]:
        return self._changes.copy()

    @property
    def gaps(self) -> list[str]:
        """A sentence for each reason why a change may be missing."""
        if not self._history:
            return [*self._remarks, "Start the server with --history DIR to keep them across restarts."]
        unread = len(self._unread())
        return [
            *self._remarks,
            *([f"The latest {unread} snapshots of the history are not read yet."] if unread else []),
        ]

    def _unread(self) -> list[Path]:
        entries = self._history.entries() if self._history else []
        return [file for file in entries if not self._last_file or file > self._last_file]

    def _step_to(self, snapshot: Snapshot) -> None:
        if last := self._comparer.last:
            self._changes.extend(_of_link_faults(last, snapshot))
        else:
            self._remarks.append(f"Changes of the topology are known from {minute(snapshot.taken_at)}.")
        self._changes.extend(self._comparer.step_to(snapshot))


def _of_link_faults(old: Snapshot, new: Snapshot) -> Iterator[DatedChange]:
    before, after = ({(fault.name, fault.health): fault for fault in each.link_faults} for each in (old, new))
    began = [
        (fault, f"{fault.name}: {fault.health}. {fault.reason}") for key, fault in after.items() if key not in before
    ]
    still_bad = {name for name, _ in after}
    ended = [
        (fault, f"{fault.name} is no longer reported bad") for fault in before.values() if fault.name not in still_bad
    ]
    for fault, message in (*began, *ended):
        yield DatedChange(
            time=new.taken_at.timestamp(),
            code="link-health-changed",
            nodes=[fault.node] if fault.node else [],
            message=message,
            cables=[fault.cable] if fault.cable else [],
        )
