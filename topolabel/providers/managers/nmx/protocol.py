"""As much of NMX-C's protocol 1.4 as is needed to read. The calls that change anything are left out on purpose."""

from functools import cache
from typing import Any

from topolabel.base import protobuf

SERVICE = "/nmx_c.NMX_Controller"
HELLO = "Hello"

# Each field is `number name type`, with * for a list. Enums are read as numbers, so a new value breaks nothing.
_MESSAGES = {
    "Context": (),
    "ServerHeader": ("1 domain_uuid string", "4 return_code uint32"),
    "PartitionId": ("1 partition_id uint32",),
    "Location": ("1 chassis_id uint64", "2 slot_id uint64", "3 host_id uint64"),
    "LocationInfo": ("2 chassis_serial_number string", "4 slot_index uint64", "6 location Location"),
    "GpuLocation": ("1 loc Location", "2 gpu_index uint64"),
    "GpuInfo": (
        "1 loc LocationInfo", "2 gpu_index uint64", "3 gpu_uid uint64", "4 gpu_health uint32",
        "5 partition_id PartitionId",
    ),
    "ComputeNodeInfo": ("1 loc LocationInfo", "3 node_health uint32", "4 partition_id_list PartitionId*"),
    "PartitionInfo": (
        "1 partition_id PartitionId", "2 name string", "4 gpu_location_list GpuLocation*", "5 gpu_uid_list uint64*",
        "6 health uint32",
    ),
    "HelloRequest": ("1 gateway_id string", "2 major_version uint32", "3 minor_version uint32"),
    "HelloResponse": ("1 server_header ServerHeader", "5 major_version uint32", "6 minor_version uint32"),
    "GetDomainStateInfoRequest": ("1 context Context", "2 gateway_id string"),
    "GetDomainStateInfoResponse": (
        "1 server_header ServerHeader", "3 control_plane_state uint32", "5 config_status_description string",
        "6 nmx_controller_health uint32",
    ),
    "GetGpuInfoListRequest": ("1 context Context", "2 attr uint32", "6 gateway_id string"),
    "GetGpuInfoListResponse": ("1 server_header ServerHeader", "3 gpu_info_list GpuInfo*"),
    "GetComputeNodeInfoListRequest": ("1 context Context", "3 gateway_id string"),
    "GetComputeNodeInfoListResponse": ("1 server_header ServerHeader", "3 node_info_list ComputeNodeInfo*"),
    "GetPartitionInfoListRequest": ("1 context Context", "4 gateway_id string"),
    "GetPartitionInfoListResponse": ("1 server_header ServerHeader", "3 partition_info_list PartitionInfo*"),
}  # fmt: skip


@cache
def messages() -> dict[str, Any]:
    """Their classes, by name."""
    return protobuf.classes("nmx_c", _MESSAGES, "nmx-c")
