"""How most hosts of a leaf group are cabled."""

import re
from collections import Counter

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import natural_key
from topolabel.model.cables import Cable
from topolabel.topology.links.leaf_groups import LeafGroup, majority

_HABIT = 0.66  # of the neighbours that must be cabled one way for that to be the right way
_STRICT_HABIT = 0.85  # the same, for a port that only the host's name speaks against
_BY_NAME = ""  # stands beside the switches as a clue to a host's port: the number in its name
_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<number>[0-9]{1,9})[^0-9]*")


def _stem_and_number(host: str) -> tuple[str, int] | None:
    """cn and 15 of cn015."""
    found = _NUMBERED.fullmatch(host.partition(".")[0])
    return (found["stem"], int(found["number"])) if found else None


class Habits:
    def __init__(self, group: LeafGroup) -> None:
        self.group = group
        self.on_switch = {
            host: grouped(cables, lambda cable: cable.switch or "") for host, cables in group.hosts.items()
        }
        self.cable_counts = {switch: self._usual_count(switch) for switch in group.switches}
        named = [cable for cables in group.hosts.values() for cable in cables if cable.adapter != cable.adapter_guid]
        # By adapter name, the switch that it is usually cabled to.
        self.switch_of = {
            adapter: switch
            for adapter, own in grouped(named, lambda cable: cable.adapter or "").items()
            if (switch := majority((cable.switch for cable in own), _HABIT) or _sole_switch(own)) in group.switches
        }
        self._adapter_uses = Counter(cable.adapter for cable in named)
        self._clues = {host: self._clues_of(host) for host in group.hosts}
        self._offsets: dict[tuple[str, str], Counter[int]] = {}
        self._usual_offsets: dict[tuple[str, str], int | None] = {}

    def _usual_count(self, switch: str) -> int:
        """The commonest; the larger on a tie, since cables go missing more often than they appear."""
        counts = Counter(len(own.get(switch, ())) for own in self.on_switch.values() if own)
        return max(counts, key=lambda count: (counts[count], count), default=0)

    def adapters_on(self, switch: str) -> list[str]:
        """The names that most hosts have on that switch."""
        names = [adapter for adapter, usual in self.switch_of.items() if usual == switch]
        names.sort(key=lambda adapter: (-self._adapter_uses[adapter], natural_key(adapter)))
        return names[: self.cable_counts[switch]]

    def _clues_of(self, host: str) -> dict[str, int]:
        """The host's port on each switch that it has one cable to, and the last number in its name."""
        clues = {switch: own[0].port for switch, own in self.on_switch[host].items() if len(own) == 1 and own[0].port}
        name = _stem_and_number(host)
        return clues | ({_BY_NAME: name[1]} if name else {})

    def _offsets_between(self, switch: str, clue: str) -> Counter[int]:
        if (switch, clue) not in self._offsets:
            self._offsets[switch, clue] = Counter(
                clues[switch] - clues[clue] for clues in self._clues.values() if switch in clues and clue in clues
            )
        return self._offsets[switch, clue]

    def _usual_offset(self, switch: str, clue: str) -> int | None:
        if (switch, clue) not in self._usual_offsets:
            self._usual_offsets[switch, clue] = majority(self._offsets_between(switch, clue).elements(), _HABIT)
        return self._usual_offsets[switch, clue]

    def likely_ports(self, host: str, switch: str) -> Counter[int]:
        """Racks are cabled in order, so each clue that holds for the neighbours votes for one port."""
        votes: Counter[int] = Counter()
        for clue, value in self._clues[host].items():
            offset = self._usual_offset(switch, clue) if clue != switch else None
            if offset is not None and value + offset > 0:
                votes[value + offset] += 1
        return votes

    def ports_follow_names(self, switch: str) -> bool:
        return majority(self._offsets_between(switch, _BY_NAME).elements(), _STRICT_HABIT) is not None

    def port_by_name(self, host: str, switch: str) -> int | None:
        """The port that the name points to, if it is one of the run of names that this switch serves."""
        offset = majority(self._offsets_between(switch, _BY_NAME).elements(), _STRICT_HABIT)
        name = _stem_and_number(host)
        if offset is None or name is None:
            return None
        stem, number = name
        served = [
            clues[_BY_NAME]
            for other, clues in self._clues.items()
            if _BY_NAME in clues and other.startswith(stem) and clues.get(switch) == clues[_BY_NAME] + offset
        ]
        is_in_the_run = served and min(served) - 1 <= number <= max(served) + 1
        return number + offset if is_in_the_run and number + offset > 0 else None


def _sole_switch(cables: list[Cable]) -> str | None:
    return cables[0].switch if len(cables) == 1 else None
