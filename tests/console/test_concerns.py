"""Which trays are missed, and what counts against a rack."""

from dataclasses import replace
from datetime import timedelta

import pytest

from topolabel.base import hostlist
from topolabel.base.clock import now
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.nodes import Availability, Node, Scheduling, State
from topolabel.model.quarantine import JournalEntry
from topolabel.model.snapshot import Snapshot
from topolabel.operations.console.roster import Roster
from topolabel.store.history import History
from topolabel.topology.silent_trays import with_silent_trays
from topolabel.views.console import present, recorded
from topolabel.views.console.board import Board
from topolabel.views.console.layout import RackLayout


def cluster(*racks, days_ago=0):
    nodes = [
        Node(name, State.OK, domain=f"d{number}", partition=f"d{number}.1")
        for number, rack in enumerate(racks)
        for name in hostlist.expand(rack)
    ]
    return Snapshot(taken_at=now() - timedelta(days=days_ago), nodes=tuple(nodes))


def silent(snapshot):
    return hostlist.fold(node.name for node in snapshot.nodes if node.state is State.UNKNOWN)


@pytest.mark.parametrize(
    ("racks", "missed"),
    [
        (["a1-c[01-06]", "a2-c[02-05]"], "a2-c[01,06]"),
        (["n[01-06]", "n[07-08,10-12]"], "n09"),
        (["n[01-06]", "n[08-12]"], ""),  # n07 or n13
        (["a1-c[01-06]", "a2-c[01-03]"], ""),  # a half rack
        (["a1-c[1-6]", "a2-c[1-5]", "a3-c[1-5]"], ""),  # the usual size
        (["ab,cd,ef", "gh,ij"], ""),
        (["ip-1-[1-3]", "ip-2-[1,900000000]"], ""),
    ],
)
def test_a_tray_is_missed_only_where_the_numbering_leaves_no_doubt(racks, missed):
    assert silent(with_silent_trays(cluster(*racks))) == missed


def test_an_absent_tray_is_remembered_for_a_week_and_across_a_restart(tmp_path):
    history, roster = History(tmp_path, keep=9), Roster(None)
    for days_ago, trays, missed in [(20, "a,b,c", ""), (9, "a,b", "c"), (3, "a", "b,c"), (0, "a", "b")]:
        history.record(cluster(trays, days_ago=days_ago))
        assert silent(roster.with_the_absent(cluster(trays, days_ago=days_ago))) == missed
    assert silent(Roster(history).with_the_absent(cluster("a"))) == "b"


def board_of(snapshot, *findings, records=None):
    layout = RackLayout(snapshot)
    found = [*present.concerns(layout, findings), *recorded.concerns(layout, records or recorded.OpenRecords())]
    return Board(layout, found)


def test_what_is_true_of_most_racks_hides_no_other():
    snapshot = cluster(*(f"r{number}-c[1-2]" for number in range(10)))
    everywhere = warning(codes.NO_SWITCH, "No switch.", (node.name for node in snapshot.nodes))
    board = board_of(snapshot, everywhere, warning(codes.NODE_FAILED, "r3-c1,r7-c2: failed.", ["r3-c1", "r7-c2"]))
    assert board.headline == "2 of 10 racks need attention"
    assert [card[0].message for card in board.pressing] == ["No switch.", "r3-c1: failed.", "r7-c2: failed."]


def test_a_broken_tray_needs_no_finding_and_a_returned_one_is_not_quarantined():
    snapshot = cluster("n[1-3].site")
    one, two, three = snapshot.nodes
    nodes = (one._replace(state=State.FAILED), two, three._replace(scheduling=Scheduling(Availability.IDLE)))
    taken = [JournalEntry(1, "slurm", "take", name, "blamed", "", None) for name in ("n2", "n3")]
    board = board_of(replace(snapshot, nodes=nodes), records=recorded.OpenRecords(taken=taken))
    assert {name: own[0].mark for name, own in board.of_tray.items()} == {"n1.site": "failed", "n2.site": "quarantined"}
