"""UFM's events and ports in `links`, live and saved."""

import json
from datetime import UTC, datetime

import pytest

from tests import fabric_forms, link_forms
from tests.rigs.loopback import serving
from tests.rigs.ufm import TOKEN, Ufm
from tests.support import codes, discover, froms, run, save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.providers.managers.ufm import health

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
    monkeypatch.setattr(health, "now", lambda: datetime(2026, 1, 5, 10, 30).astimezone(UTC))
    monkeypatch.setenv("UFM_TOKEN", TOKEN)
    return server


def healths(ufm, tmp_path):
    files = froms(*(save(tmp_path, route, json.dumps(items)) for route, items in ufm.routes.items()))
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
        ({"10:05": UP, "10:08": DOWN}, []),
        ({"10:00": DOWN, "10:05": UP, "10:08": DOWN}, ["errors"]),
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


def test_an_old_event_expires_live_and_shows_its_age_when_saved(ufm, tmp_path):
    ufm.routes[EVENTS] = [link_forms.ufm_event(BER, "10:00", ENDS, day="2025-12-06")]
    assert run("links", "--json", *ufm.options).stdout.strip() == "[]"
    saved = run("links", "--json", *froms(save(tmp_path, "events", json.dumps(ufm.routes[EVENTS]))), exit=1)
    assert json.loads(saved.stdout)[0]["reason"].endswith("last at 2025-12-06 10:00, 30 days ago.")


def test_a_live_ufms_zone_can_be_named(ufm, monkeypatch):
    monkeypatch.setattr(health, "now", lambda: datetime(2026, 1, 5, 18, 30, tzinfo=UTC))
    ufm.routes[EVENTS] = [link_forms.ufm_event(BER, "10:00", ENDS)]
    run("links", *ufm.options, "--param=timezone=UTC", exit=0)
    run("links", *ufm.options, "--param=timezone=-08:00", exit=1)


def test_a_link_that_went_down_is_down_unless_a_later_list_has_it(ufm, tmp_path):
    snapshot = discover(*ufm.options)
    ufm.routes[EVENTS] = [link_forms.ufm_event(DOWN, "10:00", ENDS)]
    assert codes(run("links", *ufm.options)) == {"link-in-doubt"}
    events = froms(save(tmp_path, "events", json.dumps(ufm.routes[EVENTS])))
    assert "not come up" in run("links", *events, exit=1).stdout
    for day, status in (("2026-01-03", 1), ("2026-01-07", 0)):
        stored = save(tmp_path, day, json.dumps(snapshot | {"taken_at": f"{day}T00:00:00Z"}))
        run("links", *events, *froms(stored), exit=status)


def test_an_empty_list_alone_is_no_healthy_cluster(tmp_path):
    empty = froms(save(tmp_path, "events.json", "[]"))
    assert "it is an empty list" in run("links", *empty, exit=2).stderr
    assert codes(run("links", *empty, *froms(save(tmp_path, "scan", dumps.ibnetdiscover(CLUSTER))))) == {"file-skipped"}


def test_an_event_that_a_snapshot_keeps_yields_to_a_new_scan(tmp_path):
    events = froms(save(tmp_path, "events", json.dumps([link_forms.ufm_event(DOWN, "10:00", ENDS)])))
    stored = froms(save(tmp_path, "stored.json", json.dumps(discover(*events))))
    run("links", *stored, exit=1)
    run("links", *stored, *froms(save(tmp_path, "scan", dumps.ibnetdiscover(CLUSTER))), exit=0)


@pytest.mark.parametrize(
    ("events", "warned"),
    [(json.dumps([link_forms.ufm_event(DOWN, "10:00", ENDS)]), "link-in-doubt"), ("[]\n[]\n", "file-skipped")],
    ids=["down", "quiet"],
)
def test_events_beside_an_adapter_that_mlxlink_finds_active(tmp_path, events, warned):
    files = save(tmp_path, "events", events), save(tmp_path, "r001-c02-mlx5_1.json", link_forms.mlxlink())
    assert codes(run("links", *froms(*files))) == {warned}
