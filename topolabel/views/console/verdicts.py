"""A stored verdict for its page. What it advises is held against what other jobs and the sources say."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from topolabel.base import hostlist
from topolabel.model.faults import Fault, VerdictRow
from topolabel.store.verdicts import WholeVerdict
from topolabel.views.console.board import Board
from topolabel.views.console.concern import Concern, Urgency
from topolabel.views.console.layout import DrawnRack
from topolabel.views.verdict import RESTARTS

_MOST_RACKS = 4


class ShownVerdict(NamedTuple):
    row: VerdictRow
    data: Mapping[str, Any]
    unread: Sequence[str]  # a sentence for each thing that the verdict was reached without
    origins: Sequence[tuple[Fault, Mapping[str, Any]]]
    to_drain: Sequence[str]
    cleared: Sequence[str]  # of those, the ones that have since left the quarantine or passed a burn-in
    to_leave: Sequence[str]
    blamed_elsewhere: Sequence[tuple[str, Concern]]  # victims that are not to be left alone
    racks: Sequence[DrawnRack]
    roles: Mapping[str, str]
    restart: str
    notes: Sequence[str]

    @property
    def quotes_first_error(self) -> bool:
        places = {line["at"] for _, origin in self.origins for line in origin["evidence"]}
        return bool(self.data["first_error"]) and self.data["first_error"]["at"] in places


def shown(verdict: WholeVerdict, board: Board, cleared: Mapping[str, float]) -> ShownVerdict:
    data, layout = verdict.data, board.layout
    of_hardware = [fault for fault in verdict.faults if fault.node and fault.cause == "hardware"]
    origins = layout.spelled(fault.node for fault in verdict.faults)
    victims = layout.spelled(data["victims"])
    blamed = {name: concern for name in victims if (concern := _against(name, board))}
    nodes = layout.spelled(data["execution"]["nodes"])
    return ShownVerdict(
        row=verdict.row,
        data=data,
        unread=list(_unread(data)),
        origins=list(zip(verdict.faults, data["origins"], strict=True)),
        to_drain=hostlist.ordered(fault.node or "" for fault in of_hardware),
        cleared=hostlist.ordered(
            each.node for each in of_hardware if each.node and cleared.get(each.node, -1) >= each.time
        ),
        to_leave=[name for name in victims if name not in blamed],
        blamed_elsewhere=list(blamed.items()),
        racks=_racks(verdict.faults, origins, nodes, board),
        roles=dict.fromkeys(nodes, "member") | dict.fromkeys(victims, "victim") | dict.fromkeys(origins, "origin"),
        restart=RESTARTS[data["restart"]],
        notes=list(_notes(data)),
    )


def _against(tray: str, board: Board) -> Concern | None:
    return next((each for each in board.of_tray.get(tray, ()) if each.is_a_blame or each.urgency is Urgency.BAD), None)


def _racks(faults: Sequence[Fault], origins: Sequence[str], nodes: Sequence[str], board: Board) -> list[DrawnRack]:
    """The origin's, or else the job's own."""
    layout = board.layout
    of_switches = (layout.rack_called(fault.domain) for fault in faults if not fault.node)
    names = [*layout.racks_of(origins), *(rack.name for rack in of_switches if rack)] or layout.racks_of(nodes)
    return [layout.racks[name] for name in dict.fromkeys(names)][:_MOST_RACKS]


def _unread(data: Mapping[str, Any]) -> Iterator[str]:
    yield from data["problems"]
    for report in data["connector_reports"]:
        if report["status"] == "error" or report["unreadable_count"]:
            reason = report["reason"] or f"{report['unreadable_count']} of its lines could not be read"
            yield f"{report['location'] or report['connector']}: {reason}"


def _notes(data: Mapping[str, Any]) -> Iterator[str]:
    for report in data["connector_reports"]:
        if report["reason"] and report["status"] != "error" and not report["unreadable_count"]:
            yield f"{report['location'] or report['connector']}: {report['reason']}"
    missing = dict.fromkeys(source for each in data["rules_skipped"] for source in each["needs"].split(" and "))
    if missing and data["terminal_state"] == "fail":
        yield f"Not given: {', '.join(missing)}. {len(data['rules_skipped'])} rules could not run without them."
