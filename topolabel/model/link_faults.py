"""A cable or an NVLink that its counters, or its own report, show to be bad."""

from datetime import datetime
from typing import NamedTuple

from topolabel.model.cables import Cable, Health


class NvLink(NamedTuple):
    node: str
    gpu: str | None = None  # the PCI id as the kernel prints it, where a source pairs that with the GPU's UUID
    gpu_index: int | None = None
    link: int | None = None  # None where the GPU speaks of all its links at once
    rate: str | None = None  # such as 50 GB/s

    @property
    def gpu_end(self) -> str:
        number = "" if self.gpu_index is None else f" {self.gpu_index}"
        return f"{self.node} GPU{number}" + (f" ({self.gpu})" if self.gpu else "")

    @property
    def link_end(self) -> str:
        return "all NVLinks" if self.link is None else f"NVLink {self.link}"


class Rise(NamedTuple):
    counter: str  # as its program spells it
    by: int


class LinkFault(NamedTuple):
    """It has a `cable` or an `nvlink`. Without a fabric scan, a cable may be known by one end alone."""

    health: Health
    reason: str
    source: str  # the file or the command
    cable: Cable | None = None
    nvlink: NvLink | None = None
    rises: tuple[Rise, ...] = ()  # empty for what is bad in itself, such as a bit error rate
    since: datetime | None = None  # of the earlier reading
    until: datetime | None = None  # of the reading that shows it
    is_an_event: bool = False  # then those are the first and the last time that it happened

    @property
    def node(self) -> str | None:
        return self.nvlink.node if self.nvlink else self.cable.node if self.cable else None

    @property
    def ends(self) -> tuple[str, str]:
        """In words, the one nearer to the hosts first."""
        return (self.nvlink.gpu_end, self.nvlink.link_end) if self.nvlink else (self.cable or Cable()).ends

    @property
    def name(self) -> str:
        return (" " if self.nvlink else " to ").join(self.ends)
