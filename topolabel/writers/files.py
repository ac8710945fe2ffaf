"""Files that are replaced whole or not at all."""

import contextlib
import fcntl
import os
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from topolabel.base.errors import WriteError

_LOCK_WAIT = 600  # seconds; longer than a slow reconfigure
_held: set[tuple[int, str]] = set()  # each thread, and the directories that it has locked


def resolve(path: str | Path) -> Path:
    """A symbolic link is written through, as /etc/slurm's often are."""
    return Path(os.path.realpath(path))


@contextlib.contextmanager
def locked(file: Path) -> Iterator[None]:
    """Makes two runs take turns. The directory is what is locked, so no lock file is left behind."""
    holder = (threading.get_ident(), os.path.realpath(file.parent))
    if holder in _held:  # for another file there
        yield
        return
    try:
        folder = os.open(file.parent, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise WriteError(f"cannot write {file}: {error.strerror}: {file.parent}") from None
    try:
        if _lock(folder, file):
            # With the lock held, any such file is from a run that was killed.
            for stale in file.parent.glob(".*.topolabel-" + "[0-9a-f]" * 8):
                with contextlib.suppress(OSError):
                    stale.unlink()
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        os.close(folder)


def _lock(folder: int, file: Path) -> bool:
    deadline = time.monotonic() + _LOCK_WAIT
    while time.monotonic() < deadline:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)
        except OSError:
            return False  # NFS cannot lock a directory; the rename still keeps the file whole
        else:
            return True
    raise WriteError(f"cannot write {file}: another run has held its directory for {_LOCK_WAIT} s")


def read_old(file: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            raise WriteError(f"cannot write {file}: it is not a regular file")
        return file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WriteError(f"cannot read {file}, so it is left as it is: {error.strerror}") from None


def replace(file: Path, content: bytes | None) -> None:
    """Keeps the old file's mode and owner. No content removes the file."""
    draft = file.with_name(f".{file.name}.topolabel-{os.urandom(4).hex()}")
    try:
        if content is None:
            file.unlink(missing_ok=True)
            return
        with draft.open("xb") as stream:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                old = file.stat()
                os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
                os.fchown(stream.fileno(), old.st_uid, old.st_gid)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    except OSError as error:
        raise WriteError(f"cannot write {file}: {error.strerror}; it is unchanged") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write(path: str | Path, text: str) -> bool:
    """Whether the content differed, and so was written."""
    file = resolve(path)
    content = text.encode(errors="backslashreplace")
    with locked(file):
        changed = read_old(file) != content
        if changed:
            replace(file, content)
        return changed
