import json
from types import SimpleNamespace

import pytest

from tests.rigs.loopback import serving
from tests.support import RACK_A, blocks, codes, discover, found, paths, run, save, states
from topolabel.model import label_keys as keys

KEY = "secret_key_123"
NVLINK = [{"domain_id": "d1", "clique_id": "7"}, {"domainId": "d1", "cliqueId": 0}, None, {"domain_id": "d1"}, "odd"]


@pytest.fixture
def cloud(monkeypatch):
    cloud = SimpleNamespace(requests=[], fault=lambda request: None, valid={KEY}, exchanges=[], lifetime=3600)
    items = cloud.items = [
        {"id": f"id{n}", "networkPath": [{"id": f"leaf{n % 2}"}, {"id": "spine"}], "nvlink": link}
        for n, link in enumerate(NVLINK)
    ]

    def answer(request):
        cloud.requests.append(request)
        if fault := cloud.fault(request):
            return fault
        if request.path == "/api/v1/oidc/token":
            cloud.exchanges.append(json.loads(request.body))
            cloud.valid = {f"short-lived-{len(cloud.exchanges)}"}
            return 200, {"data": {"access_token": min(cloud.valid), "expires_in": cloud.lifetime}}
        if (token := request.headers["Authorization"].removeprefix("Bearer ")) not in cloud.valid:
            return 401, {"error": {"code": "global/invalid-api-key", "message": f"{token} is invalid"}}
        assert (request.query["workspace_id"], request.query["region"]) == ("w 1", "us-east-3")
        start = int(request.query.get("page_token", 0))
        return 200, {"data": items[start : start + 2], "page_token": str(start + 2) if start + 2 < len(items) else None}

    monkeypatch.setattr("urllib3.util.retry.Retry.sleep", lambda *arguments: None)
    monkeypatch.setenv("LAMBDA_API_KEY", KEY)
    with serving(answer) as url:
        cloud.base = ["--provider=lambdai", f"--param=url={url}", "--param=workspaceId=w 1"]
        cloud.options = [*cloud.base, "--param=region=us-east-3"]
        yield cloud


def test_pages_throttling_and_a_lenient_nvlink_field(cloud):
    cloud.fault = lambda request: len(cloud.requests) in (2, 3) and (429, {}, {"Retry-After": "1"})
    snapshot = discover(*cloud.options)
    assert list(states(snapshot).values()) == ["d1.7", "d1.0", "unknown", "unknown", "unknown"]
    assert paths(snapshot)["id3"] == ["leaf1", "spine"]
    assert "nvlink-unreadable" in {finding["code"] for finding in snapshot["findings"]}


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ((429, {}), "throttled"),
        ((403, {"error": {"code": "global/account-inactive"}}), "forbidden"),
        ((404, {}), "unsupported"),
        ((401, {"error": {"message": KEY}}), "bad credentials"),
        ((200, b"<html>"), "not JSON"),
        ((200, {"data": [], "page_token": "2"}), "does not end"),
        ((200, {}), "not a `data` list"),
    ],
)
def test_a_listing_that_fails_part_way_prints_nothing(cloud, fault, said):
    cloud.fault = lambda request: "page_token" in request.query and fault
    result = run("discover", *cloud.options, exit=3)
    assert (result.stdout, said in result.stderr, KEY in result.stderr) == ("", True, False)
    assert len(cloud.requests) < 10


def test_a_redirect_is_not_followed(cloud):
    elsewhere = []
    with serving(lambda request: elsewhere.append(request) or (200, {"data": []})) as url:
        cloud.fault = lambda request: (307, {}, {"Location": url + request.path})
        assert "redirect" in run("discover", *cloud.options, exit=3).stderr
    assert not elsewhere


