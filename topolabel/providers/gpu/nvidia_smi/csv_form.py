"""`nvidia-smi --query-gpu=... --format=csv`, with its header or without.

pci.bus_id, fabric.state, fabric.status, fabric.clusterUuid, fabric.cliqueId
00000008:01:00.0, Completed, Success, a868ae12-3336-47d9-82cc-85febb8ed722, 32766
"""

import re
from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from topolabel.base import hostlist, table, transcript
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.base.table import Header
from topolabel.model.nodes import Gpu, State, TrayPosition, pci_id
from topolabel.providers.gpu import gpu_state
from topolabel.providers.gpu.gpu_state import FabricFields, Judgement, NodeReport

_MEANINGS = {
    **{
        prefix + field.replace("_", ""): field
        for field in FabricFields._fields
        for prefix in ("", "fabric", "fabrichealth")
    },
    "clique": "clique_id",
    "uuid": "uuid",
    "gpuuuid": "uuid",
    "pcibusid": "pci",
    "gpubusid": "pci",
    "platformmoduleid": "module",
    "platformgpufabricguid": "guid",
    "platformchassisserialnumber": "chassis",
    "platformslotnumber": "slot",
    "platformtrayindex": "tray_index",
    **dict.fromkeys(("name", "gpuname", "productname"), "product"),
    **dict.fromkeys(("driverversion", "kmdversion"), "driver"),
    **dict.fromkeys(table.HOST_COLUMNS, "host"),
}
_UUID = re.compile(gpu_state.UUID)
_STATES = ("completed", "in progress", "not started")
_NO_VALUE = re.compile(r"\[?(n/a|not supported|gpu is lost|unknown error)\]?", re.IGNORECASE)
_SHARED = (*FabricFields._fields, "chassis", "slot", "tray_index", "product", "driver")
_PRODUCT = re.compile(r"(?:NVIDIA|Tesla) ")  # a spreadsheet's `name` may be the host's
# It goes before the row is split, since it may hold the separator.
_REMARK = re.compile(r"(?<=\w) \[(?!N/A|Not Supported|GPU is lost|Unknown Error)[^][]*+\]")


class _TrayFacts(NamedTuple):
    position: TrayPosition | None = None
    product: str | None = None
    driver: str | None = None


_NO_FACTS = _TrayFacts()
Row = tuple[Judgement, Gpu, _TrayFacts | None]


