"""A job's own output, opened with its owner's rights. The owner chose the path, so root's rights would be theirs."""

import os
import pwd
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from topolabel.base.errors import InputError
from topolabel.collectors.logs.files import LogFiles
from topolabel.collectors.logs.gatherer import Gatherer
from topolabel.model.evidence import ConnectorReport, Execution

MAX_BYTES = 16 << 30  # other jobs wait meanwhile, and a sparse file of any size costs its owner nothing


def collect(gatherer: Gatherer, executions: Sequence[Execution]) -> list[ConnectorReport]:
    outputs = {(path, job.user): job.id.partition(".")[0] for job in executions for path in job.output_files}
    reports = []
    for (path, user), job_id in outputs.items():
        reports += LogFiles(gatherer).collect(path, job=job_id, open_it=partial(_open, path, user))
    return reports


def _open(path: str, user: str | None) -> BinaryIO:
    """The check is the kernel's own, on the very file that is then read, so a swapped link gains nothing."""
    with _rights_of(user):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)  # a pipe would wait for ever
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES:
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    raise InputError(f"the job's output is not a regular file of at most {MAX_BYTES >> 30} GiB")


@contextmanager
def _rights_of(user: str | None) -> Iterator[None]:
    if os.geteuid() != 0:
        yield
        return
    try:
        account = pwd.getpwnam(user or "")
    except KeyError:
        raise InputError(f"the job's user {user!r} is unknown on this host, so its output is not read") from None
    own_group, own_groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(os.getgrouplist(account.pw_name, account.pw_gid))
        os.setegid(account.pw_gid)
        os.seteuid(account.pw_uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)