def test_workload_identity(cloud, tmp_path, monkeypatch):
    monkeypatch.delenv("LAMBDA_API_KEY")
    assert "no credentials" in run("discover", *cloud.options, exit=3).stderr
    monkeypatch.setenv("LAMBDA_IDENTITY_LRN", f"lrn:iam:identity:{tmp_path.name}")
    monkeypatch.setenv("LAMBDA_WORKLOAD_IDENTITY_TOKEN_FILE", str(save(tmp_path, "jwt", "first\n")))
    discover(*cloud.options)
    discover(*cloud.options)
    assert [exchange["token"] for exchange in cloud.exchanges] == ["first"]
    # Revoked: one retry, with the rotated file. The new token is within five minutes of its end, so each page renews it.
    save(tmp_path, "jwt", "second")
    cloud.valid, cloud.lifetime = set(), 200
    discover(*cloud.options)
    assert [exchange["token"] for exchange in cloud.exchanges] == ["first", *["second"] * 3]
    cloud.fault = lambda request: request.method == "GET" and (401, {})
    run("discover", *cloud.options, exit=3)
    assert len(cloud.exchanges) == 6


def test_slurm_names_from_a_map_and_the_gpus_win(cloud, tmp_path, monkeypatch):
    monkeypatch.delenv("LAMBDA_API_KEY")
    config = save(tmp_path, "config.yaml", f"credentialsPath: {save(tmp_path, 'secrets.yaml', f'token: {KEY}')}\n")
    names = save(tmp_path, "names.txt", "id0: n1\nid1: n2\n")
    result = run(
        "generate",
        "slurm",
        *cloud.options,
        "--config",
        config,
        f"--param=nameMap={names}",
        "--from=-",
        stdin=f"n2: {RACK_A}, 3\n",
    )
    assert blocks(result.stdout) == {"d1.7": ["n1"], f"{RACK_A}.3": ["n2"]}
    assert "sources-disagree" in codes(result)


def test_kubernetes_nodes_are_joined_by_provider_id(cloud, kube):
    nodes = {"n1": {"topology.kubernetes.io/region": "us-east-3"}, "n2": {}, "n3": {}}
    kube.add_nodes(nodes, {"n1": "lambda://id0", "n2": "lambda://id1"})
    snapshot = discover(*cloud.base)
    assert (found(snapshot, "no-region"), found(snapshot, "no-instance-id")) == (["n2"], ["n3"])
    run("label", *cloud.base)
    assert kube.values(keys.ACCELERATOR) == {"n1": "d1.7", "n2": "d1.0", "n3": None}
    written = kube.versions()
    run("label", *cloud.base)
    assert kube.versions() == written


def test_an_id_in_the_shape_of_a_clique_is_not_taken_for_a_vanished_label(cloud, kube):
    cloud.items[0]["nvlink"] = cloud.items[0]["nvlink"] | {"domain_id": RACK_A}
    kube.add_nodes({"n1": {"topology.kubernetes.io/region": "us-east-3"}}, {"n1": "lambda://id0"})
    for _ in range(2):
        run("label", *cloud.base, "--hold=0s")
        assert kube.values(keys.ACCELERATOR) == {"n1": f"{RACK_A}.7"}


def test_gaps_placeholders_and_trimming(cloud):
    hops = [["l1", "s1", "c1"], ["l1", None, "c1"], ["l2", "s1"], ["N/A", "s1", "c1"], ["none"]]
    for item, own in zip(cloud.items, hops, strict=True):
        item["networkPath"] = [{"id": hop} for hop in own]
    expected = [["l1", "s1", "c1"], ["l1", "s1", "c1"], ["l2", "s1", "c1"], ["leaf-of-id3", "s1", "c1"], []]
    for trim in range(3):
        snapshot = discover(*cloud.options, f"--param=trimTiers={trim}")
        assert list(paths(snapshot).values()) == [path[: 3 - trim] for path in expected]
        assert (states(snapshot)["id0"], found(snapshot, "placeholder-id")) == ("d1.7", ["id3", "id4"])


def test_while_lambda_fails_only_its_listing_is_old(cloud, kube, tmp_path):
    command = ("label", *cloud.options, "--keep-going", "--history", tmp_path)
    kube.add_nodes({"n1": {}}, {"n1": "lambda://id0"})
    run(*command)
    cloud.fault = lambda request: (403, {})
    kube.add_nodes({"n2": {}}, {"n2": "lambda://id1"})
    assert "source-failed" in codes(run(*command, exit=3))
    assert kube.values(keys.ACCELERATOR) == {"n1": "d1.7", "n2": "d1.0"}
