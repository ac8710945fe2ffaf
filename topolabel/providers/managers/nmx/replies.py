"""NMX-C's replies, as protobuf messages or as the JSON that grpcurl prints:

{"serverHeader": {"domainUuid": "…", "returnCode": "NMX_ST_SUCCESS"},
 "gpuInfoList": [{"loc": {"chassisSerialNumber": "S1", "slotIndex": "4", "location": {"chassisId": "1", "slotId": "5"}},
                  "gpuIndex": 1, "gpuUid": "4660", "gpuHealth": 1, "partitionId": {"partitionId": 32766}}]}
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from topolabel.base.errors import InputError
from topolabel.base.terminal import printable
from topolabel.model import finding_codes as codes
from topolabel.model.controllers import (
    HEALTHY,
    ControlledGpu,
    ControlledPartition,
    ControlledTray,
    ControllerView,
    Slot,
    guid_in_hex,
)
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading
from topolabel.providers.managers.nmx.readings import reading_of, text, whole_number
from topolabel.providers.saved_file import SavedFile

SUCCESS = "success"
_RETURN_CODES = {
    1: SUCCESS, 2: "bad parameter", 3: "generic error", 4: "not supported", 5: "uninitialized", 6: "timeout",
    7: "version mismatch", 9: "not configured", 10: "connection not valid", 23: "not ready",
}  # fmt: skip
_GPU_HEALTH = {1: HEALTHY, 2: "degraded", 3: "no nvlink", 4: "degraded bandwidth"}
_HEALTH = {1: HEALTHY, 2: "degraded", 3: "unhealthy"}
_PARTITION_HEALTH = {1: HEALTHY, 2: "degraded bandwidth", 3: "degraded", 4: "unhealthy"}
_CONTROL_PLANE = {
    1: "offline",
    2: "standby",
    3: "configured",
    4: "timeout",
    5: "error",
    6: "unconfigured",
    7: "degraded",
}


def outcome(reply: Any) -> str:
    """A failure comes with empty lists, so this is asked first."""
    code = _field(reply, "server_header", "return_code")
    return _word(code, _RETURN_CODES) or f"return code {printable(str(code or 0))[:40]}"


def why_not_in_control(reply: Any) -> str | None:
    """What such a controller lists is not what the switches do."""
    state = _word(_field(reply, "control_plane_state"), _CONTROL_PLANE)
    return None if state in (None, "configured", "degraded") else f"its control plane's state is {state}"


def reading(source: str, replies: Sequence[Any]) -> Reading:
    gpus: list[ControlledGpu] = []
    trays: list[ControlledTray] = []
    partitions: list[ControlledPartition] = []
    findings: list[Finding] = []
    for reply in replies:
        domain = domain_of(reply) or ""
        gpus += (_gpu(domain, each) for each in _items(reply, "gpu_info_list"))
        trays += (_tray(domain, each) for each in _items(reply, "node_info_list"))
        partitions += (_partition(domain, each) for each in _items(reply, "partition_info_list"))
        findings += _about_the_controller(domain, reply)
    return reading_of(source, ControllerView(gpus=gpus, trays=trays, partitions=partitions), findings)


def domain_of(reply: Any) -> str | None:
    return (text(_field(reply, "server_header", "domain_uuid")) or "").lower() or None


def recognises(file: SavedFile) -> bool:
    return isinstance(_field(file.first_object, "server_header"), dict)


def read_saved(file: SavedFile) -> list[Reading]:
    replies = file.values or []
    for number, reply in enumerate(replies, 1):
        if (said := outcome(reply)) != SUCCESS:
            raise InputError(f"NMX-C's reply {number} is a failure: {said}", file.document.name)
        if problem := why_not_in_control(reply) or (None if domain_of(reply) else "it names no domain"):
            raise InputError(f"NMX-C's reply {number} cannot be used: {problem}", file.document.name)
    return [reading(file.document.name, replies)]


def _about_the_controller(domain: str, reply: Any) -> Iterator[Finding]:
    health = _word(_field(reply, "nmx_controller_health"), _HEALTH)
    if _word(_field(reply, "control_plane_state"), _CONTROL_PLANE) == "degraded" and health in (None, HEALTHY):
        health = "degraded"
    if health not in (None, HEALTHY):
        said = printable(text(_field(reply, "config_status_description")) or "")[:200]
        message = f"The NVLink controller of rack {domain} is {health}{f' ({said})' if said else ''}."
        yield warning(codes.CONTROLLER_DEGRADED, f"{message} {codes.CONTROLLER_DEGRADED.remedy}")


def _gpu(domain: str, info: Any) -> ControlledGpu:
    place = _field(info, "loc")
    return ControlledGpu(
        domain=domain,
        slot=_slot(_field(place, "location")),
        module=whole_number(_field(info, "gpu_index")),
        guid=guid_in_hex(whole_number(_field(info, "gpu_uid"))),
        partition=whole_number(_field(info, "partition_id", "partition_id")) or None,
        health=_word(_field(info, "gpu_health"), _GPU_HEALTH),
        serial=text(_field(place, "chassis_serial_number")),
        tray_index=whole_number(_field(place, "slot_index")) or 0,
    )


def _tray(domain: str, info: Any) -> ControlledTray:
    place = _field(info, "loc")
    numbers = (whole_number(_field(each, "partition_id")) for each in _items(info, "partition_id_list"))
    return ControlledTray(
        domain=domain,
        slot=_slot(_field(place, "location")),
        serial=text(_field(place, "chassis_serial_number")),
        tray_index=whole_number(_field(place, "slot_index")) or 0,
        health=_word(_field(info, "node_health"), _HEALTH),
        partitions=list(filter(None, numbers)),
    )


def _partition(domain: str, info: Any) -> ControlledPartition:
    guids = filter(None, (guid_in_hex(whole_number(uid)) for uid in _items(info, "gpu_uid_list")))
    members = [ControlledGpu(domain=domain, guid=guid) for guid in guids]
    members += [
        ControlledGpu(domain=domain, slot=slot, module=whole_number(_field(each, "gpu_index")))
        for each in _items(info, "gpu_location_list")
        if (slot := _slot(_field(each, "loc")))
    ]
    return ControlledPartition(
        domain=domain,
        number=whole_number(_field(info, "partition_id", "partition_id")) or 0,
        name=text(_field(info, "name")),
        health=_word(_field(info, "health"), _PARTITION_HEALTH),
        members=members,
    )


def _slot(location: Any) -> Slot | None:
    chassis, slot, host = (whole_number(_field(location, name)) or 0 for name in ("chassis_id", "slot_id", "host_id"))
    return Slot(chassis=chassis, slot=slot, host=host) if chassis or slot else None


def _field(message: Any, name: str, inner: str | None = None) -> Any:
    if isinstance(message, dict):
        first, *rest = name.split("_")
        value = message.get(name, message.get(first + "".join(map(str.title, rest))))
    else:
        value = getattr(message, name, None)
    return _field(value, inner) if inner else value


def _items(message: Any, name: str) -> Sequence[Any]:
    value = _field(message, name)
    return value if isinstance(value, Sequence) and not isinstance(value, str) else ()


def _word(value: Any, words: Mapping[int, str]) -> str | None:
    """JSON has an enum's name, which ends in its meaning. A value that is not known here is unknown."""
    if (number := whole_number(value)) is not None:
        return words.get(number)
    name = " " + (text(value) or "").lower().replace("_bw", "_bandwidth").replace("_", " ")
    return next((word for word in words.values() if name.endswith(f" {word}")), None)
