import json

import pytest

from tests.stored_burn_ins import NETWORK, SLOW, BurnIns, switch_fault
from tests.support import run, save, sources
from topolabel.base.clock import stamp
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import START

DAY = 86400


@pytest.fixture
def burn_ins(tmp_path):
    return BurnIns(tmp_path / "db")


def attribute(folder, *jobs, given=()):
    """Each job is its nodes, its start and its state, and runs for 100 s."""
    rows = (f"{id}|{state}|{start}|{start + 100}|{nodes}\n" for id, (nodes, start, state) in enumerate(jobs, 1))
    sacct = save(folder, "jobs", "JobID|State|Start|End|NodeList\n" + "".join(rows))
    return json.loads(run("attribute", *given, "--sacct", sacct, "--db", folder / "db", "--json").stdout)


def leads(verdict):
    return [lead for lead in verdict["leads"] if lead["rule"] == "failed-burn-in"]


def test_a_failed_tray_is_a_lead_from_shortly_before_its_burn_in_until_it_passes(tmp_path, burn_ins):
    burn_ins.fail("n2.example.org", START)
    burn_ins.fail("n2", START + 2 * DAY, NETWORK)
    burn_ins.passes(["n2"], START + 30 * DAY)
    too_early, before, passed, failed, mended, partner = attribute(
        tmp_path,
        *(("n[1-4]", START + offset, "COMPLETED") for offset in (-DAY - 101, -DAY, DAY + 10)),
        *(("n[1-4]", START + offset, "FAILED") for offset in (29 * DAY, 30 * DAY + 1)),
        ("n1,partner", START + 1, "FAILED"),
    )
    assert leads(too_early) == leads(mended) == leads(partner) == []
    assert ", after the job, found" in leads(before)[0]["message"]
    assert leads(passed)[0]["message"] == (
        f"The burn-in of {stamp(START)} found a fault of compute tray n2.example.org on the nvlink plane: {SLOW}. "
        "The job may have been slowed by it."
    )
    (lead,) = leads(failed)
    assert (lead["node"], lead["evidence"][0]["text"]) == ("n2", SLOW)
    assert (lead["evidence"][0]["time"], "slowed" in lead["message"]) == (stamp(START + 2 * DAY), False)
    assert (passed["terminal_state"], failed["origins"], failed["sub_domain"]) == ("pass", [], "unattributed")
    stored = json.loads(run("verdicts", "--db", tmp_path / "db", "--json").stdout)
    assert lead in [each for verdict in stored for each in leads(verdict)]


def test_a_switch_is_a_lead_for_its_whole_rack_and_a_link_only_between_its_ends(tmp_path, burn_ins):
    cluster = Cluster(2)
    switch = switch_fault(["r001-c01", "r001-c02"], START, cluster.hosts["r001-c01"].domain)
    link = switch_fault(["r002-c01", "r002-c02"], START, cluster.hosts["r002-c01"].domain, kind="link")
    burn_ins.inconclusive([], START, [switch, link])
    jobs = [(nodes, START + 1, "FAILED") for nodes in ("r001-c[17-18]", "r002-c[02-18]", "r002-c[01-02]")]
    found = attribute(tmp_path, *jobs, given=sources(tmp_path, cluster))
    assert [[(lead["node"], lead["domain"]) for lead in leads(each)] for each in found] == [
        [(None, switch.domain)],
        [],
        [(None, link.domain)],
    ]
    (with_no_topology,) = attribute(tmp_path, ("r001-c01", START + 1, "FAILED"))
    assert switch.part in leads(with_no_topology)[0]["message"]


def test_many_failed_trays_are_summed_up(tmp_path, burn_ins):
    for number in range(10, 25):
        burn_ins.fail(f"n{number}", START - number)
    (verdict,) = attribute(tmp_path, ("n[1-99]", START, "COMPLETED"))
    assert [lead["node"] for lead in leads(verdict)] == [*(f"n{number}" for number in range(10, 20)), None]
    assert leads(verdict)[-1]["message"].endswith("5 more of the job's parts, among them n[20-24].")
