"""`--provider ufm`."""

from collections.abc import Callable

from topolabel.base.errors import SourceError
from topolabel.model.readings import Reading
from topolabel.providers.api import TlsParams
from topolabel.providers.managers.ufm import fabric
from topolabel.providers.managers.ufm.client import UfmClient
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True


class Params(TlsParams):
    url: str


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    def part(name: str, read_with: Callable[[UfmClient], list[Reading]]) -> list[Reading]:
        """Under `--keep-going`, a part that fails costs the others nothing."""
        return request.read_part(name, lambda: read_with(UfmClient(params.url, params, request)))

    return [*part("fabric", _read_fabric)]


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
