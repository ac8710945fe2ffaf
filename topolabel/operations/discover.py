"""Reads the sources and merges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from topolabel import document, providers
from topolabel.errors import InputError
from topolabel.merge import MergeOptions, merge
from topolabel.model import Reading, Snapshot
from topolabel.providers import Progress, Request, files
from topolabel.providers.infiniband import guid_map


@dataclass(frozen=True, slots=True)
class Sources:
    files: Sequence[str] = ()
    providers: Sequence[str] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    guid_maps: Sequence[str] = ()
    merging: MergeOptions = field(default_factory=MergeOptions)

    def __bool__(self) -> bool:
        return bool(self.files or self.providers)


def read(sources: Sources, progress: Progress = providers.no_progress) -> list[Reading]:
    if not sources:
        raise InputError("no source: give --from FILE or --provider NAME (or try `topolabel demo`)")
    live = providers.bind(sources.providers, sources.params)
    readings = files.read_all(list(dict.fromkeys(sources.files)))
    readings += [guid_map.read(document.load(path)) for path in sources.guid_maps]
    for provider in live:
        readings += provider(Request(sources.merging.nodes, progress))
    return readings


def discover(sources: Sources, progress: Progress = providers.no_progress) -> Snapshot:
    return merge(read(sources, progress), sources.merging, now())


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
