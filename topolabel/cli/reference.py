"""docs/commands.md. `make docs` runs this module."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

import click

from topolabel.cli.root import cli

_INTRODUCTION = """\
# Commands

This page lists every command and option, with the text that `topolabel COMMAND --help` prints. `make docs` writes it
from the code. [Concepts](concepts.md) defines the words and the exit codes.

A `DURATION` is written like `30s`, `10m`, `1h30m`, `2d` or `4w`. A `HOSTLIST` is written as in Slurm, like
`r001-c[01-18]`. For completion in bash, add `eval "$(_TOPOLABEL_COMPLETE=bash_source topolabel)"` to `.bashrc`.
`zsh_source` and `fish_source` do the same for those shells.
"""
_SOURCES = """\
## Source options

Every command that reads the cluster takes these options, and the manual calls them SOURCES. You can repeat and mix
them. [Sources](sources.md) says what they read.
"""
_SHARED = """\
## Shared options

These options mean the same in each command that names them.
"""
_SHARED_FROM = 4  # commands; an option of fewer is easier to read in place


def commands(group: click.Group = cli, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], click.Command]]:
    """Each command that can be run, with the words that name it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        elif command:
            yield (*path, name), command


def page() -> str:
    named = {" ".join(path): command for path, command in commands()}
    options = [option for command in named.values() for option in _options(command)]
    uses = Counter(_row(option) for option in options if not _is_source(option))
    shared = [row for row, count in uses.items() if count >= _SHARED_FROM]
    index = [
        f"| [`{name}`](#{name.replace(' ', '-')}) | {_prose(command).partition('. ')[0].rstrip('.')} |"
        for name, command in named.items()
    ]
    parts = [
        _INTRODUCTION,
        _table("Command", index),
        _SOURCES,
        _table("Option", dict.fromkeys(_row(option) for option in options if _is_source(option))),
        _SHARED,
        _table("Option", shared),
    ]
    for name, command in named.items():
        parts += _section(name, command, shared)
    return "\n".join(parts)


def _section(name: str, command: click.Command, shared: list[str]) -> Iterator[str]:
    arguments = [param.human_readable_name for param in command.params if isinstance(param, click.Argument)]
    examples = textwrap.dedent(_help(command).partition("Example:\n")[2])
    options = [option for option in _options(command) if not _is_source(option)]
    elsewhere = ["the [source options](#source-options)"] if any(map(_is_source, _options(command))) else []
    elsewhere += [f"[`{option.opts[-1]}`](#shared-options)" for option in options if _row(option) in shared]
    yield f"## {name}\n"
    yield _wrapped(_prose(command))
    if arguments:
        yield f"Usage: `topolabel {name} [OPTIONS] {' '.join(arguments)}`\n"
    yield f"```sh\n{examples}\n```\n"
    if own := [row for row in map(_row, options) if row not in shared]:
        yield _table("Option", own)
    if elsewhere:
        listed = " and ".join(filter(None, [", ".join(elsewhere[:-1]), elsewhere[-1]]))
        yield _wrapped(f"It {'also takes' if own else 'takes'} {listed}.")


def _options(command: click.Command) -> list[click.Option]:
    return [param for param in command.params if isinstance(param, click.Option) and not param.hidden]


def _is_source(option: click.Option) -> bool:
    return (option.name or "").startswith("source_")


def _help(command: click.Command) -> str:
    return inspect.cleandoc(command.help or "")


def _prose(command: click.Command) -> str:
    return " ".join(_help(command).partition("\b")[0].split())


def _row(option: click.Option) -> str:
    usage, meaning = option.get_help_record(click.Context(cli)) or ("", "")
    meaning = re.sub(r"  \[(.*)\]$", lambda notes: f" ({notes[1]})", meaning)
    cells = (f"`{usage}`", meaning)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _table(subject: str, rows: Iterable[str]) -> str:
    return "\n".join([f"| {subject} | Meaning |", "|---|---|", *rows]) + "\n"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False) + "\n"


if __name__ == "__main__":
    print(page(), end="")
