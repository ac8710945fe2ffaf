"""UFM's REST API: its three ways to log in, and its lists."""

from collections.abc import Iterator, Mapping
from typing import Any

from topolabel.base.errors import SourceError
from topolabel.providers.api import JsonApi, TlsParams, basic_auth
from topolabel.providers.managers import login
from topolabel.providers.managers.ufm.records import items_of
from topolabel.providers.request import ProviderRequest

_PAGE_SIZE = 5000
_MOST_PAGES = 10_000


class UfmClient:
    def __init__(self, url: str, params: TlsParams, request: ProviderRequest) -> None:
        self._api = JsonApi("UFM", url.rstrip("/").removesuffix("/ufmRestV3").removesuffix("/ufmRest"), params)
        self._root, self._headers = _login(params, request)
        self._page_size = request.page_size or _PAGE_SIZE
        self.source = f"UFM at {self._api.url}"

    def listing(self, route: str, query: Mapping[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        """Every item of a route such as `resources/links`. Raises SourceError, perhaps after some were yielded.

        A server may ignore the paging, or cap the size of a page, and it gives no total.
        """
        previous: list[dict[str, Any]] = []
        for number in range(1, _MOST_PAGES):
            paging = {"page_number": number, "rpp": self._page_size}
            reply = self._api.get(f"{self._root}/{route}", {**(query or {}), **paging}, headers=self._headers)
            page = items_of(reply)
            if page is None:
                raise SourceError(f"UFM answered {route} with JSON that is not a list")
            if not page or _is_repeated(page, previous):
                return
            yield from page
            is_unpaged = len(page) > self._page_size or (isinstance(reply, list) and len(page) < self._page_size)
            if is_unpaged or len(page) < len(previous):
                return
            previous = page
        raise SourceError(f"UFM's {route} has no last page")


def _is_repeated(page: list[dict[str, Any]], previous: list[dict[str, Any]]) -> bool:
    """Only the items' identities count, since their counters and severities change from one request to the next."""
    keys = ("id", "guid", "name", "source_guid", "source_port", "source_port_dname")

    def identities(items: list[dict[str, Any]]) -> list[list[Any]]:
        return [[item.get(key) for key in keys] for item in (*items[:1], *items[-1:])]

    return identities(page) == identities(previous)


def _login(params: TlsParams, request: ProviderRequest) -> tuple[str, dict[str, str]]:
    secrets = login.secrets("UFM", ("token", "username", "password"), request)
    if token := secrets.get("token"):
        return "/ufmRestV3", {"Authorization": f"Basic {token}"}
    if "username" in secrets and "password" in secrets:
        return "/ufmRest", basic_auth(secrets["username"], secrets["password"])
    if params.cert_file:
        return "/ufmRest", {}
    raise SourceError("UFM: no credentials; set UFM_TOKEN, or UFM_USERNAME and UFM_PASSWORD, or give certFile")
