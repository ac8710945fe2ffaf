"""UFM's and the clouds' events as JSON, reworded as the lines that the rules know."""

import json
import re
from collections.abc import Iterator
from typing import Any

from topolabel.base.errors import InputError
from topolabel.collectors.logs import envelopes

_DECODER = json.JSONDecoder(strict=False)
_OBJECT = re.compile(r'\{\s*+"')
_UFM_KEYS = (b'"timestamp"', b'"severity"', b'"object_')
_LOG_RECORD = re.compile(rb'"(?:message|MESSAGE|msg|log|textPayload|jsonPayload)"\s*:')
_CLOUD_KEYS = ("category", "reason", "status")


def is_from_ufm(head: bytes) -> bool:
    """A log shipper's records can have the same keys, but they also have a message."""
    return all(key in head for key in _UFM_KEYS) and not _LOG_RECORD.search(head)


def ufm_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each event of a reply of `app/events`, or of several, with the number of the line on which it starts.

    [{"id":9,"name":"High BER reported","event_type":"916","severity":"Warning","timestamp":"2026-01-02 03:04:05",
      "object_name":"1070fd0300000002_7","object_path":"default / Switch: leaf1 / NA / 7","description":"..."}]
    """
    position, counted, number = 0, 0, 1
    while found := _OBJECT.search(text, position):
        number += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = _DECODER.raw_decode(text, counted)
        except (ValueError, RecursionError):
            raise InputError(f"the JSON of the event on line {number} is damaged or cut short") from None
        if isinstance(value.get("data"), list):  # a page: its events are found one by one
            position = found.end()
        else:
            yield number, _ufm_line(value)


def _ufm_line(event: dict[str, Any]) -> str:
    def told(key: str) -> str:
        return " ".join(str(event.get(key) or "").split())

    number = told("event_type") or told("type")
    where = f"[{told('object_path')}] [{told('object_name')}]"
    return f"{told('timestamp')} [{number}] {told('severity').upper()} {told('name')} {where}: {told('description')}"


def cloud_line(event: dict[str, Any]) -> str:
    """{"category": "maintenance", "reason": "...", "status": "active", "node": "n01", "timestamp": "..."}"""
    envelope = envelopes.from_json_line(event)
    said = ", ".join(f"{key}={event[key]}" for key in _CLOUD_KEYS if key in event)
    node = "".join(f", node={host}" for host in envelope.hosts[:1])
    return " ".join(f"{envelope.time} {f'csp_event: {said}' if said else envelope.message or ''}{node}".split())
