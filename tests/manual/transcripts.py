"""Runs the `console` blocks of a manual's page, and holds the output that it shows against the real one.

In such a block a line that starts with `$ ` is a command, and the lines up to the next one are its output, both
streams as a terminal shows them. A line `...` stands for any lines, and a date or a time of day for any other.
Any fenced block below a line `<!-- file: NAME -->` is saved under that name, in its turn.
"""

import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support import run

_BLOCK = re.compile(r"^(?:<!-- file: (?P<file>\S+) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S)
_COMMAND = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.M)
_MOMENT = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ]\d\d:?\d\d(?::?\d\d)?(?:Z|\+00:00)?)?")
_PIPED = re.compile(r"(?P<own>topolabel .*?)(?P<rest> [|>] .*)?")


class Step(NamedTuple):
    command: str
    shown: str
    start: int  # of the output, in the page


def steps(page):
    """Saves the page's files in the working directory as it comes to them."""
    for block in _BLOCK.finditer(page):
        if block["file"]:
            Path(block["file"]).parent.mkdir(parents=True, exist_ok=True)
            Path(block["file"]).write_text(block["text"])
        elif block["language"] == "console":
            for step in _COMMAND.finditer(block["text"]):
                command = re.sub(r"\\\n *", "", step["command"])
                yield Step(command, step["output"], block.start("text") + step.start("output"))


class Shell:
    """topolabel runs in this process, which saves half a second a command. All else goes to `sh`."""

    def __init__(self):
        self.status = 0

    def __call__(self, command):
        if not (piped := _PIPED.fullmatch(command)) or "$" in command:
            return self.sh(f"(exit {self.status}); {command}")
        result = run(*shlex.split(piped["own"], comments=True)[1:], exit=None)
        self.status = result.exit_code
        return result.stderr + self.sh(f"cat {piped['rest']}", result.stdout) if piped["rest"] else result.output

    def sh(self, command, stdin=""):
        done = subprocess.run(
            ["sh", "-c", command], input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
        )
        self.status = done.returncode
        return done.stdout


def matches(shown, output):
    def lines(text):
        return [line.rstrip() for line in _MOMENT.sub("MOMENT", text).strip("\n").splitlines()]

    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in lines(shown))
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines(output))) is not None


def differences(page, shell):
    """Each step whose output is not as shown, with the real one."""
    return [(step, output) for step in steps(page) if not matches(step.shown, output := shell(step.command))]


def with_outputs(page, found):
    for step, output in reversed(found):
        page = page[: step.start] + output + page[step.start + len(step.shown) :]
    return page
