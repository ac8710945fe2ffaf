"""The console as one file, which needs no server."""

from collections.abc import Sequence
from dataclasses import replace

from topolabel.base import hostlist
from topolabel.base.clock import now
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.topology.links import health
from topolabel.topology.racks import Racks
from topolabel.topology.silent_trays import with_silent_trays
from topolabel.views import pages, verdict_data
from topolabel.views.console import present, recorded, verdicts
from topolabel.views.console.addresses import SavedAddresses
from topolabel.views.console.age import DataAge, minute
from topolabel.views.console.board import Board
from topolabel.views.console.layout import RackLayout
from topolabel.views.verdict import repeats


def page(snapshot: Snapshot, found: Sequence[Verdict] = (), is_whole: bool = True) -> str:
    """`is_whole` is false where only some nodes were chosen, so that the others are not missed."""
    repeated, racks = repeats(found), Racks.of(snapshot)
    wholes = [verdict_data.to_whole(verdict, racks) for verdict in found if verdict.execution not in repeated]
    wholes.sort(key=lambda each: (not each.faults, each.row.terminal_state != "fail"))
    named = {name for verdict in found for name in verdict.execution.nodes}
    layout = _layout(snapshot, named, is_whole)
    blames = recorded.OpenRecords(faults=[fault for each in wholes for fault in each.faults])
    board = Board(layout, [*present.concerns(layout, snapshot.findings), *recorded.concerns(layout, blames)])
    shown = [verdicts.shown(each, board, {}) for each in wholes]
    return pages.render(
        "saved.j2",
        at=SavedAddresses(),
        board=board,
        age=DataAge.of(snapshot, now()) if snapshot.nodes else None,
        saved_at=minute(now()),
        verdicts=shown,
        to_drain=hostlist.ordered(name for each in shown for name in each.to_drain),
    )


def _layout(snapshot: Snapshot, jobs_nodes: set[str], is_whole: bool) -> RackLayout:
    drawn = with_silent_trays(snapshot) if is_whole else snapshot
    silent = {node.name for node in drawn.nodes} - {node.name for node in snapshot.nodes}
    unlisted = hostlist.ordered(jobs_nodes - {node.name for node in drawn.nodes})
    cables = health.check(snapshot, health.ExpectedCabling())
    if not is_whole:
        cables = health.of_nodes(cables, [node.name for node in snapshot.nodes])
    return RackLayout(replace(drawn, nodes=(*drawn.nodes, *map(Node, unlisted))), cables, silent)
