"""Nothing that a release offered to other programs is gone."""

from pathlib import Path

from tests.released import surface
from tests.rigs import eventually
from tests.server.client import Client

RELEASES = Path(__file__).parent


def lost(name, offered):
    lists = [file.read_text().splitlines() for file in RELEASES.glob(f"*/{name}.txt")]
    assert lists
    return sorted(set().union(*lists) - offered)


def test_commands_and_options():
    assert not lost("commands", surface.commands())


def test_json_keys(monkeypatch):
    monkeypatch.chdir(RELEASES / "0.1.0/inputs")
    assert not lost("json-keys", surface.json_keys())


def test_parameters():
    assert not lost("parameters", surface.parameters())


def test_routes_answers_and_metrics(daemon, tmp_path):
    assert not lost("service", surface.service(Client(daemon("serve", "--db", tmp_path / "db"))))


def test_the_agents_and_the_controllers_metrics(kube, daemon):
    kube.add_nodes({"n1": {}})
    daemons = [daemon("agent", "--node=n1"), daemon("controller", "--provider=dra", "--interval=200ms")]
    for each in daemons:
        eventually(lambda each=each: each.metric("topolabel_passes_total"))
    assert not lost("metrics", set().union(*map(surface.metrics, daemons)))


def test_chart_values():
    assert not lost("chart-values", surface.chart_values())
