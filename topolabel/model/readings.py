"""What one source said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from topolabel.model.cables import Cable, Switch, SwitchGroup
from topolabel.model.controllers import ControllerView
from topolabel.model.findings import Finding
from topolabel.model.kube_node import KubeNode
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport
from topolabel.model.neighbours import NeighbourTable
from topolabel.model.nodes import Node


class Aspect(StrEnum):
    """What a source can speak of. Silence on an aspect differs from "there is none"."""

    NVLINK = "nvlink"
    SWITCHES = "switches"
    RESERVATION = "reservation"


class Trust(IntEnum):
    """Which source wins a disagreement: the lowest."""

    GPU = 0
    CONTROLLER = 1
    MANAGER = 2
    MAP = 3
    LABEL = 4
    API = 5
    CLOUD_LABEL = 6  # set when the node joined, and never refreshed
    SNAPSHOT = 7


@dataclass(frozen=True, slots=True)
class Reading:
    """What one source said, before any other source is heard."""

    source: str
    trust: Trust
    covers: frozenset[Aspect] = frozenset()
    nodes: Sequence[Node] = ()
    findings: Sequence[Finding] = ()
    fabric: Sequence[Switch] = ()
    neighbours: Sequence[NeighbourTable] = ()  # they give a fabric only beside those of the other readings
    adapter_hosts: Mapping[str, str] = field(default_factory=dict)  # 16 hex digits -> a host, or a whole description
    cables: Sequence[Cable] = ()  # only from a stored snapshot; a scan's follow from its `fabric`
    link_faults: Sequence[LinkFault] = ()  # only from a stored snapshot
    link_reports: Sequence[LinkReport] = ()
    switch_groups: Sequence[SwitchGroup] = ()
    instance_names: Mapping[str, str] = field(default_factory=dict)  # instance id -> the cloud's own name for it
    instance_addresses: Mapping[str, str] = field(default_factory=dict)  # instance id -> private address
    instance_networks: Mapping[str, str] = field(default_factory=dict)  # instance id -> the VPC of that address
    stopped_instances: Sequence[str] = ()  # those with an address that are not running
    kube_nodes: Sequence[KubeNode] = ()  # of a saved list, whose other labels `--provider labels` may want
    # By kind, the items of a saved reply that mean something only beside those of other files.
    unjoined: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    controller: ControllerView | None = None  # its nodes follow once its trays are joined to hosts
    earlier_nodes: Sequence[Node] = ()  # from the history, only to tell which host a tray is
    racks: Mapping[str, str] = field(default_factory=dict)
    from_scheduler: bool = False  # its spelling of a node's name is the one to write
    is_configuration: bool = False  # what the scheduler was told, which yields to what it says now
    chosen: frozenset[str] | None = None  # where the source was narrowed, the only nodes that the snapshot has
    is_incidental: bool = False  # it names a few odd nodes, which says nothing of which others there are
    awaits_cliques: bool = False  # the GPU Operator or the agent will report one on each rack-scale node
    taken_at: datetime | None = None  # only for a stored snapshot
    dated: datetime | None = field(default=None, compare=False)  # when it was true, unless it was read live just now


def evident_aspects(nodes: Sequence[Node]) -> frozenset[Aspect]:
    evident = {
        Aspect.NVLINK: any(not node.unread for node in nodes),
        Aspect.SWITCHES: any(node.switches for node in nodes),
        Aspect.RESERVATION: any(node.reservation for node in nodes),
    }
    return frozenset(aspect for aspect, seen in evident.items() if seen)
