"""Whose line it is, where a host has two names or two jobs follow each other on it."""

import json

import pytest

from tests.support import RACK_A, run, save
from topolabel.demo.incidents import START, InjectedLine, xid

LOST = xid(79, "GPU has fallen off the bus.")


def origins(tmp_path, jobs, line, *more):
    rows = "".join(f"{n}|FAILED|{START + start}|{START + end}|b1\n" for n, (start, end) in enumerate(jobs, 1))
    table = save(tmp_path, "jobs", f"JobID|State|Start|End|NodeList\n{rows}")
    result = run("attribute", "--sacct", table, "--logs", save(tmp_path, "log", f"{line}\n"), "--json", *more)
    return [[origin["node"] for origin in verdict["origins"]] for verdict in json.loads(result.stdout)]


@pytest.mark.parametrize(
    ("host", "blamed"), [("r2-c01", ["b1"]), ("r2-c01.example.org", ["b1"]), ("b1", ["b1"]), ("r2-c02", [])]
)
def test_a_log_may_call_a_node_by_its_host_name(tmp_path, host, blamed):
    conf = save(tmp_path, "slurm.conf", "NodeName=b[1-2] NodeHostName=r2-c0[1-2]\n")
    sources = ("--from", conf, "--from", save(tmp_path, "map", f"r2-c0[1-2]: {RACK_A}.1\n"))
    assert origins(tmp_path, [(0, 100)], InjectedLine(START + 90, host, LOST), *sources) == [blamed]


@pytest.mark.parametrize(("next_job", "first"), [((102, 125), []), ((102, 9000), ["b1"]), ((130, 140), ["b1"])])
def test_a_line_after_a_jobs_end_is_the_next_jobs_if_it_ended_that_one(tmp_path, next_job, first):
    assert origins(tmp_path, [(0, 100), next_job], InjectedLine(START + 123, "b1", LOST))[0] == first
