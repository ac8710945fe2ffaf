"""`ibdiagnet2.db_csv`: the cables, their counters, and their bit error rates.

START_LINKS
NodeGuid1,PortNum1,NodeGuid2,PortNum2
0x00000000000000a1,7,0x00000000000000b1,1
END_LINKS
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.cables import Health, Port, Switch
from topolabel.model.findings import warning
from topolabel.model.link_reports import Complaint, Count, LinkReport, PortEnd, PortReport
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.saved_file import SavedFile
from topolabel.topology.links.errors import thresholds

_SIGN = re.compile(r"^START_(?:NODES|LINKS|PORTS|PM_INFO|RUN_INFO) *$", re.MULTILINE)
_START = re.compile(r"^START_(\w+) *$", re.MULTILINE)
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}")
_KINDS = {1: "H", 2: "S", 3: "R"}
_LANES = {1: "1x", 2: "4x", 4: "8x", 8: "12x", 16: "2x"}
_NOT_READ = 2**64 - 2  # and above
_COLUMNS = {name: (name.lower(), f"{name.lower()}ext") for name in thresholds.OF_CABLES if " " not in name}
_Place = tuple[str, int]  # a node's GUID, and its port
_Meaning = TypeVar("_Meaning")


class _DiagnosedNode(NamedTuple):
    kind: str
    description: str
    system: int | None
    port_guid: int | None


class _CsvRow(NamedTuple):
    cells: Sequence[str]
    columns: dict[str, int]
    file: str
    line: int

    def text(self, *titles: str) -> str:
        """Under the first of these titles that the section has."""
        for title in titles:
            if title in self.columns:
                return self.cells[self.columns[title]].strip()
        return ""

    def number(self, *titles: str) -> int | None:
        return _number(self.text(*titles))

    def needed(self, *titles: str) -> int:
        if (value := self.number(*titles)) is None:
            raise InputError(f"this row has no number under {titles[0]}", self.file, self.line)
        return value

    def place(self, side: str = "") -> _Place:
        guid, number, other_title = _place_titles(side)
        return f"{self.needed(guid):016x}", self.needed(number, other_title)


@lru_cache(maxsize=4)
def _place_titles(side: str) -> tuple[str, str, str]:
    return f"nodeguid{side}", f"portnum{side}", f"portnumber{side}"


@lru_cache(maxsize=256)  # most cells are 0, or the GUID of the row above
def _number(text: str) -> int | None:
    value = int(text, 16 if "x" in text.lower() else 10) if _NUMBER.fullmatch(text) else _NOT_READ
    return value if value < _NOT_READ else None


class _Sections:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.spans: dict[str, tuple[int, int]] = {}
        for start in _START.finditer(document.text):
            if (end := document.text.find(f"\nEND_{start[1]}", start.end())) < 0:
                raise document.error(f"the file is truncated: {start[1][:60]} has no end; save it again", start.start())
            self.spans[start[1]] = start.end() + 1, end

    def rows(self, name: str) -> Iterator[_CsvRow]:
        start, end = self.spans.get(name, (0, 0))
        file, above = self._document.name, self._document.line_at(start) - 1
        reader = csv.reader(self._document.text[start:end].split("\n"))
        try:
            titles = next(filter(None, reader), [])
            columns = {title.strip().lower(): index for index, title in enumerate(titles)}
            for cells in filter(None, reader):
                if len(cells) < len(titles):
                    raise InputError(f"this row of {name} has too few cells", file, above + reader.line_num)
                yield _CsvRow(cells=cells, columns=columns, file=file, line=above + reader.line_num)
        except csv.Error as error:
            raise InputError(f"bad CSV: {error}", file, above + reader.line_num) from None

    def by_port(
        self, name: str, titles: Sequence[str], read: Callable[[_CsvRow], _Meaning]
    ) -> Iterator[tuple[_Place, _Meaning]]:
        """`read` may look only under `titles`. Nearly all ports have the same there, so it is asked once for those."""
        known: dict[tuple[str, ...], _Meaning] = {}
        indexes: list[int] = []
        for row in self.rows(name):
            indexes = indexes or [row.columns[title] for title in titles if title in row.columns]
            cells = tuple(map(row.cells.__getitem__, indexes))
            if cells not in known:
                known[cells] = read(row)
            yield row.place(), known[cells]


def recognises(file: SavedFile) -> bool:
    return bool(_SIGN.search(file.head))


def read_saved(file: SavedFile) -> list[Reading]:
    source, sections = file.document.name, _Sections(file.document)
    nodes = {
        f"{row.needed('nodeguid'):016x}": _DiagnosedNode(
            kind=_KINDS.get(row.needed("nodetype"), "R"),
            description=row.text("nodedesc"),
            system=row.number("systemimageguid"),
            port_guid=row.number("portguid"),
        )
        for row in sections.rows("NODES")
    }
    peers: dict[_Place, _Place] = {}
    for row in sections.rows("LINKS"):
        one, other = row.place("1"), row.place("2")
        if unknown := [guid for guid, _ in (one, other) if guid not in nodes]:
            raise InputError(f"this link leads to 0x{unknown[0]}, which NODES does not have", source, row.line)
        peers[one], peers[other] = other, one
    if not (switches := _switches(sections, nodes, peers)):
        raise file.document.error("it holds no cabled switch; it needs the sections NODES and LINKS")
    reading = Reading(source=source, trust=Trust.GPU, covers=frozenset({Aspect.SWITCHES}), fabric=switches)
    return [reading, _health(source, sections, nodes, peers)]


def _switches(sections: _Sections, nodes: dict[str, _DiagnosedNode], peers: dict[_Place, _Place]) -> list[Switch]:
    """What the codes of the speeds mean is not published, so a rate is only a width."""
    lanes = {row.place(): _LANES.get(row.number("linkwidthactv") or 0, "") for row in sections.rows("PORTS")}
    ports: dict[str, list[Port]] = {}
    for (guid, number), (far_guid, far_number) in sorted(peers.items()):
        if nodes[guid].kind == "S":
            far = nodes[far_guid]
            port = Port(
                number=number,
                peer=f"{far.kind}-{far_guid}",
                peer_port=far_number,
                peer_description=far.description,
                peer_port_guid=f"{far.port_guid:x}" if far.kind == "H" and far.port_guid else "",
                rate=lanes.get((guid, number)) or lanes.get((far_guid, far_number), ""),
            )
            ports.setdefault(guid, []).append(port)
    return [
        Switch(
            guid=f"S-{guid}",
            description=nodes[guid].description,
            ports=own,
            chassis_guid=hex(system) if (system := nodes[guid].system) else None,
        )
        for guid, own in ports.items()
    ]


def _health(source: str, sections: _Sections, nodes: dict[str, _DiagnosedNode], peers: dict[_Place, _Place]) -> Reading:
    def end(place: _Place) -> PortEnd:
        node = nodes[place[0]]
        return PortEnd(number=place[1], guid=place[0], description=node.description, is_switch=node.kind == "S")

    titles = [title for both in _COLUMNS.values() for title in both]
    counted = {place: counts for place, counts in sections.by_port("PM_INFO", titles, _counts) if counts is not None}
    complaints: dict[_Place, tuple[Complaint, ...]] = {}
    for place, found in _complaints(sections):
        if found and place in peers:  # an empty cage has a rate of its own noise
            complaints[place] = complaints.get(place, ()) + found
    ports = tuple(
        PortReport(end=end(place), counts=counted.get(place, ()), complaints=complaints.get(place, ()))
        for place in {**counted, **complaints}
        if place[0] in nodes
    )
    unread = len(peers.keys() - counted.keys())
    message = f"{source} has no counters for {unread} of its {len(peers)} cabled ports."
    report = LinkReport(program="ibdiagnet", source=source, ports=ports, devices_read=len(nodes), is_partial=unread > 0)
    findings = [warning(codes.LINKS_UNREAD, message)] if unread and counted else []
    return Reading(source=source, trust=Trust.GPU, findings=findings, link_reports=[report] if ports else [])


def _counts(row: _CsvRow) -> tuple[Count, ...] | None:
    """None if the port was not read. An extended counter goes on where the plain one has stopped."""
    values = {}
    for name, titles in _COLUMNS.items():
        plain, extended = map(row.number, titles)
        if (value := plain if extended is None else extended) is not None:
            values[name] = value
    return tuple(Count(counter=name, value=value) for name, value in values.items() if value) if values else None


def _complaints(sections: _Sections) -> Iterator[tuple[_Place, tuple[Complaint, ...]]]:
    def of_its_rates(row: _CsvRow) -> tuple[Complaint, ...]:
        return thresholds.of_a_cables_rates(symbol=_rate(row, 16), effective=_rate(row, 14))

    yield from sections.by_port("PHY_DB16", [f"field{number}" for number in range(14, 18)], of_its_rates)
    for row in sections.rows("WARNINGS_SYMBOL_BER_CHECK"):
        if any("BER_THRESHOLD_EXCEEDED" in cell for cell in row.cells):
            reason = "ibdiagnet finds its symbol bit error rate over the threshold."
            yield row.place(), (Complaint(health=Health.ERRORS, reason=reason),)


def _rate(row: _CsvRow, field: int) -> float:
    mantissa, exponent = row.number(f"field{field}"), row.number(f"field{field + 1}")
    return float(f"{mantissa}e-{exponent}") if mantissa and exponent else 0
