"""`topolabel generate`: a command for each generator in the registry."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

import click

from topolabel.cli import reconciling
from topolabel.cli.lazy_group import LazyGroup
from topolabel.cli.options.common import from_plug_in, strict_option, together
from topolabel.cli.options.sources import source_options
from topolabel.generators.contract import GeneratorRequest
from topolabel.generators.registry import GENERATORS
from topolabel.operations.sources import Sources
from topolabel.operations.targets.text import TextTarget

if TYPE_CHECKING:
    from topolabel.operations.config import Config

_WITH_A_COMMAND_OF_THEIR_OWN = ("slurm", "labels", "slinky", "nfd")


def _summary(name: str) -> str:
    return (import_module(GENERATORS[name]).__doc__ or "").partition("\n")[0]


def _load(name: str) -> click.Command:
    if name in _WITH_A_COMMAND_OF_THEIR_OWN:
        own: click.Command = import_module(f"{__package__}.{name}").command
        return own
    generator = import_module(GENERATORS[name])
    options = getattr(generator, "OPTIONS", ())
    required = "".join(f" --{option.name} {option.metavar}" for option in options if option.required)

    @click.command(
        name, help=f"{generator.__doc__}\n\n\b\nExample:\n  topolabel generate {name} --from cluster.json{required}"
    )
    @source_options
    @together(*map(from_plug_in, options))
    @click.option(
        "-o",
        "--output",
        "path",
        metavar="FILE",
        help="Write to this file instead of standard output. It is replaced atomically, and only if it differs.",
    )
    @strict_option
    def generate(sources: Sources, config: "Config | None", path: str | None, strict: bool, **values: str) -> None:
        request = GeneratorRequest(options={option.name: values[option.name.replace("-", "_")] for option in options})
        if config:
            request = replace(request, policy=config.engine_params.label_policy(), name=config.engine_params.name)
        if config and name == "graph" and name in config.engine:
            path = path or config.engine_params.topology_config_path
        target = TextTarget(lambda snapshot, cluster: generator.generate(snapshot, request))
        reconciling.run(sources, target, strict=strict, path=path)

    return generate


@click.group("generate", cls=LazyGroup, names=GENERATORS, load=_load, summary=_summary)
def command() -> None:
    """Write a scheduler's configuration.

    \b
    Example:
      topolabel generate slurm --from cluster.json -o topology.conf
    """
