"""What LLDP has told a host or a switch about the far ends of its cables."""

from typing import NamedTuple


class Neighbour(NamedTuple):
    interface: str  # the near end
    chassis: str  # its id, which is usually a MAC address
    name: str = ""
    port: str = ""
    forwards: bool | None = None  # as a bridge or a router; None if it does not say
    is_slow: bool = False  # a gigabit or less


class NeighbourTable(NamedTuple):
    owner: str
    neighbours: tuple[Neighbour, ...] = ()
    problem: str | None = None  # why it could not be read
    is_chosen: bool = False  # the operator has said which interfaces count
    is_of_a_host: bool = False  # whatever its interfaces are called
