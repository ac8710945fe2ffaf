"""The layout with its concerns on it: what every page draws from."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.nodes import Node, State
from topolabel.views.console.concern import Concern, Urgency
from topolabel.views.console.layout import DrawnRack, RackLayout
from topolabel.views.console.present import SILENT
from topolabel.views.report.words import counted

_COLOURS = 6
# Up to so many racks are drawn with their trays' names, and then with a cell for each tray. More are a square each.
_MOST_NAMED, _MOST_WITH_CELLS = 12, 300
_ROLE_MARKS = {"origin": "ORIGIN", "victim": "victim"}


class DrawnTray(NamedTuple):
    name: str
    classes: str
    mark: str
    detail: str


class Board:
    def __init__(self, layout: RackLayout, concerns: Sequence[Concern], is_whole: bool = True) -> None:
        """`is_whole` is false where something that might tell of trouble could not be read."""
        self.is_whole = is_whole
        self.layout = layout
        self.concerns = sorted(concerns, key=lambda each: -each.urgency)
        self.of_tray: dict[str, list[Concern]] = {}  # the most urgent first
        self.of_rack: dict[str, list[Concern]] = {}
        for concern in self.concerns:
            for tray in concern.trays:
                self.of_tray.setdefault(tray, []).append(concern)
            for rack in concern.racks:
                self.of_rack.setdefault(rack, []).append(concern)

    def urgency(self, rack: DrawnRack) -> Urgency:
        own = self.of_rack.get(rack.name)
        return own[0].urgency if own else Urgency.FINE

    @cached_property
    def troubled(self) -> list[DrawnRack]:
        return [rack for rack in self.layout.racks.values() if self.urgency(rack) > Urgency.NOTE]

    @property
    def pressing(self) -> list[list[Concern]]:
        """Those of one rack together. What is wrong with the whole cluster is first, as it may explain the rest."""
        cards = grouped((each for each in self.concerns if each.urgency > Urgency.NOTE), lambda each: each.racks)

        def order(racks: tuple[str, ...]) -> tuple[object, ...]:
            is_general = not racks and any(not (each.trays or each.references) for each in cards[racks])
            return not is_general, -cards[racks][0].urgency, hostlist.natural_key(racks[0] if racks else "")

        return [cards[racks] for racks in sorted(cards, key=order)]

    @property
    def notes(self) -> list[Concern]:
        return [each for each in self.concerns if each.urgency is Urgency.NOTE]

    @property
    def headline(self) -> str:
        racks = self.layout.racks.values()
        real = sum(bool(rack.domain) for rack in racks)
        if troubled := sum(bool(rack.domain) or not real for rack in self.troubled):
            among = counted(real or len(racks), "rack" if real else "group")
            return f"{troubled:,} of {among} {'needs' if troubled == 1 else 'need'} attention"
        if count := sum(each.urgency > Urgency.NOTE for each in self.concerns):
            return f"{counted(count, 'thing')} {'needs' if count == 1 else 'need'} attention"
        if not self.is_whole:
            return "What needs attention is not known"
        return "Nothing needs attention" if racks else "No node is known"

    @property
    def unseen(self) -> list[str]:
        """What no source tells of, so that a calm page does not vouch for it."""
        trays = self.layout.trays.values()
        seen = {"the GPUs": not all(node.unread for node in trays), "the cables": bool(self.layout.cables)}
        return [what for what, is_seen in seen.items() if trays and not is_seen]

    @property
    def density(self) -> str:
        count = len(self.layout.racks)
        return "named" if count <= _MOST_NAMED else "cells" if count <= _MOST_WITH_CELLS else "squares"

    @property
    def groups(self) -> list[tuple[str, list[DrawnRack]]]:
        """By the switches above their leaves."""
        groups = grouped(self.layout.racks.values(), lambda rack: rack.above)
        return sorted(groups.items(), key=lambda group: (not group[0], hostlist.natural_key(group[1][0].name)))

    def search_words(self, rack: DrawnRack) -> str:
        told = (text for each in self.of_rack.get(rack.name, ()) for text in (each.mark, each.message, *each.details))
        return " ".join([self.layout.search_words[rack.name], *dict.fromkeys(told)])

    def marks(self, rack: DrawnRack) -> list[str]:
        return list(dict.fromkeys(each.mark for each in self.of_rack.get(rack.name, ()) if each.urgency > Urgency.NOTE))

    def switches_mark(self, rack: DrawnRack) -> str | None:
        own = self.of_rack.get(rack.name, ())
        return next((each.mark for each in own if each.is_of_the_switches and each.urgency > Urgency.NOTE), None)

    def drawn(
        self, rack: DrawnRack, limit: int | None = None, roles: Mapping[str, str] = MappingProxyType({})
    ) -> list[DrawnTray]:
        """Past the limit, trays that are well are left out first."""
        trays = rack.trays
        if limit and len(trays) > limit:
            kept = sorted(trays, key=lambda node: (roles.get(node.name) != "origin", node.name not in self.of_tray))
            names = {node.name for node in kept[:limit]}
            trays = [node for node in trays if node.name in names]
        return [self._drawn(node, rack, roles.get(node.name, "")) for node in trays]

    def _drawn(self, node: Node, rack: DrawnRack, role: str) -> DrawnTray:
        pressing = [each for each in self.of_tray.get(node.name, ()) if each.urgency > Urgency.NOTE]
        classes, mark = [role], ""
        if node.partition and len(rack.partitions) > 1:
            classes.append(f"p{list(rack.partitions).index(node.partition) % _COLOURS}")
            mark = f".{node.partition.rpartition('.')[2]}"
        elif not node.partition:
            classes.append("plain" if node.unread or node.state is State.NO_NVLINK else "out")
        if node.is_out_of_service and node.scheduling:
            classes.append("out")
            mark = str(node.scheduling.availability)
        if pressing:
            classes.append(pressing[0].urgency.style)
            mark = pressing[0].mark
        if role == "origin" or (role and not pressing):
            mark = _ROLE_MARKS.get(role, mark)
        state = SILENT if node.name in self.layout.silent else node.state
        detail = ", ".join(dict.fromkeys(filter(None, [state, *(each.mark for each in pressing), node.reason])))
        return DrawnTray(name=node.name, classes=" ".join(filter(None, classes)), mark=mark, detail=detail)
