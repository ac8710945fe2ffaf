import json
import subprocess

import urllib3
import yaml

from tests.rigs import eventually, program
from tests.rigs.loopback import serving
from tests.scenarios import scenario
from tests.server.client import Client
from tests.support import RACK_A, ROOT, blocks, run, save, sources
from topolabel.model import label_keys as keys


def slurm(**params):
    return {"engine": {"name": "slurm", "params": params}}


def test_slurm_from_the_servers_own_sources(serve):
    call = serve()
    assert call("GET", "/healthz") == "OK\n"
    assert "SwitchName=leaf-r001-0" in call.result(slurm())
    named = call.result(
        slurm(
            plugin="topology/block", blockSizes=[18], blockName={"nodeNameRegexp": r"^r0*(\d+)", "format": "rack${1}"}
        ),
    )
    assert list(blocks(named)) == ["rack1", "rack2"]
    chosen = slurm(plugin="topology/block") | {"nodes": [{"region": "local", "instances": {"i-1": "r001-c01"}}]}
    assert list(blocks(call.result(chosen)).values()) == [["r001-c01"]]
    several = {
        "a": {"plugin": "topology/block", "nodes": ["r001-c[01-04]"]},
        "b": {"plugin": "topology/flat", "clusterDefault": True},
    }
    assert [entry["topology"] for entry in yaml.safe_load(call.result(slurm(topologies=several)))] == ["b", "a"]
    assert "no node" in call.result(slurm() | {"nodes": [{"instances": {"i-1": "elsewhere"}}]}, 400)
    assert "r002-c18" in call("GET", "/")
    subprocess.run([program("promtool"), "check", "metrics"], input=call("GET", "/metrics"), text=True, check=True)


def test_refusals_name_their_cause(serve, tmp_path):
    call = serve(config="requestAggregationDelay: 1h")
    for body, status, said in (
        (b"{", 400, "JSON"),
        ({}, 400, "no engine"),
        ({"engine": {"name": "pbs"}}, 400, "pbs"),
        (slurm() | {"provider": {"name": "nimbus"}}, 400, "nimbus"),
        (slurm(fakeNodePool="f[1-9]"), 400, "fakeNodePool"),
        (slurm(configUpdateMode="some"), 400, "configUpdateMode"),
        (slurm() | {"provider": {"name": "dra", "params": {"accelerator": {"source": "none"}}}}, 400, "accelerator"),
        ({"engine": {"name": "graph", "params": {"topologyConfigPath": "x"}}}, 403, "topologyConfigPath"),
        (slurm(blockSizes=[4, 12]), 400, "power of two"),
        (slurm(topologyConfigPath=str(tmp_path / "x")), 403, "topologyConfigPath"),
        (slurm(reconfigure=True), 403, "reconfigure"),
        (slurm() | {"provider": {"name": "lambdai", "params": {"lambdai.url": call.server.url}}}, 403, "url"),
        (slurm() | {"provider": {"name": "aws", "params": {"nameMap": str(tmp_path)}}}, 403, "nameMap"),
    ):
        assert said in call("POST", "/v1/generate", body, status)
    call("GET", "/v1/generate", status=405)
    call("GET", "/v1/topology", status=400)
    assert call("GET", "/v1/topology?uid=U", status=404) == "request ID U not found\n"
    call("POST", "/v1/lookup", slurm(), 404)
    call("GET", f"/v1/topology?uid={call('POST', '/v1/generate', slurm(), 202)}", status=202)
    Client(call.server, Origin="https://elsewhere.example")("POST", "/v1/generate", slurm(), 403)


def test_what_the_config_allows(serve, tmp_path):
    items = [{"id": "id1", "networkPath": [{"id": "leaf"}]}]
    with serving(
        lambda request: (200, {"data": items}) if request.headers["Authorization"] == "Bearer k3y" else (401, {})
    ) as url:
        call = serve(config=json.dumps({"server": {"allowPaths": [f"{tmp_path}/t.conf"], "allowUrls": [url]}}))
        provider = {"name": "lambdai", "creds": {"token": "k3y", "workspaceId": "w"}, "params": {"url": url}}
        body = slurm(topologyConfigPath=f"{tmp_path}/t.conf") | {
            "provider": provider,
            "nodes": [{"region": "r", "instances": {"id1": "n1"}}],
        }
        assert call.result(body) == "OK\n"
        assert "SwitchName=leaf Nodes=n1" in (tmp_path / "t.conf").read_text()
        assert "bad credentials" in call.result(
            body | {"provider": provider | {"creds": {"token": "x", "workspaceId": "w"}}}, 502
        )
    assert "k3y" not in call.server.log.read_text()


