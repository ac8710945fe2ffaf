"""What a history expects of the cabling.

A cable that is pulled must still be missed after later runs have recorded its absence. So each entry remembers how it
differs from what earlier ones had.
"""

from itertools import filterfalse

from topolabel.model.cables import CableMemory, Health
from topolabel.model.snapshot import Snapshot
from topolabel.topology.links import health, matching, unread
from topolabel.topology.links.health import ExpectedCabling
from topolabel.topology.links.rates import is_slower


def memory_of(expected: ExpectedCabling, snapshot: Snapshot) -> CableMemory:
    comparison = matching.compare(expected.cables, snapshot.cables)
    changed = [*comparison.moved, *((was, now) for was, now in comparison.in_place if is_slower(now.rate, was.rate))]
    # A fault that was accepted and then mended is a fault again if it comes back.
    still_odd = accepting(snapshot).accepted if expected.accepted else ()
    is_unread = unread.among_the_missing(snapshot)
    return CableMemory(
        unread=tuple(filter(is_unread, comparison.gone)),
        lost=(*filterfalse(is_unread, comparison.gone), *(was for was, _ in changed)),
        stand_ins=tuple(now for _, now in changed),
        accepted=tuple(cable for cable in still_odd if cable in expected.accepted),
    )


def accepting(snapshot: Snapshot) -> CableMemory:
    """The memory of a history that takes this cabling to be right."""
    return CableMemory(accepted=tuple(fault.cable for fault in health.by_neighbours(snapshot)))


def from_history_entry(entry: Snapshot) -> ExpectedCabling:
    """A cable that was already miswired when it was first seen is not expected to stay so."""
    memory = entry.cable_memory
    miswired = {fault.cable for fault in health.by_neighbours(entry) if fault.health is Health.MISWIRED}
    unexpected = miswired.difference(memory.accepted).union(memory.stand_ins)
    return ExpectedCabling(
        cables=[*memory.lost, *memory.unread, *(cable for cable in entry.cables if cable not in unexpected)],
        source="the history",
        accepted=frozenset(memory.accepted),
    )
