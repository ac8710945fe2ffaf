"""`--db`, for the commands that only read it."""

from pathlib import Path

import click

from topolabel.base.errors import InputError
from topolabel.store.database import Database
from topolabel.store.verdicts import VerdictStore

db_option = click.option(
    "--db", metavar="FILE", default="topolabel.db", show_default=True, help="Of `serve`, or of `attribute --db`."
)


def existing(path: str) -> VerdictStore:
    if not Path(path).is_file():
        raise InputError("no such database; `attribute --db` and `serve` make one", path)
    return VerdictStore(Database(path))
