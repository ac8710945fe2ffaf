"""A JSON API at an address that the operator gives: its parameters, its TLS, and its errors in our own words."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from topolabel.base.errors import InputError
from topolabel.base.settings import Duration, Settings
from topolabel.clients import http
from topolabel.clients.http import HttpError

_LOOPBACK = re.compile(r"localhost|127(\.[0-9]+){3}|::1")
ADVICE = {
    401: "the credentials were refused",
    403: "forbidden; check that the account may read this",
    404: "no such route; check the address",
    429: "throttled even after retries; try again later",
}


class TlsParams(Settings):
    """None of these is safe in a request to the service."""

    ca_file: str | None = None  # in place of the system's authorities
    cert_file: str | None = None  # a client's certificate
    key_file: str | None = None
    insecure_skip_verify: bool = False
    allow_http: bool = False  # to another machine
    timeout: Duration = 60


class JsonApi:
    def __init__(self, title: str, url: str, params: TlsParams) -> None:
        """`title` is what messages call it. A bare host is taken for https."""
        self.title = title
        self.url = checked_url(title, url, params.allow_http)
        self.timeout = params.timeout
        self._pool = _pool(title, params)

    def get(self, route: str, query: Mapping[str, Any] | None = None, *, headers: Mapping[str, str]) -> Any:
        return self.call("GET", route, query, headers=headers)

    def call(
        self, method: str, route: str, query: Mapping[str, Any] | None, *, headers: Mapping[str, str], body: Any = None
    ) -> Any:
        """Raises HttpError. The server's own message is never shown, since it may quote a secret."""
        try:
            response = http.request(
                self._pool, method, self.url + route, query=query, body=body, headers=headers, timeout=self.timeout
            )
        except HttpError as error:
            hint = ". Give its authority with --param caFile=FILE" if "CERTIFICATE_VERIFY" in str(error) else ""
            raise HttpError(f"{self.title}: {error}{hint}") from None
        if response.status != 200:
            is_a_redirect = 300 <= response.status < 400
            advice = (
                "a redirect, which is never followed" if is_a_redirect else ADVICE.get(response.status, "it failed")
            )
            raise HttpError(f"{self.title} answered {method} {route} with {response.status}: {advice}", response.status)
        return http.json_of(response, self.title)


def basic_auth(username: str, password: str) -> dict[str, str]:
    import urllib3

    return urllib3.make_headers(basic_auth=f"{username}:{password}", basic_auth_encoding="utf-8")


def checked_url(title: str, url: str, allows_http: bool) -> str:
    url = (url if "://" in url else f"https://{url}").rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc or parts.query:
        raise InputError(f"{title}: give its address as https://HOST[:PORT], with no user, password or query")
    if parts.scheme == "http" and not (allows_http or _LOOPBACK.fullmatch(parts.hostname or "")):
        raise InputError(f"{title}: http would send the credentials in the clear; use https, or set allowHttp=true")
    return url


def _pool(title: str, params: TlsParams) -> Any:
    import ssl

    import urllib3

    try:
        context = ssl.create_default_context(cafile=params.ca_file)
        if params.cert_file:
            context.load_cert_chain(params.cert_file, params.key_file, password="")
    except OSError as error:
        raise InputError(f"{title}: cannot load caFile, certFile or keyFile: {error.strerror}") from None
    if not params.insecure_skip_verify:
        return urllib3.PoolManager(ssl_context=context)
    context.check_hostname = False
    urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    return urllib3.PoolManager(ssl_context=context, cert_reqs=ssl.CERT_NONE)
