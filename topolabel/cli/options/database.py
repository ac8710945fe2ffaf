"""`--db`, for the commands that only read it."""

import click

from topolabel.store.read_only import ReadOnlyDatabase
from topolabel.store.verdicts import VerdictStore

db_option = click.option(
    "--db", metavar="FILE", default="topolabel.db", show_default=True, help="Of `serve`, or of `attribute --db`."
)


def existing(path: str) -> VerdictStore:
    return VerdictStore(ReadOnlyDatabase(path))
