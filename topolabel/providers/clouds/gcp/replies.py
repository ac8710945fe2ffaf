"""Compute Engine's instances and reservation sub-blocks. gcloud prints the same items as a bare list.

{"items": [{"id": "123", "name": "n01", "status": "RUNNING", "machineType": ".../a4x-highgpu-4g",
            "resourceStatus": {"physicalHostTopology": {"cluster": "c1", "block": "b1", "subblock": "s1"}}}]}
{"items": [{"name": "sub-1", "physicalTopology": {"cluster": "c1", "block": "b1", "subBlock": "s1"},
            "healthInfo": {"healthStatus": "DEGRADED", "degradedHostCount": 1, "degradedInfraCount": 0}}]}
"""

import re
from typing import Any

from topolabel.providers.clouds import labels
from topolabel.providers.clouds.records import (
    Cloud,
    CloudInstance,
    CloudRecord,
    RackHealth,
    UnreadableItem,
    present,
    text_at,
    value_at,
)

_TIERS = ("subblock", "block", "cluster")
_KINDS = ("compute#instance", "compute#reservationSubBlock")
_SIGNS = {"resourceStatus", "machineType", "physicalTopology"}
_OFF_ITS_HOST = ("STOPPING", "STOPPED", "SUSPENDING", "SUSPENDED", "TERMINATED", "DEPROVISIONING")
_WITHOUT_GPUS = re.compile(r"(?:[cehmntxz][0-9][a-z]?|f1|g1|custom)-")  # unless some are attached
_DEGRADED_COUNTS = {"degradedHostCount": "hosts", "degradedInfraCount": "infrastructure such as NVLink"}


def items_of(page: Any) -> list[Any] | None:
    """An empty page has no `items`. A listing of all zones has them by zone."""
    if not isinstance(page, dict) or not (page.keys() & {"items", "kind", "nextPageToken"} or not page):
        return None
    items = page.get("items", [])
    if isinstance(items, dict):
        by_zone = (value_at(zone, "instances") for zone in items.values())
        return [item for own in by_zone if isinstance(own, list) for item in own]
    return items if isinstance(items, list) else None


def _saved_items(reply: Any) -> list[Any] | None:
    if _is_an_item(reply):  # `describe`
        return [reply]
    items = reply if isinstance(reply, list) else items_of(reply)
    return items if _has_our_kind(reply) or any(map(_is_an_item, items or ())) else None


def _has_our_kind(value: Any) -> bool:
    return (text_at(value, "kind") or "").startswith(_KINDS)


def _is_an_item(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("kind") in _KINDS or not _SIGNS.isdisjoint(value))


def record(item: Any) -> CloudRecord:
    if value_at(item, "physicalTopology") or value_at(item, "healthInfo") or value_at(item, "kind") == _KINDS[1]:
        return sub_block(item)
    name = text_at(item, "name")
    if not (instance := text_at(item, "id") or name):  # gcloud's --format may have left the id out
        return UnreadableItem()
    place = value_at(item, "resourceStatus", "physicalHostTopology")
    own = {f"cloud.google.com/gce-topology-{tier}": text_at(place, tier) for tier in _TIERS}
    machine = own["node.kubernetes.io/instance-type"] = _last_part(text_at(item, "machineType"))
    own["cloud.google.com/gke-accelerator"] = _last_part(text_at(item, "guestAccelerators", 0, "acceleratorType"))
    status = text_at(item, "status")
    return CloudInstance(
        id=instance,
        labels=present(own),
        name=name,
        is_running=status not in _OFF_ITS_HOST,
        address=text_at(item, "networkInterfaces", 0, "networkIP"),
        network=text_at(item, "networkInterfaces", 0, "network"),
        rack=text_at(place, "subblock") and f"{text_at(place, 'block')}/{text_at(place, 'subblock')}",
        trouble="under repair" if status == "REPAIRING" else None,
        lacks_gpus=bool(_WITHOUT_GPUS.match(machine or "")) and not value_at(item, "guestAccelerators"),
    )


def sub_block(item: Any) -> RackHealth:
    block, own = (text_at(item, "physicalTopology", key) for key in ("block", "subBlock"))
    counts = {what: text_at(item, "healthInfo", key) for key, what in _DEGRADED_COUNTS.items()}
    degraded = ", ".join(f"{what}: {count}" for what, count in counts.items() if count not in (None, "0"))
    trouble = None
    if degraded or text_at(item, "healthInfo", "healthStatus") == "DEGRADED":
        trouble = f"the sub-block {text_at(item, 'name') or own} is degraded" + (f" ({degraded})" if degraded else "")
    return RackHealth(rack=f"{block}/{own}", trouble=trouble)


def _last_part(link: str | None) -> str | None:
    return link and link.rpartition("/")[2]


GCP = Cloud(title="GCP", scheme=lambda: labels.presets()["gke"][0], saved_items=_saved_items, record=record)
