import json
import time

import click

from topolabel.base.clock import stamp
from topolabel.cli import output
from topolabel.cli.options import database
from topolabel.cli.options.common import DurationType
from topolabel.views import table


@click.command("verdicts")
@database.db_option
@click.option("--job", metavar="ID", help="List only this job, with its steps and runs.")
@click.option("--since", type=DurationType(), help="List only the jobs that ended in this time, such as 24h.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole verdicts, as `attribute --json` does.")
def command(db: str, job: str | None, since: float | None, as_json: bool) -> None:
    """List the stored verdicts.

    \b
    Example:
      topolabel verdicts --db topolabel.db --job 4242 --json
    """
    store = database.existing(db)
    rows = store.rows(time.time() - since if since else 0)
    rows = [row for row in rows if job in (None, row.id) or row.id.startswith((f"{job}.", f"{job}_", f"{job}+"))]
    if as_json:
        output.result(json.dumps(store.whole([row.key for row in rows]), indent=2) + "\n")
        return
    lines = [(stamp(row.end) or "-", str(row.node_count), row.summary) for row in rows]
    output.result(table.columns([("ENDED", "NODES", "VERDICT"), *lines]) if lines else "No such verdict is stored.\n")
