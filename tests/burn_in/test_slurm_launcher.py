"""The Slurm launcher on real slurmctld and slurmd. Blocks, partitions and nodes are as awkward as a site's can be."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rigs import eventually
from tests.rigs.slurm_cluster import SlurmCluster
from tests.slurm_launches import RUN_ID, finish, launcher_of, start, surveyed, until_running
from tests.support import ROOT, run, save
from topolabel.base import hostlist
from topolabel.model.burn_in import Subject
from topolabel.operations.burn_in.launchers.contract import Phase
from topolabel.operations.burn_in.launchers.slurm.commands import SrunCommands
from topolabel.operations.burn_in.launchers.slurm.site import SlurmSite

NODES = dict.fromkeys(hostlist.expand("n[1-8]"), "") | {
    "n1": "NodeHostName=tray-1",
    "n5": "Gres=gpu:1 CPUs=4",
    "n6": "Gres=gpu:1 CPUs=4",
}
BLOCKS = "BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\nBlockName=b3 Nodes=n[5-6]\nBlockName=b4 Nodes=n7\nBlockSizes=2\n"
CONFIG = """\
PartitionName=main Nodes=n[1-3] Default=YES
PartitionName=wide Nodes=n[1-6,8] Hidden=YES
PartitionName=apart Nodes=n7
PartitionName=urgent Nodes=n1 PriorityTier=10
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
"""
WHERE = ["printenv", "SLURMD_NODENAME"]
REASON = "topolabel: failed burn-in on nvlink (ThresholdViolation): 588 GB/s, 30% under; a=b"
COMMENT = "ticket 7 [topolabel 1 for:burn-in burnin:1767592800.25]"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    rig = SlurmCluster(tmp_path_factory.mktemp("launcher"))
    try:
        rig.start(NODES, CONFIG, BLOCKS)
        rig.check("scontrol", "delete", "PartitionName=all")
        yield rig
    finally:
        rig.stop()


@pytest.fixture
def rig(running, tools, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    running.put_on_path(tools)
    yield running
    running.reset()


def ran_on(remains):
    assert (remains.status, remains.not_run, remains.set_up_error) == (0, None, None), remains
    return sorted(re.findall(r"^\d: (.*)", remains.output, re.M))


def hold(rig, node):
    rig.check("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={REASON}", f"Comment={COMMENT}")


def hold_of(rig, node, with_its_time=False):
    shown = rig.check("scontrol", "show", "node", node)
    reason = re.search(r"Reason=(.*)" if with_its_time else r"Reason=(.*) \[root@", shown)
    return "DRAIN" in shown, reason and reason[1], re.search(r"Comment=(.*)", shown)[1]


def jobs(rig):
    return rig.check("squeue", "--all", "-h", "-t", "pending,running", "-o", "%j").split()


def sleeper(rig, first=":"):
    """A test that hangs, and a function that counts its living tasks."""
    name = f"/usr/local/bin/hang-{os.urandom(4).hex()}"
    rig.install(Path(name).name, f"#!/bin/sh\n{first}\necho hanging\nwhile sleep 1; do :; done\n")

    def count():
        listed = subprocess.run(["pgrep", "-cf", f"^/bin/sh {name}"], capture_output=True, text=True)
        return int(listed.stdout)

    return [name], count


@pytest.mark.parametrize(
    "groups",
    [
        ["n1,n3", "n2,n4,n5"],  # across blocks; the second is not in the default partition
        ["n1,n7", "n2,n8"],  # in no one partition; in a block and in none
    ],
)
def test_a_test_runs_on_exactly_its_nodes_also_from_inside_a_job(rig, monkeypatch, groups):
    monkeypatch.setenv("SLURM_JOB_ID", "999")
    monkeypatch.setenv("SLURM_NTASKS", "64")
    launcher = launcher_of(WHERE)
    trials = [start(launcher, nodes, number, gpus=4) for number, nodes in enumerate(groups, 1)]
    assert [ran_on(finish(launcher, trial)) for trial in trials] == [list(trial.nodes) for trial in trials]


@pytest.mark.parametrize(("slurm", "plugin"), [("24.11", "block"), ("new", "tree")], indirect=["slurm"])
def test_an_older_release_and_a_tree_place_a_job_across_racks(slurm, tools, plugin):
    racks = {"a": "n[1-3]", "b": "n[4-6]", "c": "n[7-9]"}
    kind, last = ("Block", "BlockSizes=3,6,12") if plugin == "block" else ("Switch", "SwitchName=top Switches=a,b,c")
    slurm.start("".join(f"{kind}Name={name} Nodes={nodes}\n" for name, nodes in racks.items()) + last, "n[1-9]", plugin)
    slurm.put_on_path(tools)
    launcher = launcher_of(WHERE)
    commands = SrunCommands(launcher.settings, launcher.request, SlurmSite())
    submitted = {}
    for nodes in (["n2", "n6"], ["n3", "n4", "n8"]):
        words = commands.job("test", list(map(Subject, nodes)))
        submitted[slurm.submit(*(word for word in words[1:-2] if not word.startswith(("--label", "--kill"))))] = nodes
    assert {job: slurm.outcome(job) for job in submitted} == submitted


def test_a_task_gets_its_gpus_its_cpus_and_its_place(rig):
    told = "echo $SLURMD_NODENAME $NODE_RANK $PET_NODE_RANK/$NNODES $NPROC_PER_NODE $MASTER_ADDR:$MASTER_PORT"
    command = ["sh", "-c", f"{told} $SLURM_GPUS_ON_NODE $SLURM_CPUS_ON_NODE $NCCL_MNNVL_ENABLE $NCCL_DEBUG"]
    launcher = launcher_of(command, {"start": "per-node", "env": {"NCCL_DEBUG": "$WARN"}})
    assert ran_on(finish(launcher, start(launcher, "n6,n5"))) == [
        "n5 1 1/2 1 127.0.0.1:29500 1 4 0 $WARN",
        "n6 0 0/2 1 127.0.0.1:29500 1 4 0 $WARN",
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"partition": "nowhere"}, "invalid partition specified: nowhere"),
        ({"reservation": "none"}, "reservation is invalid"),
        ({"mpi": "smoke"}, "Invalid MPI type"),
        ({"options": ["--no-such-option"]}, "unrecognized option"),
        ({"options": ["--mem=9T"]}, "Memory specification"),
    ],
)
def test_a_bad_setting_is_an_error_in_the_set_up(rig, settings, words):
    launcher = launcher_of(WHERE, **settings)
    assert not surveyed(launcher, "n[1-2]").unavailable
    remains = finish(launcher, start(launcher, "n1,n2"))
    assert (words in remains.set_up_error, remains.not_run) == (True, None)


def test_the_survey_says_why_a_node_is_left_out(rig):
    rig.occupy("n2")
    rig.drain("n3", "bad fan")
    rig.check("scontrol", "update", "NodeName=n4", "State=DOWN", "Reason=no power")
    hold(rig, "n5")
    reserve = ("Nodes=n6", "Users=ann", "StartTime=now", "Duration=10")
    rig.check("scontrol", "create", "ReservationName=course", *reserve)
    rig.check("scontrol", "update", "PartitionName=apart", "State=DOWN")
    try:
        survey = surveyed(launcher_of(WHERE), "tray-1,n[2-7],stranger")
        inside = surveyed(launcher_of(WHERE, reservation="course"), "n[1,6]")
    finally:
        rig.check("scontrol", "delete", "ReservationName=course")
        rig.check("scontrol", "update", "PartitionName=apart", "State=UP")
    assert survey.nodes[0].name == "n1"
    assert survey.held == {"n5"}
    assert survey.unavailable == {
        "n2": "busy",
        "n3": "drained (bad fan)",
        "n4": "down (no power)",
        "n6": "reserved (course)",
        "n7": "in no Slurm partition that is up",
        "stranger": "unknown to Slurm",
    }
    assert inside.unavailable == {"n1": "not in the reservation course"}
    chosen = surveyed(launcher_of(WHERE, partition="main"), "n[1,8]")
    assert chosen.unavailable == {"n8": "not in the Slurm partition main"}
    hold(rig, "n2")
    assert surveyed(launcher_of(WHERE), "n2").unavailable == {"n2": "held by the quarantine, and busy"}


def test_what_slurm_does_to_a_job_is_told_from_what_its_nodes_do(rig):
    command, _ = sleeper(rig, '[ "$SLURMD_NODENAME" != n8 ] || exit 3')
    launcher = launcher_of(command, partition="wide")
    preempted, cancelled, lost = (start(launcher, pair, n) for n, pair in enumerate(("n1,n2", "n3,n4", "n5,n6"), 1))
    until_running(launcher, preempted, cancelled, lost)
    eventually(lambda: len(rig.check("squeue", "--all", "-hs").splitlines()) == 3, "the steps")
    waiting = start(launcher, "n3,n4", 4)
    eventually(lambda: len(jobs(rig)) == 4, "the fourth job")
    assert launcher.poll()[waiting] is Phase.QUEUED
    assert "still waiting" in launcher.collect(waiting).not_run

    rig.submit(":", "--partition=urgent")
    rig.check("scancel", f"--name=topolabel-burn-in-{RUN_ID}-1-2")
    rig.check("scontrol", "update", "NodeName=n6", "State=DOWN", "Reason=it fell over")
    assert finish(launcher, preempted).not_run == "its job was preempted"
    assert finish(launcher, cancelled).not_run == "its job was cancelled"
    for remains in (finish(launcher, lost), finish(launcher, start(launcher, "n4,n8", 5))):
        assert (bool(remains.status), remains.not_run, remains.set_up_error) == (True, None, None), remains


def test_a_test_that_hangs_is_ended_and_clear_finds_what_a_killed_run_left(rig):
    command, tasks = sleeper(rig, "trap 'sleep 1; exit' TERM")  # so its job is completing for a while
    killed, other = launcher_of(command), launcher_of(command, run_id="0therrun")
    hung, _, _ = start(killed, "n1,n2"), start(killed, "n3,n4", 2), start(other, "n5,n6")
    eventually(lambda: tasks() == 6, "the tasks")
    start(killed, "n5,n6", 3)
    until_running(killed, hung)
    eventually(lambda: len(jobs(rig)) == 4, "the waiting job")
    remains = killed.collect(hung)
    assert (remains.status, remains.not_run, "srun" in remains.output) == (None, None, False)

    resumed = launcher_of(command)
    resumed.clear()
    assert surveyed(resumed, "n[1-6]").unavailable == {"n5": "busy", "n6": "busy"}
    assert jobs(rig) == ["topolabel-burn-in-0therrun-1-1"]
    other.clear()
    killed.clear()
    eventually(lambda: not tasks(), "the end of the tasks")


def test_a_held_node_is_tested_as_it_is_while_its_partner_is_kept(rig):
    hold(rig, "n1,n4")
    before = hold_of(rig, "n1", with_its_time=True)
    launcher = launcher_of(WHERE)
    assert surveyed(launcher, "n[1-4]").held == {"n1", "n4"}
    assert ran_on(finish(launcher, start(launcher, "n1,n4"))) == ["n1", "n4"]

    rig.occupy("n3")
    command, tasks = sleeper(rig)
    launcher = launcher_of(command)
    trial = start(launcher, "n1,n3")
    eventually(lambda: len(jobs(rig)) == 2, "the placeholder")
    assert (launcher.poll()[trial], tasks()) == (Phase.QUEUED, 0)
    rig.check("scancel", "--name=wrap")
    eventually(lambda: launcher.poll()[trial] is Phase.RUNNING and tasks() == 2, "the tasks")
    assert rig.states()["n3"] == "allocated"
    remains = launcher.collect(trial)
    assert (remains.status, remains.not_run, tasks(), jobs(rig)) == (None, None, 0, [])

    command, tasks = sleeper(rig, '[ "$SLURMD_NODENAME" != n1 ] || exit 3')
    launcher = launcher_of(command)
    remains = finish(launcher, start(launcher, "n1,n2"))
    assert (bool(remains.status), remains.not_run, tasks()) == (True, None, 0)
    assert hold_of(rig, "n1", with_its_time=True) == before

    rig.check("scontrol", "update", "NodeName=n1", "State=RESUME")
    assert finish(launcher, start(launcher, "n1,n4")).not_run == "n1 left the quarantine's hold meanwhile"


def test_a_test_with_no_job_ends_when_topolabel_is_killed(rig):
    hold(rig, "n1")
    command, tasks = sleeper(rig, "trap '' TERM")
    program = (
        "from tests.slurm_launches import *\n"
        f"launcher = launcher_of({command})\nfinish(launcher, start(launcher, 'n1,n3'))"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, env=os.environ | {"TMPDIR": rig.work}) as child:
        try:
            eventually(lambda: tasks() == 2, "the tasks")
        finally:
            child.send_signal(signal.SIGKILL)
    eventually(lambda: not tasks() and not jobs(rig), "the end of the test and of the placeholder")


def test_a_held_node_whose_gpus_only_a_job_gets_is_left_out(rig, monkeypatch, tmp_path):
    hold(rig, "n[1,5]")
    save(tmp_path, "cgroup.conf", "# ConstrainDevices=no\nConstrainDevices=yes\n")
    monkeypatch.setattr("topolabel.clients.slurm.config_folder", lambda: tmp_path)
    survey = surveyed(launcher_of(WHERE), "n[1,5]")
    assert (survey.held, "set burnIn.slurm.lendHeldNodes" in survey.unavailable["n5"]) == ({"n1"}, True)
    assert surveyed(launcher_of(WHERE, lendHeldNodes=True), "n[1,5]").held == {"n1", "n5"}
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    assert "as root or SlurmUser" in surveyed(launcher_of(WHERE), "n1").unavailable["n1"]
    monkeypatch.setattr(os, "getuid", lambda: 64030)
    assert surveyed(launcher_of(WHERE), "n1").held == {"n1"}


def test_a_lent_node_is_drained_again_once_its_job_has_begun(rig):
    hold(rig, "n5")
    command, tasks = sleeper(rig)
    launcher = launcher_of(command, lendHeldNodes=True)
    trial = start(launcher, "n5,n3")
    eventually(lambda: launcher.poll() and hold_of(rig, "n5") == (True, REASON, COMMENT), "the drain")
    eventually(lambda: tasks() == 2, "the tasks")
    assert launcher.collect(trial).status is None
    assert "ReservationName" not in rig.check("scontrol", "show", "reservation")
    assert (hold_of(rig, "n5"), jobs(rig)) == ((True, REASON, COMMENT), [])
    assert surveyed(launcher, "n[3,5]").unavailable == {}


def test_a_loan_survives_a_killed_run_and_a_run_of_the_quarantine(rig, tmp_path):
    hold(rig, "n1,n4")
    rig.occupy("n[2-3]")  # so the tests wait, and the window stays open
    killed = launcher_of(WHERE, lendHeldNodes=True)
    start(killed, "n1,n2"), start(killed, "n4,n3", 2)
    intruder = rig.submit(":", "--nodelist=n1")
    assert hold_of(rig, "n1")[0] is False
    source = save(tmp_path, "map.txt", "".join(f"n{number}: rack.1\n" for number in range(1, 5)))
    quarantine = ("quarantine", "--scheduler=slurm", "--from", source, "--settle=0", "--apply", "--json")
    run(*quarantine)
    rig.drain("n4", "mine now")
    eventually(lambda: "None" not in rig.check("squeue", "-h", "-j", intruder, "-o", "%r"), "a try at the other job")

    launcher_of(WHERE, run_id="0therrun").clear()
    assert hold_of(rig, "n1")[0] is False
    launcher_of(WHERE).clear()
    assert [hold_of(rig, "n1"), hold_of(rig, "n4")] == [(True, REASON, COMMENT), (True, "mine now", COMMENT)]
    assert "ReservationName" not in rig.check("scontrol", "show", "reservation")
    assert rig.check("squeue", "-h", "-j", intruder, "-o", "%T") == "PENDING"
    assert json.loads(run(*quarantine).stdout)["release"] == []
    killed._tests.clear()
