"""What all burn-ins together say of one node. Times are seconds since the epoch."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from topolabel.model.burn_in import BurnInFault, Plane

USUAL_CYCLE = 4 * 7 * 86400  # a node whose last pass is older is overdue


class BurnInRecord(NamedTuple):
    failures: Sequence[BurnInFault] = ()  # the latest on each plane, answered or not; oldest first
    passes: Mapping[Plane, float] = {}  # on each plane, the start of the latest run that it passed

    @classmethod
    def of(cls, failures: Iterable[BurnInFault], passes: Iterable[tuple[Plane, float]]) -> "BurnInRecord":
        latest = {fault.plane: fault for fault in sorted(failures, key=_order)}
        return cls(failures=sorted(latest.values(), key=_order), passes=dict(sorted(passes)))

    @classmethod
    def joined(cls, records: Sequence["BurnInRecord"]) -> "BurnInRecord":
        failures = (fault for record in records for fault in record.failures)
        return cls.of(failures, (each for record in records for each in record.passes.items()))

    @property
    def open_failures(self) -> list[BurnInFault]:
        return [fault for fault in self.failures if self.passes.get(fault.plane, -math.inf) < fault.time]

    def failure_after(self, known: float | None) -> BurnInFault | None:
        """The latest open one, if it is later. Each run is evidence of its own, however soon it follows another."""
        later = [fault for fault in self.open_failures if known is None or fault.time > known]
        return later[-1] if later else None

    def has_passed_since(self, moment: float, planes: Iterable[Plane]) -> bool:
        """On each of these planes, in a run that began after that moment, and with no failure since."""
        last_failure = max((fault.time for fault in self.failures), default=-math.inf)
        began = min(self.passes.get(plane, -math.inf) for plane in planes)
        return began > moment and began >= last_failure and not self.open_failures


def _order(fault: BurnInFault) -> tuple[float, Plane]:
    return fault.time, fault.plane


def nodes_at_fault(fault: BurnInFault) -> Sequence[str]:
    """A tray itself, and not its partners; for any other part, the nodes whose tests showed it."""
    return [fault.node] if fault.node else fault.nodes
