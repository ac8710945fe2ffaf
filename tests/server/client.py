"""Bodies for the attribution API, and a caller of a real server process."""

import json
from datetime import UTC, datetime

import urllib3

from tests.rigs import eventually
from topolabel.demo.incidents import END, START


class Client:
    def __init__(self, server, **headers):
        self.server = server
        self.pool = urllib3.PoolManager(
            maxsize=50, timeout=120, retries=False, headers={"Content-Type": "application/json"} | headers
        )
        eventually(lambda: server.status("/healthz") == 200, "the server's start")

    def __call__(self, method, route, body=None, status=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        response = self.pool.request(method, self.server.url + route, body=data)
        assert response.status == status if status else response.status < 300, (response.status, response.data)
        return (
            response.json()
            if "json" in response.headers.get("Content-Type", "") and response.data
            else response.data.decode()
        )

    def result(self, body, status=200):
        """Of one of Topograph's generate requests."""
        route = f"/v1/topology?uid={self('POST', '/v1/generate', body, 202)}"
        eventually(lambda: self.pool.request("GET", self.server.url + route).status != 202)
        assert self("POST", "/v1/lookup", body, status) == self("GET", route, status=status)
        return self("GET", route, status=status)

    def open(self, nodes, **workload):
        return "/v2/attributor/" + self("POST", "/v2/attributor", create(nodes, **workload), 201)["attributor_id"]


def create(nodes, **workload):
    start, end = (datetime.fromtimestamp(moment, UTC).isoformat() for moment in (START, END))
    required = {
        "id": "1",
        "type": "slurm",
        "job_start_time": start,
        "job_end_time": end,
        "timezone": "UTC",
        "status": "FAILED",
    }
    required |= {
        "nodes": {node: [rank] for rank, node in enumerate(nodes)},
        "name": "train",
        "username": "alice",
        "framework": "",
    }
    return {"workload": required | workload, "metadata": {"cluster": "c", "agent": "a", "tenant": "t", "ruleset": ""}}


def observation(lines, source="syslog", **context):
    entries = [
        {"body": line.text, "ts": int(line.time * 1e9), "resources": [{"kind": "node", "hostname": line.host}]}
        for line in lines
    ]
    return {
        "context": {"time_interval": {"start": None, "end": None}, "source": source} | context,
        "body": json.dumps(entries),
    }
