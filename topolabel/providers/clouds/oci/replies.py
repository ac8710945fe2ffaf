"""OCI's compute hosts and GPU memory fabrics. Its CLI prints the same under `data`, with keys such as `instance-id`.

{"items": [{"id": "h1", "instanceId": "i1", "hpcIslandId": "a", "networkBlockId": "b", "localBlockId": "c",
            "gpuMemoryFabricId": "f", "health": "HEALTHY", "lifecycleState": "OCCUPIED"}]}
{"items": [{"id": "f", "fabricHealth": "HEALTHY", "totalHostCount": 18, "healthyHostCount": 18}]}
"""

import re
from functools import lru_cache
from typing import Any

from topolabel.base import table
from topolabel.providers.clouds import labels
from topolabel.providers.clouds.records import (
    Cloud,
    CloudInstance,
    CloudRecord,
    RackHealth,
    SpareHost,
    UnreadableItem,
    present,
    text_at,
    value_at,
)

_LABELS = {
    "oci.oraclecloud.com/rdma.local_block_id": "localblockid",
    "oci.oraclecloud.com/rdma.network_block_id": "networkblockid",
    "oci.oraclecloud.com/rdma.hpc_island_id": "hpcislandid",
    "oci.oraclecloud.com/host.gpu_memory_fabric_id": "gpumemoryfabricid",
}
_LONG_ID = re.compile(r"ocid1\..*|[0-9a-z]{32,}")
_KEPT_IN_A_LABEL = 11
_BAD_STATES = {"UNHEALTHY": "unhealthy", "REPAIR": "under repair", "DEGRADED": "degraded", "UNAVAILABLE": "unavailable"}
_plain_key = lru_cache(maxsize=256)(table.column_key)


def _fields(item: Any) -> dict[str, Any]:
    return {_plain_key(str(key)): value for key, value in item.items()} if isinstance(item, dict) else {}


def _saved_items(reply: Any) -> list[Any] | None:
    body = value_at(reply, "data") or reply
    items = body if isinstance(body, list) else value_at(body, "items") or [body]  # `get` prints one item
    return items if isinstance(items, list) and any(map(_is_an_item, items)) else None


def _is_an_item(item: Any) -> bool:
    keys = _fields(item).keys()
    return "id" in keys and (
        not keys.isdisjoint([*_LABELS.values(), "fabrichealth"]) or {"health", "lifecyclestate"} <= keys
    )


def record(item: Any) -> CloudRecord:
    fields = _fields(item)
    own_id, instance = text_at(fields, "id"), text_at(fields, "instanceid")
    if instance:
        return CloudInstance(
            id=instance,
            labels=present({label: _short(text_at(fields, key)) for label, key in _LABELS.items()}),
            rack=text_at(fields, "gpumemoryfabricid"),
            trouble=_trouble(fields, "health"),
        )
    if not own_id:
        return UnreadableItem()
    if "fabrichealth" in fields:
        return RackHealth(rack=own_id, trouble=_fabrics_trouble(own_id, fields))
    return SpareHost(id=_short(own_id) or own_id, trouble=_trouble(fields, "health"))


def _short(own_id: str | None) -> str | None:
    """As OKE's labels have it. A whole OCID is too long for a label."""
    return own_id[-_KEPT_IN_A_LABEL:] if own_id and _LONG_ID.fullmatch(own_id) else own_id


def _trouble(fields: dict[str, Any], health_key: str) -> str | None:
    states = (text_at(fields, key) for key in (health_key, "lifecyclestate"))
    return " and ".join(_BAD_STATES[state] for state in states if state in _BAD_STATES) or None


def _fabrics_trouble(fabric: str, fields: dict[str, Any]) -> str | None:
    healthy, total = fields.get("healthyhostcount"), fields.get("totalhostcount")
    is_short = isinstance(healthy, int) and isinstance(total, int) and healthy < total
    state = _trouble(fields, "fabrichealth")
    said = [*([f"is {state}"] if state else []), *([f"has {healthy} healthy hosts of {total}"] if is_short else [])]
    return f"the GPU memory fabric {_short(fabric)} {' and '.join(said)}" if said else None


OCI = Cloud(title="OCI", scheme=lambda: labels.presets()["oke"][0], saved_items=_saved_items, record=record)
