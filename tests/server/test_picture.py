"""The server's own picture of the cluster."""

import threading
from pathlib import Path

from tests.rigs import eventually
from tests.support import save
from topolabel.operations.sources import Sources
from topolabel.server import picture
from topolabel.server.picture import Picture, PictureKeeper


def names(seen):
    return [node.name for node in seen.snapshot.nodes]


def test_a_server_without_sources_has_an_empty_picture():
    assert PictureKeeper(Sources()).at_once() == Picture()


def test_a_source_that_fails_is_an_error_at_first_and_a_failure_once_it_has_been_read(tmp_path):
    keeper = PictureKeeper(Sources(files=[str(tmp_path / "map.txt")]))
    assert "map.txt" in keeper.at_once().error
    file = save(tmp_path, "map.txt", "n1: a\nn2: a\n")
    keeper.read()
    assert (names(keeper.at_once()), keeper.last.error, keeper.last.failures) == (["n1", "n2"], None, [])
    Path(file).unlink()
    keeper.read()
    (failure,) = keeper.at_once().failures
    assert "Its last good reading" in failure
    assert failure in [finding.message for finding in keeper.last.findings]


def test_an_old_picture_is_given_while_the_next_is_read(tmp_path, monkeypatch):
    keeper = PictureKeeper(Sources(files=[str(save(tmp_path, "map.txt", "n1: a\nn2: a\n"))]))
    first, may_read, reconcile = keeper.at_once(), threading.Event(), picture.reconcile
    monkeypatch.setattr(picture, "_LIFE", 0)
    monkeypatch.setattr(picture, "reconcile", lambda *given: may_read.wait(60) and reconcile(*given))
    save(tmp_path, "map.txt", "n1: a\nn3: a\n")
    assert keeper.at_once() is keeper.at_once() is first
    may_read.set()
    eventually(lambda: names(keeper.last) == ["n1", "n3"])
