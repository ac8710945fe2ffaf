"""The AdminComment of a job that has ended. scontrol refuses such a job, so it is set in slurmdbd."""

import re
from collections.abc import Sequence

from topolabel.base.errors import SourceError, WriteError
from topolabel.clients import process

_PREFIX = "topolabel: "
_LONGEST = 400
_TIMEOUT = 60
# sacctmgr turns quotes into backticks, and a bar or a newline would break the rows of `sacct --parsable2`.
_UNSAFE = re.compile(r"[^A-Za-z0-9 .,:;()\[\]/_+=#@%!?*-]")


def merged(old: str, sentence: str) -> str | None:
    """Someone else's text stays around ours. None if that could not be written back as it is."""
    ours = _PREFIX + _UNSAFE.sub("?", sentence.replace("'s ", " "))[:_LONGEST].strip().removesuffix(".") + "."
    if _UNSAFE.search(old):
        return None
    if earlier := re.search(rf"{_PREFIX}Job .*?\.(?=[ ;,]|$)", old):
        return old[: earlier.start()] + ours + old[earlier.end() :]
    return f"{old}; {ours}" if old else ours


def write(names: Sequence[str], text: str) -> None:
    """`names` are ways to name the one record, best first. Raises SourceError if sacctmgr does not answer at all."""
    problem = "no name selects its record"
    for name in names:
        command = ["sacctmgr", "--immediate", "modify", "job", "where", f"JobID={name}", "set", f"AdminComment={text}"]
        result = process.run(command, _TIMEOUT)
        if result.ok:
            return
        if result.status is None:
            raise SourceError(f"sacctmgr failed: {result.problem}")
        problem = result.problem
    raise WriteError(f"sacctmgr failed: {problem}")
