"""`--provider lambdai`: Lambda's topology API. Its `nvlink` field has never been seen filled in.

One page of the listing:

    {"data": [{"id": "0a1b2c", "networkPath": [{"id": "leaf-1"}, {"id": "spine-1"}], "nvlink": null}],
     "page_token": null}
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import urllib3
from pydantic import Field

from topolabel.base import table
from topolabel.base.errors import InputError, SourceError
from topolabel.base.hostlist import brief
from topolabel.clients import http
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.nodes import Node, State
from topolabel.model.readings import Aspect, Reading, Trust, evident_aspects
from topolabel.providers.clouds import credentials, naming, switch_ids
from topolabel.providers.clouds.naming import CloudParams
from topolabel.providers.gpu import gpu_state
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_TOKEN_FILE = "/var/run/secrets/lambda.ai/serviceaccount/token"
_REFRESH_EARLY = 300  # seconds
_MAX_PAGES = 10_000
_FAILURES = {
    401: "bad credentials; check the API key, or the identity and its audience",
    403: "forbidden; check that the account is active and may read this workspace",
    404: "unsupported; check url, region and workspaceId",
    429: "throttled even after retries; try again later",
}
# (url, identity) -> the token, and when to replace it. The controller reads many times in a token's life.
_tokens: dict[tuple[str, str], tuple[str, float]] = {}


class Params(CloudParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "workspaceId")

    workspace_id: str | None = None
    # Secrets travel only over TLS, or to this machine.
    url: str = Field(
        "https://cloud.lambda.ai", pattern=r"^(https://[^/@]+|http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?)(/.*)?$"
    )


class _Api:
    def __init__(self, url: str, key: str | None) -> None:
        self.url = url.rstrip("/")
        self.key = key
        self.identity = os.environ.get("LAMBDA_IDENTITY_LRN") or os.environ.get("LAMBDA_ROLE_LRN") or ""
        self.pool = urllib3.PoolManager()
        if not (key or self.identity):
            raise SourceError("Lambda: no credentials; set LAMBDA_API_KEY or credentialsPath, or use workload identity")

    def get(self, route: str, query: dict[str, Any]) -> Any:
        response = self._send(route, query, self.key or self._token(renew=False))
        if response.status == 401 and not self.key:  # the stored token may have been revoked
            response = self._send(route, query, self._token(renew=True))
        return _answer(response, "the topology call")

    def _send(self, route: str, query: dict[str, Any], bearer: str) -> urllib3.BaseHTTPResponse:
        headers = {"Authorization": f"Bearer {bearer}"}
        return http.request(self.pool, "GET", self.url + route, query=query, headers=headers)

    def _token(self, renew: bool) -> str:
        token, replace_at = _tokens.get((self.url, self.identity), ("", 0))
        if renew or time.time() >= replace_at:
            token, lifetime = self._exchange()
            _tokens[self.url, self.identity] = token, time.time() + max(lifetime - _REFRESH_EARLY, 0)
        return token

    def _exchange(self) -> tuple[str, float]:
        """Trades the workload identity for an API token. Returns the token and its lifetime in seconds."""
        file = os.environ.get("LAMBDA_WORKLOAD_IDENTITY_TOKEN_FILE") or _TOKEN_FILE
        try:  # it rotates, so it is read each time
            body = {"token": Path(file).read_text(errors="replace").strip(), "identity_lrn": self.identity}
        except OSError as error:
            raise SourceError(f"Lambda: cannot read the workload identity token {file}: {error.strerror}") from None
        answer = _answer(
            http.request(self.pool, "POST", f"{self.url}/api/v1/oidc/token", body=body), "the token exchange"
        )
        data = answer.get("data")
        if not isinstance(data, dict) or not isinstance(data.get("access_token"), str):
            raise SourceError("Lambda: the token exchange gave no access_token")
        with suppress(KeyError, TypeError, ValueError):
            return data["access_token"], datetime.fromisoformat(data["expires_at"]).timestamp() - time.time()
        return data["access_token"], gpu_state.number(str(data.get("expires_in"))) or 3600


def _answer(response: urllib3.BaseHTTPResponse, what: str) -> Any:
    """The server's own message is never shown, since it may quote the key."""
    if response.status != 200:
        if 300 <= response.status < 400:
            advice = "a redirect, which is never followed; set url to the right address"
        else:
            advice = _FAILURES.get(response.status, "failed; try again later")
        raise SourceError(f"Lambda answered {what} with {response.status}: {advice}")
    answer = http.json_of(response, "Lambda")
    if not isinstance(answer, dict):
        raise SourceError(f"Lambda answered {what} with JSON of an unknown shape")
    return answer


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    secrets = credentials.load(request)
    workspace = params.workspace_id or secrets.get("workspaceid")
    if not workspace:
        raise InputError("lambdai: give --param workspaceId=...")
    known = naming.find(params, request, "lambda", ask_slurm=False)
    if known.is_lost:
        return []

    def ask() -> list[Reading]:
        api = _Api(params.url, secrets.get("token") or os.environ.get("LAMBDA_API_KEY", "").strip())
        regions = sorted(set(params.region or known.regions(request)))
        if not regions:
            raise InputError("lambdai: give --param region=...")
        query = {"workspace_id": workspace, "page_size": request.page_size or 200}
        return [_reading([item for region in regions for item in _listing(api, query | {"region": region})], params)]

    listings = map(known.narrow, request.read_part("listing", ask))
    return [*known.readings, *(replace(listing, covers=_covers(listing.nodes)) for listing in listings)]


