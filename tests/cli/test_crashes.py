"""Exit 1 means that something was found, so no error may end with it."""

import errno
import resource
import signal
import subprocess
import sys
import threading

import pytest

from tests.support import TOPOLABEL
from topolabel.base import document
from topolabel.cli import main


class Panic(BaseException):
    pass


@pytest.fixture
def crash(monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda *given: None)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)  # so that it is put back

    def run(error):
        def load(*given):
            raise error

        monkeypatch.setattr(document, "load", load)
        monkeypatch.setattr(sys, "argv", ["topolabel", "diff", "a", "b"])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (MemoryError(), "ran out of memory"),
        (OSError(errno.ENOMEM, "secret"), "ran out of memory"),
        (OSError(errno.EMFILE, "secret"), "unexpected OSError (Too many open files) in topolabel."),
        (KeyError("secret"), "unexpected KeyError in topolabel."),
        (EOFError("secret"), "unexpected EOFError"),
        (Panic("secret"), "unexpected Panic"),
    ],
)
def test_an_unexpected_error_is_one_line_and_exit_3(crash, error, said):
    status, text = crash(error)
    assert (status, text.count("\n"), "secret" in text) == (3, 1, False)
    assert text.startswith(f"error: {said}")


def test_the_traceback_can_be_asked_for(crash, monkeypatch):
    monkeypatch.setenv("TOPOLABEL_TRACEBACK", "1")
    status, text = crash(KeyError("why"))
    assert (status, text.startswith("Traceback"), "KeyError: 'why'" in text) == (3, True, True)


def test_really_running_out_of_memory(tmp_path):
    with (tmp_path / "input").open("wb") as sparse:
        sparse.truncate(2**30)
    done = subprocess.run(
        [*TOPOLABEL, "diff", tmp_path / "input", tmp_path / "input"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20,) * 2),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.partition(";")[0]) == (3, "error: ran out of memory")
