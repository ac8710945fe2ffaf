"""Each source's last good reading, which `--keep-going` keeps in the history's directory."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.model.cables import Cable, Switch, SwitchGroup
from topolabel.model.controllers import ControllerView
from topolabel.model.findings import Finding
from topolabel.model.link_faults import LinkFault
from topolabel.model.link_reports import LinkReport
from topolabel.model.neighbours import NeighbourTable
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.store import migrations, records
from topolabel.store.snapshot import nodes_from_data

MIGRATIONS: list[migrations.Step] = []
FILE_NAME = ".last-good"


class GoodReading(NamedTuple):
    read_at: datetime
    readings: Sequence[Reading]


class _StoredReading(BaseModel):
    source: str
    trust: str
    covers: frozenset[Aspect]
    nodes: list[dict[str, Any]]
    findings: list[Finding]
    fabric: list[dict[str, Any]]
    neighbours: list[dict[str, Any]] = []
    adapter_hosts: dict[str, str]
    cables: list[dict[str, Any]]
    link_faults: list[dict[str, Any]] = []
    link_reports: list[dict[str, Any]] = []
    switch_groups: list[dict[str, Any]]
    instance_names: dict[str, str] = {}
    instance_addresses: dict[str, str]
    instance_networks: dict[str, str] = {}
    stopped_instances: list[str] = []
    unjoined: dict[str, list[dict[str, Any]]] = {}
    controller: dict[str, Any] | None = None
    racks: dict[str, str]
    from_scheduler: bool
    is_configuration: bool
    is_incidental: bool = False
    awaits_cliques: bool = False
    chosen: frozenset[str] | None
    taken_at: datetime | None
    dated: datetime | None = None


class _StoredSource(BaseModel):
    read_at: datetime
    readings: list[_StoredReading]


def dumps(by_source: Mapping[str, GoodReading]) -> str:
    sources = {
        key: {"read_at": good.read_at, "readings": list(map(_to_data, good.readings))}
        for key, good in by_source.items()
    }
    return json.dumps({"format": migrations.current_format(MIGRATIONS), "sources": sources}, default=str)


def _to_data(reading: Reading) -> dict[str, Any]:
    return {name: getattr(reading, name) for name in _StoredReading.model_fields} | {
        "trust": reading.trust.name,
        "covers": sorted(reading.covers),
        "nodes": list(map(records.to_data, reading.nodes)),
        "findings": list(map(asdict, reading.findings)),
        "fabric": [own._asdict() | {"ports": list(map(asdict, own.ports))} for own in reading.fabric],
        "neighbours": list(map(records.to_data, reading.neighbours)),
        "cables": list(map(records.to_data, reading.cables)),
        "link_faults": list(map(records.to_data, reading.link_faults)),
        "link_reports": list(map(records.to_data, reading.link_reports)),
        "switch_groups": list(map(records.to_data, reading.switch_groups)),
        "controller": reading.controller and records.to_data(reading.controller),
        "chosen": None if reading.chosen is None else sorted(reading.chosen),
    }


def load(file: Path, key: str) -> GoodReading | None:
    """None if the file has nothing of this source."""
    try:
        data = migrations.upgraded(json.loads(document.load(str(file)).text), MIGRATIONS, "last reading", str(file))
        if key not in data["sources"]:
            return None
        stored = _StoredSource.model_validate(data["sources"][key])
        readings = [_from_stored(reading, str(file)) for reading in stored.readings]
        return GoodReading(read_at=stored.read_at, readings=readings)
    except (ValidationError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError("it is damaged", str(file)) from None


def _from_stored(stored: _StoredReading, file: str) -> Reading:
    rebuilt: dict[str, Any] = {
        "trust": Trust[stored.trust],
        "nodes": nodes_from_data(stored.nodes, file),
        "fabric": records.from_data(Switch, stored.fabric),
        "controller": stored.controller and records.from_data(ControllerView, [stored.controller])[0],
        "neighbours": records.from_data(NeighbourTable, stored.neighbours),
        "cables": records.from_data(Cable, stored.cables),
        "link_faults": records.from_data(LinkFault, stored.link_faults),
        "link_reports": records.from_data(LinkReport, stored.link_reports),
        "switch_groups": records.from_data(SwitchGroup, stored.switch_groups),
    }
    return Reading(**dict(stored) | rebuilt)
