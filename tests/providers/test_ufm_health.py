"""UFM's events and ports in `links`, live and saved."""

import json

import pytest

from tests import fabric_forms, link_forms
from tests.rigs.loopback import serving
from tests.rigs.ufm import TOKEN, Ufm
from tests.support import codes, discover, froms, run, save
from topolabel.demo.cluster import Cluster

CLUSTER = Cluster(1, trays=3, rails=2, spines=1)
ENDS = link_forms.ends(CLUSTER, "r001-c02 mlx5_1")
DOWN, UP, BER, EVENTS = "Link went down", "Link is up", "High BER reported", "app/events"


@pytest.fixture(scope="module")
def server():
    ufm = Ufm()
    with serving(ufm) as url:
        ufm.options = ("--provider", "ufm", "--param", f"url={url}")
        yield ufm


@pytest.fixture
def ufm(server, monkeypatch):
    server.reset(fabric_forms.ufm(CLUSTER) | {EVENTS: []})
    monkeypatch.setenv("UFM_TOKEN", TOKEN)
    return server


def healths(ufm, tmp_path):
    files = froms(*(save(tmp_path, route, json.dumps(items)) for route, items in ufm.routes.items() if items))
    live, saved = (json.loads(run("links", "--json", *each, exit=None).stdout) for each in (ufm.options, files))
    assert live == saved
    assert all((entry["node"], entry["adapter"]) == ("r001-c02", "mlx5_1") for entry in live)
    return [entry["health"] for entry in live]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ({"10:00": BER}, ["errors"]),
        ({"10:00": DOWN, "10:05": UP}, []),
        ({"10:09": UP, "10:00": DOWN, "10:05": UP, "10:08": DOWN, "10:10": BER}, ["errors"]),
        ({"10:00": DOWN, "10:05": UP, "10:08": DOWN, "10:09": UP}, ["errors"]),
        ({"10:05": UP, "10:08": DOWN}, ["down"]),
        ({"03:00": BER, "10:00": "Fabric Configuration Started"}, []),
    ],
)
def test_recent_events(ufm, tmp_path, events, expected):
    ufm.routes[EVENTS] = [link_forms.ufm_event(name, clock, ENDS) for clock, name in events.items()]
    assert healths(ufm, tmp_path) == expected


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"physical_state": "Link Up", "logical_state": "Active", "severity": "Warning"}, []),
        ({"physical_state": "Link Up", "logical_state": "Active", "severity": "Critical"}, ["errors"]),
        ({"physical_state": "Link Up", "logical_state": "Initialize"}, ["down"]),
        ({"physical_state": "Polling", "logical_state": "Down", "severity": "Critical"}, []),
    ],
)
def test_ports(ufm, tmp_path, state, expected):
    names = {f"{device.guid:016x}_{port}" for device, port in ENDS}
    ufm.routes["resources/ports"] = [
        port | state if port["name"] in names else port for port in ufm.routes["resources/ports"]
    ]
    assert healths(ufm, tmp_path) == expected


def test_events_that_cannot_be_read_or_placed_are_no_health(ufm):
    ufm.routes[EVENTS] = [
        {"id": n, "name": BER, "event_type": "916", "timestamp": "2026-01-05 10:00"} for n in range(3)
    ]
    assert codes(run("links", *ufm.options)) == {"links-unread"}
    ufm.largest_page, ufm.failing = 2, {(EVENTS, 2): 400}
    run("links", *ufm.options, exit=3)
    run("discover", *ufm.options, "--param=linkHealth=true", exit=3)
    assert not discover(*ufm.options)["findings"]
    ufm.failing = {(EVENTS, 1): 403}
    assert codes(run("links", *ufm.options)) == {"links-unread"}
