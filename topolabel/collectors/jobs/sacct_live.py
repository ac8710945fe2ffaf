"""Runs sacct, so that no text of a job's owner can pass for another column or row."""

import secrets
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from topolabel.base import hostlist
from topolabel.base.document import Document
from topolabel.base.errors import InputError, SourceError
from topolabel.clients import process
from topolabel.collectors.jobs import sacct_row, sacct_table
from topolabel.collectors.jobs.sacct_row import SacctRow

BRIEF = ("JobID", "JobIDRaw", "State", "Start", "End", "NodeList")
WHOLE = (
    "JobID", "JobIDRaw", "SLUID", "State", "Start", "End", "NodeList", "FailedNode", "User", "AllocTRES", "NTasks",
    "AdminComment", "WorkDir", "StdOut", "StdErr", "JobName",
)  # fmt: skip
_NOT_IN_22_05 = ("SLUID", "FailedNode", "StdOut", "StdErr")
_OPTIONAL = (*_NOT_IN_22_05, "AllocTRES", "NTasks", "WorkDir")
_TIMEOUT = 120


def rows(options: Sequence[str], columns: Sequence[str], local: tzinfo | None) -> list[SacctRow]:
    """sacct escapes nothing, and a name or a path can hold bars and newlines. It cannot hold a random delimiter."""
    delimiter = f"<{secrets.randbits(64)}>"
    document = Document(name=f"sacct {options[0][:60]}", text=_ask([*options, f"--delimiter={delimiter}"], columns))
    if delimiter not in document.text:  # a site's wrapper may fix the delimiter
        return list(sacct_table.rows(document, local)) if document.text.strip() else []
    try:
        return [
            sacct_row.parse(cells, local, hostlist.Budget(sacct_row.MAX_HOSTS))
            for cells in _records(document.text, delimiter)
        ]
    except InputError as error:
        raise document.error(error.cause) from None


def _ask(options: Sequence[str], columns: Sequence[str]) -> str:
    """sacct refuses a column that it does not know, one at a time. Each try has fewer."""
    while True:
        command = ["sacct", *options, f"--format={','.join(columns)}", "--parsable2", "--duplicates"]
        result = process.run(command, _TIMEOUT, {"SLURM_TIME_FORMAT": "%s"})
        if result.ok:
            return result.stdout
        said = result.stderr.lower()
        refused = [column for column in _OPTIONAL if column in columns and column.lower() in said]
        if not refused and "invalid field" in said:
            refused = [column for column in _NOT_IN_22_05 if column in columns]
        if not refused:
            raise SourceError(f"sacct failed: {result.problem}")
        columns = [column for column in columns if column not in refused]


# JobID<71>State<71>JobName
# 4242<71>FAILED<71>a name|with
# two lines
def _records(text: str, delimiter: str) -> Iterator[dict[str, str]]:
    header, _, body = text[text.rfind("\n", 0, text.index(delimiter)) + 1 :].partition("\n")
    titles = header.lower().split(delimiter)
    job_id, *pieces = body.split(delimiter)
    per_row = len(titles) - 1
    if len(pieces) % per_row:
        raise InputError("its last row is cut short")
    for at in range(0, len(pieces), per_row):
        *middle, joined = pieces[at : at + per_row]
        last, _, next_id = joined.rpartition("\n")
        yield dict(zip(titles, map(str.strip, (job_id, *middle, last)), strict=True))
        job_id = next_id
