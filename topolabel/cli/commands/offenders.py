import json

import click

from topolabel.cli import output
from topolabel.cli.options import database
from topolabel.views import table


@click.command("offenders")
@database.db_option
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def command(db: str, as_json: bool) -> None:
    """List the GPUs, links and drivers that keep appearing in stored verdicts.

    \b
    Example:
      topolabel offenders --db topolabel.db
    """
    found = database.existing(db).offenders()
    rows = [(o.kind, str(len(o.jobs)), o.last_seen or "-", o.message) for o in found]
    listing = table.columns([("KIND", "JOBS", "LAST SEEN", "WHAT"), *rows]) if rows else "No repeat offenders.\n"
    output.result(json.dumps([offender._asdict() for offender in found], indent=2) + "\n" if as_json else listing)
