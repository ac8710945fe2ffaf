"""YAML in and out, safely and with errors that name the line."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import yaml

from topolabel.base.errors import InputError

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SafeDumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_SafeDumper):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


# kubectl and Helm read `y` as true and `1e3` as a number, where PyYAML sees text that needs no quotes.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(([0-9][0-9_]*\.?|\.[0-9])[0-9_]*(e[-+]?[0-9]+)?|0[box][0-9a-f_]+)$", re.IGNORECASE),
    list("-+.0123456789"),
)


def dump(*documents: Any) -> str:
    text: str = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=1 << 30)
    return text


def load_all(text: str, file: str, as_text: bool = False) -> list[Any]:
    """With `as_text`, every scalar stays a string, so a host called `null` or `010` keeps its name."""
    try:
        _check_shape(text, file)
        return [item for item in yaml.load_all(text, Loader=_BaseLoader if as_text else _SafeLoader) if item]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"bad YAML: {error.problem}", file, line) from None
    except (yaml.YAMLError, ValueError) as error:
        first_line, _, _ = str(error).partition("\n")
        raise InputError(f"bad YAML: {first_line}", file) from None
    except (LookupError, AttributeError):  # PyYAML's answer to `!!bool maybe` and its like
        raise InputError("bad YAML: a value does not fit its tag", file) from None


def entries_without(text: str, keys: Collection[str]) -> list[str]:
    """Each mapping of a list as YAML of its own, less these keys. Values keep their spelling, so `010` stays."""
    listed = next(yaml.compose_all(text, Loader=_SafeLoader))
    texts = []
    for entry in listed.value:
        rest = [(key, value) for key, value in entry.value if key.value not in keys]
        texts.append(yaml.serialize(yaml.MappingNode(entry.tag, rest, flow_style=False), Dumper=_Dumper, width=1 << 30))
    return texts


def line_of(text: str, path: Sequence[int | str]) -> int:
    """The line of the value at `path`, or of as much of the path as exists."""
    node = next(yaml.compose_all(text, Loader=_BaseLoader))
    line: int = node.start_mark.line
    for step in path:
        if isinstance(node, yaml.MappingNode):
            for key, value in reversed(node.value):  # of a repeated key, the last one counts
                if key.value == step:
                    line = key.start_mark.line
                    node = value
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1


def _check_shape(text: str, file: str) -> None:
    """Limits nesting and aliases, because the C loader limits neither."""
    # For each list or mapping still open: its anchor, and the number of values before it.
    open_collections: list[tuple[str | None, int]] = []
    anchor_sizes: dict[str | None, int] = {}
    values = 0
    aliased_values = 0
    for event in yaml.parse(text, Loader=_BaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            values += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            anchor_sizes[anchor] = values - values_before
        elif isinstance(event, yaml.AliasEvent):
            circular = any(anchor == event.anchor for anchor, _ in open_collections)
            size = MAX_ALIASED_VALUES + 1 if circular else anchor_sizes.get(event.anchor, 1)
            values += size
            aliased_values += size
        if len(open_collections) > MAX_DEPTH or aliased_values > MAX_ALIASED_VALUES:
            limit = f"{MAX_DEPTH} levels of nesting or {MAX_ALIASED_VALUES:,} aliased values"
            line = event.start_mark.line + 1 if event.start_mark else None
            raise InputError(f"the YAML passes the limit of {limit}", file, line)
