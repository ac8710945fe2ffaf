"""Runs ibnetdiscover once for each subnet that a host can see.

The host's ports come from `ibstat`, which indents with tabs:

    CA 'mlx5_0'
        Port 1:
            Physical state: LinkUp
            Port GUID: 0x0c42a10300a1b2c4
            Link layer: InfiniBand
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from topolabel.base.document import Document
from topolabel.base.errors import InputError, SourceError
from topolabel.clients.process import CommandResult
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading
from topolabel.providers.infiniband import dump, messages

Run = Callable[[Sequence[str]], CommandResult]

_DEVICE_OR_PORT = re.compile(
    r"^CA '(?P<device>[\w.]+)'|^[ \t]+Port (?P<port>[0-9]+):\n(?P<details>(?:\t\t.*\n| {9,}.*\n)+)", re.MULTILINE
)
_PORT_GUID = re.compile(r"Port GUID: 0x0*(?P<guid>[0-9a-f]+)")
DEFAULT_PORT = ""  # the program chooses the port


@dataclass(slots=True)
class Scan:
    ports: list[str] = field(default_factory=list)  # one for each subnet that answered
    documents: list[Document] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)


def scan(run: Run, ports: Sequence[str]) -> Scan:
    """`ports` are `DEVICE[:PORT]`. With none, every subnet that the host can see is scanned."""
    if not ports:
        return _scan_every_subnet(run)
    done = Scan()
    for port in ports:
        _scan_one(run, port, done)
    return done


def _scan_every_subnet(run: Run) -> Scan:
    """A port that fails is only a warning, unless they all do."""
    done = Scan()
    errors: list[SourceError] = []
    missed: list[Finding] = []
    guids = _ports_up(run)
    for port in [DEFAULT_PORT, *guids]:
        if port in guids and any(f"({guids[port]})" in document.text for document in done.documents):
            continue  # an earlier scan saw this port, so its subnet is covered
        try:
            _scan_one(run, port, done)
        except SourceError as error:
            errors.append(error)
            if port != DEFAULT_PORT:
                missed.append(warning(codes.IB_PARTIAL_SCAN, f"The subnet of port {port} was not scanned: {error}"))
    if not done.readings:
        raise errors[0]
    first = done.readings[0]
    done.readings[0] = replace(first, findings=[*first.findings, *missed])
    return done


def _ports_up(run: Run) -> dict[str, str]:
    """Port -> its GUID, as a dump prints it. Without ibstat, only the default port is scanned."""
    ports = {}
    device = ""
    for section in _DEVICE_OR_PORT.finditer(run(["ibstat"]).stdout + "\n"):
        if section["device"]:
            device = section["device"]
            continue
        details = section["details"]
        match = _PORT_GUID.search(details)
        if match and "LinkUp" in details and "Ethernet" not in details:
            ports[f"{device}:{section['port']}"] = match["guid"]
    return ports


def port_options(port: str) -> list[str]:
    device, _, number = port.partition(":")
    return [*(("-C", device) if device else ()), *(("-P", number) if number else ())]


def _scan_one(run: Run, port: str, done: Scan) -> None:
    command = ["ibnetdiscover", *port_options(port)]
    source = " ".join(command)
    result = run(command)
    if not result.ok:
        output = " ".join(f"{result.stderr} {result.stdout[:300]}".split())
        if re.search(r"UMAD|discover failed|Failed to open", output):
            raise SourceError(messages.no_port_message(output))
        raise SourceError(f"{source} failed: {result.problem}")
    document = Document(name=source, text=result.stdout)
    try:
        reading = dump.read(document)
    except InputError as error:
        raise SourceError(f"{error} {' '.join(result.stderr.split())[:300]}".strip()) from None
    done.ports.append(port)
    done.documents.append(document)
    done.readings.append(replace(reading, findings=messages.partial_scan_findings(result.stderr, source)))
