import json

import pytest

from tests.providers.test_gpu_files import SAVED
from tests.support import run, sample, save, script

HEADER = "JobID|JobIDRaw|SLUID|State|Start|End|NodeList|FailedNode|JobName\n"
TABLE = HEADER + "".join(
    f"{job}|{job}|{sluid}|{state}|2026-01-05T0{hour}:00:00|{end or f'2026-01-05T0{hour}:30:00'}|{nodes}||a|name\n"
    for job, sluid, state, hour, end, nodes in [
        ("7", "sA", "REQUEUED", 1, None, "n[1-2,4]"),
        ("7", "sA", "TIMEOUT", 2, None, "n[3-4]"),
        ("7.batch", "sA", "CANCELLED", 2, None, "n3"),
        ("7.extern", "sA", "COMPLETED", 2, None, "n[3-4]"),
        ("7.0", "sA", "CANCELLED by 0", 2, None, "n[3-4]"),
        ("8_4", "sB", "OUT_OF_ME+", 3, None, "n1"),
        ("9+1.0", "sC", "CANCELLED by 1234", 4, None, "n1"),
        ("10_[2-9]", "sD", "PENDING", 5, "Unknown", "None assigned"),
    ]
)
EXPECTED = [
    ("7", "unattributed"),
    ("7", "expected"),
    ("7.0", "expected"),
    ("8_4", "application"),
    ("9+1.0", "workload_owner"),
    ("10_[2-9]", "unattributed"),
]


def verdicts(*options):
    return json.loads(run("attribute", "--json", "--timezone=UTC", *options).stdout)


def summary(found):
    return [(verdict["execution"]["id"], verdict["sub_domain"]) for verdict in found]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("delimiter", ["|", "|#", ";", ",", "\t"])
def test_runs_steps_arrays_and_heterogeneous_jobs(tmp_path, delimiter, saved):
    text = TABLE.replace("|", delimiter)
    if delimiter == "\t" and saved == "spaces":
        assert "sacct -P" in run("attribute", "--sacct", save(tmp_path, "jobs", SAVED[saved](text)), exit=2).stderr
        return
    found = verdicts("--sacct", save(tmp_path, "jobs", SAVED[saved](text)))
    assert summary(found) == EXPECTED
    assert found[0]["execution"]["nodes"] == ["n1", "n2", "n4"]


def test_live_sacct_falls_back_where_there_is_no_sluid(tmp_path, tools):
    script(
        tools / "sacct",
        f"[[ $* = *SLUID* ]] && {{ echo Invalid field requested: SLUID >&2; exit 1; }}; cat {save(tmp_path, 'jobs', TABLE)}",
    )
    assert summary(verdicts("--job=7")) == EXPECTED
    run("attribute", "--job=--help", exit=2)
    script(tools / "sacct", "echo no slurmdbd >&2; exit 1")
    assert "no slurmdbd" in run("attribute", "--job=7", exit=3).stderr


def test_a_jobs_own_output_is_not_evidence_for_other_jobs(tmp_path):
    save(tmp_path, "logs/slurm-7.out", "torch.OutOfMemoryError: CUDA out of memory.\n")
    table = HEADER + "".join(f"{job}|{job}||FAILED|2026-01-05T01:00:00|2026-01-05T02:00:00|n1||x\n" for job in (7, 8))
    assert summary(verdicts("--sacct", save(tmp_path, "jobs", table), "--logs", tmp_path / "logs")) == [
        ("7", "application"),
        ("8", "unattributed"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("JobID|State\n1|FAILED\n", "jobs:1: no start column"),
        (TABLE[:-30], "jobs:9: this row has fewer"),
        (TABLE.replace("2026-01-05T03:00:00", "Monday"), "jobs:7: 'Monday'"),
        ('{"jobs": [{}]}', "job_id"),
    ],
)
def test_bad_input(tmp_path, text, message):
    assert message in run("attribute", "--sacct", save(tmp_path, "jobs", text), exit=2).stderr


@pytest.mark.parametrize(
    "name", [f"slurm-{version}.{form}" for version in ("24.11", "26.05") for form in ("json", "parsable2.txt")]
)
def test_real_slurmdbd_captures(name):
    found = verdicts("--sacct", sample(f"sacct/{name}"))
    assert summary(found) == [("1", "hardware"), ("2", "unattributed")]
    assert (found[0]["origins"][0]["node"], found[0]["victims"]) == ("n02", ["n01", "n03", "n04"])


def test_public_captures():
    assert [verdict["terminal_state"] for verdict in verdicts("--sacct", sample("sacct/completed-steps.txt"))] == [
        "pass"
    ]  # one step, 68 times
    jobs = [verdict["execution"] for verdict in verdicts("--sacct", sample("sacct/multi-node.txt"))]
    assert [(job["id"], job["state"], len(job["nodes"])) for job in jobs] == [
        ("200131.0", "CANCELLED", 256),
        ("201729", "FAILED", 128),
        ("201844", "REQUEUED", 32),
    ]
