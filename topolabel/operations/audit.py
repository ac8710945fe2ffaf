"""Gathers what a scheduler believes, and audits it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from topolabel.base import document
from topolabel.base.errors import SourceError
from topolabel.clients import slurm as scontrol
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import labels as label_planning
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding
from topolabel.model.readings import Reading, Trust
from topolabel.model.snapshot import Snapshot
from topolabel.topology.audit import labels as audit_labels
from topolabel.topology.audit import slurm as audit_slurm
from topolabel.topology.audit.slurm import SlurmAudit
from topolabel.topology.controllers.nodes import with_nodes
from topolabel.topology.slurm import parse, shown_form
from topolabel.topology.slurm.model import SlurmTopology


def has_both_sides(readings: Sequence[Reading]) -> bool:
    has_gpus = any(each.trust is Trust.GPU and each.nodes for each in readings)
    return has_gpus and any(each.controller for each in readings)


def compared_any(readings: Sequence[Reading]) -> bool:
    """With no tray joined to a host, nothing was held against anything."""
    return any(each.nodes for each in with_nodes(readings, ()) if each.controller)


def uncompared_racks(snapshot: Snapshot, readings: Sequence[Reading]) -> list[str]:
    """Those that no controller told of, if a controller failed to. A site may have one for only some of its racks."""
    silent = (codes.CONTROLLER_UNREAD.name, codes.CONTROLLER_EMPTY.name)
    if not any(each.code in silent for each in snapshot.findings):
        return []
    told = {node.name.lower() for each in with_nodes(readings, ()) if each.controller for node in each.nodes}
    compared = {node.domain for node in snapshot.spelled_as(told).nodes if node.name.lower() in told}
    return sorted({node.domain for node in snapshot.nodes if node.domain} - compared)


def controllers(snapshot: Snapshot) -> list[Finding]:
    """The merge has already held their partitions against the GPUs'."""
    return [each for each in snapshot.findings if each.code == codes.CONTROLLER_DISAGREES.name]


def beside_the_drift(snapshot: Snapshot) -> list[Finding]:
    """The snapshot's findings, without those that tell of a controller's disagreement again."""
    told = {node for each in controllers(snapshot) for node in each.nodes}
    repeating = (codes.CONTROLLER_DISAGREES.name, codes.SOURCES_DISAGREE.name)
    return [each for each in snapshot.findings if not (each.code in repeating and told.issuperset(each.nodes))]


def labels(snapshot: Snapshot, cluster: ClusterView, policy: LabelPolicy, now: datetime) -> Iterator[Finding]:
    nodes = cluster.nodes()
    from_sources, _ = label_planning.in_cluster(snapshot, nodes)
    known = {node.name for node in from_sources} & nodes.keys()
    changes = label_planning.plan(snapshot, nodes, policy, now).changes
    return audit_labels.audit(nodes, known, changes, policy.scheme.as_usual)


def slurm(audit: SlurmAudit, path: str | None, live: bool) -> Iterator[Finding]:
    """With `live` and no file, the controller's own file is compared too, if it can be read here."""
    if live and not path:
        path = _controllers_file(audit)
    parsed = parse.parse(document.load(path)) if path else None
    in_file = parsed.topologies if parsed else []
    loaded = shown_form.read(scontrol.show_topology()) if live else []
    listed = {node for topology in in_file + loaded for node in topology.places()}
    audit = replace(audit, snapshot=audit.snapshot.spelled_as(listed))
    differing: list[Finding] = []
    if live:
        audit = replace(audit, drained=scontrol.out_of_service(node.name for node in audit.snapshot.nodes))
        if path and in_file:
            differing = list(audit_slurm.file_against_loaded(in_file[0], loaded, path))
            differing = differing or list(_named_against_loaded(in_file[1:] if parsed and parsed.is_yaml else [], path))
    yield from differing
    if parsed and path:
        yield from audit_slurm.of_file(parsed, path, audit)
    if live and (differing or not parsed):
        yield from audit_slurm.of_topologies(loaded, audit)


def _named_against_loaded(topologies: Sequence[SlurmTopology], path: str) -> Iterator[Finding]:
    for topology in topologies:
        loaded: list[SlurmTopology] = []
        with suppress(SourceError):  # it has no topology of that name
            loaded = shown_form.read(scontrol.show_topology(topology.name)) if topology.units else []
        yield from audit_slurm.file_against_loaded(topology, loaded, f"Topology {topology.name} of {path}")


def _controllers_file(audit: SlurmAudit) -> str | None:
    names = ["topology.conf"] if audit.refuses_short_blocks else ["topology.yaml", "topology.conf"]
    folder = scontrol.config_folder()
    if not folder:
        return None
    for name in names:
        file = Path(folder, name)
        if os.access(file, os.R_OK):
            return str(file)
    return None
