"""What all options are built from."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from topolabel.base import duration
from topolabel.base.errors import InputError
from topolabel.base.option import Option

Command = Callable[..., Any]


class DurationType(click.ParamType[float]):
    name = "duration"

    def __init__(self, zero: bool = False) -> None:
        self.zero = zero

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            seconds = duration.seconds(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)
        if not 0 <= seconds < 10**9 or not (seconds or self.zero):
            self.fail("it must be more than zero, and less than 30 years", param, ctx)
        return seconds


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def daemon_options(listen: str | None) -> Callable[[Command], Command]:
    no_port = "" if listen else " Default: no port is opened."
    return together(
        click.option(
            "--listen",
            metavar="HOST:PORT",
            default=listen,
            show_default=True,
            help=f"Serve /metrics, /healthz and /readyz on this address.{no_port}",
        ),
        click.option(
            "--log-format",
            type=click.Choice(["text", "json"]),
            default="text",
            show_default=True,
            help="Write the log as plain lines, or as one JSON object a line.",
        ),
    )


keep_going_option = click.option(
    "--keep-going", is_flag=True, help="If a source fails or a guard objects, do all the rest of the work, and exit 3."
)
strict_option = click.option("--strict", is_flag=True, help="If there is any warning, write nothing and exit 1.")


def pairs(flag: str, items: Sequence[str]) -> dict[str, str]:
    """A repeated key gathers its values into a list, as commas do."""
    values: dict[str, str] = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE")
        values[key] = f"{values[key]},{value}" if key in values else value
    return values


def from_plug_in(option: Option) -> Callable[[Command], Command]:
    default: dict[str, Any] = {} if option.default is None else {"default": option.default, "show_default": True}
    return click.option(
        f"--{option.name}",
        metavar=option.metavar,
        help=option.help,
        required=option.required,
        multiple=option.repeats,
        **default,
    )
