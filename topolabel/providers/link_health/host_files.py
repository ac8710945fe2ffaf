"""Hosts' files that should hold the output of mlxlink or `nvidia-smi nvlink`, and hold a failure instead.

What a failed ssh or a missing program leaves does not say which command it stands for, so the file's name must.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from topolabel.base import document as documents
from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.link_health import nvlink, of_hosts
from topolabel.providers.saved_file import SavedFile

_MLXLINKS_NAME = re.compile(r"mlxlink|mlx[0-9]_(?:bond_)?[0-9]+\.json")


def is_named_as_mlxlinks(path: str) -> bool:
    return bool(_MLXLINKS_NAME.search(Path(path).name))


class LinkFiles:
    """Files that are named, but for the digits, like a good file of one of those programs."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        good = list(filter(of_hosts.tells_of_a_hosts_links, readings))
        self._is_of_gpus = {_shape(each.source): bool(each.link_reports[0].gpu) for each in good}
        for other in readings if good else ():
            if other.covers and not _is_a_failure(other):
                self._is_of_gpus.pop(_shape(other.source), None)

    def include(self, path: str | None) -> bool:
        return bool(self._is_of_gpus and path and (_shape(path) in self._is_of_gpus or is_named_as_mlxlinks(path)))

    def reread(self, reading: Reading, wants_link_health: bool) -> list[Reading]:
        """nvidia-smi fails in the same words whatever it was asked, so such a file was read as its GPUs' state."""
        if not (_is_a_failure(reading) and Path(reading.source).is_file()):
            return [reading]
        is_of_links = self.include(reading.source)
        if not (is_of_links or wants_link_health):
            return [reading]
        document = documents.load(reading.source)
        if is_of_links and not self._is_of_gpus.get(_shape(reading.source)):
            return [unread(document.error(instead_of_mlxlinks(document.text)))]
        of_links = nvlink.read_saved(SavedFile(document, reading.nodes[0].name))
        return of_links if is_of_links else [reading, *of_links]


def _shape(path: str) -> str:
    return re.sub(r"[0-9]+", "0", path)


def _is_a_failure(reading: Reading) -> bool:
    return reading.covers == {Aspect.NVLINK} and len(reading.nodes) == 1 and not reading.nodes[0].gpus


def instead_of_mlxlinks(text: str) -> str:
    first_line = text.lstrip().partition("\n")[0]
    return f"it is not the output of mlxlink --json. It starts {first_line[:100]!r}"


def unread(error: InputError) -> Reading:
    finding = warning(codes.LINKS_UNREAD, f"{str(error).rstrip('.')}. Its links were not read.")
    return Reading(source=error.file or "", trust=Trust.GPU, findings=[finding])
