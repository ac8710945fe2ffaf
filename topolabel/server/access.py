"""Who may ask: a program with the token, or a browser that has signed in with it and may then only read."""

import hashlib
import hmac
import re
import time
from collections.abc import Collection
from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from topolabel.server.state import RefusalError
from topolabel.views import pages

PAGE_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}
_SIGN_IN, _SIGN_OUT = "/console/sign-in", "/console/sign-out"
_PAGE = re.compile(r"/|/docs|/console(/.*)?", re.DOTALL)
_READ_BY_A_BROWSER = re.compile(rf"{_PAGE.pattern}|/openapi\.json|/v2/verdicts(/.*)?", re.DOTALL)
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")  # a browser takes //host and /\host for another site
_SESSION = 30 * 86400  # seconds
_LARGEST_FORM = 16_384  # bytes
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def has_signed_in(request: Request) -> bool:
    return bool(request.scope.get("has_signed_in"))


def wants_a_page(request: Request) -> bool:
    return request.method == "GET" and _PAGE.fullmatch(request.scope["path"]) is not None


class Access:
    def __init__(self, app: ASGIApp, token: str | None, open_routes: Collection[str]) -> None:
        self.app = app
        self._token = (token or "").encode(errors="replace")
        self._open_routes = open_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] != "http" or (scope["path"] in self._open_routes and scope["method"] in ("GET", "HEAD"))
        answer = None if is_open else await self._own_answer(Request(scope, receive))
        await (answer or self.app)(scope, receive, send)

    async def _own_answer(self, request: Request) -> Response | None:
        """None lets the request pass."""
        path = request.scope["path"]
        if self._token and self._has_the_token(request):
            return None
        # Any web page that is open in the operator's browser could otherwise post here.
        if _is_from_another_site(request) and (not self._token or path in (_SIGN_IN, _SIGN_OUT)):
            return RefusalError(403, "requests from other web pages are refused").response()
        if not self._token:
            return None
        if request.method == "POST" and path in (_SIGN_IN, _SIGN_OUT):
            return await self._sign_in(request) if path == _SIGN_IN else _sign_out(request)
        if request.method == "GET" and _READ_BY_A_BROWSER.fullmatch(path) and self._has_a_session(request):
            request.scope["has_signed_in"] = True
            return None
        if wants_a_page(request):
            address = request.scope["raw_path"] + b"?" + request.scope["query_string"]
            return _sign_in_page(address.decode(errors="replace").removesuffix("?"), was_wrong=False)
        refusal = RefusalError(401, "send the server's token as `Authorization: Bearer ...`").response()
        refusal.headers.update(_CHALLENGE)
        return refusal

    def _has_the_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), self._token)

    def _has_a_session(self, request: Request) -> bool:
        cookie = request.cookies.get(_cookie_name(request), "")
        expiry = cookie.partition(".")[0]
        is_ours = hmac.compare_digest(cookie.encode(), self._session_until(expiry).encode())
        return is_ours and int(expiry) > time.time()

    def _session_until(self, expiry: str) -> str:
        """It is signed with the token, so it outlasts a restart, holds no secret, and ends when the token changes."""
        return f"{expiry}.{hmac.new(self._token, f'console {expiry}'.encode(), hashlib.sha256).hexdigest()}"

    async def _sign_in(self, request: Request) -> Response:
        form = await _form(request)
        address = form.get("next", "/")
        if not hmac.compare_digest(form.get("token", "").strip().encode(), self._token):
            return _sign_in_page(address.partition("#")[0], was_wrong=True)
        is_own = _OWN_ADDRESS.fullmatch(address) and not address.startswith((_SIGN_IN, _SIGN_OUT))
        response = RedirectResponse(address if is_own else "/", 303)
        response.set_cookie(
            _cookie_name(request),
            self._session_until(str(int(time.time()) + _SESSION)),
            max_age=_SESSION,
            httponly=True,
            samesite="lax",
            secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
        )
        return response


def _is_from_another_site(request: Request) -> bool:
    """A proxy may rewrite Host, but a browser's own word still holds."""
    if "origin" not in request.headers or request.headers.get("sec-fetch-site") == "same-origin":
        return False
    own = (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    return request.headers["origin"].partition("://")[2] not in own


def _cookie_name(request: Request) -> str:
    """A cookie goes to every port of its host, and two clusters may be forwarded to two ports of localhost."""
    port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
    return f"topolabel-{port[1]}" if port else "topolabel"


async def _form(request: Request) -> dict[str, str]:
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                return {}
    except ClientDisconnect:
        return {}
    return {name: values[0] for name, values in parse_qs(body.decode(errors="replace")).items()}


def _sign_in_page(address: str, was_wrong: bool) -> Response:
    page = pages.render("sign_in.j2", next=address, was_wrong=was_wrong)
    return HTMLResponse(page, 401, headers=PAGE_HEADERS | _CHALLENGE)


def _sign_out(request: Request) -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(_cookie_name(request))
    return response
