"""`--db`, for the commands that only read it."""

import click

from topolabel.store.read_only import ReadOnlyDatabase
from topolabel.store.verdicts import VerdictStore

db_option = click.option(
    "--db",
    metavar="FILE",
    default="topolabel.db",
    show_default=True,
    help="The database to read, as written by `attribute --db`, `worker` or `serve`.",
)


def existing(path: str) -> VerdictStore:
    return VerdictStore(ReadOnlyDatabase(path))
