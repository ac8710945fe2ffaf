"""What a program says of some ports or NVLinks at one moment, before it is held against an earlier reading."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from topolabel.model.cables import Health


class PortEnd(NamedTuple):
    """One end of a cable, as far as the program names it. Of an NVLink, only the number."""

    number: int | None = None
    guid: str = ""  # 16 hex digits, of a switch's chip, an adapter or an adapter's port
    description: str = ""
    is_switch: bool | None = None


class Complaint(NamedTuple):
    """What is wrong with a link whatever an earlier reading said."""

    health: Health
    reason: str
    since: datetime | None = None
    until: datetime | None = None
    is_an_event: bool = False  # it happened at those times, and was not merely read then


class Count(NamedTuple):
    counter: str  # as its program spells it
    value: int


class PortReport(NamedTuple):
    end: PortEnd
    peer: PortEnd | None = None
    counts: tuple[Count, ...] = ()  # only error counters, and none that is zero
    packets: int | None = None  # received
    complaints: tuple[Complaint, ...] = ()
    tolerated: int = 0  # recent symbol errors that were too few for a fault
    tolerated_since: datetime | None = None
    rate: str | None = None  # such as 4xNDR, or 4x where the speed is not InfiniBand's


class ReportedGpu(NamedTuple):
    number: int | None  # a GPU that is lost may not be named by one
    product: str
    # By link, None for one that is inactive. It is empty if all are, and None if only the counters were read.
    rates: tuple[tuple[int, str | None], ...] | None = None


class ReportAge(StrEnum):
    FRESH = "fresh"
    STORED = "stored"  # from a snapshot among the sources
    BASELINE = "baseline"  # only there to be compared with


class LinkReport(NamedTuple):
    """Of one subnet, one adapter or one GPU. A port that it leaves out has no errors, unless it `is_partial`."""

    program: str
    source: str
    host: str | None = None  # None for a whole subnet
    device: str | None = None  # an adapter's name, a GPU's UUID, or the local port from which a subnet was read
    gpu: ReportedGpu | None = None
    ports: tuple[PortReport, ...] = ()
    devices_read: int = 1
    is_partial: bool = False
    read_at: datetime | None = None  # a saved file does not say
    age: ReportAge = ReportAge.FRESH

    def as_baseline(self) -> "LinkReport":
        return self._replace(age=ReportAge.BASELINE)
