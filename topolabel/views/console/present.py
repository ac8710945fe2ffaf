"""The concerns that the sources tell of: silent trays, bad links and findings."""

from collections.abc import Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.cables import WORST_FIRST, CableHealth, Health
from topolabel.model.findings import Finding, about
from topolabel.model.nodes import BROKEN_STATES, State
from topolabel.topology.causes import Trouble, by_cause
from topolabel.views.console.addresses import cable_name
from topolabel.views.console.concern import Concern, PageLink, Urgency
from topolabel.views.console.layout import RackLayout
from topolabel.views.text import as_a_consequence

SILENT = "no report"
_MOST_REFERENCES = 8
_MOST_RACKS_APART = 100
_LINK_MARKS = {Health.DOWN: "down", Health.MISWIRED: "miswired", Health.ERRORS: "errors", Health.DEGRADED: "slow"}
_OF_STATES = {
    codes.NODE_PENDING.name: "pending",
    codes.NODE_FAILED.name: "failed",
    codes.NODE_SPLIT.name: "split",
    codes.NODE_OUT_FOR_REPAIR.name: "in repair",
    codes.NODE_UNKNOWN.name: SILENT,
}
_BAD = {each.name for each in (codes.NODE_FAILED, codes.NODE_SPLIT, codes.MISSING_GPU, codes.CLOUD_HOST_UNHEALTHY)}
# These list a rack's trays, and say nothing against any one of them.
_OF_RACKS = {
    each.name
    for each in (
        codes.SHORT_PARTITION,
        codes.SPLIT_DOMAIN,
        codes.CLIQUE_ZERO,
        codes.IB_MISSING_LEAF,
        codes.IB_MISSING_UPLINK,
        codes.PARTITION_DEGRADED,
        codes.PARTITION_LOST_MEMBERS,
        codes.CONTROLLER_DEGRADED,
        codes.CLOUD_RACK_DEGRADED,
    )
}
_OF_HOST_CABLES = {each.name for each in (codes.IB_MISSING_CABLE, codes.IB_MISCABLED, codes.IB_MISSING_LEAF)}


def concerns(layout: RackLayout, findings: Sequence[Finding]) -> list[Concern]:
    troubles = by_cause(findings, layout.names)
    silences = list(_of_silent_trays(layout))
    told = _Told(layout, silences)
    found = [each for trouble in troubles if not told.covers(trouble) for each in _of_a_trouble(trouble, layout)]
    return [*silences, *_of_cables(layout), *_of_nvlinks(layout), *found, *_of_untold_states(layout, findings)]


class _Told:
    """Findings that would say again, less exactly, what is said of a cable or of a silent tray."""

    def __init__(self, layout: RackLayout, silences: Sequence[Concern]) -> None:
        self._layout = layout
        self._racks_with_silence = {rack for each in silences for rack in each.racks}
        self._with_bad_cables = {entry.cable.node for entry in layout.bad_cables}
        self._uplinks_are_told = any(entry.cable.peer_switch for entry in layout.bad_cables)

    def covers(self, trouble: Trouble) -> bool:
        code, nodes = trouble.cause.code, trouble.cause.nodes
        if code == codes.IB_MISSING_UPLINK.name:
            return self._uplinks_are_told
        if code in _OF_HOST_CABLES:
            return bool(nodes) and self._with_bad_cables.issuperset(nodes)
        if code == codes.IB_FABRIC_ONLY_HOSTS.name:
            return bool(nodes) and self._layout.silent.issuperset(nodes)
        is_short = code == codes.SHORT_PARTITION.name and bool(nodes)
        return is_short and self._racks_with_silence.issuperset(self._layout.racks_of(nodes))


def _of_silent_trays(layout: RackLayout) -> Iterator[Concern]:
    silent = (layout.trays[name] for name in sorted(layout.silent))
    for (rack, reason), own in grouped(silent, lambda node: (layout.rack_of[node.name], node.reason)).items():
        names = [node.name for node in own]
        is_all = len(own) == len(layout.racks[rack].trays) > 1
        message = f"{brief(names, 60)} did not report: {reason}."
        down = sum(entry.health is Health.DOWN for name in names for entry in layout.cables_of.get(name, ()))
        yield Concern(
            urgency=Urgency.BAD if is_all else Urgency.WARN,
            mark=SILENT,
            message=f"No tray of this rack reported ({brief(names, 60)})." if is_all else message,
            trays=names,
            racks=(rack,),
            details=[f"{down} of {'its' if len(own) == 1 else 'their'} cables are down, too."] if down else (),
        )


