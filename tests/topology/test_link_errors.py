"""`links` on the cables' error counters: saved, kept in a history, and live on ibsim."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests import link_forms
from tests.link_forms import ibqueryerrors
from tests.rigs.infiniband import Ibsim
from tests.support import codes, discover, froms, paths, run, save, script, sources
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.operations import reconcile

CLUSTER = Cluster(2, trays=4, rails=2, spines=2)
ADAPTER, LEAF = link_forms.ends(CLUSTER, "r001-c02 mlx5_1")
OTHER = link_forms.ends(CLUSTER, "r002-c01 mlx5_0")[1]
CABLE = {"node": "r001-c02", "adapter": "mlx5_1", "switch": "leaf-r001-1", "port": LEAF[1]}
SYMBOL, DOWNED = "SymbolErrorCounter", "LinkDownedCounter"


@pytest.fixture
def scan(tmp_path):
    return froms(save(tmp_path, "ib.txt", dumps.ibnetdiscover(CLUSTER)))


@pytest.fixture
def saved(tmp_path):
    """The later a file is given, the earlier its name sorts."""
    names = iter(range(99, 0, -1))
    return lambda *texts: froms(*(save(tmp_path, f"saved{next(names)}.txt", text) for text in texts))


def links(*arguments):
    result = run("links", "--json", *arguments, exit=None)
    assert result.stdout, result.stderr
    listed = json.loads(result.stdout)
    assert result.exit_code == bool(listed)
    return listed, codes(result)


def reasons(*arguments):
    listed, found = links(*arguments)
    return [entry["reason"] for entry in listed], found


@pytest.mark.parametrize(
    ("readings", "said", "findings"),
    [
        ([{}, {LEAF: {SYMBOL: 3}}], ["SymbolErrorCounter rose by 3."], set()),
        ([{}, {LEAF: {SYMBOL: 2}}], [], set()),
        ([{LEAF: {SYMBOL: 900}}] * 2, [], set()),
        ([{LEAF: {SYMBOL: 900}}], [], {"link-in-doubt"}),
        ([{LEAF: {SYMBOL: 900}}, {LEAF: {SYMBOL: 40, DOWNED: 1}}], [], {"link-in-doubt"}),
        ([{LEAF: {SYMBOL: 900}}, {}], [], set()),
        ([{LEAF: {SYMBOL: 900}}, {}, {LEAF: {SYMBOL: 900}}], [], set()),
        ([{LEAF: {SYMBOL: n}} for n in (900, 1, 11)], ["SymbolErrorCounter rose by 10."], set()),
        ([{LEAF: {SYMBOL: 65535}}] * 2, [], {"link-in-doubt"}),
        ([{}, {LEAF: {DOWNED: 1}}], [], set()),
        ([{}, {LEAF: {DOWNED: 2}, ADAPTER: {DOWNED: 2}}], ["LinkDownedCounter rose by 2 at both ends."], set()),
        ([{}, {LEAF: {"PortXmitWait": 10**9, "PortXmitDiscards": 50, "PortRcvData": 10**12}}], [], set()),
        ([{}, {ADAPTER: {"PortRcvErrors": 1}}], ["PortRcvErrors rose by 1."], set()),
        ([{LEAF: {"PortRcvErrors": n, "PortRcvPkts": n * 10**13}} for n in (1, 2)], [], set()),
        ([{OTHER: {SYMBOL: 5}}, {LEAF: {SYMBOL: 900}}], [], {"link-in-doubt"}),  # perhaps two subnets
        ([{}, {(LEAF[0], 0): {SYMBOL: 50}}], [], set()),
    ],
)
def test_what_rose_between_readings_is_judged(scan, saved, readings, said, findings):
    assert reasons(*scan, *saved(*map(ibqueryerrors, readings))) == (said, findings)


@pytest.mark.parametrize("names_from", ["scan", "snapshot", "report-port"])
def test_a_cable_is_named_once_for_both_ends(scan, saved, names_from):
    uplink = next((LEAF[0], port) for port, (peer, _) in LEAF[0].ports.items() if peer.is_switch)
    bad = {end: {SYMBOL: 5} for end in (LEAF, ADAPTER, uplink, LEAF[0].ports[uplink[1]])}
    cables = {"scan": scan, "snapshot": saved(run("discover", *scan).stdout), "report-port": []}[names_from]
    listed, _ = links(*cables, *saved(ibqueryerrors({}), ibqueryerrors(bad, report_port=not cables)))
    erring = {"rate": "4xNDR" if cables else None, "health": "errors", "reason": "SymbolErrorCounter rose by 10."}
    between = {
        "switch": "leaf-r001-1",
        "port": uplink[1],
        "peer_switch": "spine-p1-1",
        "peer_port": listed[1]["peer_port"],
    }
    assert listed == [CABLE | erring, between | erring]


def test_prefixes_and_two_runs_in_one_file(scan, saved):
    text = ibqueryerrors({LEAF: {SYMBOL: 1}}) + "$ sleep 600\n" + ibqueryerrors({LEAF: {SYMBOL: 8}}, report_port=True)
    prefixed = "".join(f"ufm01: {line}\n" for line in text.splitlines())
    assert reasons(*scan, *saved(prefixed))[0] == ["SymbolErrorCounter rose by 7."]


def test_a_port_that_was_not_read_did_not_start_from_zero(scan, saved):
    files = saved(ibqueryerrors({}, failures=3), ibqueryerrors({LEAF: {SYMBOL: 900}}))
    assert reasons(*scan, *files) == ([], {"links-unread", "link-in-doubt"})


def test_switches_that_are_left_out_have_no_errors(scan, saved):
    files = saved(ibqueryerrors({}), ibqueryerrors({LEAF: {SYMBOL: 900}}))
    assert links(*scan, *files, "--ib-exclude-switches=leaf-r00.-1")[0] == []
    assert links(*scan, *files, "--nodes=r002-c01")[0] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ibqueryerrors({}, failures=216), ":2: every query failed"),
        (ibqueryerrors({LEAF: {SYMBOL: 9}}).partition("##")[0], ":3: it is cut short"),
        (ibqueryerrors({ADAPTER: {SYMBOL: 90}}).replace("== 9", "== 9\n"), ":2: this line is wrapped"),
        ("Query SA failed: Connection timed out; sa call path_query failed\n", "no subnet manager"),
        ('Data Counters for 0x1 "leaf"\n', "prints no error counters"),
        (link_forms.db_csv(CLUSTER)[:-200], "PHY_DB16 has no end"),
        (link_forms.db_csv(CLUSTER).replace("PortNum2\n0x", "PortNum2\nzz"), "no number under nodeguid1"),
    ],
    ids=range(7),
)
def test_a_reading_that_is_none_is_refused(scan, saved, text, cause):
    assert cause in run("links", *scan, *saved(text), exit=2).stderr


def test_a_failed_reading_is_not_excused_as_one_hosts_bad_file(tmp_path):
    failed = save(tmp_path, "failed", ibqueryerrors({}, failures=216))
    assert "every query failed" in run("links", *sources(tmp_path, CLUSTER), f"--from=ufm01={failed}", exit=2).stderr


def test_counters_that_stop_being_read_stop_no_run_that_keeps_going(tmp_path):
    file = save(tmp_path, "errors", ibqueryerrors({LEAF: {SYMBOL: 9}}, report_port=True))
    timer = (
        "generate",
        "slurm",
        *sources(tmp_path, CLUSTER),
        "--from",
        file,
        "--keep-going",
        "--history",
        tmp_path / "h",
    )
    good = run(*timer)
    file.write_text(ibqueryerrors({}, failures=216))
    bad = run(*timer, exit=3)
    assert (bad.stdout, "last good reading" in " ".join(bad.stderr.split())) == (good.stdout, True)


def test_a_snapshot_has_the_earlier_reading(scan, saved):
    before, after = (saved(ibqueryerrors({LEAF: {SYMBOL: n}})) for n in (10, 50))
    old, new = (saved(run("discover", *scan, *each).stdout) for each in (before, after))
    rose = (["SymbolErrorCounter rose by 40."], set())
    assert reasons(*scan, *after, "--expected", old[1]) == reasons(*after, *old) == rose
    assert reasons(*new, "--expected", old[1]) == rose
    judged = saved(run("discover", *scan, *before, *after).stdout)
    assert reasons(*judged) == rose
    assert reasons(*judged, *after) == ([], set())


def test_a_history_adds_up_a_few_symbol_errors_and_forgets_old_ones(scan, saved, tmp_path, monkeypatch):
    def at(minutes, errors, *more):
        monkeypatch.setattr(reconcile, "now", lambda: datetime(2026, 1, 5, tzinfo=UTC) + timedelta(minutes=minutes))
        return reasons(*more, *saved(ibqueryerrors({LEAF: {SYMBOL: errors}})), "--history", tmp_path / "history")[0]

    assert at(0, 100, *scan) == at(10, 102, *scan) == []
    assert at(20, 104, *scan) == ["SymbolErrorCounter rose by 4."]
    assert at(30, 104, *scan) == at(200, 106, *scan) == at(200 + 1250, 130, *scan) == []
    assert at(1460, 500) == ["SymbolErrorCounter rose by 370."]
    [entry], _ = links("--history", tmp_path / "history")  # the counters alone have lost the history nothing
    assert entry.items() > CABLE.items()
    (tmp_path / "history/.link-counters").write_text("[")
    assert at(1470, 900, *scan) == []


def test_ibdiagnet_gives_the_fabric_its_counters_and_its_rates(scan, saved):
    clean = link_forms.db_csv(CLUSTER, {LEAF: 70000})
    assert paths(discover(*saved(clean))) == paths(discover(*scan))
    assert reasons(*saved(clean), "--expected", scan[1]) == ([], {"link-in-doubt"})
    narrow = link_forms.ends(CLUSTER, "r002-c03 mlx5_0")
    worse = saved(link_forms.db_csv(CLUSTER, {LEAF: 70100}, {OTHER: "4,11"}, narrow))
    assert reasons(*worse, "--expected", saved(clean)[1])[0][:2] == [
        "SymbolErrorCounter rose by 100.",
        "Its symbol bit error rate is 4e-11.",
    ]
    assert reasons(*worse)[0][1] == "It runs at 2x; its neighbours on that switch run at 4x."


@pytest.mark.parametrize(
    ("text", "health"),
    [
        (link_forms.mlxlink(), None),
        (link_forms.mlxlink({"Symbol BER": "3E-11"}), "errors"),
        (link_forms.mlxlink({"Symbol BER": "4E-14", "Symbol Errors": "1"}), None),
        (link_forms.mlxlink({"Effective Physical BER": "1E-9"}), "errors"),
        (link_forms.mlxlink(advice="Bad signal integrity"), "errors"),
        (link_forms.mlxlink({"Raw Physical BER": "2E-9"}, advice="Bad signal integrity"), None),
        (link_forms.mlxlink(state="Polling", advice="Negotiation failure"), "down"),
        (link_forms.mlxlink({"Symbol BER": "1E-1"}, state="Polling", advice="Cable is unplugged."), None),
    ],
    ids=range(8),
)
def test_mlxlink_is_judged_from_one_reading(scan, tmp_path, text, health):
    listed, _ = links(*scan, "--from", save(tmp_path, "r001-c02/mlx5_1.json", text))
    assert [(entry["switch"], entry["health"]) for entry in listed] == [("leaf-r001-1", health)] * bool(health)


def test_mlxlink_from_many_hosts_of_which_some_fail(scan, saved, tmp_path):
    def survey(downs):
        failed = json.dumps({"status": {"code": 1, "message": "Failed to open device"}})
        texts = {
            "r001-c02.example": f"mlx5_0\n{link_forms.mlxlink()}mlx5_1\n{link_forms.mlxlink({'Link Down Counter': downs})}",
            "r001-c03": failed,
            "r001-c04": "bash: mlxlink: command not found",
        }
        return "".join(f"{host}: {line}\n" for host, text in texts.items() for line in text.splitlines())

    [entry], found = links(*scan, *saved(survey("1"), survey("3")))
    assert entry == CABLE | {"rate": "4xNDR", "health": "errors", "reason": "Link Down Counter rose by 2."}
    assert found == {"links-unread"}
    bare = "# mlxlink -d mlx5_1 -c --json\n" + link_forms.mlxlink({"Symbol BER": "3E-11"})
    assert "HOST=FILE" in run("links", "--from=-", stdin=bare, exit=2).stderr
    both = ["--from", f"r001-c02={save(tmp_path, 'x', bare)}", *saved(*map(ibqueryerrors, [{}, {LEAF: {SYMBOL: 9}}]))]
    assert reasons(*scan, *both)[0] == ["SymbolErrorCounter rose by 9. Its symbol bit error rate is 3e-11."]


@pytest.mark.parametrize("odd", [{"width": "2x"}, {"speed": "IB-HDR"}])
def test_mlxlinks_rate_is_held_against_the_scan_or_else_its_like(scan, tmp_path, odd):
    def degraded(*others):
        listed, _ = links("--from", tmp_path / "mlx", *others)
        return [(entry["node"], entry["health"]) for entry in listed]

    for host in CLUSTER.hosts:
        save(tmp_path, f"mlx/{host}-mlx5_1.json", link_forms.mlxlink(**odd if host == "r001-c02" else {}))
    assert degraded() == degraded(*scan) == [("r001-c02", "degraded")]
    save(tmp_path, "mlx/r001-c03-mlx5_1.json", link_forms.mlxlink(**odd))
    assert (len(degraded()), len(degraded(*scan))) == (0, 2)


@pytest.mark.parametrize(
    "text",
    ["", "-E- Failed to open device: mlx5_1", link_forms.mlxlink()[:60], link_forms.mlxlink()[:200]],
    ids=range(4),
)
def test_one_hosts_bad_mlxlink_file_costs_the_others_nothing(scan, tmp_path, text):
    good = save(tmp_path, "mlx/r001-c02-mlx5_1.json", link_forms.mlxlink({"Symbol BER": "3E-9"}))
    bad = save(tmp_path, "mlx/r001-c03-mlx5_1.json", text)
    for given in ([tmp_path / "mlx"], [f"r001-c02={good}", f"r001-c03={bad}"]):
        listed, found = links(*scan, *froms(*given))
        assert ([entry["node"] for entry in listed], found) == (["r001-c02"], {"links-unread"})


def test_the_real_programs_on_ibsim(tmp_path, tools, saved):
    live = ("--provider=infiniband-bm", "--param=fanout=none", "--param=linkHealth=true", "--history", tmp_path / "h")

    def output_of(*command):
        return subprocess.run([tools / command[0], *command[1:]], capture_output=True, text=True, timeout=60).stdout

    def count(end, counter, value):
        rig.command(f'PerformanceSet "{end[0].id}"[{end[1]}] PortCounters.{counter}={value}')

    rig = Ibsim(CLUSTER, tmp_path, "r002-c04 mlx5_1")
    try:
        rig.put_on_path(tools)
        (tools / "ibqueryerrors").rename(tools / "real")
        script(tools / "ibqueryerrors", f'echo "$@" >> {tmp_path}/asked; exec {tools}/real "$@"')
        assert "every query failed" in run("links", *live, exit=3).stderr
        rig.assign_addresses()
        count(OTHER, SYMBOL, 700)
        assert links(*live) == ([], {"link-in-doubt"})
        before = output_of("real", "--skip-sl")

        for end in (LEAF, ADAPTER):
            count(end, DOWNED, 2)
        count(LEAF, SYMBOL, 40)
        rig.command(f'Unlink "{CLUSTER.devices["r001-c04 mlx5_0"].id}"[1]')
        rig.assign_addresses()
        listed, _ = links(*live)
        assert [(entry["node"], entry["adapter"], entry["health"]) for entry in listed] == [
            ("r001-c02", "mlx5_1", "errors"),
            ("r001-c04", "mlx5_0", "down"),
        ]
        assert listed[0]["reason"] == "SymbolErrorCounter rose by 40, LinkDownedCounter by 2 at both ends."
        after = output_of("real", "--skip-sl", "--details")
        assert f"[{SYMBOL} == 700]" in after  # nothing was cleared
        from_files, _ = links(*saved(output_of("iblinkinfo", "-l"), before, after))
        assert (from_files[0], from_files[1]["health"]) == (listed[0], "down")

        rig.command(f'Error "{OTHER[0].id}" 100 18')  # PortCounters, and also SwitchInfo
        assert reasons(*live) == ([listed[1]["reason"]], {"links-unread", "ib-partial-scan"})
    finally:
        rig.stop()
    assert set((tmp_path / "asked").read_text().split()) == {"--skip-sl", "--report-port", "--data"}


@pytest.mark.parametrize("as_a_directory", [True, False])
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"result": {"outp',
        b"\x1f\x8b\x08\0cut short",
        b"bash: mlxlink: command not found\n",
        b"ssh: connect to host n2 port 22: No route to host\n",
        b"ibwarn: [12] mad_rpc_open_port: can't open UMAD port ((null):0)\n",
    ],
    ids=range(6),
)
def test_a_bad_file_among_mlxlinks_stops_nothing_and_blames_no_other_program(tmp_path, content, as_a_directory):
    good, bad = save(tmp_path, "n1-mlx5_0.json", link_forms.mlxlink(state="Polling")), tmp_path / "n2-mlx5_0.json"
    bad.write_bytes(content)
    result = run("links", "--json", *(froms(tmp_path) if as_a_directory else froms(bad, good)), exit=1)
    assert ([entry["node"] for entry in json.loads(result.stdout)], codes(result)) == (["n1"], {"links-unread"})
    assert str(bad) in result.stderr
    assert "ibnetdiscover" not in result.stderr
    assert "nvidia-smi" not in result.stderr
    run("links", *froms(good, tmp_path / "n3-mlx5_0.json"), exit=2)  # a name that is mistyped is no damage
