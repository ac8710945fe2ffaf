"""What Slurm says of a node, in any of its forms, as a reading."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from topolabel.model.nodes import FOR_FUTURE_USE, Availability, Node, Scheduling
from topolabel.model.readings import Reading, Trust

# The first row with one of a node's state words decides. Drain advice is withheld for a drained or down node, so
# a state that ends by itself, such as a maintenance reservation, only makes it busy.
_AVAILABILITY = (
    (Availability.DRAINED, {"DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING"}),
    (Availability.DOWN, {"DOWN", "ERROR", "FUTURE", "INVAL", "INVALID_REG"}),
    (Availability.BUSY, {"POWERING_UP"}),  # it does not respond yet either
    (Availability.DOWN, {"NOT_RESPONDING", "NO_RESPOND"}),
    (Availability.BUSY, {"ALLOC", "ALLOCATED", "MIX", "MIXED", "COMPLETING", "BLOCKED", "PLANNED", "RESERVED"}),
    (Availability.BUSY, {"MAINT", "MAINTENANCE", "REBOOT", "REBOOT_REQUESTED", "REBOOT_ISSUED"}),
    (Availability.BUSY, {"POWER_DOWN", "POWERING_DOWN"}),
    (Availability.IDLE, {"IDLE"}),  # powered down or not: Slurm starts it for a job
)
# Before 21.08, flags were marks after the state: IDLE*+DRAIN.
_MARKS = {
    "*": "NOT_RESPONDING",
    "~": "POWERED_DOWN",
    "#": "POWERING_UP",
    "%": "POWERING_DOWN",
    "$": "MAINTENANCE",
    "@": "REBOOT_REQUESTED",
}


class NodeRecord(NamedTuple):
    name: str
    host_name: str | None = None
    address: str | None = None
    state: frozenset[str] = frozenset()
    reason: str | None = None
    gres: str | None = None  # empty for a node that has none; None where the source does not say
    partitions: tuple[str, ...] = ()  # Slurm's queues, not NVLink's
    instance_id: str | None = None
    comment: str | None = None
    cpus: int | None = None  # that jobs may use


@lru_cache(maxsize=256)
def state_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Z_]+", text.upper())) | {word for mark, word in _MARKS.items() if mark in text}


def reading(source: str, records: Sequence[NodeRecord]) -> Reading:
    records = list({record.name: record for record in records}.values())  # of two listings in one file, the later
    counts_gpus = any(_has_gpus(record.gres) for record in records)
    running = {record.host_name for record in records if "POWERED_DOWN" not in record.state}
    return Reading(
        source=source,
        trust=Trust.LABEL,
        nodes=[_node(record, counts_gpus, running) for record in records],
        from_scheduler=True,
    )


def _node(record: NodeRecord, counts_gpus: bool, running_hosts: Collection[str | None]) -> Node:
    if "POWERED_DOWN" in record.state:
        # A cloud node can still show the instance that it last had, and another node may have that one now.
        host_name = None if record.host_name in running_hosts else record.host_name
        record = record._replace(host_name=host_name, address=None, instance_id=None)
    availability = availability_of(record.state)
    scheduling = Scheduling(
        availability=availability,
        reason=_reason(record) if availability in (Availability.DRAINED, Availability.DOWN) else None,
        # Where no node has a GPU in its Gres, Slurm was not told of them, so a node without one says nothing.
        has_gpus=_has_gpus(record.gres) if counts_gpus else None,
    )
    return Node(
        record.name,
        host_name=None if record.host_name == record.name else record.host_name,
        address=None if record.address == record.name else record.address,
        instance_id=record.instance_id,
        scheduling=scheduling,
    )


@lru_cache(maxsize=256)
def availability_of(state: frozenset[str]) -> Availability | None:
    return next((availability for availability, words in _AVAILABILITY if words & state), None)


def _reason(record: NodeRecord) -> str | None:
    if record.reason:
        return record.reason
    if "FUTURE" in record.state:
        return FOR_FUTURE_USE
    return "not responding" if "NOT_RESPONDING" in record.state else None


@lru_cache(maxsize=256)
def _has_gpus(gres: str | None) -> bool | None:
    return None if gres is None else gpu_count(gres) > 0


def gpu_count(gres: str) -> int:
    """Of a list such as `gpu:gb200:4(S:0,1),nic:2`. A bare `gpu` is one."""
    entries = [entry.strip().split(":") for entry in re.sub(r"\([^()]*\)", "", gres.lower()).split(",")]
    counts = [entry[-1] for entry in entries if entry[0] == "gpu"]
    return sum(int(count) if re.fullmatch("[0-9]{1,6}", count) else 1 for count in counts)
