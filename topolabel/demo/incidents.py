"""Synthetic faults on a generated cluster, as the log lines they would leave."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from topolabel.base import hostlist
from topolabel.demo.cluster import PCI_IDS, Cluster, Host

START = datetime(2026, 1, 5, 6, tzinfo=UTC).timestamp()
FAULT = START + 3000
END = FAULT + 60
LINKS = 18


class InjectedLine(NamedTuple):
    time: float
    host: str
    text: str
    telling: bool = False  # it is one of the origin's own

    def __str__(self) -> str:
        stamp = datetime.fromtimestamp(self.time, UTC).isoformat(timespec="microseconds")
        return f"{stamp} {self.host} kernel: {self.text}"


@dataclass(slots=True)
class Incident:
    kind: str
    node: str | None
    nodes: list[str]  # the job's
    lines: list[InjectedLine] = field(default_factory=list)

    def syslog(self, delay: float = 0) -> str:
        return "".join(f"{line._replace(time=line.time + delay)}\n" for line in self.lines)


def xid(code: int, message: str, gpu: str = PCI_IDS[1]) -> str:
    return f"NVRM: Xid (PCI:{gpu}): {code}, {message}"


def link_down(link: int, reason: int = 4, gpu: str = PCI_IDS[1]) -> str:
    registers = f"0x{reason << 20 | 1 << 18 | link << 13 | 0x5C6:08x}" + " 0x00000000" * 5
    return xid(149, f"NETIR_LINK_EVT  Fatal   XC0 i0 Link {link:02d} ({registers})", gpu)


def packet_loss(link: int = 12, gpu: str = PCI_IDS[1]) -> str:
    registers = f"0x{0x40808E2 | link << 13:08x} 0x00000008" + " 0x00000000" * 4
    return xid(145, f"RLW_SRC_TRACK Nonfatal XC1 i0 Link {link:02d} ({registers})", gpu)


def _link(rng: random.Random, host: Host, rack: list[Host]) -> list[InjectedLine]:
    gpu, first = rng.choice(PCI_IDS), rng.randrange(LINKS)
    rest = [link for link in range(LINKS) if link != first] if rng.random() < 0.5 else []
    lines = [
        InjectedLine(
            time=FAULT, host=host.name, text=link_down(first, rng.choice([2, 4, 10, 42, 43]), gpu), telling=True
        )
    ]
    return lines + [
        InjectedLine(time=FAULT + 0.5, host=host.name, text=link_down(link, 33, gpu), telling=True) for link in rest
    ]


def _gpu(rng: random.Random, host: Host, rack: list[Host]) -> list[InjectedLine]:
    code, message = rng.choice([(79, "GPU has fallen off the bus."), (48, "double bit error"), (120, "GSP exception")])
    return [InjectedLine(time=FAULT, host=host.name, text=xid(code, message, rng.choice(PCI_IDS)), telling=True)]


def _tray(rng: random.Random, host: Host, rack: list[Host]) -> list[InjectedLine]:
    return [
        InjectedLine(time=FAULT, host=host.name, text=link_down(link, 4, gpu), telling=True)
        for gpu in PCI_IDS
        for link in range(LINKS)
    ]


def _switch(width: int) -> Callable[[random.Random, Host, list[Host]], list[InjectedLine]]:
    def fail(rng: random.Random, host: Host, rack: list[Host]) -> list[InjectedLine]:
        first, reason = rng.randrange(0, LINKS, width), rng.choice([4, 33]) if width == 1 else 33
        links = range(first, first + width)
        return [
            InjectedLine(time=FAULT, host=h.name, text=link_down(link, reason, gpu), telling=True)
            for h in rack
            for gpu in PCI_IDS
            for link in links
        ]

    return fail


FAULTS = {"link": _link, "gpu": _gpu, "compute-tray": _tray, "switch-asic": _switch(1), "switch-tray": _switch(2)}


def inject(cluster: Cluster, nodes: list[str], origin: str, kind: str, rng: random.Random) -> Incident:
    """The fault, and the packet loss and teardown of every GPU of the job that it can reach."""
    host = cluster.hosts[origin]
    is_switch = kind.startswith("switch")
    lines = FAULTS[kind](rng, host, cluster.rack(host.rack))
    for peer in map(cluster.hosts.__getitem__, nodes):
        if peer.partition == host.partition or (is_switch and peer.domain == host.domain):
            for gpu in PCI_IDS:
                lines.append(
                    InjectedLine(
                        time=FAULT + rng.uniform(0.1, 3), host=peer.name, text=packet_loss(rng.randrange(LINKS), gpu)
                    )
                )
                lines.append(
                    InjectedLine(
                        time=FAULT + 5,
                        host=peer.name,
                        text=xid(45, "channel 0x00000002 caused by previous Xid 145", gpu),
                    )
                )
    return Incident(kind=kind, node=None if is_switch else origin, nodes=nodes, lines=sorted(lines))


def random_incident(seed: int) -> tuple[Cluster, Incident]:
    """A random cluster, job and fault, seen through skewed clocks and a lossy, shuffled, noisy log."""
    rng = random.Random(seed)
    cluster = Cluster(rng.randint(1, 4), trays=rng.choice([4, 9, 18]))
    for rack in sorted({host.rack for host in cluster.hosts.values()}):
        if rng.random() < 0.4:
            cluster.repartition(cluster.rack(rack)[: rng.randrange(1, len(cluster.rack(rack)))], 1)
    nodes = sorted(rng.sample(list(cluster.hosts), rng.randint(2, len(cluster.hosts))))
    incident = inject(cluster, nodes, rng.choice(nodes), rng.choice(list(FAULTS)), rng)
    loss = rng.choice([0, 0.2, 0.7])
    lines = [line for line in incident.lines if line.telling or rng.random() > loss]
    for name in cluster.hosts:
        noise = [
            InjectedLine(
                time=START - 2 * 86400,
                host=name,
                text=rng.choice([link_down(3), xid(79, "GPU has fallen off the bus.")]),
            ),
            InjectedLine(
                time=START + 600,
                host=name,
                text=xid(149, "NETIR_BER_EVENT Nonfatal XC0 i0 Link 03 (0x00086226 0x00000001)"),
            ),
            InjectedLine(time=START + 900, host=name, text="mlx5_core 0000:ab:00.0 mlx5_5: Port: 1 Link INIT"),
            InjectedLine(
                time=END + 45, host=name, text=xid(rng.choice([13, 31, 43, 94, 137]), "pid=7, name=python3, teardown")
            ),
        ]
        lines += [line for line in noise if rng.random() < 0.2] + [
            InjectedLine(time=END + 100, host=name, text="audit: type=1400 routine")
        ]
    skew = {name: rng.uniform(-40, 40) if rng.random() < 0.3 else 0 for name in cluster.hosts}
    incident.lines = [line._replace(time=line.time + skew[line.host]) for line in lines]
    rng.shuffle(incident.lines)
    return cluster, incident


def example(cluster: Cluster) -> Incident:
    return inject(cluster, [host.name for host in cluster.rack("r002")[:16]], "r002-c07", "link", random.Random(14))


def sacct(incident: Incident, delay: float = 0) -> str:
    start, end = (datetime.fromtimestamp(moment + delay, UTC).isoformat() for moment in (START, END))
    return f"JobID|State|Start|End|NodeList\n4242|FAILED|{start}|{end}|{hostlist.fold(incident.nodes)}\n"
