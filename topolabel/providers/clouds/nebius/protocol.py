"""The fields that are read of a page of instances. The SDK's own classes take 28 s and 900 MB for 10,000."""

from functools import cache
from typing import Any

from topolabel.base import protobuf

_MESSAGES = {
    "Page": ("1 items Instance*", "2 next_page_token string"),
    "Instance": ("1 metadata Metadata", "2 spec Spec", "3 status Status"),
    "Metadata": ("1 id string", "3 name string"),
    "Spec": ("2 resources Resources", "21 nvl_instance_group_id string"),
    "Resources": ("1 platform string",),
    "Status": ("1 state uint32", "2 network_interfaces Interface*", "10 infiniband_topology_path Path"),
    "Interface": ("3 ip_address Address",),
    "Address": ("1 address string",),
    "Path": ("1 path string*",),
}
_STATES = {4: "RUNNING", 5: "STOPPING", 6: "STOPPED", 7: "DELETING", 8: "ERROR"}


@cache
def page_class() -> Any:
    return protobuf.classes("nebius", _MESSAGES, "nebius")["Page"]


def as_the_cli_prints(instance: Any) -> dict[str, Any]:
    status = instance.status
    return {
        "metadata": {"id": instance.metadata.id, "name": instance.metadata.name},
        "spec": {
            "resources": {"platform": instance.spec.resources.platform},
            "nvl_instance_group_id": instance.spec.nvl_instance_group_id,
        },
        "status": {
            "state": _STATES.get(status.state),
            "infiniband_topology_path": {"path": list(status.infiniband_topology_path.path)},
            "network_interfaces": [
                {"ip_address": {"address": each.ip_address.address}} for each in status.network_interfaces
            ],
        },
    }
