"""The Slurm launcher behind a wrapper that knows little, and what it makes of lines that the rig cannot print."""

import pytest

from tests.rigs import eventually
from tests.slurm_launches import finish, launcher_of, start, surveyed, until_running
from tests.support import script
from topolabel.base.errors import InputError, WriteError
from topolabel.operations.burn_in.launchers.contract import Phase, Remains
from topolabel.operations.burn_in.launchers.slurm import endings

NODES = """\
NodeName=a1 CPUTot=144 CPUEfctv=140 Gres=gpu:gb200:4(S:0-1) State=IDLE
NodeName=a2 CPUTot=144 CPUEfctv=140 Gres=gpu:gb200:4(S:0-1) State=IDLE
NodeName=a3 CPUTot=144 Gres=gpu:3 State=IDLE
NodeName=a4 CPUTot=144 Gres=gpu:4 State=IDLE+PLANNED
NodeName=a5 CPUTot=144 Gres=gpu:4 State=IDLE+NOT_RESPONDING
"""


@pytest.fixture
def calls(tools):
    """Only `scontrol show nodes` and srun work. Gives the commands so far."""
    note = f'echo "${{0##*/}} $*" >>{tools}/calls'
    script(tools / "scontrol", f"{note}\n[ \"$*\" = 'show nodes' ] && echo '{NODES}'")
    for tool in ("squeue", "scancel"):
        script(tools / tool, f"{note}\nexit 1")
    pmix = "[ $1 = --mpi=list ] && { printf 'MPI plugin types are...\\n\\tnone\\n\\tpmix\\n'; exit; }"
    script(tools / "srun", f'{note}\n{pmix}\nwhile [[ $1 = --* ]]; do shift; done\nexec "$@"')
    return lambda: (tools / "calls").read_text().splitlines()


def test_a_wrapper_that_knows_only_the_nodes_is_enough(calls):
    launcher = launcher_of(["echo", "done"], {"image": "nccl.sqsh", "gpusPerNode": 4}, account="ops", options="--qos=x")
    launcher.clear()
    assert surveyed(launcher, "a[1-5]").unavailable == {
        "a3": "short of GPUs (Slurm counts 3, and the test needs 4)",
        "a4": "busy (planned)",
        "a5": "down (not responding)",
    }
    assert finish(launcher, start(launcher, "a1,a2")) == Remains(output="done\n", status=0)
    launcher.clear()
    assert [call for call in calls() if call.endswith("done")] == [
        "srun --nodes=2 --nodelist=a1,a2 --job-name=topolabel-burn-in-0badcafe-1-1 --exclusive --ntasks-per-node=4 "
        "--gpus-per-node=4 --cpus-per-task=35 --account=ops --time=11 --kill-on-bad-exit=1 --label --mpi=pmix "
        "--container-image=nccl.sqsh --qos=x echo done"
    ]


def test_without_squeue_srun_tells_who_waits_and_a_poll_asks_at_most_once(calls):
    say = "case $TOPOLABEL_NODES in a1,a2) echo 'srun: job 7 queued and waiting for resources';; *) echo '0: up';; esac"
    launcher = launcher_of(["sh", "-c", f"{say}; exec sleep 600"])
    waiting, *others = [start(launcher, nodes, n) for n, nodes in enumerate(["a1,a2", *["a2,a3"] * 8], 1)]
    until_running(launcher, *others)
    before = len(calls())
    eventually(lambda: launcher.poll() and calls()[before:], "a question")
    assert [call.split()[0] for call in calls()[before:]] == ["squeue"]
    assert launcher.poll()[waiting] is Phase.QUEUED
    launcher.clear()


def test_a_job_that_was_suspended_says_nothing_of_its_nodes(calls, tools):
    script(tools / "squeue", "echo '7|topolabel-burn-in-0badcafe-1-1|SUSPENDED|a[1-2]|None'")
    launcher = launcher_of(["sleep", "600"])
    surveyed(launcher, "a[1-2]")
    trial = start(launcher, "a1,a2")
    until_running(launcher, trial)
    assert launcher.collect(trial).not_run == "its job was suspended"
    assert calls()[-1] == "scancel 7"
    launcher.clear()


def test_a_loan_that_cannot_be_drained_again_keeps_its_reservation_and_is_told(tools):
    answers = f"""case "$*" in
      *show\\ node*) echo 'NodeName=a1 State=IDLE+DRAIN Reason=topolabel: x [root@2026-01-05T10:00:00]';;
      *State=DRAIN*) echo 'Unable to contact slurm controller' >&2; exit 1;;
      delete*) touch {tools}/deleted;;
    esac"""
    script(tools / "scontrol", answers)
    launcher = launcher_of(["true"], lendHeldNodes=True)
    finish(launcher, start(launcher, "a1,a2"))
    with pytest.raises(WriteError, match=r"cannot drain again a1 in the reservation topolabel-burn-in-0badcafe-1-1"):
        launcher.clear()
    assert not (tools / "deleted").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"options": "qos=high"}, "an option of srun"), ({"lendHeldNodes": True, "reservation": "r"}, "its own reserv")],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        launcher_of(["true"], **settings)


REFUSED = "srun: error: Unable to allocate resources:"
TORN_DOWN = "0: slurmstepd: error: *** STEP 5.0 ON a1 CANCELLED AT 2026-01-05T10:00:00 ***\n"


@pytest.mark.parametrize(
    ("output", "status", "whose"),
    [
        (f"{REFUSED} Invalid account or account/partition combination specified", 1, "set-up"),
        (f"{REFUSED} Requested node configuration is not available", 1, "nobody's"),
        (f"{REFUSED} Unable to contact slurm controller (connect failure)", 1, "nobody's"),
        ("srun: error: Task launch for StepId=5.0 failed on node a1: Communication connection failure", 1, "nobody's"),
        ("srun: forcing job termination", 0, "nobody's"),
        ("srun: real srun is missing", 127, "set-up"),
        ("0: pyxis: [ERROR] URL x returned error code: 404 Not Found\nsrun: error: a1: task 0: Exited", 1, "set-up"),
        (f"srun: error: a1: task 0: Terminated\n{TORN_DOWN}", 143, "nobody's"),
        (f"srun: error: a1: task 0: Segmentation fault\n{TORN_DOWN}", 139, "the nodes'"),
        (f"3: MPI_ABORT was invoked on rank 3\n{TORN_DOWN}srun: error: a1: tasks 0-3: Killed", 137, "the nodes'"),
        ("0: a1: Test NCCL failure 'invalid usage'\nsrun: error: a1: task 0: Exited with exit code 3", 3, "the nodes'"),
        ("", 1, "the nodes'"),
        (TORN_DOWN.replace(" ***\n", " DUE TO TIME LIMIT ***"), 143, "a hang"),
    ],
)
def test_whose_doing_an_end_was(output, status, whose):
    remains = endings.of_a_job(output, status)
    told = {"set-up": remains.set_up_error, "nobody's": remains.not_run, "a hang": remains.status is None}
    assert ([name for name, is_so in told.items() if is_so] or ["the nodes'"]) == [whose]


@pytest.mark.parametrize(
    "output",
    ["0: a1: Test CUDA failure 'no CUDA-capable device is detected'", "srun: unrecognized option '--no-allocate'"],
)
def test_a_drained_node_is_not_failed_because_a_test_needs_a_job(output):
    remains = endings.of_a_step_without_a_job(endings.of_a_job(output, 2))
    assert ("lendHeldNodes" in remains.not_run, remains.set_up_error) == (True, None)
