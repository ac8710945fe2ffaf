"""`--provider netq`: the switches from NetQ, and the NVLink partitions from NMX-M at the same address."""

from contextlib import suppress
from typing import Literal

from pydantic import model_validator

from topolabel.base.errors import SourceError
from topolabel.base.settings import CommaList
from topolabel.clients.http import HttpError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers.api import JsonApi, TlsParams, basic_auth
from topolabel.providers.managers import login
from topolabel.providers.managers.netq import topology
from topolabel.providers.managers.netq.client import ABSENT, NetqClient
from topolabel.providers.managers.nmx import nmx_m
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_REFUSED = (401, 403)


class Params(TlsParams):
    SAFE_IN_A_REQUEST = ("premises", "only")

    api_url: str | None = None
    url: str | None = None  # the same, as the other providers call it
    premises: CommaList = ()
    only: Literal["switches", "nvlink"] | None = None

    @model_validator(mode="after")
    def _has_an_address(self) -> "Params":
        if not (self.api_url or self.url):
            raise ValueError("give its address as apiUrl")
        return self


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    """A server may have only one of the two APIs. Under `--keep-going`, one that fails costs the other nothing."""
    server = _Server(params, request)
    readings = []
    if params.only != "nvlink":
        readings += request.read_part("switches", server.switches)
    if params.only != "switches":
        readings += request.read_part("nvlink", server.partitions)
    return readings


class _Server:
    def __init__(self, params: Params, request: ProviderRequest) -> None:
        self._params, self._request = params, request
        self._api = JsonApi("NetQ", params.api_url or params.url or "", params)
        self._source = f"NetQ at {self._api.url}"
        self._has_switches = False

    def switches(self) -> list[Reading]:
        client = NetqClient(self._api, *self._account())
        try:
            graphs = {name: self._graph(name, reply) for name, reply in client.topologies(self._params.premises)}
        except HttpError as error:
            if self._params.only:
                raise
            if error.status in ABSENT:
                return []
            if error.status in _REFUSED and self._nmx_m_answers():
                return _refusal(self._source, "switch", "nvlink")
            raise
        found = topology.reading(self._source, graphs)
        if not found.fabric:
            raise SourceError(f"{self._source} lists no link from a host to a switch. For NMX-M alone, set only=nvlink")
        self._has_switches = True
        return [found]

    def partitions(self) -> list[Reading]:
        source = f"NMX-M at {self._api.url}"
        try:
            return [nmx_m.read(self._api, basic_auth(*self._account()), source, self._request.page_size)]
        except HttpError as error:
            if not self._has_switches:
                raise
            if error.status in ABSENT:
                return []
            if error.status not in _REFUSED:
                raise SourceError(f"{error}. For the switches alone, set only=switches") from None
        return _refusal(source, "partition", "switches")

    def _nmx_m_answers(self) -> bool:
        """A server with NMX-M alone refuses every other route as if the password were wrong."""
        with suppress(HttpError):
            self._api.get("/nmx/v1/compute-nodes", {"limit": 1}, headers=basic_auth(*self._account()))
            return True
        return False

    def _graph(self, premises: str, reply: object) -> topology.NetqGraph:
        try:
            return topology.graph_of(reply)
        except ValueError as error:
            raise SourceError(f"{self._source}, premises {premises!r}: {error}") from None

    def _account(self) -> tuple[str, str]:
        secrets = login.secrets("NETQ", ("username", "password"), self._request)
        if len(secrets) < 2:
            raise SourceError("NetQ: no credentials; set NETQ_USERNAME and NETQ_PASSWORD")
        return secrets["username"], secrets["password"]


def _refusal(source: str, what: str, other_part: str) -> list[Reading]:
    message = f"{source} refused the account, so no {what} is taken from it. To skip it, set only={other_part}."
    return [Reading(source=source, trust=Trust.CONTROLLER, findings=[warning(codes.SOURCE_FAILED, message)])]
