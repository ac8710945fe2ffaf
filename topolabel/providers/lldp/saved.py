"""Saved output of lldpctl: one machine's, or many behind the prefixes or headings of pdsh and its like."""

import re

from topolabel.base.errors import InputError
from topolabel.model.neighbours import NeighbourTable
from topolabel.model.readings import Reading
from topolabel.providers.gpu import fanout
from topolabel.providers.lldp import lldpctl, tables
from topolabel.providers.saved_file import SavedFile

_TEXT_FORM = re.compile(r"LLDP neighbors:|lldp\.\S+\.via=|Interface: +\S+, via: ")
_OTHER_KEY = re.compile(r'"(?!lldp")[\w-]+": ')


def recognises(file: SavedFile) -> bool:
    head = file.head
    if '"lldp":' in head:  # NetQ's command has this key too
        return '"via":' in head or not _OTHER_KEY.search(head)
    return ("via" in head or "LLDP" in head) and _TEXT_FORM.search(head) is not None


def read_saved(file: SavedFile) -> list[Reading]:
    document = file.document
    texts = {} if document.text.startswith("{") else fanout.by_host(document.text)
    if any(map(lldpctl.is_a_table, texts.values())):
        return [tables.reading(document.name, [lldpctl.table_of(host, text) for host, text in texts.items()])]
    if not file.host:
        raise InputError("lldpctl's output does not say whose it is; give it as HOST=FILE", document.name)
    if lldpctl.count_tables(document.text) > 1:
        raise InputError("it holds several tables, and no host's name; save each under its host's name", document.name)
    table = lldpctl.table_of(file.host, document.text)
    return [
        unread(file.host, document.error(table.problem)) if table.problem else tables.reading(document.name, [table])
    ]


def unread(host: str, error: InputError) -> Reading:
    return tables.reading(error.file or host, [NeighbourTable(host, problem=str(error))])


def refuse_if_none_is_good(readings: list[Reading]) -> None:
    found = [(each.source, table) for each in readings for table in each.neighbours]
    if found and all(table.problem for _, table in found):
        source, table = found[0]
        raise InputError(f"no host's LLDP neighbours could be read. {table.owner}: {table.problem}", source)
