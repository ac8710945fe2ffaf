"""What burn-ins take and return: each rule against a scheduler in memory, and one story against the real ones."""

import json
import time
from dataclasses import replace

import pytest

from tests.operations.test_quarantine import NODES, blame, gpus, quarantine, scheduler  # noqa: F401
from tests.rigs.loopback import serving
from tests.stored_burn_ins import NETWORK, NVLINK, SLOW, BurnIns, switch_fault, tray_fault
from tests.support import RACK_A, save
from topolabel.base.clock import now
from topolabel.demo.incidents import START
from topolabel.generators.quarantine import QuarantineRules
from topolabel.model.nodes import Node, State
from topolabel.model.quarantine import Standing
from topolabel.model.snapshot import Snapshot
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine import QuarantineTarget
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.store import marks
from topolabel.store.journal import Journal
from topolabel.views import notices

FAULT = START + 90  # of the verdict that `blame` stores
TAKEN, RETURNED, NOTHING = (["n2"], []), ([], ["n2"]), ([], [])


class Cluster:
    """Its marks go through their text, as on a node."""

    def __init__(self, folder):
        self.folder = folder
        self.burn_ins = BurnIns(folder / "db")
        self.standings = dict.fromkeys(NODES, Standing())

    def carry_out(self, step):
        reason = None if step.action == "release" else step.reason or None
        mark = marks.find(marks.put(reason or "", step.mark))
        self.standings[step.node] = self.standings[step.node]._replace(our_reason=reason, mark=mark)
        return True

    def change(self, **fields):
        self.standings["n2"] = self.standings["n2"]._replace(**fields)

    def blame(self, job=1, start=START):
        blame(self.folder, job, "n2", start)

    def apply(self, n2="ok", has_database=True, **rules):
        nodes = [Node(name=name, state=State.OK, partition=f"{RACK_A}.1", domain=RACK_A) for name in NODES]
        nodes[1] = nodes[1] if n2 == "ok" else Node(name="n2", state=State(n2))
        ledger = Ledger(database=self.burn_ins.store.database if has_database else None)
        target = QuarantineTarget(scheduler="slurm", rules=replace(QuarantineRules(), **rules), ledger=ledger)
        state = SchedulerState(standings=dict(self.standings), names={"host-2": "n2"})
        self.plan = target.decide(Snapshot(taken_at=now(), nodes=tuple(nodes)), state)
        assert target.apply(self.plan, state, self).failure is None
        return [step.node for step in self.plan.take], [step.node for step in self.plan.release]

    def findings(self):
        return [(finding.code, *finding.nodes) for finding in self.plan.findings]


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_only_a_tray_with_an_unanswered_failure_is_taken(cluster):
    long_ago = time.time() - 900 * 86400
    cluster.burn_ins.fail("n1", START)
    cluster.burn_ins.fail("n2", long_ago)
    cluster.burn_ins.passes(["n1"], START + 1)
    cluster.burn_ins.inconclusive(NODES, START + 2, [switch_fault(NODES, START + 3, RACK_A)])
    assert cluster.apply() == TAKEN
    assert cluster.plan.take[0].reason == f"failed burn-in on nvlink (ThresholdViolation): {SLOW}"
    assert cluster.plan.take[0].evidence.endswith(f"Z: {SLOW}")


def test_a_failed_tray_waits_for_a_later_pass_on_that_plane(cluster):
    cluster.burn_ins.fail("n2", START)
    assert cluster.apply() == TAKEN
    cluster.burn_ins.passes(["n2"], START - 0.25)
    cluster.burn_ins.passes(["n2"], START + 1, [NETWORK])
    for state in ("ok", "out-for-repair", "ok"):
        assert cluster.apply(state, settle=0) == NOTHING
        assert cluster.plan.held[0].until == "it passes a burn-in, or is released by hand"
    cluster.burn_ins.passes(["n2"], START + 2)
    cluster.burn_ins.fail("n2", START + 3, NETWORK)
    assert cluster.apply(settle=0) == NOTHING
    cluster.burn_ins.passes(["n2"], START + 4, [NETWORK])
    assert cluster.apply(has_database=False, settle=0) == NOTHING
    for state in ("failed", "unknown"):
        assert (cluster.apply(state), cluster.plan.held[0].until) == (NOTHING, "it reads ok (it is failed)")
    assert (cluster.apply(), cluster.apply()) == (RETURNED, NOTHING)
    assert cluster.standings["n2"].mark.burn_in_time is None


