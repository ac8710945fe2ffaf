"""The words of the product as types.

Records that exist once per node or GPU are named tuples: as immutable as a frozen dataclass, and
several times cheaper to build, which shows at 50,000 nodes.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from topolabel import hostlist, hostnames
from topolabel.errors import InputError


class State(StrEnum):
    OK = "ok"
    NO_NVLINK = "no-nvlink"
    PENDING = "pending"
    FAILED = "failed"
    SPLIT = "split"
    OUT_FOR_REPAIR = "out-for-repair"
    UNKNOWN = "unknown"


# The hardware has said that the node is not fit for its partition.
BROKEN_STATES = frozenset({State.FAILED, State.SPLIT, State.OUT_FOR_REPAIR})
# Nothing has been said against the node, so nothing is taken from it.
UNDECIDED_STATES = frozenset({State.PENDING, State.UNKNOWN})


class Aspect(StrEnum):
    """What a source can speak of. Silence on an aspect differs from "there is none"."""

    NVLINK = "nvlink"
    SWITCHES = "switches"
    RESERVATION = "reservation"


class Trust(IntEnum):
    """Which source wins a disagreement: the lowest."""

    GPU = 0
    MANAGER = 1
    MAP = 2
    LABEL = 3
    API = 4
    CLOUD_LABEL = 5  # set when the node joined, and never refreshed
    SNAPSHOT = 6


def is_clique(value: str) -> bool:
    """Whether a label or a block name has the form `<ClusterUUID>.<CliqueId>`."""
    return re.fullmatch(r"[0-9a-fA-F-]{36}\.[0-9]+", value) is not None


@lru_cache(maxsize=1024)
def pci_id(text: str | None) -> str | None:
    """A bus id as the kernel prints it in an Xid line."""
    match = re.fullmatch(
        r"(?:[0-9a-f]{4})?([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2})(?:\.[0-9a-f])?:?", (text or "").strip().lower()
    )
    return match[1] if match else None


class Gpu(NamedTuple):
    pci: str | None = None  # as the kernel prints it: 0009:01:00
    uuid: str | None = None
    module: int | None = None
    partition: str | None = None


class Tray(NamedTuple):
    """Where a compute tray sits. Slots count switch trays too, so neither number gives the other."""

    chassis: str
    slot: int | None = None
    tray_index: int | None = None


class Node(NamedTuple):
    name: str
    state: State = State.UNKNOWN
    reason: str | None = None
    domain: str | None = None
    partition: str | None = None
    last_partition: str | None = None
    reservation: str | None = None
    switches: tuple[str, ...] = ()  # switch groups, nearest first
    gpus: tuple[Gpu, ...] = ()
    tray: Tray | None = None
    cloud_domain: str | None = None  # a cloud's own id for the rack, such as an UltraServer's
    instance_id: str | None = None
    address: str | None = None
    driver: str | None = None

    @property
    def unread(self) -> bool:
        """No source tried this node's GPUs, as opposed to one that tried and failed."""
        return self.state is State.UNKNOWN and self.reason is None


Severity = Literal["warning", "info"]


@dataclass(frozen=True, slots=True, order=True)
class Finding:
    code: str
    severity: Severity
    nodes: tuple[str, ...]
    message: str


def warning(code: str, message: str, nodes: Iterable[str] = ()) -> Finding:
    return Finding(code, "warning", tuple(hostlist.ordered(nodes)), message)


def note(code: str, message: str, nodes: Iterable[str] = ()) -> Finding:
    return Finding(code, "info", tuple(hostlist.ordered(nodes)), message)


class SwitchGroup(NamedTuple):
    name: str
    tier: int  # 0 for leaves
    members: tuple[str, ...]  # the physical switches, by name


class Switch(NamedTuple):
    """One InfiniBand switch chip and its cables, as a fabric scan saw it."""

    guid: str  # S-<16 hex>
    description: str
    chassis_guid: str | None
    peers: Sequence[str]  # one switch GUID for each cable
    adapter_guids: Sequence[str]  # H-<16 hex>, one for each cable
    adapter_descriptions: Sequence[str]
    # The dump's text around each adapter's port GUID, left unparsed because only a GUID map needs it.
    adapter_ports: Sequence[str]


@dataclass(frozen=True, slots=True)
class Reading:
    """What one source said, before any other source is heard."""

    source: str
    trust: Trust
    covers: frozenset[Aspect] = frozenset()
    nodes: Sequence[Node] = ()
    findings: Sequence[Finding] = ()
    fabric: Sequence[Switch] = ()
    adapter_hosts: Mapping[str, str] = field(default_factory=dict)  # 16 hex digits -> host
    switch_groups: Sequence[SwitchGroup] = ()
    instance_addresses: Mapping[str, str] = field(default_factory=dict)  # instance id -> private address
    racks: Mapping[str, str] = field(default_factory=dict)
    from_scheduler: bool = False  # its spelling of a node's name is the one to write
    taken_at: datetime | None = None  # only for a stored snapshot


@dataclass(frozen=True, slots=True)
class Snapshot:
    taken_at: datetime
    nodes: tuple[Node, ...]
    findings: tuple[Finding, ...] = ()
    covers: frozenset[Aspect] = frozenset()
    switch_groups: tuple[SwitchGroup, ...] = ()
    racks: Mapping[str, str] = field(default_factory=dict)  # domain -> what people call it

    def spelled_as(self, names: Collection[str]) -> "Snapshot":
        """With its nodes under these names, where they are the same hosts."""
        ours = hostnames.Spellings(1, [node.name for node in self.nodes])
        aliases = hostnames.match([hostnames.Spellings(0, names), ours]).aliases
        return replace(
            self, nodes=tuple(n._replace(name=aliases[n.name]) if n.name in aliases else n for n in self.nodes)
        )

    def node_called(self, name: str) -> Node:
        for node, spelled in zip(self.nodes, self.spelled_as([name]).nodes, strict=True):
            if spelled.name == name:
                return node
        raise InputError(
            f"no one node is called {name!r}; the sources name {hostlist.brief(n.name for n in self.nodes) or 'none'}"
        )

    def partitions(self) -> dict[str, list[Node]]:
        members: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.partition:
                members.setdefault(node.partition, []).append(node)
        return members
