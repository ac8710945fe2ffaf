"""`nvidia-smi -q`, whole or through grep. Indentation is not relied on, since pasting loses it.

For example:

    Driver Version                : 570.124.06
    Attached GPUs                 : 4
    GPU 00000008:01:00.0
        Fabric
            State                 : Completed
            Status                : Success
            CliqueId              : 32766
            ClusterUUID           : 3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c
"""

import re
from collections.abc import Iterator

from topolabel.model.nodes import Gpu, State, pci_id
from topolabel.providers.gpu import gpu_state
from topolabel.providers.gpu.gpu_state import FabricFields, NodeReport

_LINE = re.compile(
    r"\n[ \t]*(?:"
    r"GPU (?P<pci>[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f])"
    r"|(?P<fabric>Fabric)(?=[ \t]*\n)"
    r"|(?P<title>State|Status|Clique ?Id|Cluster ?UUID|Summary|Bandwidth|Route Unhealthy|Incorrect Configuration"
    r"|GPU UUID|Module Id|Chassis Serial Number|Slot Number|Tray Index|Driver Version|Attached GPUs|Product Name"
    r"|KMD Version|GPU Fabric GUID|Unicast Pointer)"
    r"[ \t]*:(?P<value>.*)"
    r")",
    re.IGNORECASE,
)
# A title in lower case and without its spaces -> the field that it fills.
_FABRIC_KEYS = {name.replace("_", ""): name for name in FabricFields._fields}
_HEALTH_KEYS = ("summary", "bandwidth", "routeunhealthy", "incorrectconfiguration")
_FABRIC_STATES = ("completed", "in progress", "not started")
_FIRST_DRIVER_WITH_CLIQUES = 550

Section = dict[str, str]


def read(host: str, text: str) -> NodeReport | None:
    """None if the text says nothing about the fabric."""
    header, gpus = _sections(text)
    if not gpus:
        return None
    driver = header.get("kmdversion") or header.get("driverversion")
    branch = gpu_state.number((driver or "").partition(".")[0])
    old_driver = branch is not None and branch < _FIRST_DRIVER_WITH_CLIQUES
    _fill_in_cliques(gpus)
    if not old_driver and not any(key in gpu for gpu in gpus for key in _FABRIC_KEYS):
        return None
    _share_lone_uuid(gpus)
    fabrics = [FabricFields(**{name: gpu.get(key) for key, name in _FABRIC_KEYS.items()}) for gpu in gpus]
    if old_driver:
        fabrics = [gpu_state.from_old_driver(fabric) for fabric in fabrics]
    judgements = [gpu_state.judge(fabric) for fabric in fabrics]
    details = tuple(
        Gpu(
            pci=pci_id(gpu.get("pci")),
            uuid=gpu_state.gpu_uuid(gpu.get("gpuuuid")),
            module=gpu_state.number(gpu.get("moduleid")),
            partition=judgement.partition,
            fabric_guid=gpu_state.fabric_guid(gpu.get("gpufabricguid")),
        )
        for gpu, judgement in zip(gpus, judgements, strict=True)
    )
    attached = gpu_state.number(header.get("attachedgpus")) or 0
    if len(gpus) < attached:
        cut = f"the output shows {len(gpus)} of its {attached} GPUs"
        judgements.append(gpu_state.Judgement(state=State.UNKNOWN, reason=cut))
    trays = (
        gpu_state.tray_position(gpu.get("chassisserialnumber"), gpu.get("slotnumber"), gpu.get("trayindex"))
        for gpu in gpus
    )
    tray = next((tray for tray in trays if tray), None)
    return gpu_state.combine(host, judgements, details, tray, driver, gpus[0].get("productname"))


def _fields(text: str) -> Iterator[tuple[str, str]]:
    """The key and the value of each line that matters."""
    for line in _LINE.finditer(f"\n{text}\n"):
        if line["pci"]:
            yield "pci", line["pci"]
        elif line["fabric"]:
            yield "fabric", ""
        else:
            yield line["title"].lower().replace(" ", ""), gpu_state.without_remark(line["value"].strip())


def _sections(text: str) -> tuple[Section, list[Section]]:
    """The header's fields, and each GPU's."""
    header: Section = {}
    gpus: list[Section] = []
    previous_key = ""
    for key, value in _fields(text):
        if key in ("driverversion", "kmdversion", "attachedgpus"):
            header[key] = value
            previous_key = ""
        elif _is_wanted(key, value, previous_key, gpus[-1] if gpus else {}):
            # Without its `GPU <bus id>` line, a repeated field is what starts the next GPU.
            if not gpus or key == "pci" or key in gpus[-1]:
                gpus.append({})
            gpus[-1][key] = value
            previous_key = key
        else:
            previous_key = ""
    return header, gpus


def _is_wanted(key: str, value: str, previous_key: str, gpu: Section) -> bool:
    """Sections other than Fabric use some of the same titles, such as State and Status."""
    if key == "state":
        return previous_key == "fabric" or value.lower() in _FABRIC_STATES
    if key == "status":
        return previous_key == "state"
    if key in _HEALTH_KEYS:
        return ("cliqueid" in gpu or "clusteruuid" in gpu) and key not in gpu
    return True


def _fill_in_cliques(gpus: list[Section]) -> None:
    """Driver 615 deprecates CliqueId for a list of cliques, of which the unicast pointer's is the same number."""
    for gpu in gpus:
        if "unicastpointer" in gpu and gpu_state.number(gpu.get("cliqueid")) is None:
            gpu["cliqueid"] = gpu["unicastpointer"]


def _share_lone_uuid(gpus: list[Section]) -> None:
    """`sort -u` leaves a split tray with two cliques and one UUID."""
    uuids = {gpu["clusteruuid"] for gpu in gpus if "clusteruuid" in gpu}
    if len(uuids) == 1:
        for gpu in gpus:
            if set(gpu) == {"cliqueid"}:
                gpu["clusteruuid"] = min(uuids)
