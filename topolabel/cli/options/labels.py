"""Options shared by the commands that work out or write labels."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from topolabel.cli.options.common import DurationType, together
from topolabel.generators.labels.desired import LabelPolicy

if TYPE_CHECKING:
    from topolabel.operations.config import Config


key_options = together(
    click.option(
        "--gpu-clique",
        type=click.Choice(["auto", "never"]),
        help="Whether to write nvidia.com/gpu.clique on nodes where nothing else writes it. Default: auto, which does.",
    ),
    click.option(
        "--label-profile",
        type=click.Choice(["default", "topograph-v1"]),
        help="Which label keys to write. topograph-v1 adds the keys of Topograph 1.x to the default ones.",
    ),
)
policy_options = together(
    click.option(
        "--hold",
        type=DurationType(zero=True),
        help="How long a pending node keeps the labels of its last partition. Default: 10m.",
    ),
    key_options,
)
rate_option = click.option(
    "--rate",
    metavar="N",
    type=click.FloatRange(min=0),
    default=1000,
    show_default=True,
    help="The most nodes to patch in a second. 0 means no limit.",
)


def policy_of(
    config: "Config | None", hold: float | None = None, gpu_clique: str | None = None, label_profile: str | None = None
) -> LabelPolicy:
    policy = config.engine_params.label_policy() if config else LabelPolicy()
    with_topograph = label_profile == "topograph-v1" if label_profile else policy.scheme.with_topograph
    return replace(
        policy,
        hold=policy.hold if hold is None else hold,
        write_gpu_clique=gpu_clique != "never" if gpu_clique else policy.write_gpu_clique,
        scheme=replace(policy.scheme, with_topograph=with_topograph),
    )
