"""One thing that an operator should look at, whatever told of it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple


class Urgency(IntEnum):
    FINE = 0
    NOTE = 1
    WARN = 2
    BAD = 3

    @property
    def style(self) -> str:
        return self.name.lower()


class PageLink(NamedTuple):
    """Another page."""

    kind: str
    name: str
    label: str


class Concern(NamedTuple):
    urgency: Urgency
    mark: str  # a word or two, which its trays are drawn with
    message: str
    trays: Sequence[str] = ()
    racks: tuple[str, ...] = ()  # none where it is about the whole cluster, or about no rack
    details: Sequence[str] = ()
    references: Sequence[PageLink] = ()
    is_of_the_switches: bool = False  # the rack's NVLink switch trays
    is_a_blame: bool = False
