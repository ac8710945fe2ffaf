import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from topolabel.base.clock import now
from topolabel.base.errors import InputError, SourceError
from topolabel.base.hostlist import brief
from topolabel.cli import output
from topolabel.cli.options.labels import policy_of, policy_options
from topolabel.cli.options.sources import source_options
from topolabel.cli.reconciling import read
from topolabel.clients import slurm as scontrol
from topolabel.clients.cluster_view import ClusterView
from topolabel.model import finding_codes as codes
from topolabel.operations import audit
from topolabel.operations.sources import Sources
from topolabel.topology.audit.slurm import SlurmAudit
from topolabel.topology.racks import Racks
from topolabel.topology.slurm.model import parse_version
from topolabel.views import text

if TYPE_CHECKING:
    from topolabel.operations.config import Config

_AUDIT_WHAT = (
    "audit what? Give --slurm-file FILE, --slurm or --labels, or an NVLink controller beside the GPUs' readings"
)


@click.command("audit")
@source_options
@click.option("--slurm-file", metavar="FILE", help="Check this topology.conf or topology.yaml, whoever wrote it.")
@click.option("--slurm", is_flag=True, help="Check the topology that the running slurmctld holds.")
@click.option("--labels", is_flag=True, help="Check the labels of the Kubernetes nodes.")
@click.option(
    "--slurm-version",
    metavar="24.11",
    help="The Slurm release to judge by. Default: that of scontrol, else the newest.",
)
@policy_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object with the keys drift and findings.")
def command(
    sources: Sources,
    config: "Config | None",
    slurm_file: str | None,
    slurm: bool,
    labels: bool,
    slurm_version: str | None,
    hold: float | None,
    gpu_clique: str | None,
    label_profile: str | None,
    as_json: bool,
) -> None:
    """Compare the topology of the scheduler and the NVLink controllers with the hardware. Exit 1 on drift.

    \b
    Example:
      topolabel audit --provider infiniband-bm --slurm
    """
    policy, cluster = policy_of(config, hold, gpu_clique, label_profile), ClusterView()
    has_a_scheduler = bool(slurm_file or slurm or labels)
    if not (has_a_scheduler or sources):
        raise InputError(_AUDIT_WHAT)
    seen = read(sources, cluster)
    snapshot = seen.snapshot
    if not (has_a_scheduler or audit.has_both_sides(seen.readings)):
        output.report([each for each in snapshot.findings if each.code == codes.SOURCE_FAILED.name], snapshot)
        raise InputError(_AUDIT_WHAT)
    if not (has_a_scheduler or audit.compared_any(seen.readings)):
        output.report(snapshot.findings, snapshot)
        raise SourceError("the controllers' trays were joined to no host, so there is nothing to compare")
    found = audit.controllers(snapshot)
    if slurm_file or slurm:
        version = parse_version(slurm_version) if slurm_version else scontrol.version()
        found += audit.slurm(
            SlurmAudit(snapshot=snapshot, version=version, accelerator_source=policy.accelerator_source),
            slurm_file,
            slurm,
        )
    if labels:
        found += audit.labels(snapshot, cluster, policy, now())
    racks = Racks.of(snapshot)
    found = racks.findings_in_words(dict.fromkeys(found))
    drift = any(finding.severity == "warning" for finding in found)
    output.report(audit.beside_the_drift(snapshot), snapshot)
    uncompared = [racks.name(domain) for domain in audit.uncompared_racks(snapshot, seen.readings)]
    if as_json:
        output.result(json.dumps({"drift": drift, "findings": [*map(asdict, found)]}, indent=2) + "\n")
    else:
        output.result(text.listing(found, racks) + ("" if drift or uncompared else "No drift.\n"))
    if uncompared and not drift:
        raise SourceError(f"no controller told of the racks {brief(uncompared)}. The others have no drift")
    click.get_current_context().exit(int(drift))
