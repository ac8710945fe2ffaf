"""`ibqueryerrors`, saved or live. It lists only the counters that are not zero.

Errors for 0xa1 "leaf1"
   GUID 0xa1 port ALL: [SymbolErrorCounter == 12]
   GUID 0xa1 port 7: [SymbolErrorCounter == 12] [PortRcvPkts == 1197 (1.169K)]
       Link info:      4   7[  ] ==( 4X  106.25 Gbps Active/  LinkUp)==>  0x00000000000000b1  8  1[  ] "n01 mlx5_0" ( )

## Summary: 12 nodes checked, 1 bad nodes found
##          204 ports checked, 1 ports have errors beyond threshold
##          1 PMA query failures
"""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from topolabel.base.clock import now
from topolabel.base.document import Document
from topolabel.base.errors import InputError, SourceError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.link_reports import Count, LinkReport, PortEnd, PortReport
from topolabel.model.readings import Reading, Trust
from topolabel.providers.infiniband import scan
from topolabel.providers.saved_file import SavedFile
from topolabel.topology.links.errors import thresholds

# `-k` and `-K` would clear the counters, so nothing but the local port is ever added to this.
_COMMAND = ("ibqueryerrors", "--skip-sl", "--report-port", "--data")
_SIGN = re.compile(r'Errors for (?:0x\w+ )?"|Data Counters for 0x|## Summary: [0-9]+ nodes checked|query failed on ')
_NO_SUBNET_MANAGER = re.compile(r"sa call path_query failed|No SM/SA found")
_TITLE = re.compile(r'Errors for (?P<guid>0x\w+ )?"(?P<description>.*)"')
_PORT = re.compile(r"GUID 0x(?P<guid>[0-9a-f]{1,16}) port (?P<number>[0-9]{1,3}|ALL):")
_COUNTER = re.compile(r"\[(\w+) == ([0-9]{1,20})[] ]")
_PEER = re.compile(r'==> +0x(?P<guid>[0-9a-f]{16}) +[0-9]+ +(?P<number>[0-9]{1,3})\[[ 0-9]*\] "(?P<description>.*)"')
_SUMMARY = re.compile(r"## Summary: (?P<nodes>[0-9]{1,9}) nodes checked.*(?P<rest>(?:\n+(?!.*## Summary).*##.*)*)")


def recognises(file: SavedFile) -> bool:
    return bool(_SIGN.search(file.head) or _NO_SUBNET_MANAGER.search(file.head))


def read_saved(file: SavedFile) -> list[Reading]:
    return [read(file.document)]


def read_live(run: scan.Run, ports: Sequence[str]) -> list[Reading]:
    """One subnet that fails is only a warning, unless they all do."""
    readings, errors = [], []
    for port in ports:
        try:
            readings.append(_read_subnet(run, port))
        except SourceError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    missed = [warning(codes.LINKS_UNREAD, f"{error}.") for error in errors]
    return [replace(readings[0], findings=[*readings[0].findings, *missed]), *readings[1:]]


def _read_subnet(run: scan.Run, port: str) -> Reading:
    source = " ".join(["ibqueryerrors", *scan.port_options(port)])
    result = run([*_COMMAND, *scan.port_options(port)])
    if not _SUMMARY.search(result.stdout):  # its status is 1 if it finds errors, and 0 even if it reads nothing
        raise SourceError(f"{source} failed: {result.problem}")
    try:
        reading = read(Document(name=source, text=result.stdout))
    except InputError as error:
        raise SourceError(f"{source}: {error.cause}") from None
    reports = [report._replace(device=port or "default", read_at=now()) for report in reading.link_reports]
    return replace(reading, link_reports=reports)


def read(document: Document) -> Reading:
    """A file may hold several runs, one after the other."""
    text = document.text
    if (start := text.find("Data Counters for 0x")) >= 0:
        raise document.error("`ibqueryerrors --counters` prints no error counters; run it without that option", start)
    reports: list[LinkReport] = []
    findings: list[Finding] = []
    start = 0
    for summary in _SUMMARY.finditer(text):
        ports = tuple(_ports(document, start, summary.start()))
        nodes, failures = int(summary["nodes"]), _figure("PMA query failures", summary["rest"])
        if not ports and failures >= (_figure("ports checked", summary["rest"]) or nodes):
            cause = "every query failed, so no counter was read; check that a subnet manager is running"
            raise document.error(cause, summary.start())
        findings += _limits(document.name, summary["rest"], failures)
        report = LinkReport(program="ibqueryerrors", source=document.name, ports=ports, devices_read=nodes)
        reports.append(report._replace(is_partial=failures > 0))
        start = summary.end()
    if not reports and (failure := _NO_SUBNET_MANAGER.search(text)):
        raise document.error("ibqueryerrors reached no subnet manager, so no counter was read", failure.start())
    if not reports or _TITLE.search(text, start):
        raise document.error("it is cut short before ibqueryerrors' summary; save it again", len(text.rstrip()))
    return Reading(source=document.name, trust=Trust.GPU, findings=findings, link_reports=reports)


def _figure(words: str, text: str) -> int:
    found = re.search(rf"\b([0-9]{{1,9}}) {words}", text)
    return int(found[1]) if found else 0


def _limits(source: str, summary: str, failures: int) -> Iterator[Finding]:
    if failures:
        yield warning(codes.LINKS_UNREAD, f"{source}: {failures} of its queries failed, so some ports were not read.")
    if hidden := [name for name in summary.partition("Suppressed:")[2].split() if name in thresholds.OF_CABLES]:
        yield warning(codes.LINKS_UNREAD, f"{source}: it was told to leave out {', '.join(hidden)}.")


def _ports(document: Document, start: int, end: int) -> list[PortReport]:
    ports: list[PortReport] = []
    device = PortEnd()
    for line in document.text[start:end].split("\n"):
        if port := _PORT.search(line):
            if not line.rstrip().endswith("]"):
                raise document.error("this line is wrapped or cut; save the output with `> FILE`", start)
            if port["number"] != "ALL":  # the total of a switch
                near = device._replace(number=int(port["number"]), guid=sys.intern(port["guid"].zfill(16)))
                ports.append(_with_counters(near, line))
        elif title := _TITLE.search(line):
            device = PortEnd(description=title["description"].strip(), is_switch=bool(title["guid"]))
        elif ports and (peer := _PEER.search(line)):
            is_switch = None if device.is_switch else True
            guid, description = sys.intern(peer["guid"]), sys.intern(peer["description"])
            far = PortEnd(number=int(peer["number"]), guid=guid, description=description, is_switch=is_switch)
            ports[-1] = ports[-1]._replace(peer=far)
        elif "==" in line and line.rstrip().endswith("]"):
            raise document.error("this line is wrapped or cut; save the output with `> FILE`", start)
        start += len(line) + 1
    # A far end that has errors of its own says what it is.
    listed = {(port.end.guid, port.end.number): port.end for port in ports}
    return [
        port._replace(peer=port.peer and listed.get((port.peer.guid, port.peer.number), port.peer)) for port in ports
    ]


def _with_counters(end: PortEnd, line: str) -> PortReport:
    values = dict(_COUNTER.findall(line))
    counts = (Count(counter=name, value=int(text)) for name, text in values.items() if name in thresholds.OF_CABLES)
    packets = int(values.get("PortRcvPkts", 0)) or None
    return PortReport(end=end, counts=tuple(count for count in counts if count.value), packets=packets)
