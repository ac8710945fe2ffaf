"""The switches and cables of a network fabric."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

UNKNOWN_PORT = 0  # no cable is ever in a switch's port 0
NO_GUID = "H-?"  # starts the id of an adapter whose GUID the scan does not give


@dataclass(slots=True)
class Port:
    """A switch's port and what is at the far end of its cable. It is not frozen, which would double a dump's cost."""

    number: int
    peer: str  # S-<GUID> for a switch, H-<GUID> for an adapter, R-<GUID> for a router
    peer_port: int
    peer_description: str
    peer_port_guid: str = ""  # of an adapter's port, in hex
    rate: str = ""  # such as 4xNDR


class Switch(NamedTuple):
    """One switch chip, as a fabric scan saw it."""

    guid: str  # S-<16 hex>
    description: str
    ports: Sequence[Port]
    chassis_guid: str | None = None
    is_aside: bool = False  # it seems to be of a management network, so it counts only if it is chosen


class SwitchGroup(NamedTuple):
    name: str
    tier: int  # 0 for leaves
    members: tuple[str, ...]  # the physical switches, by name


class Cable(NamedTuple):
    """From a switch's port to an adapter, or to a switch above it. A cable that should exist may have unknown parts."""

    switch: str | None = None  # a chip of a larger switch is `name/slot`
    port: int | None = None
    rate: str | None = None
    node: str | None = None  # None for an adapter that names no host
    adapter: str | None = None  # the device's name, else its GUID
    adapter_port: int | None = None
    adapter_guid: str | None = None
    peer_switch: str | None = None
    peer_port: int | None = None

    @property
    def has_far_end(self) -> bool:
        return bool(self.peer_switch or self.node or self.adapter)

    @property
    def far_end(self) -> str:
        """The adapter or the other switch's port, in words."""
        if not self.has_far_end:
            return "(far end unknown)"
        if self.peer_switch:
            return _port_in_words(self.peer_switch, self.peer_port)
        port = f" port {self.adapter_port}" if self.adapter_port not in (None, 1) else ""
        return f"{self.node or 'unnamed adapter'} {self.adapter or '(adapter unknown)'}{port}"

    @property
    def switch_end(self) -> str:
        return _port_in_words(self.switch, self.port)

    @property
    def ends(self) -> tuple[str, str]:
        """In words, the one nearer to the hosts first."""
        return (self.switch_end, self.far_end) if self.peer_switch else (self.far_end, self.switch_end)


def _port_in_words(switch: str | None, port: int | None) -> str:
    if switch is None:
        return "(switch unknown)"
    return switch if port is None else f"{switch} port {port}"


class Health(StrEnum):
    OK = "ok"
    DOWN = "down"
    DEGRADED = "degraded"
    ERRORS = "errors"
    MISWIRED = "miswired"


WORST_FIRST = (Health.DOWN, Health.MISWIRED, Health.ERRORS, Health.DEGRADED, Health.OK)


class CableHealth(NamedTuple):
    cable: Cable  # where it is; for one that is down, where it should be
    health: Health = Health.OK
    reason: str | None = None
    shared_cause: str | None = None  # the same on all the cables that one switch or rack has taken down


class CableMemory(NamedTuple):
    """How the cabling that a history expects differs from what one of its entries has."""

    lost: tuple[Cable, ...] = ()  # as they were: those that are now gone, in another port or slower
    stand_ins: tuple[Cable, ...] = ()  # as they are: those of the lost that are still there
    accepted: tuple[Cable, ...] = ()  # faults by their neighbours' standard, which the operator has accepted
    unread: tuple[Cable, ...] = ()  # as they were: those of which neither end could be read
