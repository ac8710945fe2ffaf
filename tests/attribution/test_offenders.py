import json
import sqlite3

import pytest

from tests.attribution.scene import leads
from tests.support import run, save
from topolabel.attribution.offenders import Sighting, offenders
from topolabel.demo.incidents import START, InjectedLine, link_down, xid

MMU = xid(31, "pid=7, name=python3, MMU Fault")


@pytest.fixture
def job(tmp_path):
    def job(day, node, *texts, state="FAILED", user="alice", driver="570.1"):
        start = START + day * 86400
        lines = [
            InjectedLine(start - 9, node, f"NVRM: loading NVIDIA UNIX Open Kernel Module for aarch64  {driver}"),
            *(InjectedLine(start + 90, node, text) for text in texts),
        ]
        table = (
            f"JobID|JobIDRaw|State|Start|End|NodeList|User\n{day}|{day}|{state}|{start}|{start + 99}|{node}|{user}\n"
        )
        given = (
            "--sacct",
            save(tmp_path, "jobs", table),
            "--logs",
            save(tmp_path, "log", "".join(f"{line}\n" for line in lines)),
        )
        return json.loads(run("attribute", *given, "--db", tmp_path / "db", "--json").stdout)[0]

    job.offenders = lambda: [
        (o["kind"], o["node"]) for o in json.loads(run("offenders", "--db", tmp_path / "db", "--json").stdout)
    ]
    return job


def test_1_the_link_that_flapped_for_days(job):
    job(1, "n1", xid(149, "NETIR_BER_EVENT Nonfatal XC0 i0 Link 14 (0x00086226 0x00000001)"), state="COMPLETED")
    assert "5.0 days before it died" in leads(job(6, "n1", link_down(14)), "message")[0]
    assert job.offenders() == [("link", "n1")]


def test_16_the_same_gpu_every_time(job):
    assert not job(1, "n1", MMU)["leads"]
    assert not job(1, "n1", MMU)["leads"], "the same job again is no second sighting"
    verdict = job(2, "n1", MMU)
    assert (verdict["sub_domain"], leads(verdict), job.offenders()) == (
        "application",
        ["repeat-offender"],
        [("gpu", "n1")],
    )


@pytest.mark.parametrize(("users", "cause"), [("abcd", "system_software"), ("aaaa", "application")])
def test_17_a_driver_regression_shows_only_across_users(job, users, cause):
    job(1, "n1", state="COMPLETED")
    verdicts = [job(day, f"n{day}", MMU, user=user, driver="580.2") for day, user in enumerate(users, 2)]
    assert (verdicts[0]["sub_domain"], verdicts[-1]["sub_domain"]) == ("application", cause)


def test_a_database_of_another_format_or_program_is_left_alone(job, tmp_path):
    job(1, "n1")
    with sqlite3.connect(tmp_path / "db") as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "newer topolabel" in run("offenders", "--db", tmp_path / "db", exit=2).stderr
    text = save(tmp_path, "notes", "not a database, but long enough to have a header " * 9)
    assert "not a database" in run("offenders", "--db", text, exit=None).stderr


def test_one_warning_that_several_jobs_saw_is_no_habit():
    def kinds(*times):
        seen = [
            Sighting(job=str(n), user=None, time=time, role="warning", node="n1", gpu="g", link=8)
            for n, time in enumerate(times)
        ]
        return [offender.kind for offender in offenders(seen)]

    assert (kinds(START, START, START + 1), kinds(START, START + 9000)) == ([], ["link"])
