"""The bad links that a snapshot keeps."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from topolabel.model.cables import Cable, Health
from topolabel.model.link_faults import LinkFault, NvLink, Rise
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.store import snapshot as stored
from topolabel.store.history import History
from topolabel.topology.links.reach import faults_near

NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)
CABLES = [
    Cable(switch="leaf1", port=1, node="n1", adapter="mlx5_0"),
    Cable(switch="leaf2", port=1, node="n2", adapter="mlx5_0"),
    Cable(switch="leaf1", port=9, peer_switch="spine", peer_port=1),
    Cable(switch="leaf2", port=9, peer_switch="spine", peer_port=2),
]
ERRING = LinkFault(Health.ERRORS, "It errs.", "a file", rises=(Rise("Symbol Errors", 4),), since=NOON, until=NOON)
FAULTS = (
    *(ERRING._replace(cable=cable) for cable in CABLES),
    ERRING._replace(nvlink=NvLink("n1", gpu_index=0, link=3)),
)
SNAPSHOT = Snapshot(taken_at=NOON, nodes=(Node("n1"), Node("n2")), list_cables=lambda: CABLES, link_faults=FAULTS)


def test_they_are_stored():
    assert stored.from_data(json.loads(stored.dumps(SNAPSHOT)), "file").link_faults == FAULTS


def test_a_node_is_near_its_own_links_and_its_leafs_uplinks():
    assert [fault.name for fault in faults_near(SNAPSHOT, ["N1.example"])] == [
        "n1 mlx5_0 to leaf1 port 1",
        "leaf1 port 9 to spine port 1",
        "n1 GPU 0 NVLink 3",
    ]


def test_the_history_records_when_a_link_turns_bad_but_not_each_further_error(tmp_path):
    worse = tuple(fault._replace(rises=(Rise("Symbol Errors", 9),)) for fault in FAULTS)
    history = History(tmp_path, keep=9)
    for hour, faults in enumerate([(), FAULTS, worse, ()]):
        history.record(replace(SNAPSHOT, taken_at=NOON + timedelta(hours=hour), link_faults=faults))
    assert [history.load(file).link_faults for file in history.entries()] == [(), FAULTS, ()]


def test_a_cable_that_the_history_has_lost_is_down(tmp_path):
    history = History(tmp_path, keep=9)
    history.record(replace(SNAPSHOT, link_faults=()))
    history.record(replace(SNAPSHOT, link_faults=(), list_cables=lambda: CABLES[1:]))
    [fault] = faults_near(history.latest(NOON).snapshot, ["n1"])
    assert (fault.cable, fault.health) == (CABLES[0], Health.DOWN)
