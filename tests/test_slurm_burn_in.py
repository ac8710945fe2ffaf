"""A slow tray's whole story on real slurmd, with the shipped unit's command and the documented config."""

import json
import re

import pytest
import yaml

from tests.rigs import eventually
from tests.rigs.slurm_cluster import SlurmCluster
from tests.support import ROOT, run, save, sources
from tests.test_slurm_verdicts import command_of
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

PAGE = (ROOT / "docs/burn-in-slurm.md").read_text()
CLUSTER = Cluster(2, trays=5)
SLOW, BUSY, THEIRS = "r001-c02", "r001-c05", "r002-c05"
BURN_IN = command_of("topolabel-burn-in.service")
QUARANTINE = (
    "topolabel",
    "quarantine",
    "--config=/etc/topolabel/config.yaml",
    "--scheduler=slurm",
    "--apply",
    "--json",
)

ALL_REDUCE = """#!/bin/sh
[ -e {work}/hang ] && exec sleep 600
[ "$SLURM_PROCID" = 0 ] || exit 0
[ "$NCCL_MNNVL_ENABLE" = 1 ] && bandwidth=840 || bandwidth=190
case $NCCL_MNNVL_ENABLE,$TOPOLABEL_NODES, in 1*,$(cat {work}/slow),*) bandwidth=588;; esac
echo "#       size       count   type  redop  root   time   algbw   busbw #wrong   time   algbw   busbw #wrong"
echo "  8589934592  2147483648  float    sum    -1  19100  449.73  $bandwidth.00  0  19050  450.92  $bandwidth.10  0"
"""


@pytest.fixture
def site(tmp_path):
    site = SlurmCluster(tmp_path)
    topology = run("generate", "slurm", *sources(tmp_path, CLUSTER), "--slurm-version=26.05").stdout
    try:
        site.start(dict.fromkeys(CLUSTER.hosts, ""), topology=topology)
        config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
        del config["provider"]
        config["from"] = str(save(site.work, "smi.txt", dumps.nvidia_smi(CLUSTER)))
        site.outside("/etc/topolabel/config.yaml").write_text(yaml.safe_dump(config))
        yield site
    finally:
        site.stop()


def burn_in(site, exit, *more):
    result = site.run(*BURN_IN, *more)
    assert result.returncode == exit, result.stderr
    return json.loads(result.stdout), result.stderr


def results(account):
    return {name: node["result"] for name, node in account["nodes"].items()}


def our_jobs(site):
    listed = site.check("squeue", "-h", "-t", "pending,running", "-o", "%j").split()
    return [name for name in listed if name.startswith("topolabel")]


def test_a_slow_tray_is_isolated_quarantined_mended_and_released(site):
    site.occupy(BUSY)
    site.drain(THEIRS, "bad fan")
    a_missing_binary_fails_no_node(site)
    site.install("all_reduce_perf", ALL_REDUCE.format(work=site.work))
    a_signal_leaves_no_job(site)
    the_slow_tray_is_isolated_and_taken(site)
    it_is_tested_while_drained_and_released(site)


def a_missing_binary_fails_no_node(site):
    account, said = burn_in(site, exit=2)
    assert "all_reduce_perf: No such file or directory" in said
    assert (account["faults"], "fail" in results(account).values()) == ([], False)


def a_signal_leaves_no_job(site):
    save(site.work, "hang", "")
    for name in ("INT", "TERM"):
        status = site.work / f"status-{name}"
        # A shell has what it starts in the background ignore SIGINT.
        wait = f'env --default-signal "$@" & echo $! >{site.work}/pid; wait $!; echo $? >{status}.new'
        site.check("sh", "-c", f"({wait}; mv {status}.new {status}) </dev/null >/dev/null 2>&1 &", "sh", *BURN_IN)
        eventually(lambda: len(our_jobs(site)) == 4, "the first round")
        site.check("sh", "-c", f"kill -{name} $(cat {site.work}/pid)")
        eventually(status.exists, "the end of the run")
        assert (int(status.read_text()) in (0, 1), our_jobs(site)) == (False, [])  # the unit takes both for success
    (site.work / "hang").unlink()


def the_slow_tray_is_isolated_and_taken(site):
    save(site.work, "slow", SLOW)
    account, said = burn_in(site, exit=1)
    assert results(account) == dict.fromkeys(CLUSTER.hosts.keys() - {BUSY, THEIRS}, "pass") | {SLOW: "fail"}
    assert account["left_out"] == {BUSY: "busy", THEIRS: "drained (bad fan)"}
    assert {test["ending"] for test in account["tests"]} == {"finished"}
    assert (BUSY in said, "bad fan" in said, site.states()[SLOW]) == (True, True, "idle")
    assert [step["node"] for step in json.loads(site.check(*QUARANTINE))["take"]] == [SLOW]


def it_is_tested_while_drained_and_released(site):
    def hold():
        return re.findall(r"State=\S+|Reason=.*|Comment=.*", site.check("scontrol", "show", "node", SLOW))

    before = hold()
    save(site.work, "slow", "none")
    assert burn_in(site, exit=0)[0]["tests"] == []  # the timer would wait
    account, _ = burn_in(site, 0, "--retry-after=0")
    assert (results(account)[SLOW], hold(), before[0]) == ("pass", before, "State=IDLE+DRAIN")
    assert [step["node"] for step in json.loads(site.check(*QUARANTINE))["release"]] == [SLOW]
    assert {name for name, state in site.states().items() if not state.startswith("idle")} == {BUSY, THEIRS}
    assert burn_in(site, exit=0)[0]["tests"] == []