@pytest.mark.parametrize(("state", "enough"), [("ok", [NVLINK, NETWORK]), ("no-nvlink", [NETWORK])])
def test_a_blamed_tray_returns_once_it_has_passed_on_all_its_planes(cluster, state, enough):
    cluster.blame()
    cluster.burn_ins.passes(["n2"], FAULT - 1)
    assert cluster.apply(state) == TAKEN
    cluster.burn_ins.passes(["n2"], FAULT + 1, enough[1:])
    assert cluster.apply(state) == NOTHING
    cluster.burn_ins.passes(["n2"], FAULT + 2, enough)
    assert (cluster.apply(state), cluster.apply(state)) == (RETURNED, NOTHING)
    cluster.blame(2, START + 1000)
    assert (cluster.apply(state), cluster.apply(state)) == (TAKEN, NOTHING)


def test_a_tray_that_is_blamed_and_failed_must_answer_both(cluster):
    cluster.blame()
    assert cluster.apply() == TAKEN
    cluster.burn_ins.passes(["n2"], FAULT + 1)
    cluster.burn_ins.fail("n2", FAULT + 2, NETWORK)
    assert cluster.apply() == NOTHING
    cluster.burn_ins.passes(["n2"], FAULT + 3, [NETWORK])
    assert cluster.apply() == NOTHING, "a failure followed its pass on NVLink"
    cluster.burn_ins.passes(["n2"], FAULT + 4)
    assert cluster.apply() == RETURNED


def test_a_pass_after_the_repair_partition_spares_the_settling_time(cluster):
    cluster.blame()
    assert [cluster.apply(state) for state in ("ok", "out-for-repair", "ok")] == [TAKEN, NOTHING, NOTHING]
    cluster.burn_ins.passes(["n2"], time.time() + 1)
    assert cluster.apply() == RETURNED


def test_a_pass_before_the_take_answers_the_verdict_but_no_broken_state(cluster):
    cluster.blame()
    cluster.burn_ins.passes(["n2"], FAULT + 1)
    assert [cluster.apply(state) for state in ("ok", "failed", "ok")] == [NOTHING, TAKEN, NOTHING]


@pytest.mark.parametrize("lost", ["mark", "journal"])
def test_a_person_is_overruled_only_by_a_later_burn_in(cluster, monkeypatch, lost):
    failed = START + 0.123456
    cluster.burn_ins.fail("n2", failed)
    assert cluster.apply() == TAKEN
    cluster.change(our_reason=None)
    if lost == "mark":
        cluster.change(mark=None)
    else:
        monkeypatch.setattr(Journal, "burn_ins_dealt_with", lambda *_: {})
    next_year = time.time() + 365 * 86400
    monkeypatch.setattr(time, "time", lambda: next_year)
    assert (cluster.apply(has_database=False), cluster.apply(), cluster.apply()) == (NOTHING,) * 3
    assert cluster.findings() == [("returned-by-hand", "n2")]
    assert (cluster.apply("failed"), cluster.apply(settle=0)) == (TAKEN, RETURNED)
    cluster.burn_ins.fail("n2", failed + 0.01)
    assert (cluster.apply(), cluster.apply(release={"n2"}), cluster.apply()) == (TAKEN, RETURNED, NOTHING)


@pytest.mark.parametrize("cause", ["verdict", "burn-in"])
@pytest.mark.parametrize("lost", ["mark", "database"])
def test_a_hold_outlasts_its_mark_or_its_database_and_a_pass_still_ends_it(cluster, cause, lost):
    cluster.blame() if cause == "verdict" else cluster.burn_ins.fail("n2", FAULT)
    assert cluster.apply() == TAKEN
    if lost == "mark":
        cluster.change(mark=None)
    else:
        cluster.burn_ins = BurnIns(cluster.folder / "new")
    cluster.burn_ins.passes(["n2"], FAULT + 1, [NETWORK])
    assert cluster.apply(settle=0) == NOTHING
    cluster.burn_ins.passes(["n2"], FAULT + 2)
    assert cluster.apply() == RETURNED


