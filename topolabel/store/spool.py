"""The jobs that wait for a verdict. Each is an empty file, whose name says all, so no entry is ever half written."""

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from topolabel.base.errors import InputError, WriteError

# The hook writes `4242@1767592800`: the job's id and its start. The worker adds `.TRIES.INTERRUPTIONS`.
_NAME = re.compile(r"([0-9]{1,10})@([0-9]{1,12})(?:\.([0-9]{1,4})\.([0-9]{1,4}))?")
_GIVEN_UP = ".failed"


class SpooledRun(NamedTuple):
    file: Path
    job: str  # Slurm's raw id
    start: int  # 0 for the job's latest run
    touched: float  # when it was handed over, or last put off
    tries: int
    interruptions: int  # how often in a row a worker has died with it in hand


class Spool:
    """Changes are not synced: one that a power cut undoes only repeats some work."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            cause = f"cannot open the spool: {error.strerror}; make it a directory that SlurmUser owns"
            raise InputError(cause, str(folder)) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.close()
            cause = "another worker has it" if isinstance(error, BlockingIOError) else str(error.strerror)
            raise WriteError(f"cannot lock {folder}: {cause}") from None

    def close(self) -> None:
        os.close(self._lock)

    def waiting(self) -> list[SpooledRun]:
        """Oldest first."""
        runs = []
        for name in filter(None, map(_NAME.fullmatch, self._names())):
            file = self.folder / name[0]
            with suppress(FileNotFoundError):
                runs.append(
                    SpooledRun(
                        file=file,
                        job=name[1],
                        start=int(name[2]),
                        touched=file.lstat().st_mtime,
                        tries=int(name[3] or 0),
                        interruptions=int(name[4] or 0),
                    )
                )
        return sorted(runs, key=lambda run: (run.touched, run.file))

    def count_given_up(self) -> int:
        return sum(name.endswith(_GIVEN_UP) for name in self._names())

    def take(self, run: SpooledRun) -> SpooledRun:
        """It counts as interrupted until it is finished or put off."""
        file = self._rename(run, f".{run.tries}.{run.interruptions + 1}")
        return run._replace(file=file, interruptions=run.interruptions + 1)

    def put_off(self, run: SpooledRun) -> None:
        with suppress(OSError):  # it is then only tried sooner
            os.utime(run.file, follow_symlinks=False)
        self._rename(run, f".{run.tries + 1}.0")

    def give_up(self, run: SpooledRun) -> None:
        self._rename(run, _GIVEN_UP)

    def finish(self, run: SpooledRun) -> None:
        try:
            run.file.unlink(missing_ok=True)
        except OSError as error:
            raise WriteError(f"cannot remove {run.file}: {error.strerror}") from None

    def _names(self) -> list[str]:
        try:
            with os.scandir(self.folder) as entries:
                return [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        except OSError as error:
            raise WriteError(f"cannot list {self.folder}: {error.strerror}") from None

    def _rename(self, run: SpooledRun, suffix: str) -> Path:
        """On a disk too full for the new name, it keeps the old one."""
        try:
            return run.file.replace(self.folder / f"{run.job}@{run.start}{suffix}")
        except OSError:
            return run.file
