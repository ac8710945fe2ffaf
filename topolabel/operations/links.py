"""Judges a snapshot's cables by a plan, by the history, or by each other."""

from collections import Counter
from collections.abc import Collection, Sequence

from topolabel.base import structured
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.model.cables import Cable, CableHealth, Health
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport, ReportAge
from topolabel.model.readings import Reading, Trust
from topolabel.model.snapshot import Snapshot
from topolabel.providers import saved
from topolabel.providers.maps import cable_plan
from topolabel.store.history import History
from topolabel.topology.links import health
from topolabel.topology.links.health import ExpectedCabling
from topolabel.topology.links.matching import host_key
from topolabel.topology.merge import MergeOptions, merge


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
    if not saved.is_a_fabric_scan(file) and structured.parse(file) is None:
        return cable_plan.read(file)
    if cables := merge(saved.joined(saved.read(file)), options, snapshot.taken_at).cables:
        return cables
    raise InputError("it holds no cables; take the snapshot again, with a fabric scan among the sources", file.name)


def check(
    snapshot: Snapshot, expected: ExpectedCabling, chosen_nodes: Collection[str] | None = None
) -> list[CableHealth]:
    """With `chosen_nodes`, only their cables, and the uplinks of the switches that they are cabled to."""
    entries = health.check(snapshot, expected)
    if chosen_nodes is None:
        return entries
    hosts = set(map(host_key, chosen_nodes))
    own = [entry for entry in entries if host_key(entry.cable.node) in hosts]
    leaves = {entry.cable.switch for entry in own}
    return own + [entry for entry in entries if entry.cable.peer_switch and entry.cable.switch in leaves]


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
