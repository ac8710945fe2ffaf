"""The hook and the worker, against stand-ins for sacct and sacctmgr that can fail at will."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.rigs import eventually
from tests.support import ROOT, run, save, script
from topolabel.daemon import runtime
from topolabel.daemon.worker import MAX_TRIES, Worker
from topolabel.operations.worker.batch import BatchOutcome
from topolabel.operations.worker.settings import WorkerSettings
from topolabel.store.database import Database
from topolabel.store.spool import Spool
from topolabel.store.verdicts import VerdictStore
from topolabel.writers.admin_comment import merged

START = int(time.time()) - 7200
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory.\n"
SACCT = """
import json, sys
options = dict(word[2:].split("=", 1) for word in sys.argv if "=" in word)
columns = options["format"].split(",")
print(options["delimiter"].join(columns))
for row in json.load(open(sys.argv[1])):
    if "jobs" not in options or row["JobIDRaw"] in options["jobs"].split(","):
        print(options["delimiter"].join(str(row.get(column, "")) for column in columns))
"""


def row(job, **cells):
    times = {"Start": START, "End": START + 60}
    own = {"JobID": str(job), "JobIDRaw": str(job), "User": pwd.getpwuid(os.geteuid()).pw_name}
    return own | times | {"State": "FAILED", "NodeList": "n1", "StdOut": "/dev/null"} | cells


class Desk:
    def __init__(self, folder, tools):
        self.folder, self.tools, self.spool = folder, tools, folder / "spool"
        self.spool.mkdir()
        self.db = folder / "history/topolabel.db"
        self.db.parent.mkdir()
        config = save(folder, "config.yaml", f"worker: {{spool: {self.spool}, logs: [], verdicts: {folder}/texts}}")
        self.command = ["worker", "--config", config, "--history", self.db.parent]
        self.calls, self.written = save(folder, "calls", ""), save(folder, "written", "")
        script(tools / "sacctmgr", f'echo "$5 $7" >>{self.written}')

    def accounts(self, *rows):
        program, jobs = save(self.folder, "sacct.py", SACCT), save(self.folder, "jobs.json", json.dumps(rows))
        script(self.tools / "sacct", f'echo "$*" >>{self.calls}; exec {sys.executable} -S {program} {jobs} "$@"')

    def hand_over(self, *jobs, start=START):
        for job in jobs:
            (self.spool / f"{job}@{start}").touch()

    def once(self, *options, exit=0):
        return run(*self.command, "--once", "--wait=0", *options, exit=exit)

    def left(self):
        return sorted(file.name.replace(f"@{START}", "") for file in self.spool.iterdir())

    def commented(self):
        return [line.split()[0].removeprefix("JobID=") for line in self.written.read_text().splitlines()]

    def stored(self):
        return sorted(each.id for each in VerdictStore(Database(str(self.db))).rows(0))

    def text(self, job):
        return (self.folder / f"texts/{job}.txt").read_text()


@pytest.fixture
def desk(tmp_path, tools, monkeypatch):
    monkeypatch.setattr(runtime, "start", lambda log_format: None)  # it would take this process's SIGTERM
    return Desk(tmp_path, tools)


def hook(spool, tools, **variables):
    environment = {"PATH": str(tools), "TOPOLABEL_SPOOL": str(spool)} | variables
    return subprocess.run([ROOT / "deploy/slurm/topolabel-jobcomp"], env=environment, capture_output=True).returncode


def test_the_hook_hands_over_what_ran_and_did_not_pass_and_says_when_it_cannot(desk, tools):
    script(tools / "logger", f'echo "$*" >>{desk.calls}')
    for job, (state, nodes) in enumerate([("COMPLETED", 1), ("CANCELLED", 0), ("FAILED", 1), ("PENDING", 2)]):
        assert hook(desk.spool, tools, JOBID=str(job), JOBSTATE=state, NODECNT=str(nodes), START=str(START)) == 0
    assert (desk.left(), desk.calls.read_text()) == (["2", "3"], "")
    assert hook(desk.spool / "missing", tools, JOBID="7", JOBSTATE="FAILED") == 1
    assert "daemon.err -t topolabel-jobcomp -- job 7 gets no verdict: cannot write in" in desk.calls.read_text()
    assert hook(desk.spool, tools, JOBID="../7", JOBSTATE="FAILED") == 1


def test_it_waits_for_late_lines_and_keeps_the_released_variables(desk, monkeypatch):
    desk.accounts(row(1), row(2))
    desk.hand_over(1, 2)
    os.utime(desk.spool / f"1@{START}", (START, START))
    monkeypatch.setenv("TOPOLABEL_WAIT", "3600")
    monkeypatch.setenv("TOPOLABEL_VERDICTS", str(desk.folder / "elsewhere"))
    run(*desk.command, "--once")
    assert (desk.left(), desk.stored()) == (["2"], ["1"])
    assert "Job 1 failed" in (desk.folder / "elsewhere/1.txt").read_text()


def test_batches_are_bounded(desk):
    desk.accounts(*map(row, range(1, 6)))
    desk.hand_over(*range(1, 6))
    desk.once("--config", save(desk.folder, "more.yaml", "worker: {batch: 2}"))
    assert [call.split()[0].count(",") + 1 for call in desk.calls.read_text().splitlines()] == [2, 2, 1]
    assert desk.stored() == list("12345")


def test_the_daemon_gathers_jobs_that_end_together_but_not_for_ever(desk, monkeypatch):
    batches = []

    def process(entries):
        batches.append([int(entry.job) for entry in entries])
        return BatchOutcome(verdicts=len(entries), unfinished={})

    for job, end in enumerate([0, 3, 9, 100, 120, 140, 160]):
        desk.hand_over(job)
        os.utime(desk.spool / f"{job}@{START}", (end, end))
    worker = Worker(Spool(desk.spool), SimpleNamespace(process=process), WorkerSettings(wait=200))
    for moment in range(160, 400):
        monkeypatch.setattr("topolabel.daemon.worker.time", SimpleNamespace(time=lambda at=moment: at))
        worker.step()
    assert batches == [[0, 1, 2], [3, 4], [5, 6]]


def test_an_outage_and_a_late_record_are_tried_again_up_to_a_bound(desk, caplog):
    desk.hand_over(1, 2, 3)
    desk.once(exit=3)
    assert "job 1 and 2 more could not be finished: sacct failed" in caplog.text
    desk.accounts(row(1), row(2, State="RUNNING", End="Unknown"))
    desk.once(exit=3)
    assert desk.left() == ["2.2.0", "3.2.0"]
    desk.accounts(row(2))
    (desk.spool / f"3@{START}.2.0").rename(desk.spool / f"3@{START}.{MAX_TRIES - 1}.0")
    desk.once(exit=3)
    assert (desk.left(), desk.stored(), desk.commented()) == (["3.failed"], ["1", "2"], ["1", "2"])
    desk.once()


def test_one_bad_job_blocks_no_other(desk):
    desk.accounts(row(1), row(2, NodeList="n[1-"), row(3), row(4), row(5))
    desk.hand_over(1, 2, 3)
    for name in (f"4@{START}.0.2", f"5@{START}.0.{MAX_TRIES}", "notes.txt"):
        (desk.spool / name).touch()
    desk.once(exit=3)
    assert (desk.left(), desk.stored()) == (["2.1.0", "5.failed", "notes.txt"], ["1", "3", "4"])
    assert desk.calls.read_text().splitlines()[-1].startswith("--jobs=4 ")  # it may be what killed a worker


def test_the_database_and_the_comment_each_fail_alone(desk, tools):
    desk.accounts(row(1))
    desk.hand_over(1)
    desk.db.write_text("not a database" * 100)
    desk.once(exit=3)
    assert (desk.left(), desk.commented()) == (["1.1.0"], ["1"])
    desk.db.unlink()
    script(tools / "sacctmgr", "exit 1")
    desk.once(exit=3)
    assert (desk.left(), desk.stored()) == (["1.2.0"], ["1"])
    desk.once("--config", save(desk.folder, "more.yaml", "worker: {adminComment: false}"))
    assert (desk.left(), desk.stored()) == ([], ["1"])


def test_a_comment_goes_only_to_a_name_that_selects_its_own_run(desk):
    later = {"Start": START + 100, "End": START + 200}
    desk.accounts(
        *(row(1, State="REQUEUED"), row(1, **later)),
        *(row(2, State="NODE_FAIL", SLUID="sA"), row(2, SLUID="sB", State="RUNNING", Start=START + 100, End="")),
        *(row(3, State="RESIZING", End=START + 100), row(3, **later)),
        row(4, JobID="4_30"),
    )
    desk.hand_over(1, 2, 3, 4)
    desk.once()
    assert (desk.commented(), desk.stored()) == (["sA", "3", "4_30"], ["1", "2", "3", "4_30"])


@pytest.mark.parametrize(
    ("old", "sentence", "new"),
    [
        ("", "Job 1 'a' \"b\"|c\nd\\.", "topolabel: Job 1 ?a? ?b??c?d?."),
        ("rma 7", "Job 1 failed.", "rma 7; topolabel: Job 1 failed."),
        ("a; topolabel: Job 1 failed on n1.x; no rank. b", "Job 1 hung.", "a; topolabel: Job 1 hung. b"),
        ("topolabel: Job 1 failed.", "Job 1 failed.", "topolabel: Job 1 failed."),
        ("it's theirs", "Job 1 failed.", None),
    ],
)
def test_the_comment_is_plain_text_and_keeps_what_others_wrote(old, sentence, new):
    assert merged(old, sentence) == new


@pytest.fixture
def public():
    if os.geteuid() != 0:
        pytest.skip("needs root")
    folder = Path(tempfile.mkdtemp())  # pytest's own folders are closed to other users
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_root_reads_only_the_output_that_its_owner_could(desk, public):
    own, secret = save(public, "own", OUT_OF_MEMORY), save(public, "secret", OUT_OF_MEMORY)
    shutil.chown(own, "nobody")
    own.chmod(0o600)
    secret.chmod(0o640)
    (public / "link").symlink_to(secret)
    (public / "loop").symlink_to(public / "loop")
    os.mkfifo(public / "pipe")
    paths = [own, secret, public / "link", public / "loop", public / "pipe", public]
    forged = f"x\n1|1||FAILED|{START}|{START + 60}|n1||root||||/|{secret}||y"
    rows = [row(job, User="nobody", StdOut=str(path), JobName=forged) for job, path in enumerate(paths, 1)]
    desk.accounts(*rows, row(7, User="no-such-user", StdOut=str(secret)))
    desk.hand_over(*range(1, 8))
    desk.once()
    assert [job for job in range(1, 8) if "OutOfMemoryError" in desk.text(job)] == [1]
    assert f"{secret}: cannot read it: Permission denied" in desk.text(2)
    assert "'no-such-user' is unknown on this host" in desk.text(7)
    assert "OutOfMemoryError" not in desk.written.read_text()
    assert (os.geteuid(), os.getegid()) == (0, os.getgid())
    desk.hand_over(1)
    desk.once("--config", save(desk.folder, "more.yaml", "worker: {jobOutput: false}"))
    assert "OutOfMemoryError" not in desk.text(1)


def test_the_daemon_is_single_and_counts_its_work(desk, daemon):
    desk.accounts(row(1))
    desk.hand_over(1)
    worker = daemon(*desk.command, "--wait=0")
    eventually(lambda: worker.metric("topolabel_worker_verdicts_total") == 1, "the verdict")
    assert worker.status("/healthz") == 200
    assert "another worker has it" in desk.once(exit=3).stderr
    assert worker.terminate() == 0


def test_bad_settings_are_named(desk):
    assert "SlurmUser owns" in desk.once("--spool", desk.folder / "missing", exit=2).stderr
    bad = save(desk.folder, "bad.yaml", "worker:\n  timezone: Mars\n")
    assert "bad.yaml:2: worker.timezone: unknown time zone" in desk.once("--config", bad, exit=2).stderr


def since(*options, exit=0):
    return [each["execution"]["id"] for each in json.loads(run("attribute", "--json", *options, exit=exit).stdout)]


def test_since_takes_the_jobs_that_ended_badly_in_that_time(desk):
    rows = [
        row(1, StdOut=str(save(desk.folder, "1.out", OUT_OF_MEMORY))),
        row(1, JobID="1.batch"),
        row(1, JobID="1.0", State="COMPLETED"),
        row(2, State="COMPLETED"),
        row(2, JobID="2.0"),
        row(3, Start=START - 90_000, End=START - 80_000),
        row(4, State="RUNNING", End="Unknown"),
        row(5, State="CANCELLED by 7", Start="None", NodeList="None assigned"),
        row(6, State="TIMEOUT"),
    ]
    desk.accounts(*rows)
    columns = ("JobID", "State", "Start", "End", "NodeList")
    lines = [columns, *([str(each[column]) for column in columns] for each in rows)]
    saved = save(desk.folder, "saved", "".join("|".join(line) + "\n" for line in lines))
    for source in ([], ["--sacct", saved]):
        assert since("--since=12h", *source) == ["1", "1.0", "6"]
        assert since("--since=1w", *source) == ["1", "1.0", "3", "6"]
        assert since("--since=1m", *source) == []
    assert "--allusers" in desk.calls.read_text()
    assert "OutOfMemoryError" in run("attribute", "--since=12h").stdout


def test_since_tells_no_jobs_from_no_answer(desk):
    assert "sacct failed" in run("attribute", "--since=1h", exit=3).stderr
    desk.accounts()
    result = run("attribute", "--since=1h")
    assert (result.stdout, result.stderr.startswith("No job has ended badly since 2")) == ("", True)
