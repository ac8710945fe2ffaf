"""The draft as YAML for Helm, with its notes as comments."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from topolabel.migration.draft import Draft, Heading
from topolabel.migration.old_values import Key, spelled

_WIDTH = 110
# Helm reads `y` as true and `1e3` as a number, where PyYAML sees text that needs no quotes.
_PLAIN = re.compile(r"(?![yn]$)[a-z/_][ -~]*|[0-9]+(ms|s|m|h)", re.I | re.ASCII)


class _HelmDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if _PLAIN.fullmatch(data) else '"')


_HelmDumper.add_representer(str, _HelmDumper.represent_str)


def text(draft: Draft) -> str:
    lines = ["# Values for topolabel's chart, made from Topograph's."]
    for heading in Heading:
        if notes := draft.noted(heading):
            lines += ["#", f"# {heading.value}:"]
            lines += [line for words, keys in notes for line in _comment(words, keys)]
    return "\n".join([*lines, "", *_mapping(draft, draft.values, ())]) + "\n"


def summary(draft: Draft) -> str:
    dropped = {key for _, keys in draft.noted(Heading.NO_EQUAL) for key in keys}
    return (
        f"Keys carried over: {len(draft.carried())}. Not carried over: {len(dropped)}. "
        f"Things to do: {len(draft.noted(Heading.TO_DO))}. The comments have the details."
    )


def _names(keys: Sequence[Key]) -> str:
    """Escaped, so that no key can end its comment."""
    return ", ".join(map(spelled, dict.fromkeys(keys)))


def _comment(words: str, keys: Sequence[Key]) -> list[str]:
    return textwrap.wrap(
        f"{_names(keys)}: {words}" if keys else words,
        _WIDTH,
        initial_indent="# - ",
        subsequent_indent="#   ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _mapping(draft: Draft, values: dict[str, Any], parent: Key) -> Iterator[str]:
    for name, value in values.items():
        key = (*parent, name)
        if key in draft.origins:
            first, *rest = yaml.dump({name: value}, Dumper=_HelmDumper, sort_keys=False, width=1 << 30).splitlines()
            lines = [f"{first}  # from {_names(draft.origins[key])}" if draft.origins[key] else first, *rest]
            yield from ("  " * len(parent) + line for line in lines)
        else:
            yield f"{'  ' * len(parent)}{name}:"
            yield from _mapping(draft, value, key)
