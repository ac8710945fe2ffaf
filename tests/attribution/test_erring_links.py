"""Links that a snapshot or the history shows to be bad, as evidence."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests import link_forms
from tests.attribution.fabric import BAD, BUG, CLUSTER, NODES, attribute, blamed, drained, kernel, retries, retry
from tests.attribution.job import watchdog
from tests.attribution.scene import gist, leads
from tests.support import run, save, sources
from topolabel.demo.incidents import FAULT, PCI_IDS, link_down, packet_loss
from topolabel.model.cables import Health
from topolabel.model.link_faults import LinkFault, NvLink
from topolabel.store import snapshot as stored
from topolabel.store.history import History

DAY = 86400
BLAMED = [("ib-link-erring", BAD, "mlx5_1")]


def moment(at):
    return None if at is None else datetime.fromtimestamp(FAULT + at, UTC)


@pytest.fixture(scope="module")
def well(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    return stored.load(str(save(folder, "cluster.json", run("discover", *sources(folder, CLUSTER)).stdout)))


def fault(since=-600, until=30, health=Health.ERRORS, **part):
    return LinkFault(health, "Its counters rose.", "counters.txt", since=moment(since), until=moment(until), **part)


def cable(well, node=BAD, adapter="mlx5_1"):
    return next(each for each in well.cables if (each.node, each.adapter) == (node, adapter))


def judged(folder, well, *faults, **given):
    snapshot = save(folder, "cluster.json", stored.dumps(replace(well, link_faults=faults)))
    return attribute(folder, f"--from={snapshot}", topology=False, **given)


@pytest.mark.parametrize(
    ("since", "until", "confidence"),
    [(-600, 30, "high"), (-DAY, DAY, "medium"), (-DAY, -4000, "medium"), (None, 600, "medium"), (None, None, "medium")],
)
def test_retries_to_an_erring_cable_name_it(tmp_path, well, since, until, confidence):
    verdict = judged(tmp_path, well, fault(since, until, cable=cable(well)), out=retries(), text=True)
    assert "Its counters rose." in verdict["text"]
    (origin,) = verdict["origins"]
    assert (blamed(verdict), origin["confidence"]) == (BLAMED, confidence)
    assert (origin["ticket"]["switch"], origin["ticket"]["port"]) == ("leaf-r001-1", 3)
    assert "Its counters rose." in origin["evidence"][-1]["text"]
    assert "ib-link-erring" not in leads(verdict)


@pytest.mark.parametrize(
    "given",
    [
        {"state": "COMPLETED", "out": retries()},
        {},
        {"out": BUG},
        {"out": [*BUG, *retries()]},
        {"out": [watchdog(rank).replace("E310 11:59", "E105 06:50") for rank in range(16) if rank != 5]},
        {"out": retries(NODES[0])},
        {"out": retries(rail=2)},
        {"out": [retry(NODES[2], BAD), retry(NODES[3], NODES[0]), retry(NODES[2], NODES[0])]},
        {"out": [f"srun: error: {BAD}: task 1: Killed", *retries()]},
    ],
    ids=["passed", "silent", "bug", "bug first", "hang", "other peer", "other rail", "scattered", "peer died"],
)
def test_an_erring_cable_is_only_a_lead_unless_the_failure_points_at_it(tmp_path, well, given):
    verdict = judged(tmp_path, well, fault(cable=cable(well)), **given)
    assert gist(verdict) == gist(judged(tmp_path, well, **given))
    assert (drained(verdict), leads(verdict).count("ib-link-erring")) == ([], 1)


@pytest.mark.parametrize(("since", "until"), [(100, 700), (None, 2 * DAY)])
def test_errors_from_after_the_job_do_not_count(tmp_path, well, since, until):
    verdict = judged(tmp_path, well, fault(since, until, cable=cable(well)), out=retries())
    assert (drained(verdict), "ib-link-erring" in leads(verdict)) == ([], False)


def test_of_two_cables_that_could_be_at_fault_only_one_that_erred_in_the_job_is_named(tmp_path, well):
    out, far = [retry(NODES[2], BAD)], cable(well, NODES[2])
    assert drained(judged(tmp_path, well, fault(cable=cable(well)), fault(cable=far), out=out)) == []
    assert blamed(judged(tmp_path, well, fault(cable=cable(well)), fault(None, None, cable=far), out=out)) == BLAMED


def test_only_the_jobs_own_links_and_uplinks_are_leads(tmp_path, well):
    uplinks = [next(c for c in well.cables if c.peer_switch and c.switch == f"leaf-{r}-1") for r in ("r001", "r003")]
    faults = [fault(cable=each) for each in (*uplinks, cable(well, "r001-c03"))]
    (message,) = leads(judged(tmp_path, well, *faults, state="COMPLETED"), "message")
    assert uplinks[0].switch_end in message


def test_an_nvlink_that_turned_bad_is_named_only_where_packets_were_lost(tmp_path, well):
    nvlink = NvLink(BAD, gpu=PCI_IDS[1], gpu_index=1, link=14)

    def losses(*hosts):
        return [kernel(host, packet_loss()) for host in hosts]

    verdict = judged(tmp_path, well, fault(nvlink=nvlink), kern=losses(*NODES[:2]))
    assert gist(verdict, "link") == ("fail/hardware", [("link", BAD, 14)])
    assert drained(judged(tmp_path, well, fault(None, None, nvlink=nvlink), kern=losses(*NODES[:2]))) == []
    for given in ({"kern": losses(*NODES[2:])}, {"out": retries()}, {"kern": losses(*NODES[:2]), "out": BUG}):
        assert drained(judged(tmp_path, well, fault(nvlink=nvlink), **given)) == []
    already_known = judged(tmp_path, well, fault(nvlink=nvlink), kern=[kernel(BAD, link_down(14))], text=True)
    assert (drained(already_known), "The link at fault was erring" in already_known["text"]) == ([BAD], True)


def with_history(folder, well, entries, **given):
    history = History(folder / "history", keep=9)
    for at, changes in entries.items():
        history.record(replace(well, taken_at=moment(at), **changes))
    return attribute(folder, f"--history={history.folder}", topology=False, **given)


def without(well, *adapters):
    left = [each for each in well.cables if not (each.node == BAD and each.adapter in adapters)]
    return {"list_cables": lambda: left}


def test_the_history_tells_of_a_link_that_erred_after_the_job_began_and_has_since_recovered(tmp_path, well):
    entries = {-DAY: {}, 30: {"link_faults": (fault(cable=cable(well)),)}, 50: {}, 900: without(well, "mlx5_3")}
    assert blamed(with_history(tmp_path, well, entries, out=retries())) == BLAMED


def test_a_cable_that_left_the_scans_counts_unless_it_was_gone_before_or_its_host_was_off(tmp_path, well):
    def verdict(name, at, *adapters):
        return with_history(tmp_path / name, well, {-DAY: {}, at: without(well, *adapters)}, out=retries())

    assert blamed(verdict("pulled", 200, "mlx5_1")) == BLAMED
    assert drained(verdict("gone", -4000, "mlx5_1")) == []
    off = verdict("off", 200, *(f"mlx5_{rail}" for rail in range(4)))
    assert (drained(off), "ib-link-erring" in leads(off)) == ([], False)


def test_from_two_saved_readings_of_the_counters_to_a_verdict(tmp_path):
    guid = CLUSTER.devices["leaf-r001-1"].guid

    def verdict(*counts, **given):
        readings = [
            f'Errors for 0x{guid:x} "MF0;leaf-r001-1:MQM9700/U1"\n'
            f"   GUID 0x{guid:x} port 3: [SymbolErrorCounter == {count}]\n\n"
            "## Summary: 64 nodes checked, 1 bad nodes found\n"
            "##          204 ports checked, 1 ports have errors beyond threshold\n"
            for count in counts
        ]
        files = [save(tmp_path, f"errors-{number}.txt", text) for number, text in enumerate(readings)]
        return attribute(tmp_path, *(f"--from={file}" for file in files), **given)

    risen = verdict(12, 900, out=retries())
    assert blamed(risen) == BLAMED
    assert "SymbolErrorCounter rose by 888" in risen["origins"][0]["evidence"][-1]["text"]
    assert drained(verdict(900, 900, out=retries())) == []
    passed = verdict(12, 900, state="COMPLETED")
    assert (passed["origins"], leads(passed)) == ([], ["ib-link-erring"])


@pytest.mark.parametrize(("at", "expected"), [(-30, [BAD]), (-300 * DAY, []), (DAY, [])])
def test_ufms_event_among_the_sources_counts_only_in_its_own_time(tmp_path, at, expected):
    day, clock = f"{moment(at).astimezone():%F %R}".split()
    event = link_forms.ufm_event("High BER reported", clock, link_forms.ends(CLUSTER, f"{BAD} mlx5_1"), day)
    verdict = attribute(tmp_path, f"--from={save(tmp_path, 'reply.json', json.dumps([event]))}", out=retries())
    assert (drained(verdict), "ib-link-erring" in leads(verdict)) == (expected, False)
    assert "high" not in [origin["confidence"] for origin in verdict["origins"]]


def test_a_cable_that_is_only_slow_fails_no_job(tmp_path, well):
    assert drained(judged(tmp_path, well, fault(health=Health.DEGRADED, cable=cable(well)), out=retries())) == []
