"""`--from`: finds the files, and the reader for each by its content."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from topolabel.base import document as documents
from topolabel.base import hostlist
from topolabel.base.document import Document
from topolabel.base.errors import InputError, LimitError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers import saved_date
from topolabel.providers.gpu import gpu_state, nvidia_smi, wrapping
from topolabel.providers.infiniband import dump, link_info, messages, ports, sharp
from topolabel.providers.link_health import host_files, ibdiagnet, ibqueryerrors, of_hosts
from topolabel.providers.lldp import saved as lldp
from topolabel.providers.registry import SAVED_DATA, SAVED_TEXT
from topolabel.providers.saved_file import SavedFile

_EXTENSIONS = re.compile(
    r"(\.(gz|txt|xml|csv|tsv|log|out|json|smi|nvidia-smi|json0|keyvalue|lldp|lldpctl))+$", re.IGNORECASE
)
_Excused = list[tuple[InputError, str | None]]  # each with the host whose file it is


class UnrecognisedError(InputError):
    pass


def split_host(spec: str) -> tuple[str | None, str]:
    """`HOST=FILE`, unless a file really has that name."""
    host, equals, path = spec.partition("=")
    if equals and hostlist.is_host_name(host) and not _exists(spec):
        return host, path
    return None, spec


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:
        return False


def read_all(specs: list[str], wants_link_health: bool = False) -> list[Reading]:
    """A bad file of one node's makes that node unknown, as long as some other file is good."""
    readings: list[Reading] = []
    excused: _Excused = []
    doubtful: list[InputError] = []  # fatal, unless the file is one of many on hosts' links
    for spec in specs:
        host, path = split_host(spec)
        if _exists(path) and Path(path).is_dir():
            readings += _read_directory(Path(path), host, excused, doubtful)
        elif document := _loaded(path, doubtful):
            try:
                readings += _read_dated(document, Path(path), host or (None if path == "-" else _host_of(Path(path))))
            except InputError as error:
                if _is_of_a_whole_fabric(document) or (isinstance(error, LimitError) and not host):
                    raise
                if host:
                    excused.append((error, host))
                else:
                    doubtful.append(error)
    link_files = host_files.LinkFiles(readings)
    if fatal := next((error for error in doubtful if not link_files.include(error.file)), None):
        raise fatal
    lldp.refuse_if_none_is_good(readings)
    readings = [own for reading in readings for own in link_files.reread(reading, wants_link_health)]
    of_links = [*doubtful, *(error for error, _ in excused if link_files.include(error.file))]
    readings += map(host_files.unread, of_links)
    excused = [(error, host) for error, host in excused if error not in of_links]
    if excused and not any(reading.nodes or reading.neighbours for reading in readings):
        if not any(map(of_hosts.tells_of_a_hosts_links, readings)):
            raise excused[0][0]
        return readings + [host_files.unread(error) if host else _skip(error) for error, host in excused]
    # What a failed ssh leaves does not say which command it stands for.
    failed = lldp.unread if _are_all_from_lldp(readings) else _unknown_host
    return readings + [failed(host, error) if host else _skip(error) for error, host in excused]


def _loaded(path: str, doubtful: list[InputError]) -> Document | None:
    try:
        return documents.load(path)
    except InputError as error:
        if isinstance(error, LimitError) or not _exists(path):
            raise
        doubtful.append(error)
        return None


def _is_of_a_whole_fabric(document: Document) -> bool:
    return is_a_fabric_scan(document) or ibqueryerrors.recognises(SavedFile(document))


def _read_dated(document: Document, path: Path, host: str | None) -> list[Reading]:
    dated = saved_date.of(path, document.text)
    return [replace(reading, dated=reading.taken_at or dated) for reading in read(document, host)]


def _are_all_from_lldp(readings: list[Reading]) -> bool:
    return {bool(reading.neighbours) for reading in readings if reading.covers} == {True}


def joined(readings: list[Reading]) -> list[Reading]:
    """To be called with the readings of all the files, since one API's replies may be spread over several."""
    if not (parts := [reading for reading in readings if reading.unjoined]):
        return readings
    for module in map(import_module, SAVED_DATA.values()):
        readings = module.join(readings) if hasattr(module, "join") else readings
    dates = {part.source: part.dated for part in parts}  # what is joined takes the name of one of its files
    return [each if each.dated else replace(each, dated=dates.get(each.source)) for each in readings]


