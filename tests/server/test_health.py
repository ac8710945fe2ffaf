"""/healthz says that the process answers, and /readyz that its database and its sources do."""

import asyncio
import contextlib
import sqlite3
import threading

import pytest

from tests.rigs import eventually
from tests.server.client import Client
from tests.support import save
from topolabel.base.errors import TopolabelError, WriteError
from topolabel.server import health
from topolabel.server.gate import HEALTH_ROUTES
from topolabel.server.state import UnusableDatabase
from topolabel.store import database as store
from topolabel.store.database import Database


def test_readiness_follows_the_sources_and_the_database_and_needs_no_token(daemon, tmp_path):
    source, token = tmp_path / "map.txt", save(tmp_path, "token", "secret")
    call = Client(daemon("serve", "--from", source, "--db", tmp_path / "db", "--interval=100ms", "--token-file", token))

    def becomes(status, text):
        eventually(lambda: ((got := call.server.get("/readyz")).status, got.data.decode()) == (status, text), text)

    failing = "failing; see the server's log"
    for _ in ("never read", "read before"):
        becomes(503, f"database: ok\nsources: {failing}\n")
        save(tmp_path, "map.txt", "n1: a\nn2: a\n")
        becomes(200, "database: ok\nsources: ok\n")
        for route in HEALTH_ROUTES:
            call("GET", route, status=200)
            assert call("HEAD", route, status=200) == ""
        source.unlink()
    (tmp_path / "db").unlink()
    becomes(503, f"database: {failing}\nsources: {failing}\n")
    call("GET", "/healthz", status=200)
    assert "deleted or replaced" in call.server.log.read_text()


def test_a_database_that_is_overwritten_or_newer_fails_its_check(tmp_path):
    database = Database(str(tmp_path / "db"))
    database.check()
    with (tmp_path / "db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 100_000)
    with pytest.raises(WriteError, match="malformed"):
        database.check()
    database = Database(str(tmp_path / "other"))
    with contextlib.closing(sqlite3.connect(tmp_path / "other")) as sql:
        sql.execute("PRAGMA user_version = 99")
    with pytest.raises(TopolabelError, match="newer topolabel"):
        database.check()


def test_a_full_database_fails_its_check_for_a_while(monkeypatch):
    database = Database(":memory:")
    database.select("PRAGMA max_page_count = 1")
    with pytest.raises(WriteError), database.transaction() as sql:
        sql.execute("CREATE TABLE more (a)")
    with pytest.raises(WriteError, match="full"):
        database.check()
    monkeypatch.setattr(store, "_FAULT_LIFE", 0)
    database.check()


def test_a_busy_database_is_ready_and_a_stuck_or_unopened_one_is_not(monkeypatch):
    monkeypatch.setattr(health, "_PATIENCE", 0)
    database, may_end = Database(":memory:"), threading.Event()
    monkeypatch.setattr(database, "check", lambda: may_end.wait(120))
    check = health.DatabaseCheck(database)
    try:
        for stuck_after, state in ((1000, "ok"), (0, "no answer for 0 s")):
            monkeypatch.setattr(health, "_STUCK", stuck_after)
            assert asyncio.run(check.state()) == state
    finally:
        may_end.set()
    unopened = health.DatabaseCheck(UnusableDatabase("cannot use it"))
    eventually(lambda: asyncio.run(unopened.state()).startswith("failing"))
