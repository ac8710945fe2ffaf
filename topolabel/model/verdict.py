"""What attribution concludes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from topolabel.base import hostlist
from topolabel.model.evidence import ConnectorReport, Event, Execution, chronology

Kind = Literal[
    "link", "gpu", "compute-tray", "switch-asic", "switch-tray", "ib-port", "ib-switch", "storage", "application",
    "software",
]  # fmt: skip
Cause = Literal["hardware", "system_software", "application"]
Confidence = Literal["high", "medium", "low"]
Restart = Literal["yes", "elsewhere", "no", "unknown"]

_MOST_QUOTED = 10


class RepairTicket(NamedTuple):
    """Where a technician finds the part."""

    chassis_serial: str | None = None
    slot: int | None = None
    tray_index: int | None = None
    gpu_uuid: str | None = None
    switch: str | None = None  # at the far end of the cable
    port: int | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    rule: str
    says: str
    action: str
    kind: Kind
    cause: Cause
    confidence: Confidence
    events: Sequence[Event] = ()
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    domain: str | None = None
    partition: str | None = None
    switch: str | None = None
    device: str | None = None
    corroboration: Sequence[Event] = ()  # what its link showed, perhaps days apart from the fault
    victims: Sequence[str] = ()
    ticket: RepairTicket = field(default_factory=RepairTicket)

    @property
    def is_in_the_racks_switches(self) -> bool:
        return self.node is None and self.kind in ("switch-asic", "switch-tray", "link")


@dataclass(frozen=True, slots=True)
class Lead:
    rule: str
    message: str
    events: Sequence[Event] = ()
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    domain: str | None = None
    rank: int | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    execution: Execution
    terminal_state: str
    sub_domain: str
    origins: Sequence[Origin] = ()
    victims: Sequence[str] = ()
    leads: Sequence[Lead] = ()
    symptoms: Sequence[Event] = ()  # the victims' first lines
    reports: Sequence[ConnectorReport] = ()
    rules_skipped: dict[str, str] = field(default_factory=dict)
    first_error: Event | None = None
    restart: Restart = "unknown"
    stuck_ranks: Sequence[int] = ()
    hung: bool = False

    @property
    def to_drain(self) -> list[str]:
        return hostlist.ordered(origin.node for origin in self.origins if origin.node and origin.cause == "hardware")


def quoted(events: Sequence[Event]) -> list[Event]:
    return sorted(events, key=chronology)[:_MOST_QUOTED]
