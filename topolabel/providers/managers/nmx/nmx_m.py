"""NMX-M's REST API, which is part of NetQ. Each kind is a bare list, across domains:

compute-nodes  {"ID": "…", "Name": "n01", "DomainUUID": "…", "Health": "HEALTHY", "GpuIDList": ["…"],
                "LocationInfo": {"ChassisID": 1, "ChassisSerialNumber": "S1", "SlotID": 5, "TrayIndex": 4, "HostID": 1}}
gpus           {"ID": "…", "DomainUUID": "…", "LocationInfo": {…}, "DeviceUID": 4660, "DeviceID": 1, "PartitionID": 7}
partitions     {"ID": "…", "PartitionID": 7, "Name": "blue", "Health": "HEALTHY", "Members": ["…"]}
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from topolabel.base.errors import InputError
from topolabel.clients.http import HttpError
from topolabel.model.controllers import (
    ControlledGpu,
    ControlledPartition,
    ControlledTray,
    ControllerView,
    Slot,
    guid_in_hex,
)
from topolabel.model.readings import Reading
from topolabel.providers.managers.nmx.readings import reading_of, text, whole_number
from topolabel.providers.saved_file import SavedFile

if TYPE_CHECKING:
    from topolabel.providers.api import JsonApi

Item = Mapping[str, Any]

_PAGE = 2000
_MOST_ITEMS = 1_000_000
_ABSENT = (404, 501)


def read(api: "JsonApi", headers: Mapping[str, str], source: str, page_size: int | None = None) -> Reading:
    """Raises HttpError. An older server has only the compute nodes, which tell no more than the domains."""
    trays = list(map(_tray, _listing(api, headers, "compute-nodes", page_size or _PAGE)))
    gpus: list[ControlledGpu] = []
    partitions = []
    try:
        gpus += map(_gpu, _listing(api, headers, "gpus", page_size or _PAGE))
        partitions = list(map(_partition, _items(api.get("/nmx/v1/partitions", headers=headers), "partitions")))
    except HttpError as error:
        if error.status not in _ABSENT:
            raise
    return reading_of(
        source, ControllerView(gpus=gpus, trays=list(filter(_has_a_domain, trays)), partitions=partitions)
    )


def _has_a_domain(tray: ControlledTray) -> bool:
    return bool(tray.domain)


def _listing(api: "JsonApi", headers: Mapping[str, str], kind: str, limit: int) -> Iterator[Item]:
    """The server may give fewer than it is asked for, or all at once, so only a page with nothing new is the end."""
    seen: set[str] = set()
    offset = 0
    while offset < _MOST_ITEMS:
        try:
            page = _items(api.get(f"/nmx/v1/{kind}", {"offset": offset, "limit": limit}, headers=headers), kind)
        except HttpError as error:  # on a later page, 404 does not mean that the kind is absent
            raise HttpError(str(error)) if offset else error from None
        new = {key: item for item in page if (key := str(item.get("ID") or item)) not in seen}
        if not new:
            _check_the_count(api, headers, kind, len(seen))
            return
        seen.update(new)
        offset += len(page)
        yield from new.values()
    raise HttpError(f"NMX-M's list of {kind} does not end")


def _check_the_count(api: "JsonApi", headers: Mapping[str, str], kind: str, listed: int) -> None:
    try:
        answer = api.get(f"/nmx/v1/{kind}/count", headers=headers)
    except HttpError as error:
        if error.status in (400, *_ABSENT):
            return
        raise
    if isinstance(answer, dict) and (total := whole_number(answer.get("total")) or 0) > listed:
        raise HttpError(f"NMX-M listed only {listed} of its {total} {kind}")


def _items(answer: Any, kind: str) -> list[Item]:
    if answer is not None and not (isinstance(answer, list) and all(isinstance(item, dict) for item in answer)):
        raise HttpError(f"NMX-M's {kind} are not a list of objects")
    return answer or []


def recognises(file: SavedFile) -> bool:
    first: Any = next(_saved_items(file.values or ()), {})
    return isinstance(first, dict) and "ID" in first and not first.keys().isdisjoint({"DomainUUID", "PartitionID"})


def read_saved(file: SavedFile) -> list[Reading]:
    gpus, trays, partitions = [], [], []
    for number, item in enumerate(_saved_items(file.values or ()), 1):
        if not isinstance(item, dict) or "PortNum" in item:
            raise InputError(f"item {number} is none of NMX-M's compute nodes, GPUs or partitions", file.document.name)
        if "DeviceUID" in item or "DeviceID" in item:
            gpus.append(_gpu(item))
        elif "PartitionID" in item and "LocationInfo" not in item:
            partitions.append(_partition(item))
        else:
            trays.append(_tray(item))
    view = ControllerView(gpus=gpus, trays=list(filter(_has_a_domain, trays)), partitions=partitions)
    return [reading_of(file.document.name, view)]


def _saved_items(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, list) else [value]


def _tray(item: Item) -> ControlledTray:
    location = _object(item.get("LocationInfo"))
    return ControlledTray(
        domain=_domain(item) or "",
        slot=_slot(location),
        serial=text(location.get("ChassisSerialNumber")),
        tray_index=whole_number(location.get("TrayIndex")),
        name=text(item.get("Name")),
        health=_health(item),
        gpu_keys=[key for key in _list(item.get("GpuIDList")) if isinstance(key, str)],
    )


def _gpu(item: Item) -> ControlledGpu:
    location = _object(item.get("LocationInfo")) or item  # a partition's member has these fields itself
    return ControlledGpu(
        domain=_domain(item),
        slot=_slot(location),
        module=whole_number(item.get("DeviceID")),
        guid=guid_in_hex(whole_number(item.get("DeviceUID"))),
        partition=whole_number(item.get("PartitionID")) or None,
        health=_health(item),
        key=text(item.get("ID")),
        serial=text(location.get("ChassisSerialNumber")),
        tray_index=whole_number(location.get("TrayIndex")),
    )


def _partition(item: Item) -> ControlledPartition:
    members = [
        _gpu(member) if isinstance(member, dict) else ControlledGpu(domain=None, key=text(member))
        for member in _list(item.get("Members"))
    ]
    return ControlledPartition(
        domain=_domain(item),
        number=whole_number(item.get("PartitionID")) or 0,
        name=text(item.get("Name")),
        health=_health(item),
        members=members,
    )


def _domain(item: Item) -> str | None:
    return (text(item.get("DomainUUID")) or "").lower() or None


def _slot(location: Item) -> Slot | None:
    chassis, slot, host = (whole_number(location.get(key)) or 0 for key in ("ChassisID", "SlotID", "HostID"))
    return Slot(chassis=chassis, slot=slot, host=host) if chassis or slot else None


def _health(item: Item) -> str | None:
    word = (text(item.get("Health")) or "unknown").lower().replace("_bw", "_bandwidth").replace("_", " ")
    return None if word in ("unknown", "new") else word


def _object(value: Any) -> Item:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
