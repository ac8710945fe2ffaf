"""How to ask Loki and Prometheus. Sites name their labels differently, so these are settings."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote_plus

from pydantic import Field

from topolabel.base import clock, hostlist
from topolabel.base.errors import SourceError
from topolabel.base.hostnames import short_name
from topolabel.base.settings import Duration, Settings
from topolabel.clients import http
from topolabel.collectors.contract import CollectorParams, CollectorRequest

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, PoolManager

# Proxies refuse a URL over 8 KB, and Loki 2 a query over 5,120 bytes.
_HOST_BYTES = 1800
LabelName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class QuerySettings(CollectorParams):
    MAIN_KEY = "url"

    url: str | None = Field(default=None, pattern=r"^https?://[^/@\s]+(/\S*)?$")
    selector: str = ""  # more label matchers, such as cluster="a"
    tenant: str | None = None
    token_file: str | None = None
    timeout: Duration = 30

    def locations(self) -> list[str]:
        return [http.origin(self.url)] if self.url else []

    def get(self, pool: "PoolManager", route: str, query: dict[str, Any]) -> list[Any]:
        """The `result` list that both APIs answer with."""
        url = (self.url or "").rstrip("/")
        headers = {"X-Scope-OrgID": self.tenant} if self.tenant else {}
        try:
            headers |= (
                {"Authorization": f"Bearer {Path(self.token_file).read_text().strip()}"} if self.token_file else {}
            )
        except (OSError, ValueError):
            raise SourceError(f"cannot read the token file {self.token_file}") from None
        response = http.request(pool, "GET", url + route, query=query, headers=headers, timeout=self.timeout, retries=2)
        if response.status != 200:
            raise SourceError(f"{http.origin(url)} answered {response.status}: {_refusal(response)}")
        return list(http.json_of(response, http.origin(url))["data"]["result"])

    def matchers(self, label: str, hosts: Sequence[str]) -> str:
        return ",".join(filter(None, [host_matcher(label, hosts), self.selector]))


class WorkloadLogs(Settings):
    """How Loki's labels name a pod."""

    selector: str = ""  # more label matchers
    namespace_label: LabelName = "namespace"
    pod_label: LabelName = "pod"


def _refusal(response: "BaseHTTPResponse") -> str:
    said = response.data[:200].decode(errors="replace")
    if "no org id" in said.lower():
        return "no org id; it serves several tenants, so set `tenant` in its settings"
    if response.status in (401, 403):
        return f"{response.reason}; check `tokenFile` and `tenant` in its settings"
    return said if response.status in (400, 422) else str(response.reason)


def host_matcher(label: str, hosts: Sequence[str]) -> str:
    """A store may know a host by its short or its full name, in either case, and with a port."""
    return f"{label}=~{any_of([*map(short_name, hosts)], '(?i)({})([.:].*)?')}"


def any_of(texts: Sequence[str], frame: str = "{}") -> str:
    """A quoted RE2 pattern in which every text stands for itself."""
    escaped = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text) for text in texts)
    return json.dumps(frame.format("|".join(escaped)), ensure_ascii=False)


def batches(texts: Iterable[str], size: int = _HOST_BYTES) -> Iterator[list[str]]:
    """Lists of which `any_of` takes at most `size` bytes of a URL."""
    batch: list[str] = []
    used = 0
    for text in texts:
        length = len(quote_plus(any_of([text])[1:-1] + "|"))
        if batch and used + length > size:
            yield batch
            batch, used = [], 0
        batch.append(text)
        used += length
    if batch:
        yield batch


def without_port(host: str) -> str:
    return re.sub(r":[0-9]+$", "", host)


def absent(hosts: Iterable[str], seen: Collection[str]) -> list[str]:
    """The hosts that are not among those seen, however the store spells them."""
    keys = {short_name(without_port(host)).casefold() for host in seen}
    return [host for host in hosts if short_name(host).casefold() not in keys]


def require_every_host(request: CollectorRequest, seen: Collection[str], what: str, check: str) -> None:
    """A store that knows nothing of a host must not pass for one that saw no fault on it."""
    if not request.job_hosts:
        raise SourceError("it was not asked, because the job's nodes are not known")
    if missing := absent(request.job_hosts, seen):
        total = len(request.job_hosts)
        share = "any" if len(missing) == total else str(len(missing))
        raise SourceError(
            f"it holds no {what} for {share} of the job's hosts ({hostlist.brief(missing)}) from "
            f"{clock.stamp(request.start)} to {clock.stamp(request.end)}; check {check}"
        )