def test_the_kubernetes_engines_and_the_chart(kube, serve):
    kube.add_nodes({"n1": {keys.GPU_CLIQUE: f"{RACK_A}.1", "pool": "a"}, "n2": {keys.GPU_CLIQUE: f"{RACK_A}.1"}})
    kube.add_pod("w-0", "n1", "served", labels={"app": "slurmd"})
    call, provider = serve(), {"provider": {"name": "dra"}}
    assert call.result(provider | {"engine": {"name": "k8s", "params": {"nodeSelector": {"pool": "a"}}}}) == "OK\n"
    assert kube.values(keys.ACCELERATOR) == {"n1": f"{RACK_A}.1", "n2": None}
    params = {
        "namespace": "served",
        "podSelector": {"matchLabels": {"app": "slurmd"}},
        "plugin": "topology/block",
        "topologyConfigPath": "topology.conf",
    }
    call.result(provider | {"engine": {"name": "slinky", "params": params}})
    assert (
        "Nodes=w-0" in kube.api("GET", "/api/v1/namespaces/served/configmaps/slurm-topology")["data"]["topology.conf"]
    )
    text = kube.tool(
        "helm",
        "template",
        "t",
        ROOT / "deploy/chart",
        "-n",
        "served",
        "--set=agent.enabled=false,server.enabled=true,server.tokenSecret=s",
    )
    assert "persistentvolumeclaim/topolabel-server" in kube.tool(
        "kubectl", "apply", "--validate=strict", "--dry-run=server", "-f", "-", stdin=text
    )


def test_a_token_and_tls(serve, daemon, tmp_path):
    assert "--token-file" in run("serve", "--listen=0.0.0.0:0", "--db", tmp_path / "db", exit=2).stderr
    call = serve("--token-file", save(tmp_path, "token", "s3cret\n"))
    call("GET", "/", status=401)
    Client(call.server, Authorization="Bearer s3cret")("GET", "/openapi.json", status=200)
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *make.split()], cwd=tmp_path, check=True, capture_output=True)
    secure = daemon("serve", "--db", tmp_path / "db2", "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key")
    eventually(lambda: "listening" in secure.log.read_text())
    assert (
        urllib3.PoolManager(ca_certs=str(tmp_path / "cert"))
        .request("GET", secure.url.replace("http", "https") + "/healthz")
        .data
        == b"OK\n"
    )
    assert secure.terminate() == 0


def test_generate_tells_its_warnings_and_records_history(daemon, tmp_path):
    conf, history = tmp_path / "topology.conf", tmp_path / "history"
    config = save(tmp_path, "config.yaml", json.dumps({"server": {"allowPaths": [str(conf)]}}))
    given = (*sources(tmp_path, scenario("waiting tray")), "--config", config, "--history", history)
    call = Client(daemon("serve", *given, "--db", tmp_path / "db"))
    call.result(slurm() | {"nodes": [{"instances": {"i-1": "r001-c01"}}]})
    eventually(lambda: list(history.glob("*.json")), "the timer's first entry")
    body = slurm(plugin="topology/block", topologyConfigPath=str(conf), slurmVersion="25.05")
    assert call.result(body) == "OK\n"
    assert [len(json.loads(entry.read_text())["nodes"]) for entry in history.glob("*.json")] == [144], "and no part"
    uid = call("POST", "/v1/generate", body, 202)
    call.result(body)
    found = [finding["code"] for finding in call("GET", f"/v1/findings?uid={uid}")]
    assert found == ["node-pending", "short-partition", "no-block"]
    assert call.server.get(f"/v1/topology?uid={uid}").headers["Topolabel-Warnings"] == "3"
    assert all(f"[{code}]" in call.server.log.read_text() for code in found)


def test_a_request_sets_only_what_its_provider_marks_as_safe(serve):
    call = serve(config="{requestAggregationDelay: 1h, server: {allowParams: [fanout]}}")
    for name, params, status in (
        ("infiniband-bm", {"ports": "mlx5_0"}, 403),
        ("infiniband-bm", {"infiniband-bm.concurrency": 1000}, 403),
        ("infiniband-k8s", {"namespace": "kube-system"}, 403),
        ("labels", {"domainWhen": {"a": "b"}}, 403),
        ("infiniband-bm", {"fanout": "none"}, 202),
        ("aws", {"region": "us-east-1"}, 202),
        ("labels", {"preset": "gke"}, 202),
    ):
        call("POST", "/v1/generate", slurm() | {"provider": {"name": name, "params": params}}, status)


def test_a_request_is_known_by_what_it_means_after_the_defaults(serve, tmp_path):
    settings = {"engine": "slurm", "engineParams": {"plugin": "topology/block", "blockSizes": [18]}}
    settings |= {"env": {"PATH": str(tmp_path)}, "ssl": {"cert": "c", "key": "k", "ca_cert": "a"}}
    call = serve(config=json.dumps(settings))
    text = call.result({})
    for body in (slurm(), slurm(blockSizes=[18]), {"engine": {"params": {"plugin": "topology/block"}}}):
        assert call("POST", "/v1/lookup", body, 200) == text
    call("POST", "/v1/lookup", slurm(blockSizes=[9]), 404)
    graph = json.loads(call.result({"engine": {"name": "graph"}}))["instances"]
    assert (len(graph), graph[0]["network_layers"][0]) == (36, "leaf-r001-0")


def test_the_history_is_recorded_though_no_one_asks(daemon, tmp_path):
    source, history = save(tmp_path, "map.txt", f"n1: {RACK_A}.1\n"), tmp_path / "history"
    daemon("serve", "--from", source, "--history", history, "--db", tmp_path / "db", "--interval=200ms")
    eventually(lambda: list(history.glob("*.json")))
    save(tmp_path, "new.txt", f"n1: {RACK_A}.2\n").replace(source)
    eventually(lambda: len(list(history.glob("*.json"))) == 2)
