"""`--history DIR`: a snapshot for each change of the topology, so that old jobs are judged on the right one."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from topolabel.base import document, hostlist
from topolabel.base.clock import now
from topolabel.base.errors import InputError, WriteError
from topolabel.model.link_reports import LinkReport
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.store import link_counters
from topolabel.store import snapshot as stored
from topolabel.topology.links import expectation
from topolabel.topology.links.health import ExpectedCabling
from topolabel.writers import files

ABSENT = "no source names it any more"
_NAME = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9]{3}\.json")


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _same_topology(one: Snapshot, other: Snapshot) -> bool:
    """A reason's wording, a job on a node, a finding, or more errors on a bad link is no change of topology."""
    nodes, other_nodes = ([n._replace(reason=None, scheduling=None) for n in each.nodes] for each in (one, other))
    faults, other_faults = ({(f.cable, f.nvlink, f.health) for f in each.link_faults} for each in (one, other))
    return nodes == other_nodes and faults == other_faults and list(one.cables) == list(other.cables)


def _has_cables(file: Path) -> bool:
    with suppress(InputError):
        return '"cables":' in document.load(str(file)).text
    return False


def renaming_test(earlier: Sequence[Node], present: Sequence[Node]) -> Callable[[Node], bool]:
    """Of an earlier node: whether its GPUs are now those of a node with a new name."""
    known = {node.name for node in earlier}
    arrived = {gpu.uuid for node in present if node.name not in known for gpu in node.gpus if gpu.uuid}
    return lambda was: any(gpu.uuid in arrived for gpu in was.gpus)


def with_the_silent(snapshot: Snapshot, last: Snapshot, keeps_absent: bool) -> Snapshot:
    """A rack that is off still belongs to the cluster, and a job that it ended is judged on where it was."""
    nodes = {node.name: node for node in snapshot.nodes}
    earlier = last.spelled_as(nodes.keys()).nodes
    was_renamed = renaming_test(earlier, snapshot.nodes)
    for was in earlier:
        node = nodes.get(was.name)
        if not node and keeps_absent and was.domain and not was_renamed(was):
            node = Node(was.name, reason=ABSENT, switches=was.switches, tray=was.tray)
        if node and was.domain and not node.domain and node.state is not State.NO_NVLINK:
            nodes[node.name] = node._replace(
                domain=was.domain, last_partition=was.partition or was.last_partition, tray=node.tray or was.tray
            )
    domains = {node.domain for node in nodes.values()}
    in_use = {name for node in nodes.values() for name in node.switches}
    groups = {group.name: group for group in (*last.switch_groups, *snapshot.switch_groups) if group.name in in_use}
    return replace(
        snapshot,
        nodes=tuple(nodes[name] for name in hostlist.ordered(nodes)),
        racks={domain: name for domain, name in last.racks.items() if domain in domains} | dict(snapshot.racks),
        switch_groups=tuple(sorted(groups.values(), key=lambda group: (group.tier, group.name))),
    )


class Entry(NamedTuple):
    file: Path
    snapshot: Snapshot


class History:
    def __init__(self, folder: Path, keep: int) -> None:
        self.folder = folder
        self.keep = keep
        self._recorded: Snapshot | None = None  # spares a daemon reading its last entry back on every pass

    def link_reports(self) -> list[LinkReport]:
        return link_counters.load(self.folder / link_counters.FILE_NAME)

    def entries(self) -> list[Path]:
        """Oldest first. Files that it did not name are not its own, and are never read or removed."""
        return sorted(file for file in self.folder.glob("*.json") if _NAME.fullmatch(file.name))

    def up_to(self, moment: datetime) -> list[Path]:
        return [file for file in self.entries() if file.name[:16] <= _stamp(moment)]

    def latest(self, moment: datetime) -> Entry | None:
        """The last one up to that moment that can be read."""
        for file in reversed(self.up_to(moment)):
            with suppress(InputError):
                return Entry(file=file, snapshot=self.load(file))
        return None

    def is_readable(self, file: Path) -> bool:
        with suppress(InputError):
            return bool(self.load(file))
        return False

    @staticmethod
    def load(file: Path) -> Snapshot:
        return stored.load(str(file))

    @staticmethod
    def tells_of_bad_links(file: Path) -> bool:
        """Most entries do not, and need not be parsed for them."""
        text = document.load(str(file)).text
        return '"link_faults":' in text or '"lost_cables":' in text

    def expected_cabling(self, moment: datetime) -> ExpectedCabling:
        """Each cable as the history first saw it. Entries from runs that scanned no fabric are passed over."""
        entry = self.last_scan(moment)
        return expectation.from_history_entry(entry) if entry else ExpectedCabling()

    def last_scan(self, moment: datetime) -> Snapshot | None:
        for file in filter(_has_cables, reversed(self.up_to(moment))):
            with suppress(InputError):
                return self.load(file)
        return None

    def record(self, snapshot: Snapshot, accept_cables: bool = False, keeps_absent: bool = True) -> None:
        """Adds an entry if the topology has changed. With `accept_cables`, no earlier cabling is expected any more."""
        if accept_cables or not (self._recorded and _same_topology(self._recorded, snapshot)):
            self._add_entry(replace(snapshot, link_reports=()), accept_cables, keeps_absent)
            self._recorded = snapshot

    def keep_link_reports(self, reports: Sequence[LinkReport]) -> None:
        files.write(self.folder / link_counters.FILE_NAME, link_counters.dumps(reports))

    def _add_entry(self, snapshot: Snapshot, accept_cables: bool, keeps_absent: bool) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WriteError(f"cannot make {self.folder}: {error.strerror}") from None
        with files.locked(self.folder / "*"):
            earlier = self.up_to(snapshot.taken_at)
            if last := self.latest(snapshot.taken_at):
                snapshot = with_the_silent(snapshot, last.snapshot, keeps_absent)
                # A damaged entry is simply followed by a good one.
                if last.file == earlier[-1] and _same_topology(last.snapshot, snapshot) and not accept_cables:
                    return
            if accept_cables:
                snapshot = replace(snapshot, cable_memory=expectation.accepting(snapshot))
            elif snapshot.cables:
                expected = self.expected_cabling(snapshot.taken_at)
                snapshot = replace(snapshot, cable_memory=expectation.memory_of(expected, snapshot))
            stamp = _stamp(snapshot.taken_at)
            turn = int(earlier[-1].stem[-3:]) + 1 if earlier and earlier[-1].name.startswith(stamp) else 0
            files.replace(self.folder / f"{stamp}-{min(turn, 999):03d}.json", stored.dumps(snapshot).encode())
            self._prune(snapshot.taken_at)

    def _prune(self, moment: datetime) -> None:
        """The last entry with cables stays, however old, since it knows which are missing."""
        entries = self.up_to(max(moment, now()))  # one dated in the future must not push out a true one
        surplus = entries[: -self.keep]
        last_scan = next(filter(_has_cables, reversed(entries)), None) if any(map(_has_cables, surplus)) else None
        for file in surplus:
            if file != last_scan:
                files.replace(file, None)
