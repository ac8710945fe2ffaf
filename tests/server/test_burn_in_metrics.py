"""The stored burn-ins' metrics, from the server, from the timer and as `burn-in --textfile` has them."""

import json
import sqlite3
import subprocess
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from tests.rigs import program
from tests.stored_burn_ins import NETWORK, BurnIns, switch_fault
from tests.support import run, save, sources
from topolabel.demo.cluster import Cluster
from topolabel.views import burn_in_metrics

PREFIX = "topolabel_burn_in_"


def series(text):
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True, timeout=60)
    samples = [
        each for family in text_string_to_metric_families(text) for each in family.samples if PREFIX in each.name
    ]
    found = {(each.name.removeprefix(PREFIX), *each.labels.values()): each.value for each in samples}
    assert len(found) == len(samples)
    return found


def test_all_three_give_the_same_and_a_database_that_cannot_be_read_gives_no_count(serve, tmp_path):
    def from_the_timer():
        config = save(tmp_path, "timer.yaml", json.dumps({"db": f"{tmp_path}/db"}))
        run("generate", "slurm", *sources(tmp_path, Cluster(2)), "--config", config, "--textfile", tmp_path / "t.prom")
        return series((tmp_path / "t.prom").read_text())

    unread = {("results_readable",): 0}
    assert (from_the_timer(), (tmp_path / "db").exists()) == (unread, False)
    call = serve()
    assert {key for key, value in series(call("GET", "/metrics")).items() if value} == {("results_readable",)}

    burn_ins = BurnIns(tmp_path / "db")
    burn_ins.passes(["retired"], 1000)
    burn_ins.passes(["r001-c01", "r001-c02", "r001-c03"], 2000)
    burn_ins.fail("r001-c01", 3000)
    burn_ins.fail("r001-c01", 3000, NETWORK)
    burn_ins.fail("r001-c02", 3000)
    burn_ins.inconclusive(["r001-c02"], 4000, [switch_fault(["r002-c01"], 4001)])
    expected = {
        ("results_readable",): 1,
        **{("nodes", result): count for result, count in {"pass": 2, "fail": 1, "inconclusive": 1}.items()},
        **{("open_faults", kind): count for kind, count in {"compute-tray": 2, "switch-tray": 1}.items()},
        **{("open_faults", kind): 0 for kind in ("ib-switch", "link")},
        **{("failed_node", node, "ThresholdViolation"): 1 for node in ("r001-c01", "r001-c02")},
        ("last_run_timestamp_seconds",): 4000,
        ("oldest_pass_timestamp_seconds",): 2000,
    }
    call("GET", "/")  # it reads its sources
    assert series(call("GET", "/metrics")) == from_the_timer() == expected
    store = burn_ins.store
    text = burn_in_metrics.text(store.latest(), store.last_passes(), store.open_faults())
    assert series(text) == expected | {("oldest_pass_timestamp_seconds",): 1000}

    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("DROP TABLE burn_in_faults")
    assert series(scraped := call("GET", "/metrics")) == from_the_timer() == unread
    assert "topolabel_http_request_duration_seconds" in scraped
