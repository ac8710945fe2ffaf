"""An option for each live source of evidence in the registry."""

import functools
from typing import Any

import click

from topolabel.base.errors import InputError
from topolabel.cli.options.common import Command, from_plug_in, pairs, together
from topolabel.collectors.registry import collectors
from topolabel.operations.config import Config


def collector_options(command: Command) -> Command:
    """Goes beneath `source_options`. The command's `config` then holds what these options say."""
    modules = collectors()

    @functools.wraps(command)
    def with_collectors(config: Config | None, evidence_param: tuple[str, ...], **arguments: Any) -> Any:
        config = config or Config()
        given: dict[str, dict[str, Any]] = {name: {} for name in modules}
        for key, value in pairs("--evidence-param", evidence_param).items():
            name, dot, own_key = key.partition(".")
            if name not in given or not dot:
                raise InputError(f"--evidence-param {key}: a key starts with one of {', '.join(given)} and a dot")
            given[name][own_key] = value
        sections = {}
        for name, params in config.collector_params().items():
            option = modules[name].OPTION
            if value := arguments.pop(option.name.replace("-", "_")):
                given[name][params.MAIN_KEY] = list(value) if option.repeats else value
            sections[name] = params.of(
                params.model_dump(by_alias=True, exclude_unset=True, mode="json") | given[name], name
            )
        return command(config=config.model_copy(update=sections), **arguments)

    return together(
        *(from_plug_in(module.OPTION) for module in modules.values()),
        click.option(
            "--evidence-param",
            metavar="KEY=VALUE",
            multiple=True,
            help="Set a parameter of a live source of evidence, such as loki.hostLabel=node.",
        ),
    )(with_collectors)