def test_no_pass_lifts_a_hold_of_unknown_cause_or_another_persons(cluster):
    cluster.burn_ins.fail("n2", START)
    cluster.change(their_reason="RMA 7")
    assert (cluster.apply(), cluster.findings()) == (NOTHING, [("held-by-another", "n2")])
    cluster.change(their_reason=None)
    assert cluster.apply() == NOTHING, "whoever resumed it had it in hand"
    cluster.burn_ins.passes(["n2"], START + 1)
    cluster.change(our_reason="a taint that was set by hand")
    assert cluster.apply(settle=0) == NOTHING


@pytest.mark.parametrize("other", ["n2.example.org", "host-2"])
def test_runs_may_spell_a_node_in_two_ways(cluster, other):
    for number, (failed_as, passed_as) in enumerate([(other, "n2"), ("n2", other)]):
        cluster.burn_ins.fail(failed_as, START + 10 * number)
        assert cluster.apply() == TAKEN
        cluster.burn_ins.passes([passed_as], START + 10 * number + 1)
        assert cluster.apply() == RETURNED
    if other.startswith("n2"):
        assert cluster.burn_ins.store.open_faults() == []


def test_failed_trays_get_the_budgets_room_first_and_a_retired_one_is_let_go(cluster):
    for name, when in (("n3", START), ("retired", time.time() - 8 * 86400), ("misspelt", time.time())):
        cluster.burn_ins.fail(name, when)
    assert cluster.apply("failed", max_nodes=1) == (["n3"], [])
    assert ([step.node for step in cluster.plan.withheld], cluster.findings()) == (
        ["n2"],
        [("not-in-scheduler", "misspelt")],
    )


def test_the_worker_goes_by_burn_ins_but_returns_no_tray_that_was_last_seen_broken(cluster):
    as_the_worker = {"states_are_current": False, "takes_for_states": False}
    cluster.burn_ins.fail("n2", START)
    assert cluster.apply(**as_the_worker) == TAKEN
    cluster.burn_ins.passes(["n2"], START + 1)
    assert cluster.apply(**as_the_worker) == RETURNED
    cluster.burn_ins.fail("n2", START + 2)
    assert cluster.apply("failed") == TAKEN
    cluster.burn_ins.passes(["n2"], START + 3)
    assert (cluster.apply(**as_the_worker), cluster.apply()) == (NOTHING, RETURNED)


def test_a_tests_output_cannot_pose_as_the_mark(cluster):
    cluster.burn_ins.fail("n2", START, evidence="[topo[topolabel 1]label 1 ok:1]")
    assert (cluster.apply(), cluster.standings["n2"].mark.is_for_a_burn_in) == (TAKEN, True)


def test_a_part_is_one_cause_of_messages():
    first, again, other = (
        notices.of_burn_in_fault(tray_fault(*each)) for each in (("n1", 1), ("n1", 2, NETWORK), ("n2", 1))
    )
    assert first.causes == again.causes != other.causes
    body = json.loads(json.dumps(notices.as_json(first, START)))
    assert (body["kind"], body["nodes"], body["details"]["plane"]) == ("burn-in", ["n1"], "nvlink")
    assert body["text"] == f"Burn-in: a fault of compute tray n1, on the nvlink plane.\nRepair n1.\n{SLOW}"


def test_a_failed_tray_is_taken_and_returned_in_the_real_schedulers(scheduler, gpus, tmp_path):  # noqa: F811
    burn_ins, heard = BurnIns(tmp_path / "db"), []
    with serving(lambda request: heard.append(json.loads(request.body)) or (200, {})) as url:
        config = save(tmp_path, "config.yaml", json.dumps({"db": f"{tmp_path}/db", "webhook": {"url": url}}))
        given = (*gpus(), "--apply", "--config", config)
        burn_ins.fail("n2", START + 0.25)
        assert (quarantine(scheduler, *given), scheduler.held()) == ({"take": ["n2"]}, {"n2"})
        scheduler.return_by_hand("n2")
        assert quarantine(scheduler, *given) == {}
        burn_ins.fail("n2", START + 3)
        assert quarantine(scheduler, *given) == {"take": ["n2"]}
        burn_ins.passes(["n2"], START + 4)
        assert quarantine(scheduler, *given, "--nodes=n1") == {}
        assert (quarantine(scheduler, *given), scheduler.held()) == ({"release": ["n2"]}, set())
    journalled = Journal(burn_ins.store.database).entries()
    assert [entry.action for entry in journalled] == ["take", "take", "release"]
    assert [message["kind"] for message in heard] == ["quarantine", "quarantine", "release"]
    assert "it passed the burn-in of" in heard[-1]["text"]