def _of_cables(layout: RackLayout) -> Iterator[Concern]:
    def cause(entry: CableHealth) -> tuple[str | None, ...]:
        cable = entry.cable
        if entry.shared_cause:
            return entry.shared_cause, layout.rack_of.get(cable.node or "")
        return (cable.node or cable.switch,)

    bad = (e for e in layout.bad_cables if not (e.health is Health.DOWN and e.cable.node in layout.silent))
    for own in grouped(bad, cause).values():
        worst = min(own, key=lambda entry: WORST_FIRST.index(entry.health))
        trays = layout.spelled(entry.cable.node for entry in own)
        leaves = dict.fromkeys(entry.cable.switch for entry in own if not entry.cable.node)
        racks = (*layout.racks_of(trays), *(rack for leaf in leaves for rack in layout.racks_under(leaf)))
        names = dict.fromkeys(cable_name(entry.cable) for entry in own[:_MOST_REFERENCES])
        yield Concern(
            urgency=Urgency.BAD if worst.health is Health.DOWN and layout.racks_of(trays) else Urgency.WARN,
            mark=f"{'cable' if trays else 'uplink'} {_LINK_MARKS[worst.health]}",
            message=f"{_cables_in_words(own)} {worst.reason or ''}".strip(),
            trays=trays,
            racks=tuple(dict.fromkeys(racks)),
            references=[PageLink(kind="cables", name=name, label=f"cable {name}") for name in names],
        )


def _cables_in_words(entries: Sequence[CableHealth]) -> str:
    states = " or ".join(dict.fromkeys(_LINK_MARKS[entry.health].replace("errors", "erring") for entry in entries))
    if len(entries) == 1:
        return f"The cable from {' to '.join(entries[0].cable.ends)} is {states}."
    owners = brief((entry.cable.node or entry.cable.switch or "an unknown switch" for entry in entries), 60)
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


def _of_a_trouble(trouble: Trouble, layout: RackLayout) -> Iterator[Concern]:
    """A finding that lists trays of several racks is told once for each rack, where it can be."""
    cause = trouble.cause
    is_a_state = cause.code in _OF_STATES
    urgency = Urgency.NOTE if trouble.severity == "info" else Urgency.BAD if cause.code in _BAD else Urgency.WARN
    by_rack = grouped(cause.nodes, layout.rack_of.get)
    # What is true of most racks must not hide the few that have a trouble of their own.
    is_general = len(by_rack) > max(3, len(layout.racks) // 2) and not is_a_state and cause.code not in _BAD
    can_be_split = cause.message.startswith(f"{brief(cause.nodes)}: ") and 1 < len(by_rack) <= _MOST_RACKS_APART
    is_split = can_be_split and not is_general and urgency > Urgency.NOTE
    for finding in [about(cause, own) for own in by_rack.values()] if is_split else [cause]:
        racks = () if is_general else layout.racks_of(finding.nodes)
        following = [each for each in trouble.consequences if not is_split or _touches(each, racks, layout)]
        yield Concern(
            urgency=urgency,
            mark=_OF_STATES.get(cause.code, cause.code),
            message=layout.names.in_words(finding.message),
            trays=() if is_general or cause.code in _OF_RACKS else finding.nodes,
            racks=racks,
            details=[layout.names.in_words(as_a_consequence(each)) for each in following[:_MOST_REFERENCES]],
        )


def _touches(finding: Finding, racks: Sequence[str], layout: RackLayout) -> bool:
    return any(layout.rack_of.get(name) in racks for name in finding.nodes)


def _of_untold_states(layout: RackLayout, findings: Sequence[Finding]) -> Iterator[Concern]:
    """A tray that is not well is never drawn well, even where its snapshot has no finding for it."""
    told = layout.silent.union(*(each.nodes for each in findings if each.code in _OF_STATES))
    for node in layout.trays.values():
        is_well = node.state in (State.OK, State.NO_NVLINK) or node.unread or node.is_cpu_only
        if not is_well and node.name not in told:
            yield Concern(
                urgency=Urgency.BAD if node.state in BROKEN_STATES else Urgency.WARN,
                mark=_OF_STATES[f"node-{node.state}"],
                message=f"{node.name}: {node.state}: {node.reason or 'no reason is given'}.",
                trays=[node.name],
                racks=layout.racks_of([node.name]),
            )
