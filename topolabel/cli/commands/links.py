import json
from collections.abc import Collection, Sequence

import click

from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief
from topolabel.cli import output
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import snapshot_of
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Health
from topolabel.model.findings import warning
from topolabel.operations import links
from topolabel.operations.sources import Sources, history_of
from topolabel.topology.links.matching import host_key
from topolabel.views import links as view

# The findings that limit what can be said of the cables. The others are about nodes, or are in the table itself.
_CAVEATS = {
    code.name
    for code in (
        codes.IB_PARTIAL_SCAN,
        codes.IB_STALE_SCAN,
        codes.IB_NAMELESS_ADAPTERS,
        codes.IB_MISSING_LEAF,
        codes.IB_DUPLICATE_NAME,
        codes.IB_MIXED_FABRICS,
        codes.LLDP_UNREAD,
        codes.LLDP_UNCLEAR,
        codes.LINKS_UNREAD,
        codes.LINK_IN_DOUBT,
        codes.NO_SWITCH,
        codes.FILE_SKIPPED,
    )
}


@click.command("links")
@source_options
@click.option("--all", "every_cable", is_flag=True, help="List the healthy cables too.")
@click.option(
    "--expected", metavar="FILE", help="Compare with the cabling in this snapshot, scan, LLDP file or CSV cable plan."
)
@click.option(
    "--accept", is_flag=True, help="Accept the present cabling as right, so that later runs with --history expect it."
)
@click.option("--json", "as_json", is_flag=True, help="Print the links as a JSON list.")
def command(sources: Sources, every_cable: bool, expected: str | None, accept: bool, as_json: bool) -> None:
    """List the cables and NVLinks that are down, slow, erring or in the wrong port. Exit 1 if there are any.

    \b
    Example:
      topolabel links --from ibnetdiscover.txt --expected plan.csv
      topolabel links --from ibnetdiscover.txt --from errors-0900.txt --from errors-0915.txt
    """
    history = history_of(sources)
    if accept and not history:
        raise InputError("--accept needs --history DIR, the history that is to expect this cabling")
    chosen = sources.merging.nodes
    if accept and chosen is not None:
        raise InputError("--accept takes the whole fabric as it is, so it cannot go with --nodes")
    plan = document.load(expected) if expected else None
    snapshot = snapshot_of(links.of_the_whole_cluster(sources, plan))
    output.report([finding for finding in snapshot.findings if finding.code in _CAVEATS], snapshot)
    if not snapshot.cables and (accept or not (links.reports_read(snapshot) or snapshot.link_faults)):
        raise InputError("no source tells of cables; add ibnetdiscover's output, or --provider infiniband-bm")
    if history and accept:
        history.record(snapshot, accept_cables=True)
    expectation = links.expected_cabling(plan, history if snapshot.cables else None, snapshot, sources.merging)
    output.report(links.not_read(snapshot, expectation, chosen), None)
    entries = links.check(snapshot, expectation, chosen)
    if not (expectation.is_a_plan or expectation.accepted):
        output.report(links.other_miscabling(snapshot, entries), snapshot)
    nvlinks, reports = links.bad_nvlinks(snapshot, chosen), links.reports_read(snapshot, chosen)
    if chosen is not None and (snapshot.cables or all(report.host for report in reports)):
        _report_unknown(chosen, [*(each.cable.node for each in entries), *(each.host for each in reports)])
    faults = [entry for entry in entries if entry.health is not Health.OK]
    if as_json:
        listed = [*map(view.to_data, entries if every_cable else faults), *map(view.nvlink_to_data, nvlinks)]
        output.result(json.dumps(listed, indent=2) + "\n")
    else:
        if (every_cable and entries) or faults or nvlinks:
            output.result((view.listing(entries, nvlinks) if every_cable else view.faults(faults, nvlinks)) + "\n")
        if snapshot.cables:
            output.result(view.summary(entries, expectation))
        output.result(view.summary_of_reports(reports, nvlinks))
    click.get_current_context().exit(int(bool(faults or nvlinks)))


def _report_unknown(chosen: Collection[str], hosts: Sequence[str | None]) -> None:
    known = set(map(host_key, filter(None, hosts)))
    if unknown := [node for node in chosen if host_key(node) not in known]:
        problem = f"no cable leads to {brief(unknown)}, and none is expected to"
        if not known:
            raise InputError(f"--nodes: {problem}")
        output.report([warning(codes.NO_SWITCH, f"Check --nodes: {problem}.", unknown)], None)
