"""A node and its GPUs. These are named tuples, which are much cheaper than frozen dataclasses at 50,000 nodes."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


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

# Reasons for `unknown` that change what is done with the node.
NOT_READY = "Kubernetes says that it is not Ready"
SILENT_AGENT = "its agent is not Ready"
# A scheduler's reason for `down` that tells of no fault.
FOR_FUTURE_USE = "defined for future use"


_RACK_SCALE = re.compile(r"(?<![A-Z0-9])(?P<chip>(?:GB|VR)[0-9]{3})(?![0-9])(?!.NVL[24]\b)", re.IGNORECASE)


def rack_scale_product(text: str | None) -> str | None:
    """The GPU that a product's or an instance type's name tells of, if its NVLink spans a rack."""
    match = _RACK_SCALE.search(text or "")
    return f"NVIDIA {match['chip'].upper()}" if match else None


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
    fabric_guid: str | None = None  # 16 hex digits, by which the NVLink controller knows it


class TrayPosition(NamedTuple):
    """Where a compute tray sits. Slots count switch trays too, so neither number gives the other."""

    chassis: str
    slot: int | None = None
    tray_index: int | None = None


class Availability(StrEnum):
    IDLE = "idle"
    BUSY = "busy"
    DRAINED = "drained"  # or draining
    DOWN = "down"  # or for any other reason unable to take a job


class Scheduling(NamedTuple):
    """What the scheduler says of a node. None is "not told"."""

    availability: Availability | None = None
    reason: str | None = None  # why it is drained or down
    has_gpus: bool | None = None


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
    tray: TrayPosition | None = None
    cloud_domain: str | None = None  # a cloud's own id for the rack, such as an UltraServer's
    instance_id: str | None = None
    address: str | None = None
    driver: str | None = None
    product: str | None = None  # of its GPUs, such as NVIDIA GB200
    scheduling: Scheduling | None = None
    host_name: str | None = None  # the host's own, where the scheduler calls the node otherwise
    partition_name: str | None = None  # as its NVLink controller has it
    lacks_gpus: bool = False  # going by its cloud's machine type

    @property
    def unread(self) -> bool:
        """No source tried this node's GPUs, as opposed to one that tried and failed."""
        return self.state is State.UNKNOWN and self.reason is None

    @property
    def is_out_of_service(self) -> bool:
        """The scheduler is known to give it no job."""
        return self.scheduling is not None and self.scheduling.availability in (Availability.DRAINED, Availability.DOWN)

    @property
    def is_cpu_only(self) -> bool:
        has_gpus = self.scheduling.has_gpus if self.scheduling else None
        return (self.lacks_gpus if has_gpus is None else not has_gpus) and not (self.gpus or self.domain)
