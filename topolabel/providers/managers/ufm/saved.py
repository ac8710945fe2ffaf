"""Saved replies of UFM's `resources/links`, `ports` and `systems`, and `app/events`, in one file or in several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers.managers.ufm import fabric, health, records
from topolabel.providers.managers.ufm.records import Item
from topolabel.providers.saved_file import SavedFile

_LINKS, _PORTS, _SYSTEMS, _EVENTS = "UFM's links", "UFM's ports", "UFM's systems", "UFM's events"
_SIGNS = {
    _LINKS: {"source_guid"},
    _PORTS: {"systemID", "dname"},
    _SYSTEMS: {"guid", "system_name", "type"},
    _EVENTS: {"name", "severity", "timestamp"},
}


def recognises(file: SavedFile) -> bool:
    return any(map(_kind_of, file.values or ()))


def resembles(file: SavedFile) -> bool:
    """An empty list is the reply of `app/events` on a quiet day."""
    return bool(file.values) and all(records.items_of(reply) == [] for reply in file.values or ())


def _kind_of(reply: Any) -> str | None:
    items = records.items_of(reply)
    return next((kind for kind, keys in _SIGNS.items() if items and keys <= items[0].keys()), None)


def read_saved(file: SavedFile) -> list[Reading]:
    replies = grouped((reply for reply in file.values or () if records.items_of(reply) != []), _kind_of)
    if None in replies:
        raise InputError(
            "one of its replies is an error, or none of UFM's links, ports, systems or events; save them again"
        )
    items = {
        str(kind): [item for reply in own for item in records.items_of(reply) or ()] for kind, own in replies.items()
    }
    return [Reading(source=file.document.name, trust=Trust.GPU, unjoined=items or {_EVENTS: []})]


def join(readings: Sequence[Reading]) -> list[Reading]:
    """One file may hold a page of the links, and another the names of their hosts."""
    own = sorted((each for each in readings if each.unjoined.keys() & _SIGNS), key=lambda each: each.source)
    if not own:
        return list(readings)

    def items(kind: str) -> list[Item]:
        return [item for each in own for item in each.unjoined.get(kind, ())]

    source = next((each for each in own if _LINKS in each.unjoined), own[0]).source
    found = fabric.reading(source, links=items(_LINKS), ports=items(_PORTS), systems=items(_SYSTEMS))
    rest = [replace(each, unjoined={}) if each.unjoined.keys() & _SIGNS else each for each in readings]
    if not any(map(items, _SIGNS)):
        return [*rest, *(_empty_list(each.source, readings) for each in own)]
    told_by = next((each for each in own if each.unjoined.get(_EVENTS)), own[0]).source
    rest.append(of_links := health.reading(told_by, events=items(_EVENTS), ports=items(_PORTS)))
    if found.fabric:
        return [*rest, found]
    if items(_LINKS):
        raise InputError("none of its links leads to a switch; save resources/systems beside it", source)
    if not of_links.link_reports and not any(each.fabric for each in readings):
        raise InputError("it tells of no cable; save UFM's resources/links beside it", source)
    return rest


def _empty_list(source: str, readings: Sequence[Reading]) -> Reading:
    """With no other reply of UFM's, nothing says whose it is, and another API's empty listing is a failure."""
    if not any(each.fabric or each.cables or each.link_reports for each in readings):
        raise InputError("it is an empty list. If it is UFM's events, save resources/links beside it", source)
    finding = warning(codes.FILE_SKIPPED, f"{source}: it is an empty list, as UFM's events are on a quiet day.")
    return Reading(source=source, trust=Trust.GPU, findings=[finding])
