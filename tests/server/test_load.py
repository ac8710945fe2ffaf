"""The bounds on work in flight. Work is held by events, never by the clock."""

import asyncio
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs import eventually, loopback
from tests.server.client import create, observation
from topolabel.operations.config import ServerSettings
from topolabel.server import gate
from topolabel.server.lanes import LARGE_BODY, Lane, Lanes
from topolabel.server.state import RefusalError


def test_45_held_verdicts_leave_room_for_everything_else(serve):
    asked, may_answer = [], threading.Event()

    def loki(request):
        asked.append(request)
        may_answer.wait(120)
        return 200, {"data": {"result": []}}

    with loopback.serving(loki) as url, ThreadPoolExecutor(45) as pool:
        call = serve(config=f"{{loki: {{url: '{url}', timeout: 5m}}, server: {{maxWaiting: 38, maxWait: 5m}}}}")
        session = call.open(["r001-c01"])
        verdicts = [pool.submit(call.pool.request, "GET", f"{call.server.url}{session}/attribution") for _ in range(45)]
        try:
            eventually(lambda: sum(each.done() for each in verdicts) == 3 and len(asked) >= 4)
            assert call("GET", "/healthz") == "OK\n"
            call("POST", f"{session}/observation", observation([]), 201)
            assert "topolabel_" in call("GET", "/metrics")
            assert len(asked) == 4
        finally:
            may_answer.set()
        answers = [(each.result().status, each.result().headers.get("Retry-After")) for each in verdicts]
    assert sorted(answers) == [(200, None)] * 42 + [(503, "5")] * 3


def test_one_large_body_is_read_at_a_time(serve):
    call = serve(config="server: {maxWaiting: 0}")
    session = call.open(["n1"])
    large = observation([]) | {"body": "[" + " " * LARGE_BODY + "]"}
    with socket.create_connection(("127.0.0.1", call.server.port), 60) as first:
        # The server asks for the body once the request has its turn.
        headers = f"Host: 127.0.0.1\r\nExpect: 100-continue\r\nContent-Length: {60 * LARGE_BODY}"
        first.sendall(f"POST {session}/observation HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert first.recv(100).startswith(b"HTTP/1.1 100")
        first.sendall(b" " * 50 * LARGE_BODY)  # which earns it minutes
        assert "busy with large bodies" in call("POST", f"{session}/observation", large, 503)
        call("POST", f"{session}/observation", observation([]), 201)
    eventually(lambda: call.pool.request("POST", f"{call.server.url}{session}/observation", json=large).status == 201)
    assert "2000000 values" in call("POST", "/v2/attributor", b"[" + b"[]," * 1_000_000 + b"0]", 413)
    call("POST", "/v2/attributor", create(["n1"], name="x" * 9 * LARGE_BODY), 201)


def test_a_request_for_which_there_is_no_memory_gets_503_and_the_server_goes_on(serve):
    call = serve()
    route = f"{call.open(['n1'])}/observation"
    call("POST", route, observation([]), 201)
    eventually(lambda: call.server.status("/readyz") == 200)
    # One character outside ASCII makes each of the others take four bytes.
    large = b'{"context": {"source": "", "format": ""}, "body": "' + b"x" * 40 * LARGE_BODY + b'\\ud83d\\ude80"}'
    limit = int(call.server.megabytes("VmData") + 150) * LARGE_BODY
    resource.prlimit(call.server.process.pid, resource.RLIMIT_DATA, (limit, limit))
    assert "ran out of memory" in call("POST", route, large, 503)
    call("POST", route, observation([], "applog"), 201)


@pytest.mark.parametrize(
    ("path", "size", "work"),
    [
        ("/v2/attributor/1/observation", None, "large bodies"),
        ("/v2/attributor/1/observation", LARGE_BODY, "other requests"),
        ("/v1/attributor/1/attribution", 0, "verdicts"),
        ("/", 0, "pages"),
        ("/console/search", 0, "pages"),
        ("/metrics", 0, "other requests"),
    ],
)
def test_each_kind_of_request_has_its_lane(path, size, work):
    assert Lanes(ServerSettings()).of(path, size).work == work


def test_a_request_that_waits_too_long_is_refused_and_takes_no_place():
    async def play():
        lane = Lane("toys", 1, ServerSettings(maxWait="1ms", maxWaiting=1))
        async with lane.turn():
            for _ in range(2):
                with pytest.raises(RefusalError, match="was busy with toys"):
                    await lane.turn().__aenter__()
        async with lane.turn():
            return lane.waiting

    assert asyncio.run(play()) == 0


def test_no_work_is_done_for_a_caller_who_stalls_or_has_left(monkeypatch):
    monkeypatch.setattr(gate, "_TIME_FOR_ANY_BODY", 0)
    worked = []

    async def app(*given):
        worked.append(given)

    async def has_left():
        return {"type": "http.disconnect"}

    def ask(receive):
        scope = {"path": "/v1/generate", "headers": [(b"content-length", b"9")]}
        asyncio.run(gate.Gate(app, ServerSettings())._serve_in_turn(scope, receive, None))

    with pytest.raises(RefusalError, match="408"):
        ask(asyncio.Future)
    ask(has_left)
    assert not worked


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("body", ["text", {"model_type": "TooManySessionsError"}])
def test_every_refusal_that_may_pass_says_when_to_try_again(status, body):
    assert int(RefusalError(status, body).response().headers["Retry-After"]) > 0
