"""A job on two racks, with UFM's events and NCCL's complaints about a generated cluster."""

import json
from datetime import UTC, datetime

from tests.support import run, save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import END, FAULT, START, InjectedLine

CLUSTER = Cluster(3, trays=4)
NODES = ["r001-c01", "r001-c02", "r002-c01", "r002-c02"]
BAD = "r001-c02"
BUG = ["Traceback (most recent call last):", '  File "/job/train.py", line 8, in <module>', "KeyError: 'labels'"]


def clock(at):
    return f"{datetime.fromtimestamp(FAULT + at, UTC):%Y-%m-%d %H:%M:%S}"


def _end(device, port):
    name = f"Switch:{device.description[4:].partition(':')[0]}:{port}" if device.is_switch else None
    return f"({name or f'Computer:{device.description}'}){device.guid:016x}:{port}"


def link(key, port=1, what="Link went down", at=0, backwards=False):
    """The line of UFM's event log about the cable in that port of a switch, or of `HOST ADAPTER`."""
    device = CLUSTER.devices[key]
    ends = [_end(device, port), _end(*device.ports[port])]
    return f"{clock(at)}.120 [71] [329] WARNING [Fabric_Topology] Link [x]: {what}: {' - '.join(ends[:: -1 if backwards else 1])}"


def ber(path, name="Critical BER reported", at=0):
    return f"{clock(at)}.120 [72] [7] CRITICAL [Hardware] IBPort [default(9) / {path}]: {name}"


def retry(host, peer, rail=1, at=20):
    text = f"NET/IB: Got completion from peer {peer}<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)"
    return f"{clock(at)} {host}:71:80 [0] NCCL WARN {text} hca mlx5_{rail}"


def retries(peer=BAD, rail=1, at=20):
    return [retry(host, peer, rail, at) for host in NODES[2:]]


def kernel(host, text, at=0):
    return str(InjectedLine(FAULT + at, host, text))


def attribute(folder, *options, state="FAILED", topology=True, text=False, **logs):
    """Each keyword is a log, by its name. With `text`, the verdict also has its printed form."""
    given = [f"--from={save(folder, 'ib.txt', dumps.ibnetdiscover(CLUSTER))}"] if topology else []
    for name, lines in logs.items():
        content = lines if isinstance(lines, str) else "".join(f"{line}\n" for line in lines)
        given.append(f"--logs={save(folder, f'{name}.log', content)}")
    job = (f"--job-nodes={','.join(NODES)}", f"--start={START}", f"--end={END}", f"--state={state}", "--timezone=UTC")
    (verdict,) = json.loads(run("attribute", *given, *job, *options, "--json").stdout)
    return verdict | {"text": run("attribute", *given, *job, *options).stdout} if text else verdict


def blamed(verdict):
    return [(origin["rule"], origin["node"], origin["device"] or origin["switch"]) for origin in verdict["origins"]]


def drained(verdict):
    return [origin["node"] for origin in verdict["origins"] if origin["node"] and origin["cause"] == "hardware"]
