"""The concerns about cables and NVLinks, one for each cause."""

from collections.abc import Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model.cables import WORST_FIRST, CableHealth, Health
from topolabel.views.console.addresses import cable_name
from topolabel.views.console.concern import Concern, PageLink, Urgency
from topolabel.views.console.layout import RackLayout

_MOST_LINKED = 4
_LINK_MARKS = {Health.DOWN: "down", Health.MISWIRED: "miswired", Health.ERRORS: "errors", Health.DEGRADED: "slow"}


def concerns(layout: RackLayout) -> list[Concern]:
    return [*_of_cables(layout), *_of_nvlinks(layout)]


def _of_cables(layout: RackLayout) -> Iterator[Concern]:
    for own in _by_cause(layout):
        worst = min(own, key=lambda entry: WORST_FIRST.index(entry.health))
        trays = layout.spelled(entry.cable.node for entry in own)
        leaves = dict.fromkeys(entry.cable.switch for entry in own if not entry.cable.node)
        racks = (*layout.racks_of(trays), *(rack for leaf in leaves for rack in layout.racks_under(leaf)))
        names = dict.fromkeys(cable_name(entry.cable) for entry in own[:_MOST_LINKED])
        reasons = list(dict.fromkeys(entry.reason for entry in (worst, *own) if entry.reason))
        yield Concern(
            urgency=Urgency.BAD if worst.health is Health.DOWN and layout.racks_of(trays) else Urgency.WARN,
            mark=f"{'cable' if trays else 'uplink'} {_LINK_MARKS[worst.health]}",
            message=" ".join([_cables_in_words(own), *reasons[: _MOST_LINKED if worst.shared_cause else 1]]),
            trays=trays,
            racks=tuple(dict.fromkeys(racks)),
            references=[PageLink(kind="cables", name=name, label=f"cable {name}") for name in names],
        )


def _by_cause(layout: RackLayout) -> list[list[CableHealth]]:
    """The cables of a tray or a rack that is off are left to what is said of its silence."""

    def are_all_down(entries: Sequence[CableHealth]) -> bool:
        return all(entry.health is Health.DOWN for entry in entries)

    def cause(entry: CableHealth) -> tuple[str, object] | None:
        node, switch = entry.cable.node, entry.cable.switch
        if node in layout.unheard and are_all_down(layout.cables_of[node]):
            return None
        if not entry.shared_cause:
            return "part", node or switch
        if not node and not (switch and are_all_down(layout.cables_at[switch])):
            return "switch above", entry.shared_cause
        racks = layout.racks_of([node]) if node else layout.racks_under(switch)
        if racks and layout.dark_racks.issuperset(racks):
            return None
        return "racks", racks or entry.shared_cause

    return [own for key, own in grouped(layout.bad_cables, cause).items() if key]


def _cables_in_words(entries: Sequence[CableHealth]) -> str:
    states = " or ".join(dict.fromkeys(_LINK_MARKS[entry.health].replace("errors", "erring") for entry in entries))
    if len(entries) == 1:
        return f"The cable from {' to '.join(entries[0].cable.ends)} is {states}."
    hosts = {entry.cable.node for entry in entries if entry.cable.node}
    owners = brief(hosts or {entry.cable.switch or "an unknown switch" for entry in entries}, 60)
    uplinks = sum(not entry.cable.node for entry in entries)
    if hosts and uplinks:
        return f"{len(entries) - uplinks} cables of {owners}, and {uplinks} more of their leaves, are {states}."
    return f"{len(entries)} cables of {owners} are {states}."


def _of_nvlinks(layout: RackLayout) -> Iterator[Concern]:
    faults = (fault for fault in layout.snapshot.link_faults if fault.nvlink)
    for own in grouped(faults, lambda fault: (layout.racks_of(layout.spelled([fault.node])), fault.health)).values():
        trays, first = layout.spelled(fault.node for fault in own), own[0]
        what = first.name if len(own) == 1 else f"{len(own)} NVLinks of {brief(trays, 60)}, first {first.name}"
        yield Concern(
            urgency=Urgency.BAD if first.health is Health.DOWN else Urgency.WARN,
            mark=f"NVLink {_LINK_MARKS[first.health]}",
            message=f"{what}: {first.health}. {first.reason}",
            trays=trays,
            racks=layout.racks_of(trays),
        )
