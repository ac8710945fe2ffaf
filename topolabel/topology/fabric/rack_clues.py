"""What tells a host's rack where its cables do not: its NVLink domain, and else its name."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.base.hostnames import short_name
from topolabel.topology.fabric.naming import name_pattern
from topolabel.topology.racks import shared_name

_TRAY_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


class Strays(NamedTuple):
    """Hosts of one rack that are in another rack's group. The groups are given by their positions."""

    hosts: list[str]
    here: int
    home: int


class RackClues:
    def __init__(self, domains: Mapping[str, str]) -> None:
        self._domains = domains
        self._rack_by_name = cache(_rack_by_name)

    def choose(self, host: str, groups: Sequence[Collection[str]]) -> int | None:
        """For a host that is torn between these groups, of which the widest comes first."""
        if (home := self.home_of(host, groups)) is not None:
            return home
        # A host of another kind, such as a subnet manager's, is often cabled to two groups on purpose.
        is_a_tray = host in self._domains or name_pattern(host) in map(name_pattern, chain.from_iterable(groups))
        return None if is_a_tray else 0

    def home_of(self, host: str, groups: Sequence[Collection[str]]) -> int | None:
        """The position of the only group that has others of the host's rack."""
        for rack_of in (self._domains.get, self._rack_by_name):
            if rack := rack_of(host):
                having = [position for position, group in enumerate(groups) if rack in map(rack_of, group)]
                if len(having) == 1:
                    return having[0]
        return None

    def strays(self, groups: Sequence[Collection[str]]) -> Iterator[Strays]:
        yield from _strays(groups, self._domains.get)
        if any(host not in self._domains for host in chain.from_iterable(groups)):
            by_name = _strays(groups, self._rack_by_name)
            yield from (each for each in by_name if self._domains.keys().isdisjoint(each.hosts))


def _rack_by_name(host: str) -> str | None:
    return _rack_and_kind(_TRAY_NUMBER.sub("0", short_name(host)))  # so a name is taken apart once for each rack


@lru_cache(maxsize=1024)
def _rack_and_kind(host: str) -> str | None:
    """With the kind of host, so that a02-mgmt1 is not expected to be cabled as a02-c01 is."""
    rack = shared_name([host])
    return rack and f"{rack} {name_pattern(host)}"


def _strays(groups: Sequence[Collection[str]], rack_of: Callable[[str], str | None]) -> Iterator[Strays]:
    """A rack is at home in a group if each has most of the other. Where racks and groups differ, none is."""
    racks = [grouped(group, rack_of) for group in groups]
    sizes = Counter(map(rack_of, chain.from_iterable(groups)))
    homes = {
        rack: position
        for position, own in enumerate(racks)
        for rack, hosts in own.items()
        if rack and 2 * len(hosts) > max(sizes[rack], len(groups[position]))
    }
    for position in sorted(set(homes.values())):
        for rack, hosts in racks[position].items():
            if rack and homes.get(rack, position) != position:
                yield Strays(hosts=hosts, here=position, home=homes[rack])
