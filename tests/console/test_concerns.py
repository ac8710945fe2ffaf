"""Which trays are missed, and what counts against a rack."""

import os
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.report.morning import fault
from tests.support import save, sources
from topolabel.base import hostlist
from topolabel.base.clock import now
from topolabel.demo.cluster import Cluster
from topolabel.model import finding_codes as codes
from topolabel.model.faults import Fault
from topolabel.model.findings import warning
from topolabel.model.nodes import Availability, Gpu, Node, Scheduling, State
from topolabel.model.quarantine import JournalEntry
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.model.snapshot import Snapshot
from topolabel.operations.console.keeper import LayoutKeeper
from topolabel.operations.console.roster import Roster
from topolabel.operations.sources import Sources
from topolabel.server.picture import PictureKeeper
from topolabel.store.history import History
from topolabel.topology.merge import MergeOptions, merge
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


def test_a_renamed_host_is_not_missed_and_keeps_its_blame_and_a_rackless_one_is_missed():
    def with_gpus(*names):
        racked = (Node(name, State.OK, domain="d", partition="d.1", gpus=(Gpu(uuid=name[-1]),)) for name in names[:2])
        return Snapshot(taken_at=now(), nodes=(*racked, *(Node(name, State.NO_NVLINK) for name in names[2:])))

    roster = Roster(None)
    roster.with_the_absent(with_gpus("a1", "a2", "hgx1", "hgx2"))
    for _ in range(2):
        renamed = roster.with_the_absent(with_gpus("a1", "new2", "hgx1"))
        assert silent(renamed) == "hgx2"
    blame = Fault("k", "7", 0, 1, **fault("a2", gpu_uuid="2"))
    assert board_of(renamed, records=recorded.OpenRecords(faults=[blame])).of_tray["new2"][0].mark == "blamed"


def test_a_switchs_blame_goes_when_most_of_its_rack_has_passed():
    blame = Fault("k", "7", 0, 10, **fault(None, "a switch tray", kind="switch-tray", domain="d0"))
    for cleared, count in [({"n1": 11, "n2": 9}, 1), ({"n1": 11, "n2": 11}, 0)]:
        board = board_of(cluster("n[1-3]"), records=recorded.OpenRecords(faults=[blame], cleared=cleared))
        assert len(board.troubled) == count


def test_a_tray_that_slurm_has_lost_needs_attention_and_a_drained_one_is_a_note():
    snapshot = cluster("a1", "b1")
    states = (Scheduling(Availability.DOWN, "not responding"), Scheduling(Availability.DRAINED))
    nodes = tuple(node._replace(scheduling=state) for node, state in zip(snapshot.nodes, states, strict=True))
    board = board_of(replace(snapshot, nodes=nodes))
    assert [card[0].message for card in board.pressing] == ["a1: down in the scheduler (not responding)."]
    assert [note.message for note in board.notes] == ["b1: drained in the scheduler."]


def readings(tmp_path, cluster, *more):
    """What the server would show after each call."""
    files = [str(tmp_path / name) for name in ("ib.txt", "smi.txt", *more)]
    given = Sources(files=files, history=str(tmp_path / "history"))
    pictures, layouts = PictureKeeper(given), LayoutKeeper(given)

    def read():
        sources(tmp_path, cluster)
        pictures.read()
        laid_out = layouts.of(pictures.last.snapshot, pictures.last.findings, ())
        layouts.change_log.catch_up(600)
        told = [each.message for card in Board(laid_out.layout, laid_out.concerns).pressing for each in card]
        return told, [change.message for change in layouts.change_log.changes]

    return read


def test_a_leaf_or_a_rack_that_is_off_is_one_concern(tmp_path):
    racks = Cluster(3)
    read = readings(tmp_path, racks)
    read()
    racks.unplug("leaf-r002-0")
    assert read()[0] == [
        "18 cables of r002-c[01-18], and 4 more of their leaves, are down. The switch leaf-r002-0 is not in the scan."
    ]
    racks.power_off(racks.rack("r002"))
    for rail in (1, 2, 3):
        racks.unplug(f"leaf-r002-{rail}")
    assert read()[0] == ["No tray of this rack reported (r002-c[01-18]). All their cables are down, too."]


def test_a_cable_is_erring_until_its_counters_file_is_written_again(tmp_path):
    racks = Cluster(2)
    leaf = racks.devices["leaf-r001-0"]

    def count(errors, written):
        port = f"   GUID 0x{leaf.guid:x} port 6: [SymbolErrorCounter == {errors}]"
        summary = "## Summary: 300 nodes checked, 1 bad nodes found"
        file = save(tmp_path, "errors.txt", f'Errors for 0x{leaf.guid:x} "{leaf.description}"\n{port}\n\n{summary}\n')
        os.utime(file, (written, written))

    read = readings(tmp_path, racks, "errors.txt")
    count(5, written=1000)
    read()
    count(9000, written=2000)
    for _ in range(3):
        (told,), _ = read()
        assert "r001-c05 mlx5_0 to leaf-r001-0 port 6 is erring. SymbolErrorCounter rose by 8995" in told
    count(9000, written=3000)
    told, (began, ended) = read()
    assert (told, "rose by 8995" in began, ended.endswith("is no longer reported bad")) == ([], True, True)


@pytest.mark.parametrize(("counts", "short"), [([8, 8, 8, 7], ["n3"]), ([8, 8, 8, 4], []), ([8, 3, 3], [])])
def test_a_server_without_nvlink_that_lost_a_gpu(counts, short):
    nodes = [Node(f"n{number}", State.NO_NVLINK, gpus=(Gpu(),) * count) for number, count in enumerate(counts)]
    reading = Reading(source="smi", trust=Trust.MAP, covers=frozenset({Aspect.NVLINK}), nodes=nodes)
    findings = merge([reading], MergeOptions(), now()).findings
    assert [name for each in findings if each.code == "missing-gpu" for name in each.nodes] == short
