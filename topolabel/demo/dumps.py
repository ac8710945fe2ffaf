"""What ibnetdiscover and nvidia-smi would print on a generated cluster."""

import uuid
from collections.abc import Iterable, Iterator

from topolabel.demo.cluster import PCI_IDS, ZERO_UUID, Cluster, Device, Host

CSV_QUERY = "pci.bus_id, uuid, fabric.state, fabric.status, fabric.clusterUuid, fabric.cliqueId"
SCANNED_AT = "Mon Jan  5 06:00:00 2026"


def reachable(cluster: Cluster) -> list[Device]:
    """Switches first, as the real tool lists them. An adapter without a cable is not seen."""
    dark = {device for device in cluster.devices.values() if device.is_switch and len(device.ports) <= 1}
    seen = [
        device
        for device in cluster.devices.values()
        if device not in dark and any(peer not in dark for peer, _ in device.ports.values())
    ]
    return sorted(seen, key=lambda device: not device.is_switch)


def ibnetdiscover(cluster: Cluster) -> str:
    devices = reachable(cluster)
    lids = {device: lid % 49151 + 1 for lid, device in enumerate(devices)}
    start = f"{devices[-1].guid:016x}"
    header = f"#\n# Topology file: generated on {SCANNED_AT}\n#\n# Initiated from node {start}\n"
    return "\n".join([header, *(_record(device, lids) for device in devices)])


def _record(device: Device, lids: dict[Device, int]) -> str:
    guid = f"{device.guid:x}"
    devid = "0xd2f2" if device.is_switch else "0xcf09" if "Aggregation" in device.description else "0x1021"
    lines = [f"vendid=0x2c9\ndevid={devid}\nsysimgguid=0x{guid}"]
    title = f'"{device.id}"\t\t# "{device.description}"'
    if device.is_switch:
        lines.append(f"switchguid=0x{guid}({guid})")
        lines.append(f"Switch\t{max(65, *device.ports)} {title} enhanced port 0 lid {lids[device]} lmc 0")
    else:
        lines.append(f"caguid=0x{guid}\nCa\t1 {title}")
    for port, (peer, far) in sorted(device.ports.items()):
        about = f'"{peer.description}" lid {lids[peer]} 4xNDR'
        if not device.is_switch:
            lines.append(f'[{port}]({guid}) \t"{peer.id}"[{far}]\t\t# lid {lids[device]} lmc 0 {about}')
        else:
            lines.append(f'[{port}]\t"{peer.id}"[{far}]{"" if peer.is_switch else f"({peer.guid:x}) "}\t\t# {about}')
    return "\n".join(lines) + "\n"


def _gpus(host: Host) -> Iterator[tuple[str, ...]]:
    """Bus id, UUID, state, status, ClusterUUID and CliqueId."""
    for number, pci in enumerate(PCI_IDS):
        fabric = ("Completed", "Success", host.domain, str(host.clique))
        if host.condition == "pending":
            fabric = ("In Progress", "N/A", "N/A", "N/A")
        elif host.condition == "hgx":
            fabric = ("Completed", "Success", ZERO_UUID, "0")
        elif host.condition == "lost" and number == 1:
            fabric = ("GPU is lost",) * 4
        yield f"0000{pci}.0", f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, host.name + pci)}", *fabric


def smi_csv(host: Host) -> str:
    return "".join(", ".join(gpu) + "\n" for gpu in _gpus(host))


def smi_pairs(host: Host) -> str:
    return "".join(", ".join(gpu[4:]) + "\n" for gpu in _gpus(host))


def smi_text(host: Host) -> str:
    def field(depth: int, name: str, value: object) -> str:
        return f"{'    ' * depth + name:<42}: {value}\n"

    text = "\n==============NVSMI LOG==============\n\n"
    text += field(0, "Driver Version", "580.173.02") + field(0, "Attached GPUs", len(PCI_IDS))
    for pci, gpu, state, status, domain, clique in _gpus(host):
        text += f"GPU {pci}\n" + field(1, "GPU UUID", gpu) + "    Platform Info\n"
        text += field(2, "Chassis Serial Number", f"18200{host.rack[1:]}") + field(2, "Tray Index", host.position - 1)
        text += "    Fabric\n" + field(2, "State", state) + field(2, "Status", status)
        text += field(2, "CliqueId", clique) + field(2, "ClusterUUID", domain) + "\n"
    return text


def smi_xml(host: Host) -> str:
    gpus = "".join(
        f'\t<gpu id="{pci}">\n\t\t<uuid>{gpu}</uuid>\n\t\t<platformInfo>\n'
        f"\t\t\t<chassis_serial_number>18200{host.rack[1:]}</chassis_serial_number>\n"
        f"\t\t\t<tray_index>{host.position - 1}</tray_index>\n\t\t</platformInfo>\n\t\t<fabric>\n"
        f"\t\t\t<state>{state}</state>\n\t\t\t<status>{status}</status>\n\t\t\t<cliqueId>{clique}</cliqueId>\n"
        f"\t\t\t<clusterUuid>{domain}</clusterUuid>\n\t\t</fabric>\n\t</gpu>\n"
        for pci, gpu, state, status, domain, clique in _gpus(host)
    )
    return f'<?xml version="1.0" ?>\n<nvidia_smi_log>\n{gpus}</nvidia_smi_log>\n'


def behind_pdsh(outputs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{host}: {line}\n" for host, text in outputs for line in text.splitlines())


def nvidia_smi(cluster: Cluster) -> str:
    """The whole cluster's CSV, as pdsh collects it."""
    return behind_pdsh((name, f"{CSV_QUERY}\n{smi_csv(host)}") for name, host in cluster.hosts.items())