class _RowReader:
    """Reads rows of one shape. What a tray's GPUs have in common is judged once, not once per row."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self._shared_keys = [key for key in _SHARED if key in header.columns]
        positions = [header.columns[key] for key in self._shared_keys]
        self._shared_cells = itemgetter(*positions, positions[0])  # the repeat makes it a tuple, always
        self._pci, self._uuid, self._module, self._guid = map(header.columns.get, ("pci", "uuid", "module", "guid"))
        self._judged: dict[tuple[str, ...], tuple[Judgement, _TrayFacts | None] | None] = {}

    def row(self, line: str) -> Row | None:
        if "[" in line:
            line = _REMARK.sub("", line)
        plain = self.header.separator != " " and '"' not in line
        cells = line.split(self.header.separator) if plain else table.cells_of(line, self.header)
        width = self.header.width
        if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
            return None
        shared = self._shared_cells(cells)
        if shared not in self._judged:
            self._judged[shared] = self._judge(dict(zip(self._shared_keys, map(str.strip, shared), strict=False)))
        if (judged := self._judged[shared]) is None:
            return None
        gpu = Gpu(
            pci=None if self._pci is None else pci_id(cells[self._pci]),
            uuid=None if self._uuid is None else gpu_state.gpu_uuid(cells[self._uuid]),
            module=None if self._module is None else gpu_state.number(cells[self._module]),
            partition=judged[0].partition,
            fabric_guid=None if self._guid is None else gpu_state.fabric_guid(cells[self._guid]),
        )
        return judged[0], gpu, judged[1]

    @staticmethod
    def _judge(cells: dict[str, str]) -> tuple[Judgement, _TrayFacts | None] | None:
        telling = [cells[key] for key in ("cluster_uuid", "state") if key in cells]
        if not any(_UUID.fullmatch(c) or _NO_VALUE.fullmatch(c) or c.lower() in _STATES for c in telling):
            return None  # a header, or a message that happens to hold commas
        judgement = gpu_state.judge(FabricFields(**{name: cells.get(name) for name in FabricFields._fields}))
        facts = _TrayFacts(
            position=gpu_state.tray_position(cells.get("chassis"), cells.get("slot"), cells.get("tray_index")),
            product=cells["product"] if _PRODUCT.match(cells.get("product", "")) else None,
            driver=cells["driver"] if cells.get("driver", "")[:1].isdigit() else None,
        )
        return judgement, facts if any(facts) else None


class Rows:
    """The rows of one file. Hosts share its header, so only the first needs to print it."""

    def __init__(self) -> None:
        self._layout: _RowReader | None = None
        self._title = ""

    @property
    def names_hosts(self) -> bool:
        return self._layout is not None and "host" in self._layout.header.columns

    def learn(self, head: list[str], bodies: Iterable[str]) -> None:
        """Takes the columns from a header near the top, or else from the first row that shows them."""
        samples = [line for body in islice(bodies, 2000) for line in body.split("\n", 2)[:2]]
        for line in dict.fromkeys(samples[:200] + [line for line in head if ": " not in line]):
            if self._take_header(line):
                return
        for line in samples:
            if _UUID.search(line) and (header := _infer_header(line)) and "cluster_uuid" in header.columns:
                self._layout = _RowReader(header)
                return

    def _take_header(self, line: str) -> bool:
        if "cl" not in line.lower() and "state" not in line.lower():
            return False
        header = table.header_of(line, _MEANINGS)
        if "cluster_uuid" not in header.columns and not ("state" in header.columns and "fabric" in line.lower()):
            return False
        if not self._layout or self._layout.header != header:
            self._layout = _RowReader(header)
        self._title = line
        return True

    def read_clean(self, host: str, text: str) -> NodeReport | None:
        """The quick way, for a host that printed nothing but the known header and rows."""
        if not self._layout:
            return None
        lines = text.removeprefix(self._title + "\n").split("\n")
        rows = list(filter(None, map(self._layout.row, lines)))
        return _report(host, rows) if len(rows) == len(lines) and "GPU is lost" not in text else None

    def read(self, host: str, lines: list[str]) -> NodeReport | None:
        rows = []
        cut_short = False
        for line in lines:
            if transcript.is_progress(line):
                continue
            row = self._layout.row(line) if self._layout else None
            if not row and not self._take_header(line) and not table.is_noise(line):
                if not self._title and (header := _infer_header(line)):
                    row = _RowReader(header).row(line)
                cut_short |= not row and _looks_like_a_row(line)
            if row:
                rows.append(row)
        if rows and cut_short:
            rows.append((Judgement(state=State.UNKNOWN, reason="a row of its reading is cut short"), Gpu(), None))
        return _report(host, rows) if rows else None

    def by_host_column(self, document: Document) -> list[NodeReport]:
        """Empty where the column is nvidia-smi's own `hostname`, which is N/A on most machines."""
        assert self._layout
        rows: dict[str, list[Row]] = {}
        at = self._layout.header.columns["host"]
        for number, line in enumerate(document.text.split("\n"), 1):
            cells = table.cells_of(line, self._layout.header)
            if at < len(cells) and _NO_VALUE.fullmatch(cells[at]):
                return []
            row = self._layout.row(line)
            if row and not hostlist.is_host_name(cells[at]):
                raise InputError(f"{cells[at]!r} is not a host name", document.name, number)
            if (
                not row
                and (rows or _looks_like_a_row(line))
                and not table.is_noise(line)
                and not self._take_header(line)
            ):
                if at >= len(cells) or len(cells) < 2 or not hostlist.is_host_name(cells[at]):
                    continue
                reason = f"line {number} of {document.name} holds no ClusterUUID"
                row = Judgement(state=State.UNKNOWN, reason=reason), Gpu(), None
            if row:
                rows.setdefault(cells[at], []).append(row)
        return [_report(host, own) for host, own in rows.items()]


def _report(host: str, rows: list[Row]) -> NodeReport:
    judgements, gpus, trays = zip(*rows, strict=True)
    facts = next(filter(None, trays), _NO_FACTS)
    return gpu_state.combine(host, judgements, gpus, facts.position, facts.driver, facts.product)


def _looks_like_a_row(line: str) -> bool:
    return bool(re.search(r"[0-9a-fA-F]{8}[-:][0-9a-fA-F]{2}|Completed", line))


def _infer_header(line: str) -> Header | None:
    """The columns of a row with no header, from the shapes of its values."""
    line = _REMARK.sub("", line)
    separator = table.separator_of(line)
    cells = table.split(line, separator) if separator != " " else line.split()
    columns: dict[str, int] = {}
    for position, cell in enumerate(cells):
        if _UUID.fullmatch(cell):
            columns.setdefault("cluster_uuid", position)
        elif cell.lower() in _STATES:
            columns.setdefault("state", position)
        elif cell.lower() in ("healthy", "unhealthy", "limited capacity"):
            columns.setdefault("summary", position)
        elif pci_id(cell):
            columns.setdefault("pci", position)
        elif gpu_state.gpu_uuid(cell):
            columns.setdefault("uuid", position)
        elif _PRODUCT.match(cell):
            columns.setdefault("product", position)

    def free(position: int) -> bool:
        return 0 <= position < len(cells) and position not in columns.values()

    if (at := columns.get("cluster_uuid")) is not None:
        beside = [p for p in (at + 1, at - 1) if free(p) and gpu_state.number(cells[p]) is not None]
        if beside:
            columns["clique_id"] = beside[0]
    if (at := columns.get("state")) is not None and free(at + 1):
        columns["status"] = at + 1
    elif "Success" in cells:
        columns["status"] = cells.index("Success")
    if not columns.keys() & {"state", "clique_id"}:
        if len(cells) < 2 or not all(map(_NO_VALUE.fullmatch, cells[-2:])):
            return None
        columns |= {"cluster_uuid": len(cells) - 2, "clique_id": len(cells) - 1}
    return Header(separator=separator, columns=columns, width=len(cells))
