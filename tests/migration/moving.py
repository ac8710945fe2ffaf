"""Runs `migrate topograph`, and reads what it printed."""

import json
import re
from pathlib import Path

import yaml

from tests.support import run

EXAMPLES = Path(__file__).with_name("values")
DRA = {"provider": {"name": "dra"}}


class Moved:
    def __init__(self, *arguments, stdin=None):
        result = run("migrate", "topograph", *arguments, stdin=stdin)
        self.text, self.said = result.stdout, result.stderr
        self.values = yaml.safe_load(self.text)
        head = self.text.partition("\n\n")[0]
        self.notes = head.replace("\n#   ", " ").split("\n# - ")[1:]

    def note_on(self, key):
        (note,) = [note for note in self.notes if re.search(rf"(^|, ){re.escape(key)}[,:] ", note)]
        return note

    def says(self, words):
        return any(words in note for note in self.notes)


def example(name):
    return Moved(EXAMPLES / name)


def moved(values):
    return Moved("-", stdin=json.dumps(values))


def refused(text):
    result = run("migrate", "topograph", "-", stdin=text if isinstance(text, str) else yaml.safe_dump(text), exit=2)
    assert not result.stdout
    return result.stderr
