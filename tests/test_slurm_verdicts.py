"""Real slurmctld, slurmd and slurmdbd, with the hook installed as its page says: from a failed job to a repaired tray."""

import re
from datetime import UTC, datetime

import pytest
import yaml

from tests.rigs import eventually
from tests.rigs.slurm_cluster import CHECKOUT, SlurmCluster
from tests.support import ROOT, run, save, sources
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import xid

PAGE = (ROOT / "docs/slurm-verdicts.md").read_text()
REPAIR_CLIQUE = 7
TRAYS = [f"r001-c{number:02d}" for number in range(1, 11)]  # the timer lets a tenth of them go unasked
BAD = "r001-c02"
UNKNOWN = "failed, and the evidence does not say why."

# As systemd would, it starts the installed unit's command.
SYSTEMCTL = """#!/bin/bash
[ "$1 $2" = "enable --now" ] || exit 0
while read -r line; do [[ $line = ExecStart=* ]] && command=${line#ExecStart=}; done <"/etc/systemd/system/$3"
$command </dev/null >>/w/worker.log 2>&1 &
echo $! >/w/worker.pid
"""


def blocks_of_the_page(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def command_of(unit):
    return re.search(r"^ExecStart=(.*)", (ROOT / "deploy/systemd" / unit).read_text(), re.M)[1].split()


class Site(SlurmCluster):
    def set_up(self, folder):
        self.cluster = Cluster(1, trays=len(TRAYS))
        topology = run("generate", "slurm", *sources(folder, self.cluster), "--slurm-version=26.05").stdout
        self.start(dict.fromkeys(TRAYS, ""), "PartitionName=many Nodes=ALL OverSubscribe=FORCE:8", topology)
        config = yaml.safe_load(blocks_of_the_page("yaml")[0]) | {
            "from": f"{self.work}/smi.txt",
            "repairClique": REPAIR_CLIQUE,
            "engineParams": {"topologyConfigPath": "/w/topology.conf", "reconfigure": True},
        }
        config["worker"]["wait"] = config["quarantine"]["settle"] = 0
        self.outside("/etc/topolabel/config.yaml").write_text(yaml.safe_dump(config))
        self.kernel_log = save(self.outside("/var/log/remote"), "kern.log", "")
        self.spool = self.outside("/var/spool/topolabel")
        self.timer()
        self.install("systemctl", SYSTEMCTL)
        self.check("env", "-C", CHECKOUT, "sh", "-ec", blocks_of_the_page("sh")[0])
        self.configure(blocks_of_the_page("ini")[0])

    def timer(self):
        save(self.work, "smi.txt", dumps.nvidia_smi(self.cluster))
        self.check(*command_of("topolabel-slurm.service"))

    def comments(self, job):
        """Each run's id and comment."""
        listed = self.check("sacct", "-nPXD", "-j", job, "-o", "JobID,AdminComment")
        return [tuple(line.split("|", 1)) for line in listed.splitlines()]

    def out_of_service(self):
        return [name for name, state in self.states().items() if state.startswith("drain")]

    def spooled(self, count):
        eventually(lambda: len(list(self.spool.iterdir())) == count, f"{count} jobs in the spool")

    def worker_once(self):
        return self.run(*command_of("topolabel-worker.service"), "--once")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    try:
        site.set_up(tmp_path)
        yield site
    finally:
        site.stop()
        print(*(log.read_text() for log in site.dir.glob("worker.log")))


def test_from_a_failed_job_to_a_repaired_tray_and_on_through_an_array_and_a_requeue(site):
    a_fault_drains_its_tray(site)
    the_tray_is_repaired_and_returns(site)
    site.check("kill", "-9", (site.dir / "worker.pid").read_text().strip())
    a_spool_that_cannot_be_written_is_logged(site)
    an_array_outlives_a_killed_worker(site)
    each_run_gets_its_verdict_through_the_epilog(site)


def a_fault_drains_its_tray(site):
    fails = f"until [ -e {site.work}/fault ]; do sleep 0.1; done; echo 'NCCL error: remote process exited'; exit 1"
    job = site.submit(fails, f"--nodelist={','.join(TRAYS[:3])}", as_user=True)
    eventually((site.work / f"slurm-{job}.out").exists, "the job's start")
    fault = xid(79, "GPU has fallen off the bus.")
    site.kernel_log.write_text(f"{datetime.now(UTC).isoformat()} {BAD} kernel: {fault}\n")
    (site.work / "fault").touch()
    comment = eventually(lambda: site.comments(job)[0][1], "the verdict")
    assert comment.replace(f"Job {job} ", "Job 1 ") == re.search(r"\|(topolabel: .*)", PAGE)[1]
    site.spooled(0)
    assert f"Drain:        {BAD}" in site.outside(f"/var/log/topolabel/{job}.txt").read_text()
    assert site.out_of_service() == [BAD]
    assert site.wait(site.submit("true", "--nodes=9")).nodes == [tray for tray in TRAYS if tray != BAD]


def the_tray_is_repaired_and_returns(site):
    tray = site.cluster.hosts[BAD]
    running_clique = tray.clique
    site.timer()  # its GPUs read as healthy, which is no repair
    assert site.out_of_service() == [BAD]
    tray.clique = REPAIR_CLIQUE
    site.timer()
    del site.cluster.hosts[BAD]  # powered off
    site.timer()
    site.cluster.hosts[BAD] = tray
    site.timer()
    assert site.out_of_service() == [BAD]
    tray.clique = running_clique
    site.timer()
    assert site.out_of_service() == []
    site.timer()  # the old verdict does not take it again
    assert site.wait(site.submit("true", "--nodes=10")).nodes == TRAYS


def a_spool_that_cannot_be_written_is_logged(site):
    site.spooled(0)
    site.spool.chmod(0o500)
    site.submit("exit 1")
    complaint = "topolabel-jobcomp exited with status 1"
    eventually(lambda: complaint in (site.dir / "slurmctld.log").read_text(), complaint)
    site.spool.chmod(0o700)


def an_array_outlives_a_killed_worker(site):
    site.kernel_log.write_text("")
    array = site.submit("exit 1", "--array=1-30", "--partition=many", "--job-name=a|b\n12\nc", as_user=True)
    site.spooled(30)
    site.wait(array)
    site.check("sacctmgr", "-i", "modify", "job", "where", f"JobID={array}_1", "set", "AdminComment=ticket 12")
    site.check("sacctmgr", "-i", "modify", "job", "where", f"JobID={array}_2", "set", "AdminComment={a: 1}")
    site.install("sacct", '#!/bin/sh\necho >>/w/sacct.calls\nexec /usr/bin/sacct "$@"\n')
    dies_at_the_tenth = 'echo >>/w/comments; [ "$(wc -l </w/comments)" != 10 ] || kill -9 $PPID'
    site.install("sacctmgr", f'#!/bin/sh\n{dies_at_the_tenth}\nexec /usr/bin/sacctmgr "$@"\n')
    assert site.worker_once().returncode in (-9, 137)
    site.spooled(30)
    assert site.worker_once().returncode == 0
    assert (site.dir / "sacct.calls").read_text() == "\n" * 2
    site.spooled(0)
    expected = {f"{array}_{task}": f"topolabel: Job {array}_{task} {UNKNOWN}" for task in range(1, 31)}
    expected |= {f"{array}_1": f"ticket 12; {expected[f'{array}_1']}", f"{array}_2": "{a: 1}"}
    assert dict(site.comments(array)) == expected
    assert site.check("topolabel", "attribute", "--since=1h").count(f"Job {array}_") == 30


def each_run_gets_its_verdict_through_the_epilog(site):
    conf = site.dir / "slurm.conf"
    jobcomp, epilog = blocks_of_the_page("ini")
    conf.write_text(conf.read_text().replace(jobcomp, ""))
    site.configure(f"{epilog}AccountingStoreFlags=job_comment")
    passes = site.submit("true")
    job = site.submit('[ -z "$SLURM_RESTART_COUNT" ] || exit 1; touch began; sleep 600', "--requeue")
    eventually((site.work / "began").exists, "the first run")
    site.check("scontrol", "requeue", job)
    eventually(lambda: site.check("squeue", "-h", "-j", job, "-o", "%T") == "PENDING", "the requeue")
    site.check(
        "scontrol", "update", f"JobId={job}", "StartTime=now+2"
    )  # runs are told apart by the second of their start
    site.spooled(3)
    site.wait(job)
    site.wait(passes)
    assert site.worker_once().returncode == 0
    assert site.comments(job) == [(job, f"topolabel: Job {job} {UNKNOWN}")] * 2
    assert site.comments(passes) == [(passes, "")]
    assert site.outside(f"/var/log/topolabel/{job}-run2.txt").exists()
    site.spooled(0)
