"""The file and the annotations for a set of workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from topolabel.base.errors import InputError
from topolabel.base.hostlist import brief
from topolabel.generators import slurm
from topolabel.generators.slinky import places
from topolabel.generators.slinky.workers import NO_POD, Workers
from topolabel.generators.slurm import OldFile, SlurmFile, SlurmOptions, render
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.topology.slurm.model import SlurmTopology


@dataclass(frozen=True, slots=True)
class SlinkyOutput:
    file: SlurmFile
    annotations: dict[str, str]  # by Kubernetes node
    findings: list[Finding]


def generate(
    workers: Workers, options: SlurmOptions, old: OldFile, as_skeleton: bool, stored: Sequence[SlurmTopology] = ()
) -> SlinkyOutput:
    """`stored` are the old file's topologies as they stand there, for those that the site itself keeps."""
    passed_over = f". Passed over: {workers.why_passed_over()}" if workers.passed_over else ""
    if not workers.snapshot.nodes:
        count = sum(map(len, workers.passed_over.values()))
        raise InputError(f"none of the {count} nodes can be placed; check namespace and podSelector{passed_over}")
    try:
        file = slurm.generate(workers.snapshot, options, old)
    except InputError as error:
        raise InputError(f"{error}{passed_over}") from None
    findings = list(file.findings)
    if idle := workers.passed_over.get(NO_POD):
        findings.append(note(codes.NO_WORKER_POD, f"{brief(idle)}: no Slurm worker pod runs there.", idle))
    with_workers = {host.name for host in workers.hosts.values()}
    for why, names in workers.passed_over.items():
        if unplaced := with_workers.intersection(names):
            findings.append(warning(codes.WORKER_PASSED_OVER, f"{brief(unplaced)}: a worker's node, {why}.", unplaced))
    sites = {topology.name for topology in file.topologies if topology.as_written is not None}
    ours = [topology for topology in file.topologies if topology.name not in sites]
    annotations = places.annotations(workers.hosts, [*ours, *(each for each in stored if each.name in sites)])
    if as_skeleton:
        bare = [places.with_places(topology, {}) for topology in file.topologies]
        file = replace(file, text=render.conf(bare[0]) if options.format == "conf" else render.yaml(bare))
    return SlinkyOutput(file=file, annotations=annotations, findings=findings)
