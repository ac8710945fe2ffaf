"""Nscale's two lists: the instances' places, and their names.

{"results": [{"instance_id": "i1", "network_node_path": ["top", "middle", "leaf"], "block_id": "b1"}]}
[{"metadata": {"id": "i1", "name": "n01"}}]
"""

from typing import Any

from topolabel.providers.clouds.label_scheme import Scheme
from topolabel.providers.clouds.records import (
    Cloud,
    CloudInstance,
    CloudRecord,
    InstanceName,
    UnreadableItem,
    layer_labels,
    present,
    text_at,
    value_at,
)

_LAYER, _BLOCK = "layer-", "block"


def _scheme() -> Scheme:
    return Scheme.of({"switchPrefix": _LAYER, "domainKey": _BLOCK, "uniqueKeys": _BLOCK}, "nscale")


def _saved_items(reply: Any) -> list[Any] | None:
    items = value_at(reply, "results") if isinstance(reply, dict) else reply
    if not isinstance(items, list):
        return None
    is_the_last_page = not items and isinstance(reply, dict)
    return items if is_the_last_page or any(not isinstance(record(item), UnreadableItem) for item in items) else None


def record(item: Any) -> CloudRecord:
    if instance := text_at(item, "instance_id") or text_at(item, "server_id"):
        own = layer_labels(_LAYER, value_at(item, "network_node_path")) | {_BLOCK: text_at(item, "block_id")}
        return CloudInstance(id=instance, labels=present(own))
    if instance := text_at(item, "metadata", "id"):
        return InstanceName(id=instance, name=text_at(item, "metadata", "name"))
    return UnreadableItem()


NSCALE = Cloud(title="Nscale", scheme=_scheme, saved_items=_saved_items, record=record)
