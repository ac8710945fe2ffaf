"""Nebius's instances, as its CLI prints them. Other tools write the same keys in camel case.

{"items": [{"metadata": {"id": "computeinstance-1", "name": "n01"}, "spec": {"nvl_instance_group_id": "g1"},
            "status": {"state": "RUNNING", "infiniband_topology_path": {"path": ["top", "middle", "leaf"]}}}]}
"""

from typing import Any

from pydantic.alias_generators import to_camel

from topolabel.providers.clouds import labels
from topolabel.providers.clouds.label_scheme import Scheme
from topolabel.providers.clouds.records import (
    Cloud,
    CloudInstance,
    CloudRecord,
    UnreadableItem,
    layer_labels,
    present,
    text_at,
    value_at,
)

_LAYER = "layer-"
_OFF_ITS_HOST = ("STOPPING", "STOPPED", "DELETING")
_CAMEL_CASE = {
    key: to_camel(key)
    for key in ("nvl_instance_group_id", "infiniband_topology_path", "network_interfaces", "ip_address")
}


def _scheme() -> Scheme:
    """The preset's, but for a path of any depth."""
    return labels.presets()["nebius"][0].model_copy(update={"switch_keys": (), "switch_prefix": _LAYER})


def _field(item: Any, key: str) -> Any:
    return value_at(item, key) or value_at(item, _CAMEL_CASE[key])


def _saved_items(reply: Any) -> list[Any] | None:
    """Nscale's names are a bare list of much the same shape."""
    if isinstance(items := value_at(reply, "items"), list):
        return items if any(text_at(item, "metadata", "id") for item in items) else None
    items = reply if isinstance(reply, list) else [reply]
    return items if any(map(_is_surely_ours, items)) else None


def _is_surely_ours(item: Any) -> bool:
    is_ours_by_id = (text_at(item, "metadata", "id") or "").startswith("computeinstance-")
    return is_ours_by_id or bool(_field(value_at(item, "status"), "infiniband_topology_path"))


def record(item: Any) -> CloudRecord:
    if not (instance := text_at(item, "metadata", "id")):
        return UnreadableItem()
    status = value_at(item, "status")
    own = layer_labels(_LAYER, value_at(_field(status, "infiniband_topology_path"), "path"))
    own["topology.nebius.com/nvl-instance-group-id"] = text_at(_field(value_at(item, "spec"), "nvl_instance_group_id"))
    address = text_at(_field(value_at(_field(status, "network_interfaces"), 0), "ip_address"), "address")
    state = text_at(status, "state")
    return CloudInstance(
        id=instance,
        labels=present(own),
        name=text_at(item, "metadata", "name"),
        is_running=state not in _OFF_ITS_HOST,
        address=address and address.partition("/")[0],
        trouble="in the state ERROR" if state == "ERROR" else None,
        lacks_gpus=(text_at(item, "spec", "resources", "platform") or "").startswith("cpu-"),
    )


NEBIUS = Cloud(title="Nebius", scheme=_scheme, saved_items=_saved_items, record=record)
