"""NetQ's login, and the topology of each of its premises."""

from collections.abc import Iterator, Sequence
from typing import Any

from topolabel.base.errors import SourceError
from topolabel.clients.http import HttpError
from topolabel.providers.api import JsonApi

_AUTH = "/api/netq/auth/v1"
_TOPOLOGY = "/api/netq/telemetry/v1/object/topologygraph/fetch-topology"
ABSENT = (404, 405, 501)


class NetqClient:
    def __init__(self, api: JsonApi, username: str, password: str) -> None:
        self._api = api
        self._account = {"username": username, "password": password}
        self._token = ""

    def topologies(self, chosen: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """Each premises' name and reply. A later failure has no status, so that no 404 passes for an absent API."""
        premises = _chosen(self._log_in(), chosen)
        for turn, (name, number) in enumerate(premises.items()):
            try:
                yield name, self._topology_with_a_second_login(number)
            except HttpError as error:
                raise HttpError(str(error)) if turn else error from None

    def _log_in(self) -> dict[str, int]:
        """Gives the premises that are set up."""
        reply = self._api.call("POST", f"{_AUTH}/login", None, headers={}, body=self._account)
        self._token = _token_of(reply)
        listed = reply.get("premises")
        return {
            str(each.get("name") or each["opid"]): int(each["opid"])
            for each in (listed if isinstance(listed, list) else ())
            if isinstance(each, dict) and each.get("config_key_viewed") and str(each.get("opid")).isdecimal()
        }

    def _topology_with_a_second_login(self, premises: int) -> Any:
        """How long a token lives is not documented, and a large premises takes a while."""
        try:
            return self._topology(premises)
        except HttpError as error:
            if error.status != 401:
                raise
        self._log_in()
        return self._topology(premises)

    def _topology(self, premises: int) -> Any:
        token = _token_of(self._api.get(f"{_AUTH}/select/opid/{premises}", headers=_bearer(self._token)))
        body = {"filters": [], "subgroupNestingDepth": 2}
        return self._api.call("POST", _TOPOLOGY, {"timestamp": 0}, headers=_bearer(token), body=body)


def _chosen(premises: dict[str, int], names: Sequence[str]) -> dict[str, int]:
    if not premises:
        raise SourceError("NetQ lists no premises that is set up, for this account")
    if unknown := [name for name in names if name not in premises]:
        raise SourceError(f"NetQ has no premises {unknown[0]!r}; it has {', '.join(premises)}")
    return {name: premises[name] for name in names or premises}


def _token_of(reply: Any) -> str:
    token = reply.get("access_token") if isinstance(reply, dict) else None
    if not token or not isinstance(token, str):
        raise SourceError("NetQ's login gave no access token")
    return token


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
