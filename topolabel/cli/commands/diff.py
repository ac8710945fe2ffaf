import json

import click

from topolabel.base.terminal import printable
from topolabel.cli import output
from topolabel.cli.reconciling import snapshot_of
from topolabel.model import finding_codes as codes
from topolabel.model.findings import note
from topolabel.operations.sources import Sources
from topolabel.topology.diff import cables, nodes
from topolabel.topology.diff.difference import Difference
from topolabel.views.links import cable_to_data


@click.command("diff")
@click.argument("old_path", metavar="OLD")
@click.argument("new_path", metavar="NEW")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the changes as a JSON list, each with its code, nodes and message."
)
def command(old_path: str, new_path: str, as_json: bool) -> None:
    """Say what changed between two snapshots. Exit 1 if anything did.

    \b
    Example:
      topolabel diff yesterday.json today.json
    """
    old, new = snapshot_of(Sources(files=[old_path])), snapshot_of(Sources(files=[new_path]))
    found = list(nodes.differences(old, new))
    if old.cables and new.cables:
        found += cables.differences(old.cables, new.cables)
    elif old.cables or new.cables:
        message = f"{new_path if old.cables else old_path} holds no cables, so they were not compared."
        output.report([note(codes.CABLES_NOT_COMPARED, message)], new)
    if as_json:
        output.result(json.dumps([_to_data(difference) for difference in found], indent=2) + "\n")
    else:
        output.result("".join(printable(difference.message) + "\n" for difference in found))
    click.get_current_context().exit(int(bool(found)))


def _to_data(difference: Difference) -> dict[str, object]:
    sides = {"was": difference.was, "now": difference.now}
    data: dict[str, object] = {"code": difference.code, "nodes": difference.nodes, "message": difference.message}
    return data | {side: [cable_to_data(cable) for cable in listed] for side, listed in sides.items() if listed}
