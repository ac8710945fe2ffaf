"""A map of instance id to node name, for clusters that do not record which instance a node is.

The header is optional:

    instance_id,node
    i-0a1b2c3d4e5f,gpu-001
"""

import re
from typing import NamedTuple

from topolabel.base import hostlist, table
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.model.nodes import Node, is_clique
from topolabel.model.readings import Reading, Trust
from topolabel.providers.saved_file import SavedFile

_CLOUD_ID = re.compile(r"i-[0-9a-z]{8,20}|ocid1\.instance\.[\w.-]+|computeinstance-[0-9a-z]+")
_HEX_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f-]{36}")
_WORD = re.compile(r"""[^\s,;:=|"'{}]+""")
_ID_TITLES = ("id", "instance", "instanceid")
_NAME_TITLES = (*table.HOST_COLUMNS, "name")


class _NameMapColumns(NamedTuple):
    instance: int
    name: int


def recognises(file: SavedFile) -> bool:
    """The ids of AWS, OCI and Nebius are distinctive enough for `--from`; any others need the header."""
    rows = [_WORD.findall(line) for line in file.head.split("\n")[:50] if not table.is_noise(line)]
    if rows and len(rows[0]) == 2 and _header(rows[0]) and "id" not in map(table.column_key, rows[0]):
        return True
    pairs = [
        row for row in rows if len(row) == 2 and any(map(_CLOUD_ID.fullmatch, row)) and not any(map(is_clique, row))
    ]
    return bool(pairs) and len(pairs) >= len(rows) / 2


def read_saved(file: SavedFile) -> list[Reading]:
    return [read(file.document)]


def read(document: Document) -> Reading:
    """The id comes first, unless a header or its shape shows otherwise."""
    nodes: dict[str, Node] = {}
    columns = _NameMapColumns(instance=0, name=1)
    for number, line in enumerate(document.text.split("\n"), 1):
        words = _WORD.findall(line)
        if table.is_noise(line) or not words:
            continue
        has_id = any(_is_id(word) for word in words)
        if header := _header(words):
            columns = header
            nodes.clear()  # what stood above the header was a title
        elif len(words) == 2 or (has_id and len(words) > max(columns)):
            node = _node(words, columns)
            if not hostlist.is_host_name(node.name) or nodes.get(node.name, node) != node:
                cause = f"{node.name[:60]!r} is not a host name, or is given to two instances"
                raise InputError(cause, document.name, number)
            nodes[node.name] = node
        elif nodes or has_id:
            cause = f"expected an instance id and a node name, not {line.strip()[:60]!r}"
            raise InputError(cause, document.name, number)
    if not nodes:
        raise document.error("no `instance-id name` lines in it")
    return Reading(source=document.name, trust=Trust.MAP, nodes=list(nodes.values()), from_scheduler=True)


def _header(words: list[str]) -> _NameMapColumns | None:
    titles = [table.column_key(word) for word in words]
    ids = [column for column, title in enumerate(titles) if title in _ID_TITLES]
    names = [column for column, title in enumerate(titles) if title in _NAME_TITLES]
    return _NameMapColumns(instance=ids[0], name=names[0]) if ids and names else None


def _node(words: list[str], columns: _NameMapColumns) -> Node:
    last = len(words) - 1  # a row with empty cells has fewer words than the header
    instance = words[min(columns.instance, last)]
    name = words[min(columns.name, last)]
    if _is_id(name) and not _is_id(instance):
        instance, name = name, instance
    return Node(name, instance_id=instance)


def _is_id(word: str) -> bool:
    return bool(_CLOUD_ID.fullmatch(word) or _HEX_ID.fullmatch(word))
