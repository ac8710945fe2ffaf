"""describe-instance-topology through the AWS CLI's `--query`, `--output text` or `--output table`.

    INSTANCES       us-east-1a      cr-0a1b2c3d     i-0a1b2c3d      p6e-gb200.36xlarge      use1-az1
    NETWORKNODES    nn-top
    NETWORKNODES    nn-leaf

    [{"id": "i-0a1b2c3d", "path": ["nn-top", "nn-leaf"]}]

A query can rename and reorder the fields, so each value is known by its prefix instead.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from topolabel.base import table
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.model.readings import Reading
from topolabel.providers.saved_file import SavedFile

_ID = re.compile(
    r"(?<![\w./=-])(?:(?P<instance>i-[0-9a-z]++)|(?P<switch>nn-[\w-]++)|(?P<block>c[rb]-[0-9a-z]++))(?![\w.-])"
)
_INSTANCE_TYPE = re.compile(r"(?<![\w./=-])(?:u-)?p[0-9][a-z]*+-[a-z]{2}[0-9]{3}[\w.]*+")
_START_OF_INSTANCE = re.compile(r"- |INSTANCES\s|\|++ *+(?:Instances|DescribeInstanceTopology) *+\|")
_REST_OF_AN_ID = re.compile(r"(?!nn-|i-|c[rb]-)[a-z0-9-]*[0-9][a-z0-9-]*(?:\s++nn-\S++)*+\s*+")
_NEXT_TOKEN = re.compile(r"^NEXTTOKEN\s++(?!None)\S|\| *+NextToken *+\| *+(?!None)\w", re.MULTILINE)


@dataclass(slots=True)
class _InstanceIds:
    line: int | None = None
    instance: str | None = None
    block: str | None = None
    instance_type: str | None = None
    switches: list[str] = field(default_factory=list)

    def take(self, text: str) -> None:
        if instance_type := _INSTANCE_TYPE.search(text):
            self.instance_type = instance_type[0]
        for found in _ID.finditer(text):
            if found["switch"]:
                self.switches.append(found["switch"])
            self.block = found["block"] or self.block
            self.instance = self.instance or found["instance"]


def recognises(file: SavedFile) -> bool:
    if "nn-" not in file.head:
        return False
    return {"instance", "switch"} <= {found.lastgroup for found in _ID.finditer(file.head)}


def resembles(file: SavedFile) -> bool:
    """A query that kept the network nodes alone."""
    words = re.findall(r"[\w-]+", file.head)
    return bool(words) and all(word.startswith("nn-") for word in words[:100])


def read_saved(file: SavedFile) -> list[Reading]:
    from topolabel.providers.clouds.aws import replies  # most text files pass by here, and pydantic is slow to import

    document = file.document
    records = list(_from_text(document) if file.values is None else _from_values(file.values))
    _check_that_it_is_a_tree(records, document.name)
    page = {
        "Instances": [
            {
                "InstanceId": record.instance,
                "NetworkNodes": record.switches,
                "CapacityBlockId": record.block,
                "InstanceType": record.instance_type,
            }
            for record in records
        ],
        "NextToken": "more" if _NEXT_TOKEN.search(document.text) else None,
    }
    return [replies.read_pages([page], document.name)]


def _from_values(values: list[Any]) -> Iterator[_InstanceIds]:
    """Each part of the JSON that holds one instance's id and no other's."""
    for value in values:
        text = repr(value)
        instances = {found["instance"] for found in _ID.finditer(text)} - {None}
        if len(instances) == 1:
            record = _InstanceIds()
            record.take(text)
            yield record
        elif instances and isinstance(value, dict):
            yield from _from_values([[key, own] if _ID.fullmatch(str(key)) else own for key, own in value.items()])
        elif instances and isinstance(value, list):
            yield from _from_values(value)


def _from_text(document: Document) -> Iterator[_InstanceIds]:
    """Ids on a line with no instance are those of the instance above, unless a heading stands between."""
    record: _InstanceIds | None = None
    for number, line in enumerate(document.text.split("\n"), 1):
        if table.is_noise(line):
            continue
        instances = {found["instance"] for found in _ID.finditer(line)} - {None}
        if len(instances) > 1:
            raise InputError("several instances on one line; save the output with no --query", document.name, number)
        if _START_OF_INSTANCE.match(line) or (instances and (not record or record.instance)):
            if record and (record.instance or record.switches):
                yield record
            record = _InstanceIds(line=number)
        if _REST_OF_AN_ID.fullmatch(line) and record and record.switches:
            cause = "the line above is wrapped onto this one, as by a narrow terminal; save the output with `> FILE`"
            raise InputError(cause, document.name, number)
        if record:
            record.take(line)
        elif _ID.search(line):
            raise InputError("network nodes ahead of any instance id; save it with no --query", document.name, number)
    if record and (record.instance or record.switches):
        yield record


def _check_that_it_is_a_tree(records: list[_InstanceIds], file: str) -> None:
    """The order of the layers is all that tells a leaf from a core, and a query can change it."""
    parents: dict[str, str | None] = {}
    for record in records:
        if not record.instance:
            raise InputError("network nodes with no instance id; save the output with no --query", file, record.line)
        for parent, switch in zip([None, *record.switches], record.switches, strict=False):
            if parents.setdefault(switch, parent) != parent:
                cause = f"{switch} has two parents, so the layers are not top first; save the output with no --query"
                raise InputError(cause, file, record.line)
    if not records:
        raise InputError("network nodes with no instance id; save the output with no --query", file)
    if not any(record.switches for record in records):
        raise InputError("no instance in it has its network nodes beside it; save the output with no --query", file)
