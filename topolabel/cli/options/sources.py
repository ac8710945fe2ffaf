"""The SOURCES options, which every command shares."""

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from topolabel.base import document, hostlist
from topolabel.base.errors import InputError
from topolabel.cli.options.common import Command, pairs
from topolabel.operations.sources import Sources
from topolabel.providers.maps import rack_names
from topolabel.providers.registry import LIVE
from topolabel.topology.fabric.graph import FabricChoice
from topolabel.topology.merge import MergeOptions
from topolabel.topology.merge.claims import RepairClique
from topolabel.topology.merge.rack_names import RackNaming

if TYPE_CHECKING:
    from topolabel.operations.config import Config


_OPTIONS = (
    ("--from", "FILE", "Read a saved output, recognised by its content. It may be -, a directory or HOST=FILE."),
    ("--provider", "NAME", f"Read a live source: {', '.join(LIVE)}."),
    ("--param", "KEY=VALUE", "Set a provider's parameter. NAME.KEY addresses one provider of several."),
    ("--engine-param", "KEY=VALUE", "Set an output's parameter, such as acceleratorSource."),
    ("--config", "FILE", "Read options and settings from this YAML file. The command line wins."),
    ("--nodes", "HOSTLIST", "Use only these nodes, spelled as the scheduler spells them."),
    ("--repair-clique", "[UUID.]ID|NAME", "The partition that trays are repaired in, by id, name or pattern."),
    ("--ib-switches", "REGEX", "Count hosts only on InfiniBand switches whose name matches."),
    ("--ib-exclude-switches", "REGEX", "Leave out InfiniBand switches whose name matches."),
    ("--ib-adapters", "REGEX", "Count only adapters whose name matches, such as 'mlx5_[0-3]$'."),
    ("--guid-map", "FILE", "Tell each adapter's host from this file of `GUID host` lines."),
    ("--rack-names", "FILE", "Name the racks from this file of `ClusterUUID: name` or `hosts: name` lines."),
    ("--rack-pattern", "REGEX", "Name each rack by this part of its hosts' names, such as '^(\\w+)-'."),
    ("--history", "DIR", "Keep a snapshot in this directory whenever the topology changes."),
    ("--history-keep", "N", "How many snapshots the history keeps. Default: 200."),
)


def source_options(command: Command) -> Command:
    """Adds the options, all of which repeat. A command gets `sources`, and `config` if it asks for it."""

    @functools.wraps(command)
    def with_sources(**arguments: Any) -> Any:
        given = {flag: arguments.pop(_identifier(flag)) for flag, _, _ in _OPTIONS}
        config = None
        if given["--config"] or given["--engine-param"]:
            from topolabel.operations.config import load  # pydantic is slow to import

            config = load(given["--config"], pairs("--engine-param", given["--engine-param"]))
            config.export_env()
            given |= {flag: given[flag] or values for flag, values in config.source_options().items()}
        if "config" in command.__annotations__:
            arguments["config"] = config
        return command(sources=_sources(given, config), **arguments)

    for flag, metavar, text in reversed(_OPTIONS):
        click.option(flag, _identifier(flag), metavar=metavar, multiple=True, help=text)(with_sources)
    return with_sources


def _identifier(flag: str) -> str:
    return "source" + flag[1:].replace("-", "_")


def _sources(given: dict[str, Sequence[str]], config: "Config | None") -> Sources:
    nodes = hostlist.expand(",".join(given["--nodes"])) if given["--nodes"] else None
    if nodes == []:
        raise InputError("--nodes names no node")
    choice = FabricChoice(
        switches=_pattern("--ib-switches", given["--ib-switches"]),
        exclude_switches=_pattern("--ib-exclude-switches", given["--ib-exclude-switches"]),
        adapters=_pattern("--ib-adapters", given["--ib-adapters"]),
    )
    named = {key: name for path in given["--rack-names"] for key, name in rack_names.read(document.load(path)).items()}
    racks = RackNaming(given=named, pattern=_pattern("--rack-pattern", given["--rack-pattern"][-1:]))
    return Sources(
        files=given["--from"],
        providers=given["--provider"],
        params=(config.params_for(given["--provider"]) if config else {}) | pairs("--param", given["--param"]),
        credentials_path=config.credentials_path if config else None,
        page_size=config.page_size if config else None,
        history=given["--history"][-1] if given["--history"] else None,
        history_keep=_count("--history-keep", given["--history-keep"]) or Sources().history_keep,
        guid_maps=given["--guid-map"],
        merging=MergeOptions(
            nodes=nodes and hostlist.ordered(nodes),
            repair_cliques=[*map(RepairClique.parse, given["--repair-clique"])],
            fabric=choice,
            racks=racks,
        ),
    )


def _count(flag: str, values: Sequence[str]) -> int | None:
    if values and not re.fullmatch(r"[1-9][0-9]{0,8}", values[-1]):
        raise InputError(f"{flag} takes a number above zero")
    return int(values[-1]) if values else None


def _pattern(flag: str, patterns: Sequence[str]) -> re.Pattern[str] | None:
    try:
        return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None
    except re.error as error:
        raise InputError(f"{flag}: not a regular expression: {error}") from None
