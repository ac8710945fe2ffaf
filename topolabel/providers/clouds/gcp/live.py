"""`--provider gcp`. Google's library logs in; its typed client is not used, since importing it takes 150 MB."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import Field

from topolabel.base.errors import InputError, SourceError
from topolabel.base.settings import CommaList
from topolabel.clients.http import HttpError
from topolabel.model.readings import Reading
from topolabel.providers.api import JsonApi, TlsParams
from topolabel.providers.clouds import asking, naming
from topolabel.providers.clouds.gcp import replies
from topolabel.providers.clouds.gcp.login import GoogleLogin
from topolabel.providers.clouds.naming import CloudParams, KnownNodes
from topolabel.providers.clouds.records import CloudInstance, CloudRecord, text_at, value_at
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_PAGE = 500
_PROJECT = r"[A-Za-z0-9][A-Za-z0-9.:_-]*"  # an old one starts with its domain
_PROVIDER_ID = re.compile(r"gce://([^/]+)/([^/]+)/[^/]+")
_ZONE_LINK = re.compile(rf"projects/{_PROJECT}/zones/[a-z0-9-]+")
_RESERVATION_LINK = re.compile(rf"{_ZONE_LINK.pattern}/reservations/[a-z0-9-]+")


class Params(CloudParams, TlsParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "zone", "projectId", "project_id", "health")

    zone: CommaList = ()  # Topograph calls it `region`
    project_id: str | None = None
    topographs_project_id: str | None = Field(default=None, alias="project_id")
    health: bool = True
    url: str = "https://compute.googleapis.com"


class _Compute:
    def __init__(self, params: Params, request: ProviderRequest) -> None:
        self.api = JsonApi("GCP", params.url, params)
        self.login = GoogleLogin(request, params.timeout)
        self.page_size = min(request.page_size or _PAGE, _PAGE)

    def listing(self, path: str) -> Iterator[Any]:
        def page_at(token: str | None) -> tuple[Any, str | None]:
            page = self._get(path, {"maxResults": self.page_size} | ({"pageToken": token} if token else {}))
            if value_at(page, "unreachables"):
                raise SourceError("GCP could not reach some zones, so its listing is partial; give --param zone=...")
            return replies.items_of(page), text_at(page, "nextPageToken")

        return asking.paged("GCP", page_at)

    def _get(self, path: str, query: dict[str, Any]) -> Any:
        try:
            return self.api.get(f"/compute/v1/{path}", query, headers=self.login.headers())
        except HttpError as error:
            if error.status != 401 or not self.login.can_renew:
                raise
        return self.api.get(f"/compute/v1/{path}", query, headers=self.login.headers(renew=True))


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    known = naming.find(params, request, "gce", needs_region=False)
    return asking.read(known, request, lambda: _ask(params, request, known))


def _ask(params: Params, request: ProviderRequest, known: KnownNodes) -> Reading:
    compute = _Compute(params, request)
    records = []
    zones: set[str] = set()
    reservations: set[str] = set()
    for scope in _scopes(params, request, known, compute.login.project):
        for item in compute.listing(f"{scope}/instances"):
            records.append(record := replies.record(item))
            if isinstance(record, CloudInstance) and record.rack:
                zones.update(_ZONE_LINK.findall(text_at(item, "zone") or scope))
                consumed = text_at(item, "resourceStatus", "reservationConsumptionInfo", "consumedReservation")
                reservations.update(_RESERVATION_LINK.findall(consumed or ""))
    health = _sub_blocks(compute, zones, reservations) if params.health else ()
    return asking.reading(replies.GCP, records, params, "projectId and zone", health)


def _scopes(params: Params, request: ProviderRequest, known: KnownNodes, default_project: str | None) -> list[str]:
    """Where to list: what the parameters say, else where the Kubernetes nodes run, else all of the project's zones."""
    provider_ids = [node.provider_id or "" for node in request.cluster.nodes().values()] if known.in_kubernetes else []
    of_nodes = [match for match in map(_PROVIDER_ID.fullmatch, provider_ids) if match]
    given = params.project_id or params.topographs_project_id
    projects = {given} if given else {match[1] for match in of_nodes} or {default_project or ""}
    if not all(projects):
        raise InputError("gcp: give --param projectId=...")
    zones = params.zone or params.region or {match[2] for match in of_nodes}
    places = {f"zones/{asking.checked_name('gcp', 'zone', zone)}" for zone in zones} or {"aggregated"}
    names = [asking.checked_name("gcp", "projectId", project, _PROJECT) for project in projects]
    return sorted(f"projects/{project}/{place}" for project in names for place in places)


def _sub_blocks(compute: _Compute, zones: set[str], consumed: set[str]) -> Iterator[CloudRecord]:
    """A reservation may be another project's, so the zones' own are listed only if no instance names any."""
    reservations = consumed or [path for zone in zones for path in _children(compute, f"{zone}/reservations")]
    for reservation in sorted(reservations):
        try:
            blocks = _children(compute, f"{reservation}/reservationBlocks")
        except HttpError as error:
            if error.status == 400:  # a reservation of a kind that has no blocks
                continue
            raise
        for block in blocks:
            yield from map(replies.sub_block, compute.listing(f"{block}/reservationSubBlocks"))


def _children(compute: _Compute, path: str) -> list[str]:
    return [f"{path}/{quote(name, safe='')}" for item in compute.listing(path) if (name := text_at(item, "name"))]
