"""From a burn-in in the server's database to the controller's taint and back, with the chart's tokens."""

import time

import pytest

from tests.daemon.installed import ONE, Agents, start_controller
from tests.daemon.test_closed_loop import tainted
from tests.deploy.rendering import ON
from tests.report.morning import fault, job
from tests.rigs import eventually
from tests.stored_burn_ins import NETWORK, BurnIns, tray_fault
from topolabel.base.errors import InputError
from topolabel.model import label_keys as keys
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.store import blame
from topolabel.store.blame import StoredBlame
from topolabel.store.journal import Journal
from topolabel.store.verdicts import VerdictStore

TRAYS = ("a01", "a02", "a03", "a04", "a05")
VALUES = {"verdicts": ON | {"kernelLog": False}, "quarantine": ON, "controller": ON | {"interval": "500ms"}}


def test_the_server_tells_the_controller_of_failures_and_passes(kube, install, tools):
    def journalled(node):
        return [entry.action for entry in Journal(database).entries() if entry.node == node]

    def becomes_tainted(*nodes):
        eventually(lambda: tainted(kube) == list(nodes), f"taints on {nodes}")

    kube.add_nodes({name: {} for name in TRAYS})
    release = install(VALUES)
    Agents(release, tools, TRAYS).read(ONE, *TRAYS)
    controller, server = start_controller(release), release.start("server")
    eventually(lambda: "gets a verdict from now on" in server.log.read_text(), "the watcher's start")
    burn_ins = BurnIns(path := next(each[5:] for each in release.command(server.pod)[0] if each.startswith("--db=")))
    database, began = burn_ins.store.database, time.time()

    burn_ins.passes(TRAYS, began - 9 * 86400)
    for node in ("a01", "a02.example.org", "a03"):
        burn_ins.fail(node, began - 8 * 86400)
    VerdictStore(database).add([job("1", fault("a04"))])
    becomes_tainted("a01", "a02", "a03", "a04")
    assert kube.annotations("a01")[keys.QUARANTINE].startswith("failed burn-in on nvlink")
    assert keys.BLAMED not in kube.annotations("a05"), "a pass that answers nothing is not written"
    eventually(lambda: all(map(journalled, TRAYS[:4])), "the journal's entries")
    assert " error " not in server.log.read_text()

    server.kill()
    burn_ins.passes(["a01", "a04"], began)
    burn_ins.passes(["a02", "a03"], began, [NETWORK])
    kube.tool("kubectl", "taint", "node", "a02", f"{keys.QUARANTINE}-")
    kube.api("DELETE", "/api/v1/nodes/a03")
    kube.add_nodes({"a03": {}})
    server = release.start("server", f"--db={path}")
    becomes_tainted("a03")
    eventually(lambda: not {keys.BLAMED, keys.QUARANTINE} & kube.annotations("a01").keys(), "no trace on a01")
    assert tainted(kube) == ["a03"]

    burn_ins.fail("a02", began + 0.25)
    becomes_tainted("a02", "a03")
    eventually(lambda: journalled("a02") == journalled("a03") == ["take", "release", "take"], "the journal")
    assert journalled("a01") == journalled("a04") == ["take", "release"]
    for each in (controller, server):
        assert " error " not in each.log.read_text()


def test_the_annotation_is_read_as_it_was_written_or_is_refused():
    stored = StoredBlame(burn_in=BurnInRecord.of([tray_fault("a01", 1000.125)], [(NETWORK, 2000.5)]))
    text = blame.dumps(stored)
    assert blame.loads(text, "a01") == stored, "or the server would write it again at each look"
    for damaged in (text.replace("1000.125", "1e300"), text.replace("2000.5", "NaN"), '{"format":1}'):
        with pytest.raises(InputError, match="damaged"):
            blame.loads(damaged, "a01")
