"""Judges a snapshot's cables by a plan, by the history, or by each other."""

from collections.abc import Collection, Sequence

from topolabel.base import document, structured
from topolabel.base.errors import InputError
from topolabel.model.cables import Cable, CableHealth
from topolabel.model.snapshot import Snapshot
from topolabel.providers import saved
from topolabel.providers.maps import cable_plan
from topolabel.store.history import History
from topolabel.topology.links import health
from topolabel.topology.links.health import ExpectedCabling
from topolabel.topology.links.matching import host_key
from topolabel.topology.merge import MergeOptions, merge


def expected_cabling(
    path: str | None, history: History | None, snapshot: Snapshot, options: MergeOptions
) -> ExpectedCabling:
    if path:
        return ExpectedCabling(cables=_read_expected(path, snapshot, options), source=path, is_a_plan=True)
    return history.expected_cabling(snapshot.taken_at) if history else ExpectedCabling()


def _read_expected(path: str, snapshot: Snapshot, options: MergeOptions) -> Sequence[Cable]:
    file = document.load(path)
    if not saved.is_a_fabric_scan(file) and structured.parse(file) is None:
        return cable_plan.read(file)
    if cables := merge(saved.joined(saved.read(file)), options, snapshot.taken_at).cables:
        return cables
    raise InputError("it holds no cables; take the snapshot again, with a fabric scan among the sources", path)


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
