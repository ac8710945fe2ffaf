"""The stored form of a snapshot: JSON, which `docs/snapshot.md` describes."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from topolabel.base import document, structured
from topolabel.base.errors import InputError
from topolabel.model.cables import Cable, CableMemory, SwitchGroup
from topolabel.model.findings import Finding, Severity
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport, ReportAge
from topolabel.model.nodes import Node, State
from topolabel.model.readings import Aspect, evident_aspects
from topolabel.model.snapshot import Snapshot
from topolabel.store import migrations, records
from topolabel.store.records import Record

MIGRATIONS: list[migrations.Step] = []
_MEMORY_KEYS = ("lost_cables", "stand_in_cables", "accepted_cables", "unread_cables")


class _StoredFinding(BaseModel):
    code: str
    severity: Severity
    nodes: tuple[str, ...] = ()
    message: str


class _StoredSnapshot(BaseModel):
    """All but the lists of records."""

    taken_at: datetime
    covers: frozenset[Aspect] | None = None
    racks: dict[str, str] = {}
    findings: list[_StoredFinding] = []


def dumps(snapshot: Snapshot) -> str:
    """One node or cable to a line, so that `grep` and `diff` work on the file."""
    sections = {
        "covers": json.dumps(sorted(snapshot.covers)),
        "racks": json.dumps(dict(snapshot.racks)),
        "nodes": _rows(map(records.to_data, snapshot.nodes)),
        "switch_groups": _rows(map(records.to_data, snapshot.switch_groups)),
        "findings": _rows(map(asdict, snapshot.findings)),
    }
    for key, cables in zip(("cables", *_MEMORY_KEYS), (snapshot.cables, *snapshot.cable_memory), strict=True):
        if cables:
            sections[key] = _rows(map(_cable_to_data, cables))
    if snapshot.link_faults:
        sections["link_faults"] = _rows(map(records.to_data, snapshot.link_faults))
    if read := [report for report in snapshot.link_reports if report.age is not ReportAge.BASELINE]:
        sections["link_reports"] = _rows(map(records.to_data, read))
    head = f'"format": {migrations.current_format(MIGRATIONS)}, "taken_at": "{_stamp(snapshot.taken_at)}"'
    return "{" + ",\n ".join([head, *(f'"{key}": {text}' for key, text in sections.items())]) + "}\n"


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


_encode = json.JSONEncoder(default=_stamp).encode


def _rows(items: Iterable[dict[str, Any]]) -> str:
    return "[" + ",".join(f"\n  {_encode(item)}" for item in items) + "]"


def _cable_to_data(cable: Cable) -> dict[str, Any]:
    return {key: value for key, value in records.to_data(cable).items() if value is not None}


def load(path: str) -> Snapshot:
    values = structured.parse(document.load(path))
    if not values or not isinstance(values[0], dict):
        raise InputError("not a snapshot", path)
    return from_data(values[0], path)


def from_data(data: dict[str, Any], file: str) -> Snapshot:
    """Keys that this version does not know are passed over; a format that it does not know is refused."""
    data = migrations.upgraded(data, MIGRATIONS, "snapshot", file)
    try:
        stored = _StoredSnapshot.model_validate(data)
    except ValidationError as error:
        raise _bad_snapshot(error, file) from None
    nodes = nodes_from_data(data.get("nodes"), file)
    cables = _records(Cable, "cables", data.get("cables", []), file)
    lost, stand_ins, accepted, unread = (_records(Cable, key, data.get(key, []), file) for key in _MEMORY_KEYS)
    return Snapshot(
        taken_at=stored.taken_at if stored.taken_at.tzinfo else stored.taken_at.replace(tzinfo=UTC),
        nodes=nodes,
        findings=tuple(Finding(**dict(finding)) for finding in stored.findings),
        covers=evident_aspects(nodes) if stored.covers is None else stored.covers,
        racks=stored.racks,
        switch_groups=_records(SwitchGroup, "switch_groups", data.get("switch_groups", []), file),
        list_cables=lambda: cables,
        cable_memory=CableMemory(lost=lost, stand_ins=stand_ins, accepted=accepted, unread=unread),
        link_faults=_records(LinkFault, "link_faults", data.get("link_faults", []), file),
        link_reports=_records(LinkReport, "link_reports", data.get("link_reports", []), file),
    )


def nodes_from_data(items: Any, file: str) -> tuple[Node, ...]:
    nodes = _records(Node, "nodes", items, file)
    for node in nodes:
        if (node.state is State.OK) != bool(node.partition):
            raise InputError(
                f"bad snapshot: node {node.name!r} is {node.state} with partition {node.partition!r}; "
                "a node has a partition when it is ok, and only then",
                file,
            )
    if twice := [name for name, count in Counter(node.name for node in nodes).items() if count > 1]:
        raise InputError(f"bad snapshot: node {twice[0]!r} is listed twice", file)
    return nodes


def _records(kind: type[Record], key: str, items: Any, file: str) -> tuple[Record, ...]:
    try:
        return tuple(records.from_data(kind, items))
    except ValidationError as error:
        raise _bad_snapshot(error, file, key) from None


def _bad_snapshot(error: ValidationError, file: str, *outer_keys: str) -> InputError:
    first = error.errors()[0]
    return InputError(f"bad snapshot: {'.'.join(map(str, (*outer_keys, *first['loc'])))}: {first['msg']}", file)
