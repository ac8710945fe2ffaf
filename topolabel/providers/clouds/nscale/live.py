"""`--provider nscale`. Its API is known only from Topograph's client."""

import os
from collections.abc import Iterator
from typing import Any

from topolabel.base.digest import digest
from topolabel.base.errors import InputError, SourceError
from topolabel.model.readings import Reading
from topolabel.providers.api import JsonApi, TlsParams
from topolabel.providers.clouds import asking, credentials, naming
from topolabel.providers.clouds.naming import CloudParams
from topolabel.providers.clouds.nscale import replies
from topolabel.providers.clouds.records import CloudInstance, CloudRecord, InstanceName, value_at
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_PAGE = 100


class Params(CloudParams, TlsParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "org")

    radar_api_url: str | None = None
    instance_api_url: str | None = None
    url: str | None = None  # for both
    org: str | None = None


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    radar_url, instances_url = params.radar_api_url or params.url, params.instance_api_url or params.url
    if not (radar_url and instances_url):
        raise InputError("nscale: give --param radarApiUrl=... and --param instanceApiUrl=...")
    radar, instances = JsonApi("Nscale", radar_url, params), JsonApi("Nscale", instances_url, params)
    known = naming.find(params, request, "nscale", needs_region=False)
    return asking.read(known, request, lambda: _ask(radar, instances, params, request))


def _ask(radar: JsonApi, instances: JsonApi, params: Params, request: ProviderRequest) -> Reading:
    given = credentials.load(request)
    org, regions = params.org or given.get("org"), params.region or [given.get("region", "")]
    if not (org and all(regions)):
        raise InputError("nscale: give org and region, as parameters or in the credentials")
    token = given.get("nscaletoken") or given.get("token") or os.environ.get("NSCALE_TOKEN", "").strip()
    if not token:
        raise SourceError("Nscale: no credentials; give a token in credentialsPath, or set NSCALE_TOKEN")
    login = {"Authorization": f"Bearer {token}"}
    records: list[CloudRecord] = []
    for region in sorted(set(regions)):
        headers = login | {"X-Organization": org, "X-Region": region}
        places = list(map(replies.record, _places(radar, headers, request.page_size or _PAGE)))
        names = instances.get("/v2/instances", {"organizationID": org, "regionID": region}, headers=login)
        if not isinstance(names, list):
            raise SourceError("Nscale's instances are not a list; check instanceApiUrl")
        named = list(map(replies.record, names))
        placed = {each.id for each in places if isinstance(each, CloudInstance)}
        if placed and not any(isinstance(each, InstanceName) and each.name and each.id in placed for each in named):
            raise SourceError(f"Nscale names none of its {len(placed)} instances in {region}; check instanceApiUrl")
        records += places + named
    return asking.reading(replies.NSCALE, records, params, "org and region")


def _places(radar: JsonApi, headers: dict[str, str], size: int) -> Iterator[Any]:
    """It ends with an empty page. A page's digest serves as its token, so that one that comes twice is noticed."""
    offset = 0

    def page_at(_: str | None) -> tuple[Any, str | None]:
        nonlocal offset
        page = radar.get("/v1/topology", {"limit": size, "offset": offset}, headers=headers)
        items = value_at(page, "results")
        if isinstance(page, dict) and page.get("results", ()) is None:
            items = []
        offset += len(items) if isinstance(items, list) else 0
        return items, digest(repr(items), 32) if items else None

    return asking.paged("Nscale", page_at)
