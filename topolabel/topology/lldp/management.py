"""Tells the management and front-end switches from the leaves. LLDP shows a host both, where a scan shows one fabric.

A host's rails are alike: their leaves have one kind of name and serve about as many hosts. Each host votes against the
cables that are unlike its others, and a switch is left out only if its cables' interface names lose as well.
So an oddly named leaf stays, and a host whose rails are all dead does not move to the management switch.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from topolabel.base.hostnames import short_name
from topolabel.model.neighbours import Neighbour
from topolabel.topology.fabric.naming import name_shape

_MANAGEMENT = re.compile(r"mgmt|oob|bmc|ipmi", re.IGNORECASE)
_SIZES_ALIKE = 1.5


class _Kind(NamedTuple):
    shape: str | None  # None for a switch with no name
    hosts: int
    is_for_management: bool


class _Votes:
    def __init__(self) -> None:
        self._cast: Counter[str] = Counter()
        self._against: Counter[str] = Counter()

    def add(self, subject: str, is_against: bool) -> None:
        self._cast[subject] += 1
        self._against[subject] += is_against

    def lost(self, subject: str) -> bool:
        return 2 * self._against[subject] > self._cast[subject]

    def won(self, subject: str) -> bool:
        return self._cast[subject] > 0 and not self.lost(subject)


def other_networks(uplinks: Mapping[str, Sequence[Neighbour]]) -> set[str]:
    """The chassis ids of the switches that are no part of the compute fabric."""
    sizes = Counter(chassis for own in uplinks.values() for chassis in {each.chassis for each in own})

    @cache
    def kind_of(name: str, chassis: str, is_slow: bool) -> _Kind:
        is_for_management = is_slow or bool(_MANAGEMENT.search(name))
        return _Kind(
            shape=name_shape(short_name(name)) if name else None,
            hosts=sizes[chassis],
            is_for_management=is_for_management,
        )

    verdicts_on = cache(lambda kinds: list(_verdicts(kinds)))
    switches, interfaces = _Votes(), _Votes()
    for own in uplinks.values():
        kinds = tuple(kind_of(each.name, each.chassis, each.is_slow) for each in own)
        for each, is_odd in zip(own, verdicts_on(kinds), strict=True):
            if is_odd is not None:
                switches.add(each.chassis, is_odd)
                interfaces.add(each.interface, is_odd)
    by_interface = _Votes()
    for own in uplinks.values():
        for each in own:
            by_interface.add(each.chassis, interfaces.lost(each.interface))
    return {chassis for chassis in sizes if by_interface.lost(chassis) and not switches.won(chassis)}


def _verdicts(kinds: Sequence[_Kind]) -> Iterator[bool | None]:
    """For each of a host's cables, whether it is odd. None where the host cannot tell."""
    fast = [kind for kind in kinds if not kind.is_for_management]
    alike = {kind: sum(_are_alike(kind, other) for other in fast) for kind in fast}
    most = max(alike.values(), default=0)
    for kind in kinds:
        if kind.is_for_management:
            yield True if fast else None
        elif 2 * alike[kind] <= most:
            yield True
        else:
            yield False if most > 1 and kind.shape is not None else None


def _are_alike(one: _Kind, other: _Kind) -> bool:
    have_one_shape = one.shape == other.shape or None in (one.shape, other.shape)
    return have_one_shape and max(one.hosts, other.hosts) <= _SIZES_ALIKE * min(one.hosts, other.hosts)
