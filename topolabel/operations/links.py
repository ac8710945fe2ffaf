"""Judges a snapshot's cables by a plan, by the history, or by each other."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from topolabel.base import structured
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Cable, CableHealth, Health
from topolabel.model.findings import Finding, warning
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport, ReportAge
from topolabel.model.readings import Reading, Trust
from topolabel.model.snapshot import Snapshot
from topolabel.operations.sources import Sources
from topolabel.providers import saved
from topolabel.providers.lldp import saved as lldp
from topolabel.providers.maps import cable_plan
from topolabel.providers.saved_file import SavedFile
from topolabel.store.history import History
from topolabel.topology.links import health, unread
from topolabel.topology.links.health import ExpectedCabling
from topolabel.topology.links.matching import host_key
from topolabel.topology.merge import MergeOptions, merge


def of_the_whole_cluster(sources: Sources, plan: Document | None) -> Sources:
    """--nodes narrows only the listing, so the history keeps every node. Without Slurm it also says whom to ask."""
    return replace(
        sources,
        merging=replace(sources.merging, nodes=None),
        fallback_nodes=sources.merging.nodes,
        given=earlier_counters(plan),
        wants_link_health=True,
    )


def not_read(snapshot: Snapshot, expected: ExpectedCabling, chosen_nodes: Collection[str] | None) -> list[Finding]:
    """The hosts that should have cables, and of which LLDP's tables hold nothing, not even a failure."""
    if snapshot.lldp_owners is None:
        return []
    is_unread = unread.among_the_missing(snapshot)
    trays = (Cable(node=node.name) for node in snapshot.nodes if node.domain)
    hosts = {host_key(cable.node): cable.node for cable in (*trays, *expected.cables) if is_unread(cable)}
    told = {host_key(node) for each in snapshot.findings if each.code == codes.LLDP_UNREAD.name for node in each.nodes}
    wanted = set(map(host_key, chosen_nodes or ())) or hosts.keys()
    names = [name for key, name in hosts.items() if name and key in wanted and key not in told]
    message = f"{brief(names)}: their LLDP neighbours were not read, so their cables were not judged."
    return [warning(codes.LLDP_UNREAD, message, names)] if names else []


def other_miscabling(snapshot: Snapshot, entries: Sequence[CableHealth]) -> list[Finding]:
    """Of hosts that are cabled to another rack, where the ports' order cannot show which cable is wrong."""
    unblamed = {entry.cable.node for entry in entries} - {e.cable.node for e in entries if e.health is Health.MISWIRED}
    return [each for each in snapshot.findings if each.code == codes.IB_MISCABLED.name and unblamed & set(each.nodes)]


def expected_cabling(
    file: Document | None, history: History | None, snapshot: Snapshot, options: MergeOptions
) -> ExpectedCabling:
    if file and snapshot.cables:
        return ExpectedCabling(cables=_read_expected(file, snapshot, options), source=file.name, is_a_plan=True)
    return history.expected_cabling(snapshot.taken_at) if history else ExpectedCabling()


def earlier_counters(file: Document | None) -> list[Reading]:
    """Those of the snapshot, or of ibdiagnet's file, that `--expected` names."""
    if not file or not any(sign in file.text for sign in ('"link_reports"', "START_PM_INFO")):
        return []
    reports = [report.as_baseline() for reading in saved.read(file) for report in reading.link_reports]
    return [Reading(source=file.name, trust=Trust.SNAPSHOT, link_reports=reports)]


def _read_expected(file: Document, snapshot: Snapshot, options: MergeOptions) -> Sequence[Cable]:
    is_a_scan = saved.is_a_fabric_scan(file) or lldp.recognises(SavedFile(file))
    if not is_a_scan and structured.parse(file) is None:
        return cable_plan.read(file)
    if cables := merge(saved.joined(saved.read(file)), options, snapshot.taken_at).cables:
        return cables
    raise InputError("it holds no cables; take the snapshot again, with a fabric scan among the sources", file.name)


def check(
    snapshot: Snapshot, expected: ExpectedCabling, chosen_nodes: Collection[str] | None = None
) -> list[CableHealth]:
    entries = health.check(snapshot, expected)
    return entries if chosen_nodes is None else health.of_nodes(entries, chosen_nodes)


def count_bad(snapshot: Snapshot, history: History | None) -> dict[tuple[str, Health], int]:
    """By kind of link and by health. A kind that no source tells of is left out, not counted as 0."""
    counts: dict[tuple[str, Health], int] = {}
    of_gpus = {bool(report.gpu) for report in reports_read(snapshot)}
    if snapshot.cables or False in of_gpus:
        expected = history.expected_cabling(snapshot.taken_at) if history and snapshot.cables else ExpectedCabling()
        found = Counter(entry.health for entry in health.check(snapshot, expected))
        counts |= {("cable", each): found[each] for each in Health if each is not Health.OK}
    if True in of_gpus:
        found = Counter(fault.health for fault in bad_nvlinks(snapshot))
        counts |= {("nvlink", each): found[each] for each in (Health.DOWN, Health.DEGRADED, Health.ERRORS)}
    return counts


def bad_nvlinks(snapshot: Snapshot, chosen_nodes: Collection[str] | None = None) -> list[LinkFault]:
    hosts = set(map(host_key, chosen_nodes or ()))
    return [
        fault
        for fault in snapshot.link_faults
        if fault.nvlink and (chosen_nodes is None or host_key(fault.node) in hosts)
    ]


def reports_read(snapshot: Snapshot, chosen_nodes: Collection[str] | None = None) -> list[LinkReport]:
    hosts = {None, *map(host_key, chosen_nodes or ())}
    read = (report for report in snapshot.link_reports if report.age is not ReportAge.BASELINE)
    return [report for report in read if chosen_nodes is None or host_key(report.host) in hosts]
