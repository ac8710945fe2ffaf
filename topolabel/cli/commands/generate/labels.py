import json
from typing import TYPE_CHECKING

import click

from topolabel.cli import reconciling
from topolabel.cli.options.common import strict_option
from topolabel.cli.options.labels import key_options, policy_of
from topolabel.cli.options.sources import source_options
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import labels
from topolabel.generators.contract import Generated
from topolabel.model.snapshot import Snapshot
from topolabel.operations.sources import Sources
from topolabel.operations.targets.text import TextTarget
from topolabel.views import labels as view

if TYPE_CHECKING:
    from topolabel.operations.config import Config


@click.command("labels")
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object that maps each node to its labels.")
@key_options
@strict_option
def command(
    sources: Sources,
    config: "Config | None",
    as_json: bool,
    gpu_clique: str | None,
    label_profile: str | None,
    strict: bool,
) -> None:
    """Print the labels each node would get.

    \b
    Example:
      topolabel generate labels --from nvidia-smi.txt --json
    """
    policy = policy_of(config, gpu_clique=gpu_clique, label_profile=label_profile)

    def generate(snapshot: Snapshot, cluster: ClusterView) -> Generated:
        known = cluster.nodes().values() if cluster.clique_sources else cluster.saved_nodes
        by_node, findings = labels.for_new_nodes(snapshot, policy, known)
        return Generated(
            text=json.dumps(by_node, indent=2) + "\n" if as_json else view.listing(by_node), findings=findings
        )

    reconciling.run(sources, TextTarget(generate), strict=strict)