def _read_directory(folder: Path, host: str | None, excused: _Excused, doubtful: list[InputError]) -> list[Reading]:
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    if not files:
        raise InputError("the directory holds no files", str(folder))
    readings = []
    skipped = []
    for file in files:
        if not (document := _loaded(str(file), doubtful)):
            continue
        # Both `node1.xml` and `node1/smi.xml` are from node1.
        named_by_folder = file.parent != folder and not re.search(r"[0-9]", file.name)
        owner = host or _host_of(file.parent if named_by_folder else file)
        try:
            readings += _read_dated(document, file, owner)
        except UnrecognisedError as error:
            if owner and re.search(r"[0-9]", owner):
                excused.append((error, owner if _is_short(document) else None))
            else:
                skipped.append(error)
        except InputError as error:
            if not owner or _is_of_a_whole_fabric(document):
                raise
            if _is_from_nvidia_smi(document):
                excused.append((error, owner))
            else:
                doubtful.append(error)
    if skipped and not (readings or doubtful):
        raise skipped[0]
    return readings + [_skip(error) for error in skipped]


def _is_short(document: Document) -> bool:
    """What a failed ssh leaves in a host's file: nothing, or a line or two of complaint."""
    return document.text.strip().count("\n") < 3


def _skip(error: InputError) -> Reading:
    finding = warning(codes.FILE_SKIPPED, f"{error}. It was passed over.")
    return Reading(source=error.file or "", trust=Trust.MAP, findings=[finding])


def _unknown_host(host: str, error: InputError) -> Reading:
    return nvidia_smi.reading(error.file or host, [gpu_state.unknown(host, str(error))])


def _host_of(file: Path) -> str | None:
    name = _EXTENSIONS.sub("", file.name)
    piped = file.parent.as_posix().startswith(("/dev", "/proc"))
    return name if hostlist.is_host_name(name) and not piped else None


def is_a_fabric_scan(document: Document) -> bool:
    file = SavedFile(document)
    return any(scan.recognises(file) for scan in (dump, ports, link_info, sharp, ibdiagnet))


def _is_from_nvidia_smi(document: Document) -> bool:
    file = SavedFile(document)
    return nvidia_smi.recognises(file) or nvidia_smi.resembles(file)


def read(document: Document, host: str | None = None) -> list[Reading]:
    file = SavedFile(document, host)
    if lldp.recognises(file):  # before any JSON is parsed, since one host's may be damaged and the rest good
        return lldp.read_saved(file)
    if (width := wrapping.wrapped_at(file.document.text)) and not is_a_fabric_scan(document):
        file = SavedFile(Document(name=document.name, text=wrapping.rejoined(file.document.text, width)), host)
    try:
        readings: list[Reading] = _reader_of(file).read_saved(file)
    except InputError as error:
        raise error if error.file else document.error(error.cause) from None
    return readings


def _reader_of(file: SavedFile) -> ModuleType:
    formats = SAVED_TEXT if file.values is None else SAVED_DATA
    for test in ("recognises", "resembles"):
        for module in map(import_module, formats.values()):
            if hasattr(module, test) and getattr(module, test)(file):
                return module
    raise _unrecognised(file)


def _unrecognised(file: SavedFile) -> InputError:
    document = file.document
    if host_files.is_named_as_mlxlinks(document.name) and file.head.strip():
        return UnrecognisedError(host_files.instead_of_mlxlinks(file.head), document.name)
    if file.values is not None:
        return UnrecognisedError(f"JSON or YAML, but none of these: {', '.join(SAVED_DATA)}", document.name)
    messages.refuse_if_failed(document)
    if not (first := re.search(r"\S.*", file.head)):
        return UnrecognisedError("the file is empty", document.name)
    cause = f"not recognised as any of these: {', '.join([*SAVED_TEXT, *SAVED_DATA])}. It starts {first[0][:60]!r}"
    return UnrecognisedError(cause, document.name, document.line_at(first.start()))