def _covers(nodes: Sequence[Node]) -> frozenset[Aspect]:
    return evident_aspects(nodes) | {Aspect.SWITCHES}


def _reading(items: list[dict[str, Any]], params: Params) -> Reading:
    instances = {item["id"]: {table.column_key(key): value for key, value in item.items()} for item in items}
    nodes = [_instance(name, fields.get("nvlink")) for name, fields in instances.items()]
    findings = []
    if incomplete := [node.name for node in nodes if instances[node.name].get("nvlink") and node.unread]:
        message = (
            f"Instances {brief(incomplete)}: Lambda's nvlink field lacks a domain or a clique, "
            "so it gives no partition."
        )
        findings.append(warning(codes.NVLINK_UNREADABLE, message))
    hops = {name: _hops(fields.get("networkpath")) for name, fields in instances.items()}
    listing = Reading(source="Lambda", trust=Trust.API, nodes=nodes, findings=findings)
    return switch_ids.with_switches(listing, hops, params, top_first=False)


def _listing(api: _Api, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
    seen: set[str] = set()
    while len(seen) < _MAX_PAGES:
        page = api.get("/api/v1/topology/instance", query)
        items = page.get("data")
        if items is None and "data" in page:  # `"data": null` is an empty page
            items = []
        if not isinstance(items, list) or not all(_has_id(item) for item in items):
            raise SourceError("Lambda's listing is not a `data` list of instances with ids")
        yield from items
        if not (token := page.get("page_token")):
            return
        if str(token) in seen:
            break
        seen.add(str(token))
        query = query | {"page_token": token}
    raise SourceError("Lambda's listing does not end: its page tokens repeat")


def _has_id(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str)


def _instance(name: str, nvlink: Any) -> Node:
    node = Node(name, instance_id=name)
    ids = {table.column_key(key): _text(value) for key, value in nvlink.items()} if isinstance(nvlink, dict) else {}
    domain, clique = ids.get("domainid"), ids.get("cliqueid")
    if not (domain and clique):
        return node._replace(domain=domain or None)
    judged = gpu_state.from_partition_id(node.name, f"{domain}.{clique}")
    if judged.state is not State.OK:
        return node._replace(state=judged.state)
    return node._replace(state=State.OK, domain=judged.domain or domain, partition=judged.partition)


def _hops(network_path: Any) -> list[str | None]:
    """The path is leaf first."""
    if not isinstance(network_path, list):
        return []
    return [_text(hop.get("id") if isinstance(hop, dict) else hop) or None for hop in network_path]


def _text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int) and not isinstance(value, bool) else ""
