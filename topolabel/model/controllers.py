"""What an NVLink controller says. It knows trays and GPUs, and no hosts. Health is in its own words, in lower case."""

from collections.abc import Sequence
from typing import NamedTuple

HEALTHY = "healthy"


class Slot(NamedTuple):
    """Where a tray sits within its domain."""

    chassis: int = 0
    slot: int = 0
    host: int = 0


class ControlledGpu(NamedTuple):
    domain: str | None
    slot: Slot | None = None
    module: int | None = None
    guid: str | None = None  # 16 hex digits
    partition: int | None = None
    health: str | None = None
    key: str | None = None  # NMX-M's id for it
    serial: str | None = None  # of the chassis
    tray_index: int | None = None


class ControlledTray(NamedTuple):
    domain: str
    slot: Slot | None = None
    serial: str | None = None
    tray_index: int | None = None
    name: str | None = None  # text that anyone may have edited
    health: str | None = None
    partitions: Sequence[int] = ()
    gpu_keys: Sequence[str] = ()


class ControlledPartition(NamedTuple):
    domain: str | None  # NMX-M does not say
    number: int
    name: str | None = None
    health: str | None = None
    members: Sequence[ControlledGpu] = ()  # each with a GUID, a slot or a key


class ControllerView(NamedTuple):
    """One reply or several. Saved replies come in separate files, so they are put together only when merged."""

    gpus: Sequence[ControlledGpu] = ()
    trays: Sequence[ControlledTray] = ()
    partitions: Sequence[ControlledPartition] = ()


def guid_in_hex(number: int | None) -> str | None:
    """A GPU that has not registered has the GUID 0."""
    return f"{number:016x}" if number and 0 < number < 2**64 else None
