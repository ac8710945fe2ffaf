"""`--provider ufm`."""

from collections.abc import Callable
from datetime import tzinfo

from topolabel.base import clock
from topolabel.base.errors import SourceError
from topolabel.clients.http import HttpError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers.api import TlsParams
from topolabel.providers.managers.ufm import fabric, health
from topolabel.providers.managers.ufm.client import UfmClient
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True


class Params(TlsParams):
    url: str
    link_health: bool | None = None  # also read the events and the ports' states; by default, only for `links`
    timezone: str | None = None  # of UFM's events, whose times name none; by default, this machine's


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    def part(name: str, read_with: Callable[[UfmClient], list[Reading]]) -> list[Reading]:
        """Under `--keep-going`, a part that fails costs the others nothing."""
        return request.read_part(name, lambda: read_with(UfmClient(params.url, params, request)))

    readings = part("fabric", _read_fabric)
    if request.wants_link_health if params.link_health is None else params.link_health:
        zone = clock.zone(params.timezone)
        readings = [*readings, *part("health", lambda client: _read_health(client, zone))]
    return readings


def _read_health(client: UfmClient, zone: tzinfo | None) -> list[Reading]:
    try:
        events, ports = client.listing("app/events"), client.listing("resources/ports")
        return [health.reading(client.source, events, ports, is_live=True, zone=zone)]
    except HttpError as error:
        if error.status not in (403, 404):  # an account may be allowed to read the fabric alone
            raise
        finding = warning(codes.LINKS_UNREAD, f"{error}. The links' errors and flaps are not known.")
        return [Reading(source=client.source, trust=Trust.GPU, findings=[finding])]


def _read_fabric(client: UfmClient) -> list[Reading]:
    found = fabric.reading(
        client.source,
        links=client.listing("resources/links"),
        ports=client.listing("resources/ports", {"active": "true"}),
        systems=client.listing("resources/systems"),
    )
    if not found.fabric:
        raise SourceError(f"{client.source} lists no link to a switch. Check that it is running and is the master")
    return [found]
