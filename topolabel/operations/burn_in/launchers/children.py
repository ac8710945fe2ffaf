"""Tests that are child processes. Their output goes to files, so that hundreds need no thread or pipe."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from topolabel.base import document
from topolabel.base.errors import InputError, WriteError
from topolabel.model.burn_in import Trial
from topolabel.operations.burn_in.launchers.contract import LONGEST_OUTPUT, Remains

_TIME_TO_END = 2  # seconds after each signal


class Children:
    def __init__(self) -> None:
        self._children: dict[Trial, subprocess.Popen[bytes]] = {}
        self._folder: Path | None = None

    def start(
        self, trial: Trial, command: Sequence[str], env: Mapping[str, str], stdin: int = subprocess.DEVNULL
    ) -> None:
        try:
            self._folder = self._folder or Path(tempfile.mkdtemp(prefix="topolabel-burn-in-"))
            output = self._file(trial).open("ab")
        except OSError as error:
            raise WriteError(f"cannot keep a test's output: {error}") from None
        with output:
            try:
                self._children[trial] = subprocess.Popen(
                    command,
                    stdin=stdin,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    env={**os.environ, **env},
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise InputError(f"cannot run {command[0]}: {getattr(error, 'strerror', error)}") from None

    def have_ended(self) -> dict[Trial, bool]:
        return {trial: child.poll() is not None for trial, child in self._children.items()}

    def output(self, trial: Trial) -> str:
        with self._file(trial).open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - LONGEST_OUTPUT))
            return document.decode(file.read(LONGEST_OUTPUT))

    def collect(self, trial: Trial) -> Remains:
        status = self._children[trial].poll()
        _end([self._children[trial]])
        remains = Remains(output=self.output(trial), status=status)
        del self._children[trial]
        self._file(trial).unlink()
        return remains

    def clear(self) -> None:
        _end(list(self._children.values()))
        self._children.clear()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder = None

    def _file(self, trial: Trial) -> Path:
        return Path(self._folder or "", f"{trial.round}-{trial.number}.out")


def _end(children: Sequence["subprocess.Popen[bytes]"]) -> None:
    """With all that they started. srun gives its nodes back only on the first signal."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for child in children:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, number)
        _wait_a_little(children)


def _wait_a_little(children: Iterable["subprocess.Popen[bytes]"]) -> None:
    """A process that is stuck in a GPU driver outlives even SIGKILL."""
    deadline = time.monotonic() + _TIME_TO_END
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(max(0, deadline - time.monotonic()))
