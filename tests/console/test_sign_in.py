"""A server with a token, for browsers and for programs."""

import pytest
import urllib3
from playwright.sync_api import expect

from tests.support import save, sources
from topolabel.demo.cluster import Cluster
from topolabel.server.access import Access

TOKEN = "s3cret/+=é"


@pytest.fixture
def server(served, tmp_path):
    return served(*sources(tmp_path, Cluster(2)), "--token-file", save(tmp_path, "token", f"{TOKEN}\n"))


def test_a_browser_signs_in_at_any_address_and_out_again(page, server):
    page.goto(f"{server.url}/?q=r002-c03")
    assert "r001" not in page.content()
    page.fill("#token", "wrong")
    page.keyboard.press("Enter")
    expect(page.locator("[role=alert]")).to_have_text("That is not this server's token.")
    page.fill("#token", TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("1 tray, 1 rack")
    assert page.evaluate("document.cookie") == ""
    assert "s3cret" not in page.url + page.content() + str(page.context.cookies()) + server.log.read_text()
    page.click("nav a:text('API')")
    expect(page.locator("main")).to_contain_text("Authorization: Bearer TOKEN")
    ask = "([route, method]) => fetch(route, {method}).then(answer => answer.status)"
    for route, method, status in [
        ("/v2/verdicts", "GET", 200),
        ("/v1/generate", "POST", 401),
        ("/metrics", "GET", 401),
    ]:
        assert page.evaluate(ask, [route, method]) == status
    page.click("text=Sign out")
    expect(page.locator("#token")).to_be_visible()


def test_programs_and_forged_sessions(server):
    def ask(route, method="GET", body=None, **headers):
        return urllib3.request(method, server.url + route, body=body, headers=headers, redirect=False, timeout=60)

    for scheme in ("Bearer", "bearer", "BEARER "):
        api = ask("/openapi.json", Authorization=f"{scheme} {TOKEN}".encode()).json()
    assert (api["security"], api["components"]["securitySchemes"]["bearer"]["scheme"]) == ([{"bearer": []}], "bearer")
    assert api["paths"]["/healthz"]["get"]["security"] == []
    for refused in (ask("/"), ask("/v2/verdicts"), ask("/", Authorization=f"Basic {TOKEN}".encode())):
        assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")

    name, signer = f"topolabel-{server.port}", Access(None, TOKEN, ())
    valid, of_another_token = (each._session_until("99999999999") for each in (signer, Access(None, "other", ())))
    assert ask("/", Cookie=f"{name}={valid}").status == 200
    for cookie in (signer._session_until("1"), of_another_token, f"9{valid}", "", "é.é"):
        assert ask("/", Cookie=f"{name}={cookie}").status == 401

    form = "token=s3cret%2F%2B%3D%C3%A9&next="
    for address, reached in {
        "/console/history": "/console/history",
        "//a.example": "/",
        "/%5Ca": "/",
        "x:y": "/",
    }.items():
        assert ask("/console/sign-in", "POST", form + address).headers["Location"] == reached
    assert ask("/console/sign-in", "POST", form + "x" * 20_000).status == 401
    assert ask("/console/sign-in", "POST", form, Origin="http://a.example").status == 403
