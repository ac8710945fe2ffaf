"""A burn-in's tests, and what it concludes. A test is called a trial here. Times are seconds since the epoch."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import Literal, NamedTuple


class Plane(StrEnum):
    NVLINK = "nvlink"  # inside a partition
    NETWORK = "network"  # with NVLink between nodes turned off


# The only sort of test that can show a fault, where not every sort does.
ShownBy = Literal["uplinks", "whole"]


class Doubt(NamedTuple):
    """A fault of an earlier run that a node is part of, and that no pass has answered."""

    plane: Plane
    was_slow: bool
    is_its_own: bool
    shown_by: ShownBy | None = None


class Subject(NamedTuple):
    """A node under test, by the scheduler's name."""

    name: str
    partition: str | None = None
    domain: str | None = None
    switches: tuple[str, ...] = ()  # nearest first
    product: str | None = None
    gpus: int | None = None
    has_rack_mates: bool = True  # in the cluster, whether or not they are under test
    doubts: tuple[Doubt, ...] = ()

    def doubts_on(self, plane: Plane) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.plane is plane]


class Purpose(StrEnum):
    SCREEN = "screen"  # the nodes' first test on a plane
    PARTNER = "partner"  # a suspect, which comes first, beside nodes that are known to be good
    REGROUP = "regroup"  # suspects among themselves, where no good node is at hand
    UPLINKS = "uplinks"  # good nodes of a rack that has never passed towards another
    REPEAT = "repeat"  # the very same nodes again
    CONTROL = "control"  # good nodes, as a yardstick


class Trial(NamedTuple):
    round: int  # from 1
    number: int  # within its round, from 1
    plane: Plane
    nodes: tuple[str, ...]
    purpose: Purpose = Purpose.SCREEN


class Ending(StrEnum):
    FINISHED = "finished"
    CRASHED = "crashed"
    HUNG = "hung"
    WRONG_SUMS = "wrong-sums"
    NO_FIGURE = "no-figure"
    NOT_RUN = "not-run"  # which says nothing of its nodes


# Whose fault a broken test's output says it is: a part's, a node's software, or that of the way it was set up.
Blame = Literal["hardware", "node", "set-up"]


class TrialOutcome(NamedTuple):
    trial: Trial
    ending: Ending
    figures: Mapping[str, float] = MappingProxyType({})  # by the keys of thresholds
    speed: float | None = None  # the one figure that is held against its like; more is better
    profile: str = ""  # what the output says was run; only tests of one profile compare
    cause: str | None = None  # in words, unless it finished
    blame: Blame | None = None
    time: float = 0  # of its end


class Result(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


# The reasons for `inconclusive` that come with no failed test.
NOT_TESTED = "NotTested"
NO_YARDSTICK = "NoYardstick"
NOT_RETESTED = "NotRetested"
WITHOUT_A_FAILURE = (NOT_TESTED, NO_YARDSTICK, NOT_RETESTED)
# And two of those that do.
SET_UP_FAILED = "SetUpFailed"
SHARED_FAULT = "SharedFault"


class NodeResult(NamedTuple):
    node: str
    result: Result
    reason: str | None = None  # one word, such as ThresholdViolation
    detail: str | None = None  # one sentence
    planes: tuple[Plane, ...] = ()  # those that it passed on
    time: float = 0  # when the run began


class BurnInFault(NamedTuple):
    kind: Literal["compute-tray", "switch-tray", "ib-switch", "link"]
    plane: Plane
    part: str  # in words, and the same for the same part
    action: str
    evidence: str  # one line
    nodes: Sequence[str]  # those whose tests showed it
    node: str | None = None  # only for a compute tray
    domain: str | None = None
    switch: str | None = None  # a switch group
    reason: str = "ThresholdViolation"
    time: float = 0  # when the run ended
    shown_by: ShownBy | None = None
