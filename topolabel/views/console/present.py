"""The concerns that the sources tell of: silent trays, bad links and findings."""

from collections.abc import Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Health
from topolabel.model.findings import Finding, about
from topolabel.model.nodes import BROKEN_STATES, FOR_FUTURE_USE, Availability, State
from topolabel.topology.causes import Trouble, by_cause
from topolabel.views.console import bad_links
from topolabel.views.console.concern import Concern, Urgency
from topolabel.views.console.layout import RackLayout
from topolabel.views.text import as_a_consequence

SILENT = "no report"
_MOST_DETAILS = 8
_MOST_RACKS_APART = 100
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
    untold = _of_untold_states(layout, findings)
    return [*silences, *bad_links.concerns(layout), *found, *untold, *_of_the_scheduler(layout)]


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
    for name in sorted(layout.dark_racks):
        hosts = layout.racks[name].hosts
        yield Concern(
            urgency=Urgency.BAD,
            mark=SILENT,
            message=f"No tray of this rack reported ({brief(hosts, 60)}).{_cables_down(hosts, layout)}",
            trays=hosts,
            racks=(name,),
        )
    silent = (layout.trays[name] for name in sorted(layout.silent) if layout.rack_of[name] not in layout.dark_racks)
    for (rack, reason), own in grouped(silent, lambda node: (layout.rack_of[node.name], node.reason)).items():
        hosts = [node.name for node in own]
        message = f"{brief(hosts, 60)} did not report: {reason}.{_cables_down(hosts, layout)}"
        yield Concern(urgency=Urgency.WARN, mark=SILENT, message=message, trays=hosts, racks=(rack,))


def _cables_down(hosts: Sequence[str], layout: RackLayout) -> str:
    healths = {entry.health for name in hosts for entry in layout.cables_of.get(name, ())}
    return f" All {'its' if len(hosts) == 1 else 'their'} cables are down, too." if healths == {Health.DOWN} else ""


def _of_the_scheduler(layout: RackLayout) -> Iterator[Concern]:
    """Someone meant a drain, so it is only a note."""
    out = (node for node in layout.trays.values() if node.is_out_of_service and not node.is_cpu_only)
    for (rack, scheduling), own in grouped(out, lambda node: (layout.rack_of[node.name], node.scheduling)).items():
        assert scheduling
        hosts, state = [node.name for node in own], scheduling.availability
        reason = f" ({scheduling.reason})" if scheduling.reason else ""
        yield Concern(
            urgency=Urgency.WARN
            if state is Availability.DOWN and scheduling.reason != FOR_FUTURE_USE
            else Urgency.NOTE,
            mark=str(state),
            message=f"{brief(hosts, 60)}: {state} in the scheduler{reason}.",
            trays=hosts,
            racks=(rack,),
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
            details=[layout.names.in_words(as_a_consequence(each)) for each in following[:_MOST_DETAILS]],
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
